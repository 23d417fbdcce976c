//! Brings the hub's links in line with the state: beats, new lists, and paced orders to move.
//!
//! Each round serves all links at once. It sends changed lists, drops superseded links, orders agents to better
//! servers at a pace, and beats on links that have been quiet.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use roost_engine::beats::are_sparse;
use roost_engine::steering::{Pacer, Suitability, destinations, order_retry};
use roost_link::{Arrival, SERVER_SILENCE, ServerFrame};
use roost_model::words::count;
use roost_model::{MoveCause, Pace, ServerName, Slowdown, Time};
use roost_state::State;
use roost_state::links::End;
use roost_state::progress::{rebalance_pace, unbalanced};
use roost_state::rows::{AgentRow, Duty, Life, ServerRow, Silence};

use super::hub::{Attachment, Hold, Hub};
use crate::node::{Node, Timing};
use crate::supervisor::{Job, Round, Work, worker};

/// All links share one timer: a timer for each costs twice the CPU.
const SLOT: Duration = Duration::from_millis(100);
/// How long the server that an agent has moved to gets to record that, before this one records an end.
const HANDOFF: Duration = Duration::from_secs(2);
/// An order names this many servers at most, so that trying them all takes less than a link's silence.
const CHOICES: usize = 3;

#[derive(Debug)]
pub struct SteeringMemory {
    usual: Pacer,
    /// The moves of a drain or a rebalance that has a rate queue apart, so that they hold no others up.
    metered: Pacer,
    circumstances: Option<Circumstances>,
}

/// What bears on every link and is not in its agent's row. When it changes, no link rests.
#[derive(Debug, PartialEq)]
struct Circumstances {
    healthy: bool,
    slowdown: Slowdown,
    leaving: Option<MoveCause>,
    suitabilities: Vec<Suitability>,
}

/// What one round knows of the servers.
struct Survey<'a> {
    state: &'a State,
    here: &'a ServerName,
    suitabilities: BTreeMap<&'a ServerName, Suitability>,
    /// Why every agent must go, if they must.
    leaving: Option<MoveCause>,
}

impl Survey<'_> {
    /// The pace that an operator has set for an agent's move. Nothing holds up a server that is stopping.
    fn pace(&self, agent: &AgentRow) -> Pace {
        match (self.leaving, self.state.servers.get(self.here).map(|own| &own.duty)) {
            (Some(MoveCause::Drain), Some(Duty::Draining { pace, .. })) => *pace,
            (Some(_), _) => Pace::default(),
            (None, _) => rebalance_pace(self.state, agent).unwrap_or_default(),
        }
    }

    /// This server's part of a rate, in agents a second. A rebalance's is for the whole cloud, and is
    /// shared by how many each server has yet to send.
    fn share_of(&self, per_minute: u32, waiting_here: usize) -> f64 {
        let elsewhere = match self.leaving {
            Some(_) => 0,
            None => unbalanced(self.state).filter(|(_, link)| link.server != *self.here).count(),
        };
        f64::from(per_minute) / 60.0 * waiting_here as f64 / (waiting_here + elsewhere) as f64
    }

    /// Where an agent should go, with the revision of each server's row.
    fn targets(&self, agent: &AgentRow) -> Vec<(ServerName, i64)> {
        let suitability = |name: &ServerName| {
            self.suitabilities.get(name).copied().unwrap_or(Suitability::Closed)
        };
        let found =
            destinations(&agent.failover_list, self.here, self.leaving.is_some(), suitability);
        let with_revision =
            |name: ServerName| self.state.servers.get(&name).map(|server| (name, server.rev));
        found.into_iter().take(CHOICES).filter_map(with_revision).collect()
    }
}

worker! {
    Steering { node: Node, hub: Hub }
}

impl Work for Steering {
    const JOB: Job = Job::new("steer", "steer its agents", SLOT).essential();
    type Memory = Option<SteeringMemory>;

    async fn round(&self, memory: &mut Self::Memory) -> Round {
        let Timing { move_wave, move_rate, .. } = self.node.settings.timing;
        let pacer = || Pacer::new(move_wave, move_rate);
        let ordered = self.steer(memory.get_or_insert_with(|| SteeringMemory {
            usual: pacer(),
            metered: pacer(),
            circumstances: None,
        }));
        Ok((ordered > 0).then(|| format!("It ordered {} to move.", count(ordered, "agent"))))
    }
}

