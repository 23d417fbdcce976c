//! Judges from a server's lag what it should put off. The lag is how long a task that is ready waits to run.

use std::collections::VecDeque;
use std::time::Duration;

/// How often the lag is measured.
pub const INTERVAL: Duration = Duration::from_millis(100);
/// How many measurements count. A single pause, however long, is only one of them.
const SAMPLES: usize = 15;

/// What a server puts off. Each step includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shedding {
    Nothing,
    HeavyReads,
    Results,
}

impl Shedding {
    /// A beat waits twice, to be ordered and to be written, so agents begin to leave at a lag of a second.
    pub fn at(lag: Duration) -> Self {
        match lag.as_millis() {
            ..300 => Self::Nothing,
            300..600 => Self::HeavyReads,
            600.. => Self::Results,
        }
    }
}

/// The latest measurements.
#[derive(Debug, Default)]
pub struct Lags(VecDeque<Duration>);

impl Lags {
    pub fn note(&mut self, lag: Duration) {
        self.0.push_front(lag);
        self.0.truncate(SAMPLES);
    }

    /// The median, with measurements that are yet to be made counted as no lag.
    pub fn usual(&self) -> Duration {
        let mut lags = Vec::from_iter(self.0.iter().copied());
        lags.sort_unstable();
        lags.into_iter().nth_back(SAMPLES / 2).unwrap_or_default()
    }

    pub fn worst(&self) -> Duration {
        self.0.iter().copied().max().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_long_pause_sheds_nothing() {
        let mut lags = Lags::default();
        lags.note(Duration::from_mins(1));
        assert_eq!((lags.usual(), lags.worst()), (Duration::ZERO, Duration::from_mins(1)));
    }

    #[test]
    fn reads_are_shed_before_results_and_both_come_back() {
        let mut lags = Lags::default();
        let steps = [100, 400, 700, 0].map(|ms| {
            (0..SAMPLES).for_each(|_| lags.note(Duration::from_millis(ms)));
            Shedding::at(lags.usual())
        });
        assert_eq!(
            steps,
            [Shedding::Nothing, Shedding::HeavyReads, Shedding::Results, Shedding::Nothing]
        );
    }
}
