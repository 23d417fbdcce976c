//! The database's clock, carried forward between readings on this process's monotonic one.
//!
//! All stored times come from this clock, which for SQLite is the file system's. Each server measures its own wall
//! clock against it with every heartbeat. Skew and steps are shown, and decide nothing.

use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use roost_model::Time;

use crate::Result;
use crate::backend::Backend;
use crate::connection::Connection;

#[derive(Debug)]
pub struct Clock {
    anchor: Mutex<(Instant, Time)>,
}

impl Default for Clock {
    fn default() -> Self {
        Self { anchor: Mutex::new((Instant::now(), wall_clock())) }
    }
}

impl Clock {
    pub fn now(&self) -> Time {
        let (instant, time) = *self.anchor.lock();
        time + instant.elapsed()
    }

    /// Asks the database for the time, and returns how many milliseconds this process's clock is ahead.
    pub async fn read(&self, backend: &Backend, connection: &mut Connection) -> Result<i64> {
        let asked = Instant::now();
        let answer = backend.time(connection).await?;
        let round_trip = asked.elapsed();
        // The answer was true at some moment of the round trip. The present estimate stands while it is
        // in that range, so a pause of this process in mid-question does not look like skew.
        let now = self.now().clamp(answer, answer + round_trip);
        *self.anchor.lock() = (Instant::now(), now);
        Ok(wall_clock().millis() - now.millis())
    }
}

fn wall_clock() -> Time {
    Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
