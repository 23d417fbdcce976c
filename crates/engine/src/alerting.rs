//! Decides when an alert opens and resolves, and when a notification is tried again.

use std::collections::BTreeMap;
use std::time::Duration;

/// What the master has watched hold, and since when on its own monotonic clock.
///
/// A new master starts a new one, as does a master that has been without its database. So time in which
/// nobody could have reconnected counts against nobody, and an outage ends in no storm.
#[derive(Debug)]
pub struct ConditionTimer<K> {
    watched: BTreeMap<K, Watched>,
}

#[derive(Debug, Clone, Copy)]
struct Watched {
    wait: Duration,
    /// When the present wait is over.
    ripe_at: Duration,
    /// When the condition began, and the longest wait that it has had since.
    began: Duration,
    longest_wait: Duration,
}

/// What a condition means for the alert on its subject. With no condition, an open alert resolves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// It opens one once it has held this long, and keeps one open.
    After(Duration),
    /// It is no reason to open one, and no proof that an open one is over.
    Hold,
}

impl<K> Default for ConditionTimer<K> {
    fn default() -> Self {
        Self { watched: BTreeMap::new() }
    }
}

impl<K: Ord + Clone> ConditionTimer<K> {
    /// Takes in all the conditions that hold at `now`. One that lapses or changes its wait starts again.
    pub fn observe<'a>(&mut self, now: Duration, conditions: impl Iterator<Item = (&'a K, Trigger)>)
    where
        K: 'a,
    {
        let watched = conditions.filter_map(|(subject, trigger)| {
            let Trigger::After(wait) = trigger else { return None };
            let new = Watched { wait, ripe_at: now + wait, began: now, longest_wait: wait };
            let watched = match self.watched.get(subject) {
                Some(known) if known.wait == wait => *known,
                Some(&Watched { began, longest_wait, .. }) => {
                    Watched { began, longest_wait: longest_wait.max(wait), ..new }
                }
                None => new,
            };
            Some((subject.clone(), watched))
        });
        self.watched = watched.collect();
    }

    /// For how long a subject's condition has been reason to open an alert.
    pub fn age(&self, subject: &K, now: Duration) -> Duration {
        self.watched.get(subject).map_or(Duration::ZERO, |it| now.saturating_sub(it.began))
    }

    /// Whether a subject's condition has held, as it is now, for as long as it must.
    pub fn has_lasted_enough(&self, subject: &K, now: Duration) -> bool {
        self.watched.get(subject).is_some_and(|watched| now >= watched.ripe_at)
    }

    /// Whether it is reason to open an alert: it is ripe, or keeps changing its form but never ends.
    pub fn has_lasted(&self, subject: &K, now: Duration) -> bool {
        let watched = self.watched.get(subject);
        watched.is_some_and(|it| now >= it.ripe_at.min(it.began + it.longest_wait))
    }
}

/// Why an attempt to notify failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SendFailure {
    /// The destination is away or busy.
    Passing,
    /// It has refused this very message, which must not hold up those behind it for long.
    Refusal,
}

/// The wait after a notification's `attempts` have failed; `None` if it is to be given up.
pub fn retry_after(attempts: u32, age: Duration, failure: SendFailure) -> Option<Duration> {
    let is_hopeless =
        age > Duration::from_hours(24) || failure == SendFailure::Refusal && attempts >= 3;
    (!is_hopeless)
        .then(|| Duration::from_millis(500 << attempts.min(7)).min(Duration::from_mins(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secs(secs: u64) -> Duration {
        Duration::from_secs(secs)
    }

    /// Whether it is ripe after each second, given that second's trigger.
    fn lasted_enough(triggers: &[Option<Trigger>]) -> Vec<bool> {
        let mut timer = ConditionTimer::default();
        let step = |(trigger, now): (&Option<Trigger>, u64)| {
            timer.observe(secs(now), trigger.iter().map(|trigger| (&(), *trigger)));
            timer.has_lasted_enough(&(), secs(now))
        };
        triggers.iter().zip(0..).map(step).collect()
    }

    #[test]
    fn a_condition_must_hold_unbroken() {
        let (slow, quick) = (Some(Trigger::After(secs(2))), Some(Trigger::After(secs(1))));
        assert_eq!(
            lasted_enough(&[slow, slow, None, slow, slow, slow]),
            [false, false, false, false, false, true]
        );
        assert_eq!(
            lasted_enough(&[slow, quick, quick, Some(Trigger::Hold)]),
            [false, false, true, false]
        );
    }

    #[test]
    fn a_condition_that_keeps_changing_its_wait_still_opens_an_alert() {
        let mut timer = ConditionTimer::default();
        for (now, wait) in (0..=9).zip([9, 2].into_iter().cycle()) {
            timer.observe(secs(now), [(&(), Trigger::After(secs(wait)))].into_iter());
            assert_eq!(timer.has_lasted(&(), secs(now)), now == 9);
        }
    }

    #[test]
    fn retries_back_off_and_end() {
        let wait = |attempts, age, failure| {
            retry_after(attempts, secs(age), failure).map(|wait| wait.as_secs())
        };
        assert_eq!(
            [1, 2, 3, 900].map(|attempts| wait(attempts, 0, SendFailure::Passing)),
            [1, 2, 4, 60].map(Some)
        );
        assert_eq!(
            [wait(3, 0, SendFailure::Refusal), wait(9, 90_000, SendFailure::Passing)],
            [None, None]
        );
    }
}
