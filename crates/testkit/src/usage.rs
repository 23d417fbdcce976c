//! What a process costs, as `/proc` tells it.

use std::fs;
use std::iter::Sum;
use std::time::Duration;

/// The unit of CPU time in `/proc`, on every architecture that Rust and Linux share.
const TICK: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    pub resident_kib: f64,
    /// The part of that which is not pages of files.
    pub anonymous_kib: f64,
    /// Of all its threads, in user and kernel mode.
    pub cpu: Duration,
}

impl Usage {
    pub(crate) fn of(process: u32) -> Self {
        let read = |file| fs::read_to_string(format!("/proc/{process}/{file}")).unwrap();
        let (status, stat) = (read("status"), read("stat"));
        let kib = |name| figure(&status, name);
        let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        let cpu = TICK * times.map(|ticks| ticks.parse::<u32>().unwrap()).sum();
        Self { resident_kib: kib("VmRSS:"), anonymous_kib: kib("RssAnon:"), cpu }
    }

    pub(crate) fn proportional_kib(process: u32) -> f64 {
        figure(&fs::read_to_string(format!("/proc/{process}/smaps_rollup")).unwrap(), "Pss:")
    }

    /// The percentage of one core that was used in the `span` since `before`.
    pub fn cpu_since(self, before: Self, span: Duration) -> f64 {
        100.0 * (self.cpu - before.cpu).div_duration_f64(span)
    }
}

fn figure(table: &str, name: &str) -> f64 {
    table.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            resident_kib: sum.resident_kib + one.resident_kib,
            anonymous_kib: sum.anonymous_kib + one.anonymous_kib,
            cpu: sum.cpu + one.cpu,
        })
    }
}
