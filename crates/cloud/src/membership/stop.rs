//! Leaves a cloud in good order: first the lease, then the agents, then the heartbeat.

use std::time::Duration;

use roost_model::{EventKind, FailoverCause, Problem, Pulse};
use roost_store::{Duty, Life, ServerRow};
use tokio::time::{Instant, sleep};

use crate::Cloud;
use crate::ledger::{Draft, Subject};

/// Agents get this long to move, on top of the time that it takes to tell them all.
const HANDOVER_GRACE: Duration = Duration::from_secs(3);

impl Cloud {
    /// Hands over whatever this server holds, and ends its loops.
    pub async fn stop(&self) -> Result<(), Problem> {
        if !self.is_healthy() {
            self.halt();
            return Err(Problem::unavailable(
                "This server has no database, so the others will find it gone.",
            ));
        }
        let handed_over = self.hand_everything_over().await;
        self.halt();
        handed_over?;

        let own = self.ledger.store().incarnation();
        let mut draft = self.begin(self.name().as_str()).await?;
        let last = draft.take_heartbeat(own).await?.map(|row| row.pulse());
        let stopped = draft.conclude(|draft| {
            if let Some(server) =
                draft.view.incarnation(own).filter(|server| server.is_alive()).cloned()
            {
                draft.put_server(gone(&server, false, last));
            }
            Ok(())
        });
        stopped.await
    }

    /// Drops every link and ends the loops, with no word to anyone.
    pub fn halt(&self) {
        self.halt.cancel();
        self.hub.drop_all();
    }

    async fn hand_everything_over(&self) -> Result<(), Problem> {
        self.change(|draft| {
            if let Some(server) = draft.own_server() {
                draft.begin_stopping(&server);
            }
            Ok(())
        })
        .await?;

        let telling =
            Duration::from_secs(self.hub.attached() as u64) / self.settings.timing.move_rate;
        let deadline = Instant::now() + telling + HANDOVER_GRACE;
        let has_relief = || self.view().servers.values().any(ServerRow::accepts_agents);
        while self.hub.attached() > 0 && has_relief() && Instant::now() < deadline {
            sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }
}

impl Draft<'_> {
    /// The server that is making this change, if it is a live member.
    pub(crate) fn own_server(&self) -> Option<ServerRow> {
        self.view.incarnation(self.witness.own?).filter(|server| server.is_alive()).cloned()
    }

    fn begin_stopping(&mut self, server: &ServerRow) {
        self.put_server(ServerRow { life: Life::Stopping, ..server.clone() });
        self.note(
            Subject::Server(&server.name),
            "mode",
            Some(server.mode()),
            Some(roost_model::Mode::Down),
        );
        self.event(EventKind::ServerStopped, format!("{} stopped cleanly.", server.name));
        let has_agents =
            server.mode() == roost_model::Mode::Normal && self.view.open_links(server) > 0;
        if has_agents || self.view.master() == Some(&server.name) {
            self.record_failover(server, FailoverCause::Shutdown);
        }
    }
}

/// A server as it is once its process is gone. That also finishes a drain.
pub(super) fn gone(server: &ServerRow, crashed: bool, last: Option<Pulse>) -> ServerRow {
    let duty = match server.duty.clone() {
        Duty::Draining { then, .. } => Duty::Maintenance(then),
        duty => duty,
    };
    // Stopping cleanly does not cut short the wait that an earlier crash has earned it.
    let life = Life::Down { crashed: crashed || server.settling, last };
    ServerRow { life, duty, settling: false, ..server.clone() }
}
