//! Has each agent try the other servers on its list now and then, so that a broken way shows before a
//! failover depends on it. Only an answer that differs from the last is written down.

use std::time::{Duration, Instant};

use roost_link::{LONGEST_LIST, Report, ServerFrame};
use roost_model::words::count;
use roost_model::{AgentCounts, ServerName};
use roost_state::reports::count_agents;

use super::hub::Hub;
use super::record::RUSH;
use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

/// Agents spread the dials of one round over this long.
const ROUND: Duration = Duration::from_secs(1);
const DIALS_PER_ROUND: usize = 50;
/// An agent with a server still to try waits only this long, which keeps its dials out of the rush of
/// the failover that may have brought it.
const FIRST_WAIT: Duration = Duration::from_secs(5);

worker! {
    Prover { node: Node, hub: Hub }
}

impl Work for Prover {
    const JOB: Job = Job::new("prove-lists", "have agents try their lists", ROUND);
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        let asked = self.ask_for_proofs();
        Ok((asked > 0)
            .then(|| format!("It asked {} to try the other servers.", count(asked, "agent"))))
    }
}

impl Prover {
    fn ask_for_proofs(&self) -> usize {
        let (state, heartbeats) = (self.node.state(), self.node.journal.heartbeats());
        let others = state.servers.values().filter(|server| {
            server.name != *self.node.name()
                && server.accepts_agents()
                && heartbeats.is_beating(server)
        });
        let servers: Vec<_> = others.map(|server| server.name.clone()).take(LONGEST_LIST).collect();
        let is_busy = || {
            *self.hub.rush.borrow()
                || self.node.load.sheds_heavy_reads()
                || are_many_searching(count_agents(&state, self.node.now()))
        };
        if servers.is_empty() || !self.node.is_healthy() || is_busy() {
            return 0;
        }

        let interval = self.node.settings.timing.proof_interval;
        let mut attachments = self.hub.lock();
        let mut due: Vec<_> = attachments
            .values_mut()
            .filter(|attachment| {
                let waited = attachment.proved_at.elapsed();
                let has_tried_all =
                    || servers.iter().all(|s| has_tried(&attachment.facts().report, s));
                waited >= interval || waited >= FIRST_WAIT && !has_tried_all()
            })
            .collect();
        due.sort_unstable_by_key(|attachment| attachment.proved_at);
        due.truncate(DIALS_PER_ROUND.div_ceil(servers.len()));
        for attachment in &mut due {
            attachment.proved_at = Instant::now();
            attachment.send(ServerFrame::Prove { servers: servers.clone() });
        }
        due.len()
    }
}

/// A failover needs the servers that these dials would go to, even those to which few agents have come yet. The
/// share keeps the everyday comings and goings of a large fleet from counting as one.
fn are_many_searching(AgentCounts { home, away, searching, .. }: AgentCounts) -> bool {
    searching >= RUSH.max((home + away) / 50)
}

fn has_tried(report: &Report, server: &ServerName) -> bool {
    report.reached.contains(server) || report.unreachable.iter().any(|u| u.server == *server)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tries_wait_for_a_large_failover_and_for_nothing_less() {
        let waits = |home, searching| {
            are_many_searching(AgentCounts { home, searching, ..AgentCounts::default() })
        };
        assert!(waits(85_700, 14_300) && waits(600, 300));
        assert!(!waits(40, 20) && !waits(99_000, 1_000));
    }
}
