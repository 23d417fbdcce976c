//! Sets of times, for adding up how long something lasted.

use std::ops::Range;

use crate::{Time, millis};

/// Stretches of time in order, of which none is empty and no two touch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Spans(Vec<Range<Time>>);

/// The union: the stretches may come in any order, and overlap.
impl FromIterator<Range<Time>> for Spans {
    fn from_iter<I: IntoIterator<Item = Range<Time>>>(stretches: I) -> Self {
        let mut all = Vec::from_iter(stretches.into_iter().filter(|it| !it.is_empty()));
        all.sort_by_key(|it| it.start);
        all.dedup_by(|later, earlier| {
            let touches = later.start <= earlier.end;
            if touches {
                earlier.end = earlier.end.max(later.end);
            }
            touches
        });
        Self(all)
    }
}

impl From<Range<Time>> for Spans {
    fn from(stretch: Range<Time>) -> Self {
        Self::from_iter([stretch])
    }
}

impl Spans {
    pub fn iter(&self) -> impl Iterator<Item = Range<Time>> {
        self.0.iter().cloned()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn total_ms(&self) -> u64 {
        self.iter().map(|it| millis(it.end.since(it.start))).sum()
    }

    /// The stretch that holds a moment.
    pub fn around(&self, moment: Time) -> Option<Range<Time>> {
        self.ending_after(moment).next().filter(|it| it.contains(&moment)).cloned()
    }

    /// The times that are in both.
    pub fn within(&self, other: &Self) -> Self {
        let shared = |own: Range<Time>| {
            let overlapping =
                other.ending_after(own.start).take_while(move |it| it.start < own.end);
            overlapping.map(move |it| it.start.max(own.start)..it.end.min(own.end))
        };
        self.iter().flat_map(shared).collect()
    }

    /// The times that are not in `other`.
    pub fn without(&self, other: &Self) -> Self {
        let [first, last] = [i64::MIN, i64::MAX].map(Time::from_millis);
        let starts = [first].into_iter().chain(other.iter().map(|it| it.end));
        let ends = other.iter().map(|it| it.start).chain([last]);
        self.within(&starts.zip(ends).map(|(start, end)| start..end).collect())
    }

    /// The times that are in either.
    pub fn and(&self, other: &Self) -> Self {
        self.iter().chain(other.iter()).collect()
    }

    fn ending_after(&self, moment: Time) -> std::slice::Iter<'_, Range<Time>> {
        self.0[self.0.partition_point(|it| it.end <= moment)..].iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(stretches: &[(i64, i64)]) -> Spans {
        stretches
            .iter()
            .map(|(from, to)| Time::from_millis(*from)..Time::from_millis(*to))
            .collect()
    }

    #[test]
    fn no_moment_is_counted_twice() {
        let one = spans(&[(20, 30), (0, 6), (4, 10), (5, 7), (15, 15)]);
        let other = spans(&[(8, 22), (25, 26)]);
        assert_eq!(one.total_ms(), 20);
        assert_eq!(one.within(&other), spans(&[(8, 10), (20, 22), (25, 26)]));
        assert_eq!(one.without(&other), spans(&[(0, 8), (22, 25), (26, 30)]));
        assert_eq!(one.and(&other), spans(&[(0, 30)]));
    }
}
