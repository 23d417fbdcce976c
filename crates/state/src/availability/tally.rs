//! Divides a range of time into up, down, planned and unknown.

use std::ops::Range;

use roost_model::{Availability, Spans, Time};

/// What is on record of one thing.
#[derive(Debug, Default)]
pub struct Past {
    pub down: Spans,
    /// Downtime in these is planned.
    pub excused: Spans,
    /// Unless it is known to have been down in these, nothing is known of it.
    pub unknown: Spans,
}

impl Past {
    /// `existed` is the part of the range in which the thing existed.
    pub fn tally(&self, name: impl ToString, existed: Range<Time>) -> Availability {
        let existed = Spans::from(existed);
        let out = existed.within(&self.down);
        let unplanned = out.without(&self.excused);
        let (out_ms, down_ms) = (out.total_ms(), unplanned.total_ms());
        let unknown = existed.within(&self.unknown).without(&out);
        let unknown_ms = unknown.total_ms();
        // Only a time in which it was up, or down by plan, ends an outage.
        let stretches = unplanned.and(&unknown);
        let lengths = stretches.iter().map(|it| Spans::from(it).within(&unplanned).total_ms());
        let outages = Vec::from_iter(lengths.filter(|length| *length > 0));
        with_percent(Availability {
            name: name.to_string(),
            up_ms: existed.total_ms() - out_ms - unknown_ms,
            down_ms,
            planned_ms: out_ms - down_ms,
            unknown_ms,
            outage_count: outages.len() as u64,
            longest_outage_ms: outages.into_iter().max().unwrap_or_default(),
            ..Availability::default()
        })
    }
}

pub fn sum(name: impl ToString, parts: impl IntoIterator<Item = Availability>) -> Availability {
    let mut sum = Availability { name: name.to_string(), ..Availability::default() };
    for part in parts {
        sum.up_ms += part.up_ms;
        sum.down_ms += part.down_ms;
        sum.planned_ms += part.planned_ms;
        sum.unknown_ms += part.unknown_ms;
        sum.dark_ms = part.dark_ms.map(|dark_ms| dark_ms + sum.dark_ms.unwrap_or_default());
        sum.outage_count += part.outage_count;
        sum.longest_outage_ms = sum.longest_outage_ms.max(part.longest_outage_ms);
    }
    with_percent(sum)
}

fn with_percent(it: Availability) -> Availability {
    let known_ms = it.up_ms + it.down_ms;
    Availability {
        percent: (known_ms > 0).then(|| it.up_ms as f64 / known_ms as f64 * 100.0),
        ..it
    }
}

/// Each of `changes`, oldest first, with the time until the next one or the `end`.
pub fn periods<'a, T>(
    changes: &[&'a T],
    at: fn(&T) -> Time,
    end: Time,
) -> Vec<(&'a T, Range<Time>)> {
    let ends = changes.iter().skip(1).map(|next| at(next)).chain([end]);
    changes.iter().zip(ends).map(|(change, end)| (*change, at(change)..end)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blackout_does_not_make_two_outages_of_one() {
        let span = |(from, to)| Time::from_millis(from)..Time::from_millis(to);
        let past = Past {
            down: [(10, 20), (50, 52), (60, 65)].map(span).into_iter().collect(),
            unknown: [(20, 50), (80, 90)].map(span).into_iter().collect(),
            ..Past::default()
        };
        let Availability { down_ms, outage_count, longest_outage_ms, .. } =
            past.tally("", span((0, 100)));
        assert_eq!((down_ms, outage_count, longest_outage_ms), (17, 2, 12));
    }
}
