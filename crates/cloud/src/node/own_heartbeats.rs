//! How this server's own heartbeats have gone.

use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use roost_engine::liveness::{Lease, Run};
use roost_model::{Blackout, ClockStep, millis};
use roost_state::rows::remember;
use tokio::sync::Notify;

/// A server that has not committed or read for this long says that it has no database.
pub const CONTACT_LOST: Duration = Duration::from_secs(3);
/// When a database comes back, every server has found it again within this long of the first.
const RECOVERY: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct OwnHeartbeats {
    origin: Instant,
    state: Mutex<Beats>,
    hurry: Notify,
}

#[derive(Debug, Default)]
pub struct Beats {
    /// The latest run of heartbeats, and whether a failure has ended it.
    run: Option<Run>,
    broken: bool,
    /// When a heartbeat last ended a loss of the database.
    regained: Option<Instant>,
    /// Jumps of the wall clock that are yet to be recorded.
    clock_steps: Vec<ClockStep>,
    /// The same for the blackouts that its heartbeats have ended.
    blackouts: Vec<Blackout>,
}

impl OwnHeartbeats {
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

    /// Waits until somebody asks for that.
    pub async fn hurried(&self) {
        self.hurry.notified().await;
    }

    /// Whether this server has only just got its database back, so that others may be about to.
    pub fn is_recovering(&self) -> bool {
        self.state.lock().regained.is_some_and(|at| at.elapsed() < RECOVERY)
    }

    /// Notes how a heartbeat that was `sent` at that uptime has ended.
    pub fn note_beat(&self, sent: Duration, is_committed: bool, lease: Lease) {
        let (unbroken, mut state) = (self.run(), self.state.lock());
        state.broken = !is_committed;
        if is_committed {
            if state.run.is_some_and(|run| self.uptime() - run.committed > CONTACT_LOST) {
                state.regained = Some(Instant::now());
            }
            state.run = Some(Run::extend(unbroken, sent, self.uptime(), lease));
        }
    }

    pub fn note_clock_step(&self, step: ClockStep) {
        remember(&mut self.state.lock().clock_steps, step);
    }

    pub fn take_clock_steps(&self) -> Vec<ClockStep> {
        std::mem::take(&mut self.state.lock().clock_steps)
    }

    pub fn note_blackout(&self, blackout: Blackout) {
        remember(&mut self.state.lock().blackouts, blackout);
    }

    pub fn take_blackouts(&self) -> Vec<Blackout> {
        std::mem::take(&mut self.state.lock().blackouts)
    }

    pub(super) fn since(&self, moment: impl FnOnce(Run) -> Duration) -> Duration {
        let last = self.state.lock().run.map(moment);
        self.uptime().saturating_sub(last.unwrap_or_default())
    }

    pub fn wall_clock(&self) -> (i64, Duration) {
        (millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()).cast_signed(), self.uptime())
    }
}
