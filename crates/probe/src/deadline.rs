//! The one timeout that all the steps of a probe share, so that the step which ran out of it is named.

use std::time::Duration;

use roost_model::words::span;
use tokio::time::{Instant, timeout_at};

#[derive(Debug, Clone, Copy)]
pub struct Deadline {
    began: Instant,
    allowed: Duration,
}

impl Deadline {
    pub fn after(allowed: Duration) -> Self {
        Self { began: Instant::now(), allowed }
    }

    pub fn elapsed(self) -> Duration {
        self.began.elapsed()
    }

    pub fn remaining(self) -> Duration {
        self.allowed.saturating_sub(self.elapsed())
    }

    /// `doing` reads on from "timed out after 10 s".
    pub async fn limit<T>(self, doing: &str, step: impl Future<Output = T>) -> Result<T, String> {
        let late = |_| format!("timed out after {} {doing}", span(self.allowed));
        timeout_at(self.began + self.allowed, step).await.map_err(late)
    }
}
