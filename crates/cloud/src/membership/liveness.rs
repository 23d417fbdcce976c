//! The two ways in which a server shows that it lives.

use std::sync::Arc;
use std::time::Duration;

use roost_engine::liveness::{LOOK_INTERVAL, Lease};
use roost_model::words::span;
use roost_model::{ClockStep, Slowdown};
use roost_store::{Beat, HeartbeatConnection, PresenceLock};
use tokio::time::timeout;

use crate::inbox::Inbox;
use crate::node::Node;
use crate::storage::StorageHealth;
use crate::supervisor::{Job, Round, Work};

/// Holds the lock whose release tells the others that this process is gone.
#[derive(Debug, Clone)]
pub struct Presence(Arc<tokio::sync::Mutex<PresenceLock>>);

impl Presence {
    pub async fn acquire(node: &Node) -> roost_store::Result<Self> {
        let mut lock = PresenceLock::new(node.store());
        lock.keep().await?;
        Ok(Self(Arc::new(lock.into())))
    }
}

impl Work for Presence {
    const JOB: Job = Job::new("presence", "hold its presence lock", LOOK_INTERVAL);
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        self.0.lock().await.keep().await?;
        Ok(Some("It holds the presence lock.".to_owned()))
    }
}

#[derive(Debug, Clone)]
pub struct Heartbeat {
    node: Arc<Node>,
    inbox: Arc<Inbox>,
    storage: Arc<StorageHealth>,
    /// Its counter must go on rising after a restart of this worker.
    connection: Arc<tokio::sync::Mutex<HeartbeatConnection>>,
}

impl Heartbeat {
    /// Commits the first heartbeat, without which a server may not join.
    pub async fn first(
        node: &Arc<Node>,
        inbox: &Arc<Inbox>,
        storage: &Arc<StorageHealth>,
    ) -> roost_store::Result<Self> {
        let connection = Arc::new(HeartbeatConnection::new(node.store()).into());
        let heartbeat = Self {
            node: Arc::clone(node),
            inbox: Arc::clone(inbox),
            storage: Arc::clone(storage),
            connection,
        };
        heartbeat.beat().await.map(|()| heartbeat)
    }

    async fn beat(&self) -> roost_store::Result<()> {
        let Node { journal, own_heartbeats, supervisor, settings, .. } = &*self.node;
        let sent = own_heartbeats.uptime();
        let outcome = async {
            let (results, storage) = (self.inbox.recent_results(), self.storage.own_trouble());
            // Workers fail without the database, and the heartbeat that ends an outage must not tell of that.
            let workers = supervisor
                .trouble()
                .filter(|_| self.node.is_healthy() && !own_heartbeats.is_recovering());
            let mut connection = self.connection.lock().await;
            let beat = connection.beat(results, storage, workers, self.node.load.report()).await?;
            if let Some(blackout) = connection.take_blackout() {
                own_heartbeats.note_blackout(blackout);
            }
            if let Beat::WentBack(to) = beat {
                journal.note_lost_commits(to);
            }
            if beat != Beat::Committed {
                // It may have been judged dead, and must know that before it acts on this heartbeat.
                journal.catch_up().await?;
            }
            Ok(())
        }
        .await;
        own_heartbeats.note_beat(sent, outcome.is_ok(), settings.server.lease);
        outcome
    }
}

/// How long a server may run nothing else and still beat. In a large fleet one task can take seconds on a busy host,
/// and a verdict then would move thousands of agents that are still willing to wait.
fn patience(lease: Lease, slowdown: Slowdown) -> Duration {
    lease.length() + slowdown.delay()
}

impl Work for Heartbeat {
    const JOB: Job = Job::new("heartbeat", "commit its heartbeat", LOOK_INTERVAL).essential();
    /// The wall clock and the uptime at the last round.
    type Memory = Option<(i64, Duration)>;

    async fn round(&self, clock: &mut Self::Memory) -> Round {
        // This worker has a runtime of its own, and must not vouch for a server that does nothing else.
        // One that is only slow goes on: a verdict would send its agents to servers that are as busy.
        let patience =
            patience(self.node.settings.server.lease, self.node.state().agents.slowdown());
        if self.node.load.stuck_for() > patience {
            let patience = span(patience);
            return Err(
                format!("the server's other tasks have been stuck for over {patience}").into()
            );
        }
        let (beat, own_heartbeats) = (self.beat().await, &self.node.own_heartbeats);
        let now = own_heartbeats.wall_clock();
        if let Some(by_ms) =
            clock.replace(now).and_then(|before| roost_engine::liveness::clock_step(before, now))
        {
            own_heartbeats.note_clock_step(ClockStep { at: self.node.now(), by_ms });
        }
        Ok(beat.map(|()| Some("It committed a heartbeat.".to_owned()))?)
    }

    async fn wait(&self, _: &mut Self::Memory) {
        let (own_heartbeats, lease) = (&self.node.own_heartbeats, self.node.settings.server.lease);
        let pause = own_heartbeats.run().map_or(LOOK_INTERVAL, |run| {
            (run.sent + lease.heartbeat()).saturating_sub(own_heartbeats.uptime())
        });
        let _hurried_or_due = timeout(pause, own_heartbeats.hurried()).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_server_is_not_judged_dead_while_its_agents_still_wait_for_it() {
        let lease = Lease::new(Duration::from_secs(2)).unwrap();
        assert_eq!(patience(lease, Slowdown::NONE), lease.length());
        for slowdown in (1..=u8::MAX).map(Slowdown) {
            let verdict = patience(lease, slowdown) + lease.length();
            assert!(verdict > slowdown.of(roost_model::SERVER_SILENCE), "{slowdown:?}");
        }
    }
}
