//! Has each agent try the other servers on its list now and then, so that a broken way shows before a
//! failover depends on it. Only an answer that differs from the last is written down.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_link::{LONGEST_LIST, Report, ServerFrame};
use roost_model::ServerName;

use crate::Cloud;

/// Agents spread the dials of one round over this long.
const ROUND: Duration = Duration::from_secs(1);
const DIALS_PER_ROUND: usize = 50;
/// An agent with a server still to try waits only this long, which keeps its dials out of the rush of
/// the failover that may have brought it.
const FIRST_WAIT: Duration = Duration::from_secs(5);

impl Cloud {
    pub(crate) async fn keep_proving(self: Arc<Self>) {
        loop {
            tokio::time::sleep(ROUND).await;
            self.ask_for_proofs();
        }
    }

    fn ask_for_proofs(&self) {
        let view = self.view();
        let others = view.servers.values().filter(|server| {
            server.name != *self.name() && server.accepts_agents() && self.pulses.is_beating(server)
        });
        let servers: Vec<_> = others.map(|server| server.name.clone()).take(LONGEST_LIST).collect();
        if servers.is_empty() || !self.is_healthy() {
            return;
        }

        let interval = self.settings.timing.proof_interval;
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
        for attachment in due.into_iter().take(DIALS_PER_ROUND.div_ceil(servers.len())) {
            attachment.proved_at = Instant::now();
            attachment.send(ServerFrame::Prove { servers: servers.clone() });
        }
    }
}

fn has_tried(report: &Report, server: &ServerName) -> bool {
    report.reached.contains(server) || report.unreachable.iter().any(|u| u.server == *server)
}
