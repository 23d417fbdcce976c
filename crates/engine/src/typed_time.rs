//! Reads times as people type them: `03:12`, `yesterday 3pm`, `2h ago`, `2027-01-05 03:12 Europe/Berlin`.

use std::time::Duration;

use jiff::civil::{self, Date};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{Span, Timestamp, ToSpan};
use roost_model::words::one_line;
use roost_model::{Problem, Time};

/// Why some text is not one moment. Each has the text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadTime {
    #[error(
        "{0:?} is not a time. Write one such as 03:12, yesterday 15:30, 2h ago or 2027-01-05 03:12, \
         with a zone such as UTC or Europe/Berlin after it if you like."
    )]
    Unreadable(String),
    #[error("{0:?} is ambiguous. Write {0}:00 for a time of day, or a length such as {0}h ago.")]
    BareNumber(String),
    #[error("{0:?} is ambiguous, as countries differ on which part is the day. Write YYYY-MM-DD.")]
    DayOrMonth(String),
    #[error(
        "{0:?} is ambiguous or unknown as a time zone. Write UTC, an offset such as +05:30, or a \
         name such as Asia/Kolkata."
    )]
    Zone(String),
    #[error(
        "{0:?} is ambiguous: the clocks went back that night, and showed it twice. Write {1} for \
         the first time, or {2} for the second."
    )]
    Repeated(String, String, String),
    #[error("{0:?} never came: the clocks went forward that night, and skipped it.")]
    Skipped(String),
}

impl From<BadTime> for Problem {
    fn from(fault: BadTime) -> Self {
        Self::invalid(fault)
    }
}

/// What a typed time is measured against.
#[derive(Debug, Clone)]
pub struct TimeReader {
    pub now: Time,
    /// That of a time which names none.
    pub zone: TimeZone,
}

/// What has been recognized among the words of a time.
#[derive(Default)]
struct Parts {
    date: Option<Date>,
    days_ahead: Option<i64>,
    clock: Option<civil::Time>,
    zone: Option<TimeZone>,
}

impl TimeReader {
    /// A time of day with no date is the last time that the clocks showed it.
    pub fn read(&self, text: &str) -> Result<Time, BadTime> {
        self.read_by(text, self.now)
    }

