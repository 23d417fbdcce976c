//! A window's start and duration, as people write them.

use roost_model::{Time, words};

const DAY_MS: u64 = 86_400_000;

/// The units of a duration, each with its milliseconds, largest first.
pub const UNITS: [(u64, &str); 4] =
    [(DAY_MS, "day"), (3_600_000, "hour"), (60_000, "minute"), (1_000, "second")];

/// A duration in the largest unit that divides it, since a planned time must not be rounded.
pub fn in_units(ms: u64) -> (u64, (u64, &'static str)) {
    let [.., smallest] = UNITS;
    let unit = UNITS.into_iter().find(|(size, _)| ms.is_multiple_of(*size)).unwrap_or(smallest);
    (ms.div_ceil(unit.0), unit)
}

/// "90 minutes".
pub fn length(ms: u64) -> String {
    let (amount, (_, unit)) = in_units(ms);
    words::count(amount as usize, unit)
}

/// The milliseconds of `amount` units, if a window can be that long.
pub fn duration_ms(amount: &str, unit_ms: u64) -> Option<u64> {
    let ms = amount.trim().parse::<u64>().ok()?.checked_mul(unit_ms)?;
    (1_000..=7 * DAY_MS).contains(&ms).then_some(ms)
}

/// A start without its seconds: "2027-01-05T02:00".
pub fn to_the_minute(start: &str) -> &str {
    start.get(..16).unwrap_or(start)
}

/// "Tuesdays at 02:00", or "Once, 2027-01-05 02:00".
pub fn recurrence(start: &str, weekly: bool) -> String {
    let (date, time) = to_the_minute(start).split_once('T').unwrap_or((start, "00:00"));
    if weekly {
        format!("{} at {time}", weekday(date).unwrap_or("Weekly"))
    } else {
        format!("Once, {date} {time}")
    }
}

fn weekday(date: &str) -> Option<&'static str> {
    // From the first day of 1970.
    const DAYS: [&str; 7] =
        ["Thursdays", "Fridays", "Saturdays", "Sundays", "Mondays", "Tuesdays", "Wednesdays"];
    let midnight: Time = serde_json::from_value(format!("{date}T00:00:00Z").into()).ok()?;
    Some(DAYS[(midnight.millis() / DAY_MS as i64).rem_euclid(7) as usize])
}
