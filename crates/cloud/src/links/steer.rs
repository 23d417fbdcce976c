//! Brings the hub's links in line with the view: beats, new lists, and paced orders to move.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_engine::steering::{Pacer, Standing, destinations, order_retry};
use roost_link::{AGENT_SILENCE, Arrival, SERVER_BEAT, SERVER_SILENCE, ServerFrame};
use roost_model::{MoveCause, ServerName, Time};
use roost_store::{AgentRow, Duty, Life, ServerRow};

use super::hub::{Attachment, End};
use crate::Cloud;
use crate::ledger::View;

/// All links share one timer: a timer for each costs twice the CPU.
const SLOT: Duration = Duration::from_millis(100);
/// How long the server that an agent has moved to gets to record that, before this one records an end.
const HANDOFF: Duration = Duration::from_secs(2);
/// An order names this many servers at most, so that trying them all takes less than a link's silence.
const CHOICES: usize = 3;

/// A wait before an agent is ordered to these servers again. Any change to them lifts it.
#[derive(Debug)]
pub(super) struct Hold {
    targets: Vec<(ServerName, i64)>,
    until: Instant,
    failures: u32,
}

/// What one round knows of the servers.
struct Survey<'a> {
    view: &'a View,
    here: &'a ServerName,
    standings: BTreeMap<&'a ServerName, Standing>,
    /// Why every agent must go, if they must.
    leaving: Option<MoveCause>,
}

impl Survey<'_> {
    /// Where an agent should go, with the revision of each server's row.
    fn targets(&self, agent: &AgentRow) -> Vec<(ServerName, i64)> {
        let standing =
            |name: &ServerName| self.standings.get(name).copied().unwrap_or(Standing::Closed);
        let found = destinations(&agent.failover_list, self.here, self.leaving.is_some(), standing);
        let with_revision =
            |name: ServerName| self.view.servers.get(&name).map(|server| (name, server.rev));
        found.into_iter().take(CHOICES).filter_map(with_revision).collect()
    }
}

impl Cloud {
    pub(crate) async fn keep_steering(self: Arc<Self>) {
        let mut pacer = Pacer::new(self.settings.timing.move_wave, self.settings.timing.move_rate);
        loop {
            tokio::time::sleep(SLOT).await;
            self.steer(&mut pacer);
        }
    }

    fn steer(&self, pacer: &mut Pacer) {
        // Locked first, so that no link is newer than the view that it is steered by.
        let mut attachments = self.hub.lock();
        let view = self.view();
        let own = view.incarnation(self.ledger.store().incarnation());
        let leaving = match own.map(|own| (own.life, &own.duty)) {
            None | Some((_, Duty::Maintenance(_))) => return attachments.clear(),
            Some((Life::Stopping, _)) => Some(MoveCause::Shutdown),
            Some((_, Duty::Draining { .. })) => Some(MoveCause::Drain),
            Some((_, Duty::Normal)) => None,
        };
        let (survey, healthy, now) =
            (self.survey(&view, leaving), self.is_healthy(), Instant::now());

        let time = self.ledger.now();
        let mut is_news = false;
        attachments.retain(|_, attachment| {
            let was_open = attachment.facts.end.is_none();
            let keep = refresh(attachment, &view, time);
            keep_alive(attachment, healthy, now);
            is_news |= was_open && attachment.facts.end.is_some();
            keep
        });

        let mut due = Vec::new();
        for attachment in attachments.values_mut().filter(|attachment| attachment.outbox.is_some())
        {
            // Most agents are home, and need no look at their rows.
            let is_home = attachment.briefing.primary() == Some(self.name());
            if leaving.is_none() && (is_home || attachment.facts.report.pinned) {
                attachment.hold = None;
                is_news |= attachment.facts.ordered_at.take().is_some();
                continue;
            }
            let Some(agent) = view.agents.get(&attachment.facts.agent) else { continue };
            let targets = survey.targets(agent);
            attachment.hold.take_if(|hold| hold.targets != targets);
            if targets.is_empty() {
                is_news |= attachment.facts.ordered_at.take().is_some();
            } else if healthy && attachment.hold.as_ref().is_none_or(|hold| hold.until <= now) {
                due.push((attachment, agent, targets));
            }
        }

        let admitted =
            pacer.admit(self.vitals.uptime(), due.len(), leaving == Some(MoveCause::Shutdown));
        for (attachment, agent, targets) in due.into_iter().take(admitted) {
            let reassigned = attachment.first_primary.as_ref() != agent.failover_list.first();
            let cause =
                leaving.unwrap_or(if reassigned { MoveCause::Reassigned } else { MoveCause::Home });
            attachment.send(ServerFrame::Move {
                to: targets.iter().map(|(name, _)| name.clone()).collect(),
                cause,
            });
            let failures = attachment.hold.as_ref().map_or(0, |hold| hold.failures);
            attachment.hold =
                Some(Hold { targets, until: now + order_retry(failures), failures: failures + 1 });
            attachment.facts.ordered_at.get_or_insert(time);
            is_news = true;
        }
        if is_news {
            self.hub.news.notify_one();
        }
    }

    fn survey<'a>(&'a self, view: &'a View, leaving: Option<MoveCause>) -> Survey<'a> {
        let standing = |server: &ServerRow| match server.accepts_agents() {
            true if server.settling || !self.pulses.is_beating(server) => Standing::Doubtful,
            true => Standing::Open,
            false => Standing::Closed,
        };
        let standings =
            view.servers.values().map(|server| (&server.name, standing(server))).collect();
        Survey { view, here: self.name(), standings, leaving }
    }

    /// An agent that has just failed over knows of the failure before the cloud does, so it is not sent
    /// straight back. A server that went silent may be half cut off, and gets longer to prove steady.
    pub(super) fn hold_after(
        &self,
        view: &View,
        agent: &AgentRow,
        arrival: Arrival,
    ) -> Option<Hold> {
        let wait = match arrival.cause {
            MoveCause::Failover if Duration::from_millis(arrival.gap_ms) < SERVER_SILENCE => {
                HANDOFF
            }
            MoveCause::Failover | MoveCause::Unhealthy => self.settings.timing.steady,
            _ => return None,
        };
        Some(Hold {
            targets: self.survey(view, None).targets(agent),
            until: Instant::now() + wait,
            failures: 0,
        })
    }
}

/// Briefs the agent on what has changed, and returns whether the link still counts.
fn refresh(attachment: &mut Attachment, view: &View, now: Time) -> bool {
    if std::mem::replace(&mut attachment.checked, view.cloud.revision) == view.cloud.revision {
        return true;
    }
    let facts = &mut attachment.facts;
    // An agent that is only missing, as after a database failover, keeps its link; a revoked one does not.
    let Some(agent) = view.enrolled(&facts.agent, facts.secret_hash) else {
        return !view.revoked_agents.contains_key(&facts.secret_hash);
    };
    if facts.is_superseded(agent) {
        return false;
    }
    facts.reclaims.take_if(|_| !agent.past_boots.contains(&facts.boot));
    for frame in attachment.briefing.update(view, agent, facts, now) {
        attachment.send(frame);
    }
    true
}

fn keep_alive(attachment: &mut Attachment, healthy: bool, now: Instant) {
    if now - attachment.heard_at > AGENT_SILENCE
        || attachment.moved_at.is_some_and(|at| now - at > HANDOFF)
    {
        attachment.close(End::Lost);
    } else if now - attachment.beaten_at > SERVER_BEAT - SLOT / 2 {
        attachment.beaten_at = now;
        attachment.send(ServerFrame::Beat { healthy });
    }
}
