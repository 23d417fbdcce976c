//! Tells the log how work that has no deadline is getting on.

use std::pin::pin;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_model::words::span;
use tokio::time::timeout;

const INTERVAL: Duration = Duration::from_secs(5);

/// The target of these lines in the log.
pub const PROGRESS: &str = module_path!();

/// What is being done now. It completes "still …".
#[derive(Debug)]
pub struct Progress(Mutex<String>);

impl Progress {
    pub fn new(doing: impl Into<String>) -> Self {
        Self(Mutex::new(doing.into()))
    }

    pub fn set(&self, doing: impl Into<String>) {
        *self.0.lock() = doing.into();
    }

    /// Sets it, and says so at once if it is news.
    pub fn announce(&self, doing: String) {
        if std::mem::replace(&mut *self.0.lock(), doing.clone()) != doing {
            tracing::info!("{doing}");
        }
    }

    /// Runs `work`, with a line every few seconds for as long as it takes.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let (mut work, began) = (pin!(work), Instant::now());
        loop {
            match timeout(INTERVAL, &mut work).await {
                Ok(done) => return done,
                Err(_) => {
                    tracing::info!("still {}, after {}", self.0.lock(), span(began.elapsed()))
                }
            }
        }
    }
}
