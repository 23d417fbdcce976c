//! Brings the hub's links in line with the view: beats, new lists, and paced orders to move.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_engine::steering::{Pacer, Standing, destinations, order_retry};
use roost_link::{AGENT_SILENCE, Arrival, SERVER_BEAT, SERVER_SILENCE, ServerFrame};
use roost_model::{MoveCause, Pace, ServerName, Time};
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

/// The moves of a drain or a rebalance that has a rate queue apart, so that they hold no others up.
struct Pacers {
    usual: Pacer,
    metered: Pacer,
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
    /// The pace that an operator has set for an agent's move. Nothing holds up a server that is stopping.
    fn pace(&self, agent: &AgentRow) -> Pace {
        match (self.leaving, self.view.servers.get(self.here).map(|own| &own.duty)) {
            (Some(MoveCause::Drain), Some(Duty::Draining { pace, .. })) => *pace,
            (Some(_), _) => Pace::default(),
            (None, _) => self.view.rebalance_pace(agent).unwrap_or_default(),
        }
    }

    /// This server's part of a rate, in agents a second. A rebalance's is for the whole cloud, and is
    /// shared by how many each server has yet to send.
    fn share_of(&self, per_minute: u32, waiting_here: usize) -> f64 {
        let elsewhere = match self.leaving {
            Some(_) => 0,
            None => self.view.unbalanced().filter(|(_, link)| link.server != *self.here).count(),
        };
        f64::from(per_minute) / 60.0 * waiting_here as f64 / (waiting_here + elsewhere) as f64
    }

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
        let pacer = || Pacer::new(self.settings.timing.move_wave, self.settings.timing.move_rate);
        let mut pacers = Pacers { usual: pacer(), metered: pacer() };
        loop {
            tokio::time::sleep(SLOT).await;
            self.steer(&mut pacers);
        }
    }

    fn steer(&self, pacers: &mut Pacers) {
        let (mut attachments, view) = self.current_links();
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
            let was_open = attachment.facts().end.is_none();
            let keep = refresh(attachment, &view, time);
            keep_alive(attachment, healthy, now);
            is_news |= was_open && attachment.facts().end.is_some();
            keep
        });

        let (mut usual, mut metered, mut per_minute) = (Vec::new(), Vec::new(), None);
        let mut is_paused = false;
        for attachment in attachments.values_mut().filter(|attachment| attachment.outbox.is_some())
        {
            // Most agents are home, and need no look at their rows.
            let is_home = attachment.briefing.primary() == Some(self.name());
            if leaving.is_none() && (is_home || attachment.facts().report.pinned) {
                attachment.hold = None;
                is_news |= attachment.call_off();
                continue;
            }
            let Some(agent) = attachment.row(&view).cloned() else { continue };
            let targets = survey.targets(&agent);
            attachment.hold.take_if(|hold| hold.targets != targets);
            if targets.is_empty() {
                is_news |= attachment.call_off();
            } else if healthy && attachment.hold.as_ref().is_none_or(|hold| hold.until <= now) {
                match survey.pace(&agent) {
                    Pace { paused: true, .. } => is_paused = true,
                    Pace { per_minute: None, .. } => usual.push((attachment, agent, targets)),
                    pace => {
                        per_minute = pace.per_minute;
                        metered.push((attachment, agent, targets));
                    }
                }
            }
        }

        let uptime = self.vitals.uptime();
        let hurry = (leaving == Some(MoveCause::Shutdown)).then_some(f64::INFINITY);
        let rate = per_minute.map(|rate| survey.share_of(rate, metered.len()));
        usual.truncate(pacers.usual.admit(uptime, usual.len(), hurry));
        // A pacer that sees nobody waiting begins a new wave, whose first would go at once on resuming.
        if !is_paused {
            metered.truncate(pacers.metered.admit(uptime, metered.len(), rate));
        }
        for (attachment, agent, targets) in usual.into_iter().chain(metered) {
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
            attachment.facts_mut().ordered_at.get_or_insert(time);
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
    if attachment.is_briefed {
        return true;
    }
    // An agent that the database has lost, as in a restore, must dial again to enrol or be listed as refused.
    let Some(agent) = &attachment.row(view).cloned() else { return false };
    if attachment.facts().is_superseded(agent) {
        return false;
    }
    attachment.brief(view, agent, now);
    attachment.heed_record(agent);
    true
}

fn keep_alive(attachment: &mut Attachment, healthy: bool, now: Instant) {
    if now - attachment.heard_at > AGENT_SILENCE
        || attachment.moved_at.is_some_and(|at| now - at > HANDOFF)
    {
        attachment.close(End::Lost);
    } else if now + SLOT / 2 > attachment.beat_due || attachment.told_healthy != healthy {
        (attachment.beat_due, attachment.told_healthy) = (now + SERVER_BEAT, healthy);
        attachment.send(ServerFrame::Beat { healthy });
    }
}
