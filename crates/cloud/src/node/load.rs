//! How busy and how full this server is.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_engine::dialling::{LONGEST_DIAL, LONGEST_WAIT_FOR_ROOM};
use roost_engine::overload::{INTERVAL, Lags, Shedding};
use roost_model::millis;
use roost_state::rows::ServerLoad;

/// While any agent waits for room, one is turned away at least this often.
const FULL_FOR: Duration = LONGEST_WAIT_FOR_ROOM.saturating_add(LONGEST_DIAL);

#[derive(Debug, Default)]
pub struct Load(Mutex<Readings>);

#[derive(Debug, Default)]
struct Readings {
    lags: Lags,
    measured_at: Option<Instant>,
    progressed_at: Option<Instant>,
    turned_away_at: Option<Instant>,
}

impl Readings {
    fn overdue(&self) -> Duration {
        self.measured_at.map_or(Duration::ZERO, |at| at.elapsed().saturating_sub(INTERVAL))
    }
}

impl Load {
    pub fn note_lag(&self, lag: Duration) {
        let mut readings = self.0.lock();
        readings.lags.note(lag);
        readings.measured_at = Some(Instant::now());
        readings.progressed_at = readings.measured_at;
    }

    /// Notes that the main runtime has run tasks, however many are still waiting.
    pub(crate) fn note_progress(&self) {
        self.0.lock().progressed_at = Some(Instant::now());
    }

    /// For how long the main runtime has run nothing.
    pub(crate) fn stuck_for(&self) -> Duration {
        self.0
            .lock()
            .progressed_at
            .map_or(Duration::ZERO, |at| at.elapsed().saturating_sub(INTERVAL))
    }

    pub fn note_turned_away(&self) {
        self.0.lock().turned_away_at = Some(Instant::now());
    }

    /// How late the next measurement is.
    pub(crate) fn overdue(&self) -> Duration {
        self.0.lock().overdue()
    }

    /// The moment up to which the links' frames can be taken to have been read.
    pub(crate) fn read_until(&self, now: Instant) -> Instant {
        let readings = self.0.lock();
        now.checked_sub(readings.lags.worst().max(readings.overdue())).unwrap_or(now)
    }

    pub fn sheds_heavy_reads(&self) -> bool {
        Shedding::at(self.lag()) >= Shedding::HeavyReads
    }

    /// Waits a while if results are being held back. An agent sends no more until it has its receipt.
    pub(crate) async fn hold_back_results(&self) {
        let lag = self.lag();
        if Shedding::at(lag) >= Shedding::Results {
            tokio::time::sleep(lag).await;
        }
    }

    pub(crate) fn report(&self) -> ServerLoad {
        let readings = self.0.lock();
        ServerLoad {
            lag_ms: millis(readings.lags.usual()),
            is_full: readings.turned_away_at.is_some_and(|at| at.elapsed() < FULL_FOR),
        }
    }

    fn lag(&self) -> Duration {
        self.0.lock().lags.usual()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_of_a_pause_is_not_an_agents_silence() {
        let (load, pause) = (Load::default(), Duration::from_mins(1));
        let paused_at = Instant::now();
        load.note_lag(pause);
        load.note_lag(Duration::ZERO);
        assert!(load.read_until(paused_at + pause) <= paused_at);
    }
}