    /// Both ends of a range. A time of day at its end is the first time that the clocks showed it from its start on.
    pub fn read_range(
        &self,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<(Option<Time>, Option<Time>), BadTime> {
        let from = from.map(|text| self.read(text)).transpose()?;
        let within_a_day = |from: Time| from + Duration::from_hours(24) - Duration::from_millis(1);
        let latest = from.map_or(self.now, within_a_day);
        Ok((from, to.map(|text| self.read_by(text, latest)).transpose()?))
    }

    /// A time of day with no date is put no later than `latest`.
    fn read_by(&self, text: &str, latest: Time) -> Result<Time, BadTime> {
        let (given, text) = (one_line(text.trim(), 60), text.trim().to_ascii_lowercase());
        if let Ok(exact) = text.parse::<Timestamp>() {
            return Ok(exact.into());
        }
        if let Some(time) = self.relative(&text) {
            return Ok(time);
        }
        let Parts { date, days_ahead, clock, zone } = parts(&text, &given)?;
        let zone = zone.unwrap_or_else(|| self.zone.clone());
        let unreadable = |_| BadTime::Unreadable(given.clone());
        let date = match (date, days_ahead, clock) {
            (Some(date), None, _) => Ok(date),
            (None, Some(days), _) => {
                zone.to_datetime(self.now.into()).date().checked_add(days.days())
            }
            (None, None, Some(clock)) => {
                let day = zone.to_datetime(latest.into()).date();
                let first = zone.to_timestamp(day.to_datetime(clock));
                if first.is_ok_and(|it| Time::from(it) <= latest) {
                    Ok(day)
                } else {
                    day.yesterday()
                }
            }
            _ => return Err(BadTime::Unreadable(given)),
        };
        let shown = date.map_err(unreadable)?.to_datetime(clock.unwrap_or_default());
        match zone.to_ambiguous_timestamp(shown).offset() {
            AmbiguousOffset::Gap { .. } if clock.is_some() => Err(BadTime::Skipped(given)),
            AmbiguousOffset::Fold { before, after } if clock.is_some() => {
                let [first, second] = [before, after].map(|offset| format!("{shown}{offset}"));
                Err(BadTime::Repeated(given, first, second))
            }
            _ => zone.to_timestamp(shown).map(Time::from).map_err(unreadable),
        }
    }

    /// `now`, `in 10m`, and `2h ago`, whose last word may be left out.
    fn relative(&self, text: &str) -> Option<Time> {
        let span = match text.strip_prefix("in ") {
            _ if text == "now" => return Some(self.now),
            // A length may also be written as 03:12:00, which nobody means here.
            _ if text.contains(':') => return None,
            Some(ahead) => ahead.parse::<Span>().ok()?,
            None => text.parse::<Span>().ok()?.abs().negate(),
        };
        let then = Timestamp::from(self.now)
            .to_zoned_datetime(self.zone.clone())
            .checked_add(span)
            .ok()?;
        Some(then.timestamp().into())
    }
}

/// `UTC`, an offset such as `+09:00` or `UTC-3:30`, or a name such as `Europe/Berlin`.
pub fn read_zone(text: &str) -> Result<TimeZone, BadTime> {
    let word = text.trim().to_ascii_lowercase();
    let zone = match word.trim_start_matches("utc").trim_start_matches("gmt") {
        "" | "z" => Some(TimeZone::UTC),
        offset if offset.starts_with(['+', '-']) => read_offset(offset).map(TimeZone::fixed),
        // The database also knows a few abbreviations, but not as people mean them.
        name if name.contains('/') => TimeZone::get(name).ok(),
        _ => None,
    };
    zone.ok_or_else(|| BadTime::Zone(one_line(text.trim(), 60)))
}

fn read_offset(text: &str) -> Option<Offset> {
    let (sign, digits) = text.split_at_checked(1)?;
    let (hours, minutes) = match digits.split_once(':') {
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        split => split.unwrap_or((digits, "0")),
    };
    let minutes = minutes.parse::<u8>().ok().filter(|it| *it < 60)?;
    let seconds = (i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes)) * 60;
    Offset::from_seconds(if sign == "-" { -seconds } else { seconds }).ok()
}

fn parts(text: &str, given: &str) -> Result<Parts, BadTime> {
    let unreadable = || BadTime::Unreadable(given.to_owned());
    let (mut parts, mut words) = (Parts::default(), text.split_whitespace().peekable());
    while let Some(mut word) = words.next() {
        if let Some((date, rest)) = word.split_at_checked("2027-01-05".len())
            && date.contains('-')
            && let Ok(date) = date.parse()
        {
            parts.date.replace(date).map_or(Ok(()), |_| Err(unreadable()))?;
            word = rest.strip_prefix('t').unwrap_or(rest);
        }
        let is_numeric = word.starts_with(|it: char| it.is_ascii_digit());
        let day = ["yesterday", "today", "tomorrow"].iter().zip(-1..).find(|it| *it.0 == word);
        let zone = match day {
            _ if word.is_empty() => continue,
            Some((_, days)) => {
                parts.days_ahead.replace(days).map_or(Ok(()), |_| Err(unreadable()))?;
                continue;
            }
            // In a URL, a plus that is not escaped arrives as a space.
            None if is_numeric && parts.clock.is_some() && word.len() == "09:00".len() => {
                format!("+{word}")
            }
            None if is_numeric && parts.clock.is_none() => {
                let (clock, zone) = word.split_at(word.find(['+', '-', 'z']).unwrap_or(word.len()));
                let half = words.next_if(|it| ["am", "pm"].contains(it)).unwrap_or_default();
                let clock = read_clock(&format!("{clock}{half}"));
                parts.clock = Some(clock.ok_or_else(|| not_a_clock(word, given))?);
                zone.to_owned()
            }
            None if is_numeric
                || parts.date.is_none() && parts.days_ahead.is_none() && parts.clock.is_none() =>
            {
                return Err(unreadable());
            }
            None => word.to_ascii_uppercase(),
        };
        if !zone.is_empty() && parts.zone.replace(read_zone(&zone)?).is_some() {
            return Err(unreadable());
        }
    }
    Ok(parts)
}

