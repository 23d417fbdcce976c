//! Has each agent try the other servers on its list now and then, so that a broken way shows before a
//! failover depends on it. Only an answer that differs from the last is written down.

use std::time::{Duration, Instant};

use roost_link::{LONGEST_LIST, Report, ServerFrame};
use roost_model::ServerName;
use roost_model::words::count;

use super::hub::Hub;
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
        let is_busy = *self.hub.rush.borrow() || self.node.load.sheds_heavy_reads();
        if servers.is_empty() || !self.node.is_healthy() || is_busy {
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

fn has_tried(report: &Report, server: &ServerName) -> bool {
    report.reached.contains(server) || report.unreachable.iter().any(|u| u.server == *server)
}
