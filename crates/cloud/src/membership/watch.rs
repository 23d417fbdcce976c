//! Watches the other servers, and records a verdict on each that is dead.

use std::sync::Arc;

use roost_engine::liveness::{Grounds, Judge, LOOK_INTERVAL, Presence, Sighting, Verdict};
use roost_model::words::span;
use roost_model::{EventKind, FailoverCause, Problem, Pulse, millis};
use roost_store::{Incarnation, Life, Lock, Lookout, ServerRow};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval};

use crate::Cloud;
use crate::ledger::Draft;
use crate::trouble::Trouble;

/// Stands for the counter of an incarnation that has no heartbeat row; a real one starts at 1.
const NO_HEARTBEAT: i64 = 0;

impl Cloud {
    pub(super) async fn keep_watch(self: Arc<Self>) {
        let mut lookout = Lookout::new(self.ledger.store());
        let mut judge = Judge::default();
        let mut trouble = Trouble::with("watch the other servers");
        // Verdicts are recorded on the side: one can wait for a lock that only the next will free.
        let mut recording = JoinSet::new();
        let mut pending = Vec::new();
        let mut looks = interval(LOOK_INTERVAL);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            looks.tick().await;
            while let Some(Ok(subject)) = recording.try_join_next() {
                pending.retain(|pending| *pending != subject);
            }
            let run = self.vitals.run();
            let Some(sightings) = trouble.note(self.look(&mut lookout).await) else {
                judge = Judge::default();
                self.ledger.distrust();
                continue;
            };
            let judgement = judge.look(self.vitals.uptime(), run, &sightings);
            if judgement.wants_heartbeat {
                self.vitals.hurry();
            }
            for verdict in judgement.verdicts {
                if !pending.contains(&verdict.subject) {
                    pending.push(verdict.subject);
                    recording.spawn(Arc::clone(&self).deliver(verdict));
                }
            }
        }
    }

    /// Observes every live server's heartbeat, and returns what was seen of the others.
    async fn look(&self, lookout: &mut Lookout) -> roost_store::Result<Vec<Sighting<Incarnation>>> {
        let view = self.view();
        let live: Vec<&ServerRow> = view.live_servers().collect();
        let looks =
            lookout.look(&live.iter().map(|server| server.incarnation).collect::<Vec<_>>()).await?;

        let mut sightings = Vec::new();
        for (server, look) in live.into_iter().zip(looks) {
            if let Some(row) = look.heartbeat.clone() {
                self.pulses.observe(&server.name, row);
            }
            if server.incarnation != self.ledger.store().incarnation() {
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

    async fn deliver(self: Arc<Self>, verdict: Verdict<Incarnation>) -> Incarnation {
        if let Err(error) = self.record_verdict(verdict).await {
            tracing::debug!("cannot record a verdict yet: {error}");
        }
        verdict.subject
    }

    async fn record_verdict(&self, verdict: Verdict<Incarnation>) -> Result<(), Problem> {
        self.ledger.store().evict(verdict.subject, verdict.counter).await?;
        let mut draft = self.begin(self.name().as_str()).await?;
        let heartbeat = draft.take_heartbeat(verdict.subject).await?;
        draft
            .conclude(|draft| {
                // The compare-and-set: if it has beaten since, nothing is written and all rolls back.
                let stands_still =
                    heartbeat.as_ref().map_or(NO_HEARTBEAT, |row| row.counter) == verdict.counter;
                let server = draft
                    .view
                    .incarnation(verdict.subject)
                    .filter(|s| s.is_alive() && stands_still);
                if let Some(server) = server.cloned() {
                    draft.condemn(&server, verdict, heartbeat.map(|row| row.pulse()));
                }
                Ok(())
            })
            .await
    }
}

impl Draft<'_> {
    fn condemn(&mut self, server: &ServerRow, verdict: Verdict<Incarnation>, last: Option<Pulse>) {
        let watched = span(verdict.watched);
        let (cause, why) = match verdict.grounds {
            Grounds::ProcessGone { .. } => (
                FailoverCause::ProcessGone,
                format!("Its process is gone: its presence lock was free for {watched}."),
            ),
            Grounds::LeaseExpired => (
                FailoverCause::LeaseExpired,
                format!("Its lease ran out: its heartbeat stood still for {watched}."),
            ),
        };
        let last_sign = match verdict.grounds {
            Grounds::ProcessGone { witnessed: true } => self.now - verdict.watched - LOOK_INTERVAL,
            _ => last.map_or(self.now, |pulse| pulse.at),
        };

        // A server that dies in maintenance or while stopping was expected to go.
        let crashed = server.life == Life::Up && server.mode() == roost_model::Mode::Normal;
        let mut dead = super::stop::gone(server, crashed, last);
        if crashed {
            super::remember(&mut dead.crashes, self.now);
        }
        self.put_server_as_of(dead, last_sign.clamp(server.since.min(self.now), self.now));
        self.event(EventKind::ServerDown, format!("{} is down.", server.name)).reason = Some(why);

        if crashed || self.view.master() == Some(&server.name) {
            let evidence = &mut self.record_failover(server, cause).evidence;
            evidence.watched_ms = Some(millis(verdict.watched));
            evidence.last_heartbeat = last.map(|pulse| pulse.at);
        }
    }
}