/// `3:12`, `03:12:07.5` or `3pm`.
fn read_clock(word: &str) -> Option<civil::Time> {
    let half = [("am", 0), ("pm", 12)]
        .into_iter()
        .find_map(|(ending, hours)| Some((word.strip_suffix(ending)?, hours)));
    let (hour, rest) = match half {
        None => word.split_once(':').and_then(|(hour, rest)| Some((hour.parse().ok()?, rest)))?,
        Some((word, hours)) => {
            let (hour, rest) = word.split_once(':').unwrap_or((word, "00"));
            (hour.parse::<u8>().ok().filter(|it| (1..=12).contains(it))? % 12 + hours, rest)
        }
    };
    format!("{hour:02}:{rest}").parse().ok()
}

fn not_a_clock(word: &str, given: &str) -> BadTime {
    let is_number = |part: &str| part.parse::<u16>().is_ok();
    let is_date = word.split(['/', '.']).filter(|it| !it.is_empty()).all(is_number);
    match word.parse::<u8>() {
        Ok(..24) => BadTime::BareNumber(word.to_owned()),
        _ if is_date && word.contains(['/', '.']) => BadTime::DayOrMonth(given.to_owned()),
        _ => BadTime::Unreadable(given.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_berlin(now: &str) -> TimeReader {
        let now = now.parse::<Timestamp>().unwrap().into();
        TimeReader { now, zone: read_zone("Europe/Berlin").unwrap() }
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        let reader = in_berlin("2027-01-05T08:00:00Z");
        for (typed, meant) in [
            ("now", "05T08:00:00"),
            ("03:12", "05T02:12:00"),
            (" 3:12:07 ", "05T02:12:07"),
            ("23:00", "04T22:00:00"),
            ("12am", "04T23:00:00"),
            ("Yesterday 3:30 PM", "04T14:30:00"),
            ("today", "04T23:00:00"),
            ("2h ago", "05T06:00:00"),
            ("1 hour 30 minutes ago", "05T06:30:00"),
            ("2d", "03T08:00:00"),
            ("in 10m", "05T08:10:00"),
            ("03:12 UTC", "05T03:12:00"),
            ("03:12Z", "05T03:12:00"),
            ("03:12-03:30", "05T06:42:00"),
            ("03:12 America/New_York", "04T08:12:00"),
            ("2027-01-03", "02T23:00:00"),
            ("2027-01-03T03:12", "03T02:12:00"),
            ("2027-01-03 14:03:07 UTC+9", "03T05:03:07"),
            ("2027-01-03T14:03:07.25+09:00", "03T05:03:07.25"),
            ("2027-01-03T14:03:07 09:00", "03T05:03:07"),
        ] {
            let read = reader.read(typed).map(|it| it.to_string());
            assert_eq!(read, Ok(format!("2027-01-{meant}Z")), "{typed}");
        }
    }

    #[test]
    fn what_is_not_one_moment_gets_a_way_out() {
        let reader = in_berlin("2027-10-31T08:00:00Z");
        for (typed, advice) in [
            ("02:30", "2027-10-31T02:30:00+02 for the first time, or 2027-10-31T02:30:00+01"),
            ("2027-03-28 02:30", "skipped it"),
            ("3", "3:00 for a time of day"),
            ("03/04/2027 10:00", "YYYY-MM-DD"),
            ("03:12 IST", "\"IST\" is ambiguous"),
            ("25:00", "is not a time"),
            ("today 2027-01-05", "is not a time"),
            ("東京の三時ごろ", "is not a time"),
            ("", "is not a time"),
        ] {
            let message = reader.read(typed).unwrap_err().to_string();
            assert!(message.contains(advice), "{typed}: {message}");
        }
        assert_eq!(reader.read("2027-10-31T02:30:00+01"), reader.read("01:30 UTC"));
    }

    #[test]
    fn a_time_of_day_ends_a_range_within_a_day_of_its_start() {
        let reader = in_berlin("2027-01-05T02:30:00Z");
        for (from, hours) in [("03:00", 1), ("2027-01-02 03:00", 1), ("23:00", 5), ("04:00", 0)] {
            let (from, to) = reader.read_range(Some(from), Some("04:00")).unwrap();
            assert_eq!(to.unwrap().since(from.unwrap()), Duration::from_hours(hours));
        }
    }
}
