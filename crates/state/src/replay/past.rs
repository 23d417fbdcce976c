//! The cloud at one moment of the past, corrected by what became known later.

use std::time::Duration;

use roost_engine::liveness::Lease;
use roost_model::words::span;
use roost_model::{
    Agent, AgentName, Blackout, Mode, Server, ServerName, Time, Topology, TopologyUpdate,
    Uncertainty, UncertaintyKind,
};

use super::diff::Diff;
use super::parts::PastServer;
use super::scene::Scene;
use crate::heartbeats::Heartbeats;
use crate::reports::{read_agent, topology, whole_topology};
use crate::state::State;

/// What the record after a moment tells of that moment.
#[derive(Debug, Default)]
pub struct Sequel {
    /// The later diffs that have a server down since then or earlier, each with its time, oldest first.
    pub verdicts: Vec<(Time, Diff)>,
    /// The times around the moment between which changes were made that have no time of their own.
    pub untimed: Option<(Time, Time)>,
    /// The agents that were in a long outage, each with the server that it had lost and when. The servers may not
    /// have noticed yet.
    pub outages: Vec<(AgentName, ServerName, Time)>,
    /// The one that the moment lies in.
    pub blackout: Option<Blackout>,
    /// The time of the next diff, or else the present. A cloud that had no server had one again by then.
    pub resumed_at: Time,
}

#[derive(Debug)]
pub struct Past {
    pub at: Time,
    pub state: State,
    pub uncertainty: Vec<Uncertainty>,
}

impl Past {
    /// `scene` has every diff up to `at`.
    pub fn new(mut scene: Scene, at: Time, sequel: Sequel) -> Self {
        let mut uncertainty = Vec::new();
        for (judged_at, diff) in sequel.verdicts {
            for dead in diff.servers.iter().filter(|it| it.is_down() && it.since <= at) {
                uncertainty.extend(mark_down(&mut scene, dead, at, judged_at));
            }
        }
        for (agent, server, lost_at) in &sequel.outages {
            scene.end_link(agent, server, *lost_at, at);
        }
        let servers = || scene.servers.values();
        if let Some(from) = servers().map(|it| it.since).max()
            && servers().all(PastServer::is_down)
        {
            let to = sequel.resumed_at;
            let summary = format!(
                "No server is known to have run for {}, from {} to {}. Nothing was recorded, and no \
                 agent had a server.",
                span(to.since(from)),
                from.time_of_day(),
                to.time_of_day()
            );
            let kind = UncertaintyKind::NoServer;
            uncertainty = vec![Uncertainty { kind, server: None, from, to, summary }];
        } else if let Some(blackout @ Blackout { began_at: from, ended_at: to }) = sequel.blackout {
            let summary = format!("{blackout} This is the cloud as it was last recorded.");
            let kind = UncertaintyKind::Blackout;
            uncertainty.push(Uncertainty { kind, server: None, from, to, summary });
        }
        uncertainty.extend(sequel.untimed.map(|(from, to)| Uncertainty {
            kind: UncertaintyKind::UntimedChanges,
            server: None,
            from,
            to,
            summary: format!(
                "A server of an earlier release changed the cloud at some time from {} to {}. This is \
                 the cloud as it was before that.",
                from.time_of_day(),
                to.time_of_day()
            ),
        }));
        Self { at, state: scene.into_state(), uncertainty }
    }

    pub fn topology(self) -> Topology {
        let mut topology = topology(&self.state, self.at, &Heartbeats::default());
        topology.servers.iter_mut().for_each(forget_heartbeat);
        Topology { uncertainty: self.uncertainty, ..topology }
    }

    /// The same in the compact form that consoles take.
    pub fn snapshot(&self) -> TopologyUpdate {
        let mut snapshot = whole_topology(&self.state, self.at, &Heartbeats::default());
        snapshot.servers.iter_mut().flatten().for_each(forget_heartbeat);
        snapshot
    }

    pub fn agent(&self, name: &AgentName) -> Option<Agent> {
        let agent = read_agent(&self.state, name, self.at).ok()?;
        Some(Agent { address: None, label_sources: Default::default(), ..agent })
    }
}

/// Nobody knew it yet, but the server had given its last sign of life. Until its next heartbeat was due, it
/// may well have been running.
fn mark_down(
    scene: &mut Scene,
    dead: &PastServer,
    at: Time,
    judged_at: Time,
) -> Option<Uncertainty> {
    let server = scene.servers.get_mut(&dead.name).filter(|it| !it.is_down())?;
    let lease = Lease::new(Duration::from_millis(dead.lease_ms));
    let is_overdue = at.since(dead.since) >= lease.map_or(Duration::ZERO, Lease::heartbeat);
    if is_overdue {
        (server.life, server.since, server.settling) = (dead.life, dead.since, false);
        scene.outline.master.take_if(|master| *master == dead.name);
    }
    Some(Uncertainty {
        kind: UncertaintyKind::ServerSilent,
        server: Some(dead.name.clone()),
        from: dead.since,
        to: judged_at,
        summary: format!(
            "{} gave its last sign of life at {}, and was judged dead at {}. {}",
            dead.name,
            dead.since.time_of_day(),
            judged_at.time_of_day(),
            match is_overdue {
                true => "It is shown as down, since it had missed a heartbeat by now.",
                false => "It may or may not have been running now.",
            }
        ),
    })
}

/// History keeps a heartbeat only if it was a server's last.
fn forget_heartbeat(server: &mut Server) {
    server.last_heartbeat.take_if(|_| server.mode != Mode::Down);
}
