//! Limits how often something is tried in a minute.
//!
//! The rate limiters on crates.io cannot give a try back, which a right password needs.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

const WINDOW: Duration = Duration::from_mins(1);
/// Whoever tries chooses the keys, so past this many the oldest is forgotten early.
const MOST_KEYS: usize = 10_000;

#[derive(Debug)]
pub struct Throttle<K> {
    most: u32,
    /// For each key, when its minute began and how many tries it has had.
    tries: BTreeMap<K, (Duration, u32)>,
    oldest_first: VecDeque<K>,
}

impl<K: Ord + Clone> Throttle<K> {
    /// Allows each key `most` tries in a minute.
    pub fn new(most: u32) -> Self {
        Self { most, tries: BTreeMap::new(), oldest_first: VecDeque::new() }
    }

    /// Counts one try, or if the key is at its limit, says how long to wait.
    pub fn admit(&mut self, key: &K, now: Duration) -> Result<(), Duration> {
        while let Some(oldest) = self.oldest_first.pop_front_if(|oldest| {
            self.tries.len() > MOST_KEYS
                || self.tries.get(oldest).is_none_or(|(began, _)| now >= *began + WINDOW)
        }) {
            self.tries.remove(&oldest);
        }
        let (began, tries) = self.tries.entry(key.clone()).or_insert_with(|| {
            self.oldest_first.push_back(key.clone());
            (now, 0)
        });
        if *tries >= self.most {
            return Err((*began + WINDOW).saturating_sub(now));
        }
        *tries += 1;
        Ok(())
    }

    /// Takes back a try that was admitted.
    pub fn refund(&mut self, key: &K) {
        if let Some((_, tries)) = self.tries.get_mut(key) {
            *tries = tries.saturating_sub(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_at_its_limit_waits_out_its_minute_and_holds_up_no_other() {
        let (mut throttle, at) = (Throttle::new(1), Duration::from_secs);
        assert_eq!(throttle.admit(&"ada", at(0)), Ok(()));
        assert_eq!(throttle.admit(&"ada", at(15)), Err(at(45)));
        for _ in 0..5 {
            assert_eq!(throttle.admit(&"bob", at(20)), Ok(()));
            throttle.refund(&"bob");
        }
        assert_eq!(throttle.admit(&"ada", at(60)), Ok(()));
    }

    #[test]
    fn it_remembers_a_bounded_number_of_keys() {
        let mut throttle = Throttle::new(1);
        for key in 0..2 * MOST_KEYS {
            assert_eq!(throttle.admit(&key, Duration::ZERO), Ok(()));
        }
        assert_eq!(throttle.tries.len(), MOST_KEYS + 1);
    }
}
