//! When a maintenance window occurs.

use std::ops::Range;
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use roost_model::Time;

/// A start on the clocks of a time zone, once or every week.
#[derive(Debug, Clone)]
pub struct Schedule {
    pub start: DateTime,
    pub zone: TimeZone,
    pub length: Duration,
    pub weekly: bool,
}

/// The zone of an IANA name, such as `Europe/Berlin`.
pub fn zone(name: &str) -> Option<TimeZone> {
    TimeZone::get(name).ok()
}

/// What a zone's clocks show at a time, to the second.
pub fn local(time: Time, zone: &TimeZone) -> DateTime {
    zone.to_datetime(Time::from_millis(time.millis() / 1_000 * 1_000).into())
}

/// Reads a start as the zone's clocks show it. One that has an offset is that very moment.
pub fn start(given: &str, zone: &TimeZone) -> Option<DateTime> {
    given
        .parse::<Timestamp>()
        .map(|moment| zone.to_datetime(moment))
        .or_else(|_| given.parse())
        .ok()
}

impl Schedule {
    /// The occurrence that is running at `now`, or else the next. A start that a change to summer time
    /// skips comes that much later, and one that a change back repeats comes the first time.
    pub fn occurrence(&self, now: Time) -> Option<Range<Time>> {
        let in_week = |week: i64| {
            let start = self.start.checked_add(week.weeks()).ok()?;
            let begins = Time::from(self.zone.to_timestamp(start).ok()?);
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
            start: start(given, &zone).unwrap(),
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
    fn a_single_window_ends_for_good() {
        assert_eq!(
            begins("2027-01-03T02:30+09:00", false, "2027-01-02T18:00Z").unwrap(),
            "2027-01-02T17:30:00Z"
        );
        assert_eq!(begins("2027-01-03T02:30", false, "2027-01-03T02:30Z"), None);
    }
}
