//! Logs a background loop's failure once when it begins and once when it ends, not on every try.

use std::fmt::Display;

#[derive(Debug)]
pub struct Trouble {
    task: &'static str,
    ongoing: bool,
}

impl Trouble {
    /// `task` completes "cannot …".
    pub fn with(task: &'static str) -> Self {
        Self { task, ongoing: false }
    }

    pub fn note<T>(&mut self, outcome: Result<T, impl Display>) -> Option<T> {
        match (&outcome, self.ongoing) {
            (Err(error), false) => {
                tracing::warn!("cannot {}, and will keep trying: {error}", self.task)
            }
            (Ok(_), true) => tracing::info!("can {} again", self.task),
            _ => {}
        }
        self.ongoing = outcome.is_err();
        outcome.ok()
    }
}
