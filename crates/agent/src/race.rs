//! Tries several ways to one end, each a little after the one before, so that a silent one delays little.

use std::collections::VecDeque;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::timeout;

/// Attempts in order of preference. Dropping it ends those that are under way.
pub struct Race<F> {
    waiting: VecDeque<F>,
    running: FuturesUnordered<F>,
    head_start: Duration,
}

impl<F: Future> Race<F> {
    pub fn new(attempts: impl IntoIterator<Item = F>, head_start: Duration) -> Self {
        Self {
            waiting: attempts.into_iter().collect(),
            running: FuturesUnordered::new(),
            head_start,
        }
    }

    /// The next outcome. It begins one more attempt at once, and another after each head start.
    pub async fn next(&mut self) -> Option<F::Output> {
        loop {
            self.running.extend(self.waiting.pop_front());
            if self.waiting.is_empty() {
                return self.running.next().await;
            }
            if let Ok(outcome) = timeout(self.head_start, self.running.next()).await {
                return outcome;
            }
        }
    }
}
