//! Writes the hub's links to the database, many to a commit, until the two agree.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_model::{Mode, MoveCause, ServerName};
use roost_store::{AgentRow, Challenge, Duty, Life, Link, LinkEnd, MoveRow, ServerRow};

use super::hub::{Attachment, End, Facts};
use crate::Cloud;
use crate::ledger::Draft;
use crate::trouble::Trouble;

const BATCH: usize = 500;
/// The pause after a commit, in which the next batch gathers and other servers get the lock.
const BREATHER: Duration = Duration::from_millis(15);

/// Every server reads every commit, so news that a way works is saved up for this long.
const PROOFS_EVERY: Duration = Duration::from_secs(2);

impl Cloud {
    pub(crate) async fn keep_recording(self: Arc<Self>) {
        let mut trouble = Trouble::with("record its agents' links");
        let mut revisions = self.ledger.subscribe();
        let mut proofs_due = Instant::now();
        loop {
            let with_proofs = proofs_due <= Instant::now();
            if with_proofs {
                proofs_due = Instant::now() + PROOFS_EVERY;
            }
            let unrecorded = self.unrecorded(with_proofs);
            if unrecorded.is_empty() {
                tokio::select! {
                    () = self.hub.news.notified() => {}
                    _ = revisions.changed() => {}
                    () = tokio::time::sleep_until(proofs_due.into()) => {}
                }
                continue;
            }
            let recorded = self.change(|draft| {
                if let Some(own) = draft.own_server().filter(|own| own.mode() == Mode::Normal) {
                    unrecorded.into_iter().for_each(|facts| draft.record_link(&own, facts));
                }
                Ok(())
            });
            let pause =
                trouble.note(recorded.await).map_or(Duration::from_millis(250), |()| BREATHER);
            tokio::time::sleep(pause).await;
        }
    }

    /// The links that the database has wrong. Those that are over, and need no more writing, are forgotten.
    fn unrecorded(&self, with_proofs: bool) -> Vec<Facts> {
        let (mut attachments, view) = self.current_links();
        let own = view.incarnation(self.ledger.store().incarnation());
        if own.is_none_or(|own| own.mode() != Mode::Normal) {
            return Vec::new();
        }
        let mut unrecorded = Vec::new();
        attachments.retain(|_, attachment| {
            let differs = |attachment: &Attachment, with_proofs| {
                attachment
                    .row(&view)
                    .is_some_and(|row| needs_recording(row, attachment.facts(), with_proofs))
            };
            attachment.is_recorded = attachment.is_recorded || !differs(attachment, true);
            let is_news =
                attachment.taken_up && !attachment.is_recorded && differs(attachment, with_proofs);
            let facts = attachment.facts();
            if is_news && unrecorded.len() < BATCH {
                unrecorded.push(facts.clone());
            }
            is_news || facts.end.is_none()
        });
        unrecorded
    }
}

/// Whether these facts should be written into the agent's row.
fn needs_recording(row: &AgentRow, facts: &Facts, with_proofs: bool) -> bool {
    let differs = match same_link(row, facts) {
        Some(link) if facts.end.is_some() => link.end.is_none(),
        Some(link) => {
            link.end.is_some()
                || link.pinned != facts.report.pinned
                || link.unreachable != facts.report.unreachable
                || with_proofs && link.reached != facts.report.reached
                || link.ordered_at != facts.ordered_at
                || link.challenge != challenge_after(link, facts)
        }
        // A link that came and went unrecorded is better left out than written over a later one.
        None => facts.end.is_none(),
    };
    differs && !facts.is_superseded(row)
}

fn same_link<'a>(row: &'a AgentRow, facts: &Facts) -> Option<&'a Link> {
    row.link.as_ref().filter(|link| link.id() == facts.id())
}

/// The challenge on record, marked as answered if it has been.
fn challenge_after(link: &Link, facts: &Facts) -> Option<Challenge> {
    let Challenge { at, answered } = link.challenge?;
    Some(Challenge { at, answered: answered || facts.answered == Some(at) })
}

impl Draft<'_> {
    fn record_link(&mut self, own: &ServerRow, facts: Facts) {
        let row = self.view.enrolled(&facts.agent, facts.secret_hash);
        let Some(row) = row.filter(|row| needs_recording(row, &facts, true)) else { return };
        let mut row = AgentRow::clone(row);
        let challenge = same_link(&row, &facts).and_then(|link| challenge_after(link, &facts));
        let (since, fled) = match same_link(&row, &facts) {
            Some(link) => (link.since, link.fled.clone()),
            None => (self.now, self.record_move(&row, own, &facts)),
        };
        if let Some(superseded) =
            row.link.as_ref().map(|link| link.boot).filter(|boot| *boot != facts.boot)
        {
            row.past_boots.retain(|boot| *boot != facts.boot);
            crate::membership::remember(&mut row.past_boots, superseded);
        }
        let link = Link {
            server: own.name.clone(),
            boot: facts.boot,
            number: facts.number,
            address: facts.address,
            pinned: facts.report.pinned,
            unreachable: facts.report.unreachable,
            reached: facts.report.reached,
            ordered_at: facts.ordered_at,
            end: facts.end.map(|end| LinkEnd {
                at: self.now,
                stopped: end == End::Stopped,
                stint: own.stint,
            }),
            place: facts.place,
            challenge,
            since,
            fled,
        };
        self.put_agent(AgentRow {
            link: Some(link),
            labels: facts.labels.into(),
            facts: facts.host,
            version: facts.version,
            ..row
        });
    }

    /// Returns the server and stint that the agent fled, if it failed over.
    fn record_move(
        &mut self,
        agent: &AgentRow,
        own: &ServerRow,
        facts: &Facts,
    ) -> Option<(ServerName, i64)> {
        let before = agent.link.as_ref();
        let origin = before.and_then(|link| self.view.servers.get(&link.server));
        let stint = before
            .and_then(|link| link.end)
            .map(|end| end.stint)
            .or(origin.map(|origin| origin.stint));
        // An agent knows only that its link is gone; the cloud may know why.
        let cause = match (facts.arrival.cause, origin.map(|origin| (origin.life, &origin.duty))) {
            (
                MoveCause::Failover,
                Some((Life::Stopping | Life::Down { crashed: false, .. }, Duty::Normal)),
            ) => MoveCause::Shutdown,
            (MoveCause::Failover, Some((_, Duty::Maintenance(_)))) => MoveCause::Maintenance,
            (cause, _) => cause,
        };
        let failed_over = matches!(cause, MoveCause::Failover | MoveCause::Unhealthy);
        let forced = failed_over || matches!(cause, MoveCause::Maintenance | MoveCause::Shutdown);
        let from_server = before.map(|link| link.server.clone());
        let place = agent.failover_list.iter().take_while(|server| **server != own.name).count();

        let rev = self.stamp();
        self.history.moves.push(MoveRow {
            rev,
            agent: agent.name.clone(),
            at: self.now,
            from_server: from_server.clone(),
            from_stint: stint.filter(|_| forced),
            to_server: own.name.clone(),
            cause,
            gap_ms: facts.arrival.gap_ms,
            choice: place as u32 + 1,
        });
        from_server.zip(stint).filter(|_| failed_over)
    }
}