impl Steering {
    /// Says how many agents it ordered to move.
    fn steer(&self, memory: &mut SteeringMemory) -> usize {
        let (mut attachments, state) = self.hub.current_links(&self.node);
        let own = self.node.own_row(&state);
        let leaving = match own.map(|own| (own.life, &own.duty)) {
            None | Some((_, Duty::Maintenance(_))) => {
                attachments.clear();
                return 0;
            }
            Some((Life::Stopping, _)) => Some(MoveCause::Shutdown),
            Some((_, Duty::Draining { .. })) => Some(MoveCause::Drain),
            Some((_, Duty::Normal)) => None,
        };
        let (survey, healthy, now) =
            (survey(&self.node, &state, leaving), self.node.is_healthy(), Instant::now());

        let time = self.node.now();
        let (slowdown, read_until) = (state.agents.slowdown(), self.node.load.read_until(now));
        let suitabilities = survey.suitabilities.values().copied().collect();
        let circumstances = Some(Circumstances { healthy, slowdown, leaving, suitabilities });
        let is_same =
            std::mem::replace(&mut memory.circumstances, circumstances) == memory.circumstances;
        let (mut is_news, soon) = (false, now + SLOT / 2);
        attachments.retain(|_, attachment| {
            if is_same && attachment.rests_until.is_some_and(|until| until >= soon) {
                return true;
            }
            attachment.rests_until = None;
            let was_open = attachment.facts().end.is_none();
            let keep = refresh(attachment, &state, time);
            attachment.beats.are_sparse = are_sparse(state.agents.len());
            set_pace(attachment, slowdown, now);
            keep_alive(attachment, healthy, now, time, read_until);
            is_news |= was_open && attachment.facts().end.is_some();
            keep
        });

        let (mut usual, mut metered, mut per_minute) = (Vec::new(), Vec::new(), None);
        let mut is_paused = false;
        for attachment in
            attachments.values_mut().filter(|it| it.rests_until.is_none() && it.outbox.is_some())
        {
            // Most agents are home, and need no look at their rows.
            let is_home = attachment.updates.primary() == Some(self.node.name());
            if leaving.is_none() && (is_home || attachment.facts().report.pinned) {
                attachment.hold = None;
                is_news |= attachment.call_off();
                attachment.rest();
                continue;
            }
            let Some(agent) = attachment.row(&state).cloned() else { continue };
            let targets = survey.targets(&agent);
            attachment.hold.take_if(|hold| hold.targets != targets);
            if targets.is_empty() {
                is_news |= attachment.call_off();
                attachment.rest();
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

        let uptime = self.node.own_heartbeats.uptime();
        let hurry = (leaving == Some(MoveCause::Shutdown)).then_some(f64::INFINITY);
        let rate = per_minute.map(|rate| survey.share_of(rate, metered.len()));
        usual.truncate(memory.usual.admit(uptime, usual.len(), hurry));
        // A pacer that sees nobody waiting begins a new wave, whose first would go at once on resuming.
        if !is_paused {
            metered.truncate(memory.metered.admit(uptime, metered.len(), rate));
        }
        let ordered = usual.len() + metered.len();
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
        ordered
    }
}

fn survey<'a>(node: &'a Node, state: &'a State, leaving: Option<MoveCause>) -> Survey<'a> {
    let heartbeats = node.journal.heartbeats();
    let suitability = |server: &ServerRow| match server.accepts_agents() {
        true if server.settling || !heartbeats.is_beating(server) => Suitability::Doubtful,
        true if heartbeats.load(server).is_full => Suitability::Doubtful,
        true => Suitability::Open,
        false => Suitability::Closed,
    };
    let suitabilities =
        state.servers.values().map(|server| (&server.name, suitability(server))).collect();
    Survey { state, here: node.name(), suitabilities, leaving }
}

/// An agent that has just failed over knows of the failure before the cloud does, so it is not sent
/// straight back. A server that went silent may be half cut off, and gets longer to prove steady.
pub fn hold_after(node: &Node, state: &State, agent: &AgentRow, arrival: Arrival) -> Option<Hold> {
    let wait = match arrival.cause {
        MoveCause::Failover if Duration::from_millis(arrival.gap_ms) < SERVER_SILENCE => HANDOFF,
        MoveCause::Failover | MoveCause::Unhealthy => node.settings.timing.steady,
        _ => return None,
    };
    Some(Hold {
        targets: survey(node, state, None).targets(agent),
        until: Instant::now() + wait,
        failures: 0,
    })
}

/// Tells the agent what has changed, and returns whether the link still counts.
fn refresh(attachment: &mut Attachment, state: &State, now: Time) -> bool {
    if attachment.is_up_to_date {
        return true;
    }
    // An agent that the database has lost, as in a restore, must dial again to enrol or be listed as refused.
    let Some(agent) = &attachment.row(state).cloned() else { return false };
    if attachment.facts().is_superseded(agent) {
        return false;
    }
    attachment.send_updates(state, agent, now);
    attachment.note_record(agent);
    true
}

fn set_pace(attachment: &mut Attachment, slowdown: Slowdown, now: Instant) {
    if let Some(frame) = attachment.beats.change_to(slowdown, now) {
        attachment.send(frame);
        // All links change in one round, and their beats would otherwise stay together.
        attachment.beat_due = now + attachment.beats.server_beat().mul_f64(rand::random());
    }
}

/// `time` is `now` on the database's clock. Frames that came after `read_until` may still be unread.
fn keep_alive(
    attachment: &mut Attachment,
    healthy: bool,
    now: Instant,
    time: Time,
    read_until: Instant,
) {
    let beats = attachment.beats;
    if read_until > beats.silent_at(attachment.heard_at) {
        let heard_at = time - (now - attachment.heard_at);
        attachment.close(End::Silent(Silence { heard_at, due_at: heard_at + beats.agent_beat() }));
    } else if attachment.moved_at.is_some_and(|at| now - at > HANDOFF) {
        attachment.close(End::Lost);
    } else if now + SLOT / 2 > attachment.beat_due || attachment.told_healthy != healthy {
        (attachment.beat_due, attachment.told_healthy) = (now + beats.server_beat(), healthy);
        attachment.send(ServerFrame::Beat { healthy });
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use roost_link::AGENT_SILENCE;
    use roost_state::links::{Claim, LinkFacts};
    use roost_state::rows::SecretHash;
    use uuid::Uuid;

    use super::super::beats::Beats;
    use super::*;

    fn facts() -> LinkFacts {
        LinkFacts {
            agent: "web".parse().unwrap(),
            secret_hash: SecretHash::of(&"secret".into()),
            boot: Uuid::nil(),
            number: 1,
            place: None,
            claim: Claim::Held,
            answered: None,
            address: String::new(),
            arrival: Arrival { cause: MoveCause::Started, gap_ms: 0 },
            arrived_at: Time::default(),
            version: String::new(),
            labels: Default::default(),
            host: None,
            report: Default::default(),
            ordered_at: None,
            closed_at: None,
            end: None,
        }
    }

    #[test]
    fn an_open_link_is_told_each_pace_first_and_is_dropped_only_by_the_one_it_was_told() {
        let beats = Beats::new(Some(Slowdown::NONE));
        let (mut link, outgoing) = Attachment::new(facts(), Vec::new(), None, beats);
        let began = link.heard_at;
        // The first frame of a round, and whether the link outlasts that round.
        let mut round = |slowdown, after: Duration| {
            let now = began + after;
            set_pace(&mut link, slowdown, now);
            keep_alive(&mut link, true, now, Time::default() + after, now);
            let frames = Vec::from_iter(std::iter::from_fn(|| outgoing.next().now_or_never()?));
            (frames.into_iter().next(), link.facts().end.is_none())
        };
        let (slow, usual) = (Slowdown(10), Slowdown::NONE);
        let told = |slowdown| (Some(ServerFrame::Beats { slowdown }), true);
        let beaten = (Some(ServerFrame::Beat { healthy: true }), true);

        assert_eq!(round(slow, AGENT_SILENCE), told(slow));
        assert_eq!(round(slow, 9 * AGENT_SILENCE), beaten);
        assert_eq!(round(usual, 10 * AGENT_SILENCE), told(usual));
        assert_eq!(round(usual, 11 * AGENT_SILENCE), beaten);
        assert_eq!(round(usual, 11 * AGENT_SILENCE + SLOT), (None, false));
    }
}
