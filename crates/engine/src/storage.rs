//! Judges whether one server stores results, and keeps up. Times are on that server's monotonic clock.

use std::collections::VecDeque;
use std::time::Duration;

use roost_model::words::{span, tally};

/// A failure that passes sooner than this is left to the agents' retries.
const PATIENCE: Duration = Duration::from_secs(5);
/// Agents repeat a refused delivery every 2 s, so after this long without a refusal none is left.
const REFUSALS_OVER: Duration = Duration::from_secs(4);
/// Arriving and stored results are compared over this long.
const WINDOW: Duration = Duration::from_secs(5);
/// Storing has to stay short of what arrives for this long, and then keep up for this long.
const SHORTFALL: Duration = Duration::from_secs(8);
/// A smaller difference is only a matter of when each delivery came.
const SMALLEST_SHORTFALL: u64 = 50;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// What is wrong with storing, in words that follow "results cannot be stored: " or the like.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Failing(String),
    Behind(String),
}

/// One commit of results.
#[derive(Debug, Clone, Copy, Default)]
pub struct Commit {
    /// How many results its agents have produced since their last deliveries.
    pub arrived: u64,
    pub stored: u64,
    /// The longest that one of its deliveries waited for its turn.
    pub waited: Duration,
}

#[derive(Debug, Default)]
pub struct Meter {
    attempt_began: Option<Duration>,
    failure: Option<Failure>,
    commits: VecDeque<(Duration, Commit)>,
    short_since: Option<Duration>,
    /// When storing was last seen to be behind, and how.
    behind: Option<(Duration, String)>,
}

#[derive(Debug)]
struct Failure {
    since: Duration,
    cause: String,
    /// When the database last said no. A full disk takes some writes and refuses others.
    refused_at: Option<Duration>,
    /// Whether an attempt has worked since the last that failed.
    mended: bool,
}

impl Meter {
    pub fn begin(&mut self, now: Duration) {
        self.attempt_began = Some(now);
    }

    /// `refused` is whether the database answered with an error, rather than not at all.
    pub fn fail(&mut self, now: Duration, cause: String, refused: bool) {
        let began = self.attempt_began.take().unwrap_or(now);
        let since = self.failure(began).map_or(began, |failure| failure.since);
        let refused_at = refused.then_some(now);
        self.failure = Some(Failure { since, cause, refused_at, mended: false });
    }

    pub fn succeed(&mut self, now: Duration, commit: Commit) {
        self.attempt_began = None;
        if let Some(failure) = &mut self.failure {
            failure.mended = true;
        }
        self.commits.push_back((now, commit));
        while self.commits.pop_front_if(|(at, _)| now - *at > WINDOW).is_some() {}

        let sum = |part: fn(&Commit) -> u64| self.commits.iter().map(|(_, it)| part(it)).sum();
        let (arrived, stored): (u64, u64) = (sum(|it| it.arrived), sum(|it| it.stored));
        let is_short = arrived > stored + SMALLEST_SHORTFALL.max(arrived / 10);
        self.short_since = is_short.then(|| self.short_since.unwrap_or(now));
        if self.short_since.is_some_and(|since| now - since >= SHORTFALL) {
            let [stored, arrived] = [stored, arrived].map(|count| tally(count / WINDOW.as_secs()));
            let how =
                format!("it stores {stored} of the {arrived} results that arrive each second");
            self.behind = Some((now, how));
        } else if commit.waited >= LONGEST_WAIT {
            self.behind = Some((now, format!("results wait {} to be stored", span(commit.waited))));
        }
    }

    pub fn verdict(&self, now: Duration) -> Option<Verdict> {
        let has_lasted = |since: Duration| now.saturating_sub(since) >= PATIENCE;
        if let Some(failure) = self.failure(now).filter(|failure| has_lasted(failure.since)) {
            return Some(Verdict::Failing(failure.cause.clone()));
        }
        if self.attempt_began.is_some_and(has_lasted) {
            let cause = "the database does not answer; a table may be locked".to_owned();
            return Some(Verdict::Failing(cause));
        }
        let (_, how) =
            self.behind.as_ref().filter(|(at, _)| now.saturating_sub(*at) < SHORTFALL)?;
        Some(Verdict::Behind(how.clone()))
    }

    fn failure(&self, now: Duration) -> Option<&Failure> {
        let is_recent = |at: Duration| now.saturating_sub(at) < REFUSALS_OVER;
        self.failure.as_ref().filter(|it| !it.mended || it.refused_at.is_some_and(is_recent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secs(secs: u64) -> Duration {
        Duration::from_secs(secs)
    }

    #[test]
    fn one_failure_is_nothing_and_a_write_that_hangs_is() {
        let mut meter = Meter::default();
        meter.fail(secs(0), "no".into(), true);
        meter.succeed(secs(2), Commit::default());
        assert!((2..20).all(|now| meter.verdict(secs(now)).is_none()));
        meter.begin(secs(20));
        assert!(matches!(meter.verdict(secs(25)), Some(Verdict::Failing(_))));
        meter.succeed(secs(26), Commit::default());
        assert_eq!(meter.verdict(secs(26)), None);
    }

    #[test]
    fn a_disk_that_takes_only_some_writes_is_failing() {
        let mut meter = Meter::default();
        for now in [0, 2, 4, 6] {
            meter.fail(secs(now), "the disk is full".into(), true);
            meter.succeed(secs(now + 1), Commit::default());
        }
        assert_eq!(meter.verdict(secs(7)), Some(Verdict::Failing("the disk is full".into())));
        assert_eq!(meter.verdict(secs(10)), None);
    }

    #[test]
    fn storing_less_than_arrives_is_behind_and_catching_up_is_not() {
        let after_15_s = |arrived, stored| {
            let mut meter = Meter::default();
            let commit = Commit { arrived, stored, waited: Duration::ZERO };
            (1..=15).for_each(|now| meter.succeed(secs(now) * 101 / 100, commit));
            meter.verdict(secs(16))
        };
        let how = "it stores 560 of the 1,000 results that arrive each second";
        assert_eq!(after_15_s(1_000, 560), Some(Verdict::Behind(how.into())));
        assert_eq!([after_15_s(1_000, 990), after_15_s(1_000, 4_000)], [None, None]);
    }
}
