//! This server's own heartbeat and presence lock, and what they say of its health.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use roost_engine::liveness::{self, LOOK_INTERVAL, Run};
use roost_model::{ClockStep, Time, millis};
use roost_store::{Beat, HeartbeatLine, PresenceLock};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::Cloud;
use crate::trouble::Trouble;

/// A server that has not committed or read for this long says that it has no database.
pub(crate) const CONTACT_LOST: Duration = Duration::from_secs(3);
/// When a database comes back, every server has found it again within this long of the first.
const RECOVERY: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Vitals {
    origin: Instant,
    state: Mutex<State>,
    hurry: Notify,
}

#[derive(Debug, Default)]
struct State {
    /// The latest run of heartbeats, and whether a failure has ended it.
    run: Option<Run>,
    broken: bool,
    /// When a heartbeat last ended a loss of the database.
    regained: Option<Instant>,
    /// Jumps of the wall clock that are yet to be recorded.
    clock_steps: Vec<ClockStep>,
}

impl Vitals {
    pub fn new() -> Self {
        Self { origin: Instant::now(), state: Mutex::default(), hurry: Notify::new() }
    }

    /// This server's monotonic clock.
    pub fn uptime(&self) -> Duration {
        self.origin.elapsed()
    }

    /// The run of heartbeats, while it lasts.
    pub fn run(&self) -> Option<Run> {
        let state = self.state.lock();
        state.run.filter(|_| !state.broken)
    }

    /// Asks for a heartbeat ahead of its time.
    pub fn hurry(&self) {
        self.hurry.notify_one();
    }

    pub fn take_clock_steps(&self) -> Vec<ClockStep> {
        std::mem::take(&mut self.state.lock().clock_steps)
    }

    fn since(&self, moment: impl FnOnce(Run) -> Duration) -> Duration {
        let last = self.state.lock().run.map(moment);
        self.uptime().saturating_sub(last.unwrap_or_default())
    }

    fn wall_clock(&self) -> (i64, Duration) {
        (millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()).cast_signed(), self.uptime())
    }
}

impl Cloud {
    /// When this server last had the use of its database, if it does not have it now.
    pub(crate) fn database_lost_at(&self) -> Option<Time> {
        let silence = self.vitals.since(|run| run.committed).max(self.ledger.age());
        (silence > CONTACT_LOST).then(|| self.ledger.now() - silence)
    }

    pub(crate) fn is_healthy(&self) -> bool {
        self.database_lost_at().is_none()
    }

    /// Whether this server has only just got its database back, so that others may be about to.
    pub(crate) fn is_recovering(&self) -> bool {
        self.vitals.state.lock().regained.is_some_and(|at| at.elapsed() < RECOVERY)
    }

    /// Whether no other server can yet have found this one's lease expired. Only the fences in the
    /// database are safe; this is what keeps a server that cannot renew from trying.
    pub(crate) fn is_renewed(&self) -> bool {
        self.vitals.since(|run| run.sent).max(self.ledger.age()) < self.settings.lease.length()
    }

    /// The epoch, if this server holds the lease and has renewed it in time.
    pub fn acting_epoch(&self) -> Option<i64> {
        let (renewed, view) = (self.is_renewed(), self.view());
        let own = view.incarnation(self.ledger.store().incarnation())?;
        (renewed && view.master() == Some(&own.name)).then(|| view.epoch())
    }

    pub(super) async fn keep_present(self: Arc<Self>, mut lock: PresenceLock) {
        let mut trouble = Trouble::with("hold its presence lock");
        loop {
            sleep(LOOK_INTERVAL).await;
            trouble.note(lock.keep().await);
        }
    }

    pub(super) async fn keep_beating(self: Arc<Self>, mut line: HeartbeatLine) {
        let mut trouble = Trouble::with("commit its heartbeat");
        let mut clock = self.vitals.wall_clock();
        loop {
            let pause = match self.vitals.run() {
                Some(run) => (run.sent + self.settings.lease.heartbeat())
                    .saturating_sub(self.vitals.uptime()),
                None => LOOK_INTERVAL,
            };
            let _woken_or_due = timeout(pause, self.vitals.hurry.notified()).await;
            trouble.note(self.beat(&mut line).await);

            let before = std::mem::replace(&mut clock, self.vitals.wall_clock());
            if let Some(by_ms) = liveness::clock_step(before, clock) {
                let step = ClockStep { at: self.ledger.now(), by_ms };
                super::remember(&mut self.vitals.state.lock().clock_steps, step);
            }
        }
    }

    pub(super) async fn beat(&self, line: &mut HeartbeatLine) -> roost_store::Result<()> {
        let sent = self.vitals.uptime();
        let outcome = async {
            let beat = line.beat(self.inbox.recent_results(), self.own_storage_trouble()).await?;
            if let Beat::WentBack(to) = beat {
                self.ledger.note_relapse(to);
            }
            if beat != Beat::Committed {
                // It may have been judged dead, and must know that before it acts on this heartbeat.
                self.ledger.catch_up().await?;
            }
            Ok(())
        }
        .await;

        let unbroken = self.vitals.run();
        let mut state = self.vitals.state.lock();
        state.broken = outcome.is_err();
        if outcome.is_ok() {
            if state.run.is_some_and(|run| self.vitals.uptime() - run.committed > CONTACT_LOST) {
                state.regained = Some(Instant::now());
            }
            state.run =
                Some(Run::extend(unbroken, sent, self.vitals.uptime(), self.settings.lease));
        }
        outcome
    }
}
