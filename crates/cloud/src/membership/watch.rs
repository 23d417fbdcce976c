//! Watches the other servers, and records a verdict on each that is dead.
//!
//! A verdict is a compare-and-set on the heartbeat counter that was seen, and is stored with its evidence. On
//! PostgreSQL the judge first ends the dead incarnation's backends, so one that is frozen in a transaction holds
//! nobody up. On SQLite nothing can take the write lock from a frozen process.

use std::time::{Duration, Instant};

use roost_engine::liveness::{Grounds, Judge, LOOK_INTERVAL, Presence, Sighting, Verdict};
use roost_model::Problem;
use roost_model::words::count;
use roost_state::membership::{NO_HEARTBEAT, record_verdict};
use roost_state::rows::{Incarnation, ServerRow};
use roost_store::{Lock, Result, WatchConnection, liveness};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, finished, worker};

worker! {
    Watch { node: Node }
}

#[derive(Debug, Default)]
pub struct WatchMemory {
    watch_connection: Option<WatchConnection>,
    judge: Judge<Incarnation>,
    /// Verdicts are recorded on the side: one can wait for a lock that only the next will free.
    recording: JoinSet<Incarnation>,
    pending: Vec<Incarnation>,
    looked_at: Option<Instant>,
}

impl Work for Watch {
    const JOB: Job = Job::new("watch", "watch the other servers", LOOK_INTERVAL).essential();
    type Memory = WatchMemory;

    async fn round(&self, memory: &mut WatchMemory) -> Round {
        let (
            WatchMemory { watch_connection, judge, recording, pending, looked_at },
            own_heartbeats,
        ) = (memory, &self.node.own_heartbeats);
        let recorded = finished(recording);
        pending.retain(|subject| !recorded.contains(subject));

        let (run, watch_connection) = (
            own_heartbeats.run(),
            watch_connection.get_or_insert_with(|| WatchConnection::new(self.node.store())),
        );
        *looked_at = Some(Instant::now());
        let sightings = self.look(watch_connection).await.inspect_err(|_| {
            *judge = Judge::default();
            self.node.journal.distrust();
        })?;
        let judged_at = own_heartbeats.uptime();
        let judgement = judge.look(judged_at, run, &sightings);
        if judgement.wants_heartbeat {
            own_heartbeats.hurry();
        }
        for verdict in judgement.verdicts {
            if !pending.contains(&verdict.subject) {
                pending.push(verdict.subject);
                recording.spawn(self.clone().deliver(verdict, judged_at));
            }
        }
        Ok(Some(format!("It looked at {}.", count(sightings.len(), "other server"))))
    }

    async fn wait(&self, memory: &mut WatchMemory) {
        sleep(
            LOOK_INTERVAL
                .saturating_sub(memory.looked_at.map_or(Duration::ZERO, |at| at.elapsed())),
        )
        .await;
    }
}

impl Watch {
    /// Observes every live server's heartbeat, and returns what was seen of the others.
    async fn look(
        &self,
        watch_connection: &mut WatchConnection,
    ) -> roost_store::Result<Vec<Sighting<Incarnation>>> {
        let state = self.node.state();
        let live: Vec<&ServerRow> = state.live_servers().collect();
        let looks = watch_connection
            .look(&live.iter().map(|server| server.incarnation).collect::<Vec<_>>())
            .await?;

        let mut sightings = Vec::new();
        for (server, look) in live.into_iter().zip(looks) {
            let is_own = server.incarnation == self.node.store().incarnation();
            if let Some(row) = look.heartbeat.clone() {
                self.node.journal.heartbeats.observe(
                    &server.name,
                    row,
                    is_own || look.lock == Lock::Held,
                );
            }
            if !is_own {
                sightings.push(Sighting {
                    subject: server.incarnation,
                    counter: look.heartbeat.map_or(NO_HEARTBEAT, |row| row.counter),
                    lease: server.lease(),
                    presence: match look.lock {
                        Lock::Held => Presence::Held,
                        Lock::Free => Presence::Free,
                        Lock::Released => Presence::Released,
                    },
                });
            }
        }
        Ok(sightings)
    }

    async fn deliver(self, verdict: Verdict<Incarnation>, judged_at: Duration) -> Incarnation {
        if let Err(error) = self.record(verdict, judged_at).await {
            tracing::debug!("cannot record a verdict yet: {error}");
        }
        verdict.subject
    }

    async fn record(
        &self,
        verdict: Verdict<Incarnation>,
        judged_at: Duration,
    ) -> Result<(), Problem> {
        let if_absent = matches!(verdict.grounds, Grounds::ProcessGone { .. });
        if !liveness::evict(self.node.store(), verdict.subject, verdict.counter, if_absent).await? {
            return Ok(());
        }
        let mut locked = self.node.journal.lock().await?;
        let heartbeat = locked.transaction().take_heartbeat(verdict.subject).await?;
        let now = self.node.now();
        let silence = heartbeat.as_ref().map_or(now, |it| it.at)..now;
        let blackout = locked.transaction().last_blackout(silence).await?;
        locked
            .decide(self.node.name().as_str(), |draft| {
                let waited = self.node.own_heartbeats.uptime().saturating_sub(judged_at);
                record_verdict(draft, verdict.after(waited), heartbeat.as_ref(), blackout)
            })
            .await
    }
}
