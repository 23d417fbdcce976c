//! Limits how often something is tried in a minute.

use std::collections::BTreeMap;
use std::time::Duration;

const WINDOW: Duration = Duration::from_mins(1);

/// For each key, when its minute began and how many tries it has had.
#[derive(Debug)]
pub struct Throttle<K>(BTreeMap<K, (Duration, u32)>);

impl<K> Default for Throttle<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Clone> Throttle<K> {
    /// Counts one try against each key, or if any is at its limit, counts none and says how long to wait.
    pub fn admit(&mut self, limits: &[(K, u32)], now: Duration) -> Result<(), Duration> {
        self.0.retain(|_, (began, _)| now < *began + WINDOW);
        let wait = |(key, most): &(K, u32)| {
            self.0
                .get(key)
                .filter(|(_, tries)| tries >= most)
                .map(|(began, _)| *began + WINDOW - now)
        };
        if let Some(wait) = limits.iter().filter_map(wait).max() {
            return Err(wait);
        }
        limits.iter().for_each(|(key, _)| self.0.entry(key.clone()).or_insert((now, 0)).1 += 1);
        Ok(())
    }

    /// Takes back a try that was admitted.
    pub fn refund(&mut self, limits: &[(K, u32)]) {
        for (key, _) in limits {
            self.0.entry(key.clone()).and_modify(|(_, tries)| *tries = tries.saturating_sub(1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_at_its_limit_waits_out_its_minute_and_holds_up_no_other() {
        let (mut throttle, at) = (Throttle::default(), Duration::from_secs);
        let [ada, bob] = ["ada", "bob"].map(|name| [(name, 1), ("all", 3)]);
        assert_eq!(throttle.admit(&ada, at(0)), Ok(()));
        assert_eq!(throttle.admit(&ada, at(15)), Err(at(45)));
        for _ in 0..5 {
            assert_eq!(throttle.admit(&bob, at(20)), Ok(()));
            throttle.refund(&bob);
        }
        assert_eq!(throttle.admit(&ada, at(60)), Ok(()));
    }
}
