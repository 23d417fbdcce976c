//! When a maintenance window occurs.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ToSpan};
use roost_model::Time;

/// A start on the clocks of a time zone, once or every week.
#[derive(Debug, Clone)]
pub struct Schedule {
    pub start: Start,
    pub zone: TimeZone,
    pub length: Duration,
    pub weekly: bool,
}

/// What a zone's clocks show when a window first begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Start {
    clock: DateTime,
    /// Set if the clocks show that time twice, as summer time ends, and the second is meant.
    second_time: Option<Offset>,
}

impl Start {
    pub fn at(time: Time, zone: &TimeZone) -> Self {
        let moment = Timestamp::from(time);
        let clock = zone.to_datetime(moment);
        let is_second = zone.to_timestamp(clock).is_ok_and(|first| first != moment);
        Self { clock, second_time: is_second.then(|| zone.to_offset(moment)) }
    }

    /// Reads a start as the zone's clocks show it. One that has an offset is that very moment.
    pub fn read(given: &str, zone: &TimeZone) -> Option<Self> {
        match given.parse::<Timestamp>() {
            Ok(moment) => Some(Self::at(moment.into(), zone)),
            Err(_) => Some(Self { clock: given.parse().ok()?, second_time: None }),
        }
    }
}

impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self
            .second_time
            .and_then(|offset| Some((offset, offset.to_timestamp(self.clock).ok()?)))
        {
            Some((offset, moment)) => moment.display_with_offset(offset).fmt(f),
            None => self.clock.fmt(f),
        }
    }
}

/// The zone of an IANA name, such as `Europe/Berlin`.
pub fn zone(name: &str) -> Option<TimeZone> {
    TimeZone::get(name).ok()
}

impl Schedule {
    /// The occurrence that is running at `now`, or else the next. A start that a change to summer time
    /// skips comes that much later, and one that a change back repeats comes the first time.
    pub fn occurrence(&self, now: Time) -> Option<Range<Time>> {
        let in_week = |week: i64| {
            let clock = self.start.clock.checked_add(week.weeks()).ok()?;
            let begins = match self.start.second_time {
                Some(offset) if week == 0 => offset.to_timestamp(clock),
                _ => self.zone.to_timestamp(clock),
            };
            let begins = Time::from(begins.ok()?);
            Some(begins..begins + self.length)
        };
        let weeks_gone = (now.since(in_week(0)?.start).as_secs() / (7 * 86_400)).cast_signed();
        let weeks = if self.weekly { (weeks_gone - 2).max(0)..weeks_gone + 3 } else { 0..1 };
        weeks.filter_map(in_week).find(|occurrence| now < occurrence.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn begins(given: &str, weekly: bool, now: &str) -> Option<String> {
        let zone = zone("Europe/Berlin").unwrap();
        let schedule = Schedule {
            start: Start::read(given, &zone).unwrap(),
            zone,
            length: Duration::from_hours(1),
            weekly,
        };
        schedule
            .occurrence(now.parse::<Timestamp>().unwrap().into())
            .map(|occurrence| occurrence.start.to_string())
    }

    #[test]
    fn a_weekly_window_keeps_its_local_time_through_summer_time() {
        let sundays = |now| begins("2027-01-03T02:30", true, now).unwrap();
        assert_eq!(sundays("2026-06-01T00:00Z"), "2027-01-03T01:30:00Z");
        assert_eq!(sundays("2027-03-21T02:29Z"), "2027-03-21T01:30:00Z");
        assert_eq!(
            sundays("2027-03-21T02:30Z"),
            "2027-03-28T01:30:00Z",
            "02:30 is skipped that night"
        );
        assert_eq!(sundays("2027-04-01T00:00Z"), "2027-04-04T00:30:00Z");
    }

    #[test]
    fn an_instant_in_the_repeated_hour_stays_that_instant_when_it_is_stored() {
        let zone = zone("Europe/Berlin").unwrap();
        for given in ["2027-10-31T00:30:00Z", "2027-10-31T01:30:00Z"] {
            let stored = Start::read(given, &zone).unwrap().to_string();
            assert!(stored.starts_with("2027-10-31T02:30"), "{stored}");
            assert_eq!(begins(&stored, true, "2027-01-01T00:00Z").unwrap(), given);
            assert_eq!(begins(&stored, true, "2027-11-01T00:00Z").unwrap(), "2027-11-07T01:30:00Z");
        }
    }

    #[test]
    fn a_single_window_ends_for_good() {
        assert_eq!(
            begins("2027-01-03T02:30+09:00", false, "2027-01-02T18:00Z").unwrap(),
            "2027-01-02T17:30:00Z"
        );
        assert_eq!(begins("2027-01-03T02:30", false, "2027-01-03T02:30Z"), None);
    }
}
