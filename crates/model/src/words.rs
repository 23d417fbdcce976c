//! The small pieces of English that messages are made of.

use std::fmt::Display;
use std::time::Duration;

/// "12,345".
pub fn number(n: usize) -> String {
    tally(n as u64)
}

/// A [`number`] that may outgrow the browser's 32 bits.
pub fn tally(n: u64) -> String {
    match n {
        ..1_000 => n.to_string(),
        _ => format!("{},{:03}", tally(n / 1_000), n % 1_000),
    }
}

/// "1 agent", "2,000 agents".
pub fn count(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(n), if n == 1 { "" } else { "s" })
}

/// A count with its verb: "1 agent is", "2 agents are".
pub fn count_is(n: usize, noun: &str) -> String {
    format!("{} {}", count(n, noun), if n == 1 { "is" } else { "are" })
}

/// "a", "a and b", "a, b and c", and past five, "a, b, c, d and 7 more".
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > 5 {
        let more = items.len() - 4;
        items.truncate(4);
        items.push(format!("{} more", number(more)));
    }
    match items.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
        None => String::new(),
    }
}

/// Names a few things and counts many: "web-01 and web-02", "40 agents".
pub fn few_or_count(names: &[impl Display], noun: &str) -> String {
    if names.len() <= 3 { list(names) } else { count(names.len(), noun) }
}

/// A length of time in its one largest unit: "40 ms", "1.5 s", "42 s", "4 min", "3 h", "2 d".
pub fn span(duration: Duration) -> String {
    match duration.as_millis() {
        ms @ ..1_000 => format!("{ms} ms"),
        ms @ ..10_000 if ms % 1_000 >= 100 => format!("{}.{} s", ms / 1_000, ms % 1_000 / 100),
        ms @ ..60_000 => format!("{} s", ms / 1_000),
        ms @ ..7_200_000 if ms / 60_000 != 60 => format!("{} min", ms / 60_000),
        ms @ ..172_800_000 => format!("{} h", ms / 3_600_000),
        ms => format!("{} d", ms / 86_400_000),
    }
}

/// A length of time that was measured, with enough figures to compare it: "938 ms", "107 s", "12 min 5 s", "3 h 4 min".
pub fn measured(ms: u64) -> String {
    let seconds = ms.saturating_add(500) / 1_000;
    match seconds {
        _ if ms < 10_000 => span(Duration::from_millis(ms)),
        ..600 => format!("{seconds} s"),
        600..3_600 => format!("{} min {} s", seconds / 60, seconds % 60),
        3_600..172_800 => format!("{} h {} min", seconds / 3_600, seconds / 60 % 60),
        _ => format!("{} d {} h", tally(seconds / 86_400), seconds / 3_600 % 24),
    }
}

/// A length of time that somebody chose, so never rounded: "90 s", and not "1 min".
pub fn exact_span(ms: u64) -> String {
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "min"), (1_000, "s")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| ms.is_multiple_of(*size)).unwrap_or((1, "ms"));
    format!("{} {unit}", tally(ms / size))
}

/// A clock's offset: "35 min ahead", "12 ms behind".
pub fn offset(ms: i64) -> String {
    let size = span(Duration::from_millis(ms.unsigned_abs()));
    format!("{size} {}", if ms < 0 { "behind" } else { "ahead" })
}

/// " Did you mean critical?" if one of the `known` words is close to what was `given`, and otherwise nothing.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let given = excerpt(given, 40).to_lowercase();
    let rated = known.into_iter().map(|word| (strsim::jaro(&given, word), word));
    let nearest = rated.filter(|(rating, _)| *rating > 0.75).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, word)| format!(" Did you mean {word}?")).unwrap_or_default()
}

/// The first `longest` characters of a text, with an ellipsis if there were more.
pub fn excerpt(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Text from outside, cut to one line of at most `longest` characters.
pub fn one_line(text: &str, longest: usize) -> String {
    let fits = text.chars().nth(longest).is_none();
    excerpt(text, if fits { longest } else { longest - 1 }).replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped_in_thousands() {
        assert_eq!([7, 1_000, 1_020_003].map(number), ["7", "1,000", "1,020,003"]);
        assert_eq!(count(10_000, "agent"), "10,000 agents");
    }

    #[test]
    fn lists_read_as_english() {
        assert_eq!(list([1]), "1");
        assert_eq!(list([1, 2]), "1 and 2");
        assert_eq!(list(1..=5), "1, 2, 3, 4 and 5");
        assert_eq!(list(1..=9), "1, 2, 3, 4 and 5 more");
    }

    #[test]
    fn spans_use_one_unit() {
        let said = [40, 1_550, 5_000, 42_900, 240_000, 3_600_000, 5_400_000, 200_000_000]
            .map(|ms| span(Duration::from_millis(ms)));
        assert_eq!(said, ["40 ms", "1.5 s", "5 s", "42 s", "4 min", "1 h", "90 min", "2 d"]);
    }

    #[test]
    fn what_was_measured_keeps_its_figures() {
        let said = [938, 106_700, 725_000, 11_040_000].map(measured);
        assert_eq!(said, ["938 ms", "107 s", "12 min 5 s", "3 h 4 min"]);
    }

    #[test]
    fn an_excerpt_ends_between_characters() {
        assert_eq!(excerpt("東京都", 2), "東京…");
        assert_eq!(excerpt("東京", 2), "東京");
    }
}
