//! Decides which of its agents a server sends elsewhere, and how fast.

use std::time::Duration;

use roost_model::{ServerName, Time};

/// A wave of planned moves is spread over this long.
pub const WAVE: Duration = Duration::from_secs(3);
/// The most agents that one server orders to move in a second.
pub const FASTEST: u32 = 500;
/// Crashes this close together count as flapping.
pub const FLAP_WINDOW: Duration = Duration::from_mins(10);

/// How a server looks as a destination.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suitability {
    Open,
    /// It accepts agents, but has lately crashed or failed this agent: a refuge, not yet a home.
    Doubtful,
    Closed,
}

/// Where an agent on `here` should go, best first; empty if it should stay.
///
/// From a server that is `leaving`, any other will do. Otherwise only an open one earlier on the list.
pub fn destinations(
    list: &[ServerName],
    here: &ServerName,
    leaving: bool,
    suitability: impl Fn(&ServerName) -> Suitability,
) -> Vec<ServerName> {
    if leaving {
        let mut others: Vec<_> = list
            .iter()
            .filter(|s| *s != here && suitability(s) != Suitability::Closed)
            .cloned()
            .collect();
        others.sort_by_key(&suitability);
        others
    } else {
        list.iter()
            .take_while(|s| *s != here)
            .filter(|s| suitability(s) == Suitability::Open)
            .cloned()
            .collect()
    }
}

/// How long a server that is back from a crash must stay up before its agents come home: `steady`,
/// doubled for each other recent crash, up to 32 times.
pub fn settling_time(steady: Duration, crashes: &[Time], now: Time) -> Duration {
    let recent = crashes.iter().filter(|crash| now.since(**crash) < FLAP_WINDOW).count();
    steady * (1 << recent.saturating_sub(1).min(5))
}

/// How long to wait before ordering an agent again after `failures` orders that it did not carry out.
pub fn order_retry(failures: u32) -> Duration {
    Duration::from_secs(3 << failures.min(3))
}

/// Meters orders so that a wave takes about `wave`, whatever its size.
#[derive(Debug)]
pub struct Pacer {
    wave: Duration,
    fastest: f64,
    /// The longest that the queue has been since it was last empty.
    size: usize,
    credit: f64,
    last: Duration,
}

impl Pacer {
    pub fn new(wave: Duration, fastest: u32) -> Self {
        Self { wave, fastest: fastest.into(), size: 0, credit: 0.0, last: Duration::ZERO }
    }

    /// How many of the `waiting` agents may be ordered at `now`. A `rate`, in agents a second, takes the
    /// place of the wave; the top rate always holds.
    pub fn admit(&mut self, now: Duration, waiting: usize, rate: Option<f64>) -> usize {
        // A server that was paused does not make up for it in one burst.
        let elapsed = now.saturating_sub(self.last).min(Duration::from_millis(200));
        self.last = now;
        if self.size == 0 {
            self.credit = 1.0;
        }
        self.size = self.size.max(waiting);

        let spread = self.size as f64 / self.wave.as_secs_f64().max(f64::EPSILON);
        self.credit += elapsed.as_secs_f64() * rate.unwrap_or(spread).min(self.fastest);
        let admitted = waiting.min(self.credit as usize);
        self.credit -= admitted as f64;
        if admitted == waiting {
            self.size = 0;
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn go(here: &str, leaving: bool, suitabilities: [Suitability; 3]) -> Vec<String> {
        let list: Vec<ServerName> = ["a", "b", "c"].map(|name| name.parse().unwrap()).into();
        let suitability =
            |name: &ServerName| suitabilities[list.iter().position(|s| s == name).unwrap()];
        let found = destinations(&list, &here.parse().unwrap(), leaving, suitability);
        found.iter().map(ServerName::to_string).collect()
    }

    /// How many tenths of a second it takes to order `waiting` agents.
    fn ticks_for(mut waiting: usize, rate: Option<f64>) -> u32 {
        let mut pacer = Pacer::new(WAVE, FASTEST);
        let done = |tick: &u32| {
            waiting -= pacer.admit(Duration::from_millis(100) * *tick, waiting, rate);
            waiting == 0
        };
        (1..1_000).find(done).unwrap()
    }

    #[test]
    fn an_agent_moves_only_up_its_list_and_only_to_a_steady_server() {
        use Suitability::*;
        assert!(go("a", false, [Open, Open, Open]).is_empty());
        assert_eq!(go("c", false, [Open, Open, Open]), ["a", "b"]);
        assert!(go("b", false, [Doubtful, Open, Open]).is_empty());
    }

    #[test]
    fn a_leaving_server_uses_any_other_and_the_doubtful_last() {
        use Suitability::*;
        assert_eq!(go("a", true, [Closed, Doubtful, Open]), ["c", "b"]);
        assert!(go("a", true, [Closed, Closed, Closed]).is_empty());
    }

    #[test]
    fn a_wave_takes_about_three_seconds_unless_that_is_too_fast() {
        assert_eq!(ticks_for(1, None), 1);
        assert!((27..=30).contains(&ticks_for(20, None)));
        assert!((29..=31).contains(&ticks_for(1_000, None)));
        assert_eq!(ticks_for(5_000, None), 100);
        assert_eq!(ticks_for(100, Some(f64::INFINITY)), 2);
        assert!((199..=201).contains(&ticks_for(11, Some(0.5))));
    }

    #[test]
    fn each_recent_crash_doubles_the_wait() {
        let now = Time::from_millis(10_000_000);
        let wait = |ages: &[u64]| {
            let crashes: Vec<_> = ages.iter().map(|age| now - Duration::from_secs(*age)).collect();
            settling_time(Duration::from_secs(10), &crashes, now).as_secs()
        };
        assert_eq!(
            [wait(&[900]), wait(&[900, 1]), wait(&[60, 30, 1]), wait(&[1; 20])],
            [10, 10, 40, 320]
        );
    }
}
