//! One line of performance data. A value is read as the number that was meant, or not at all.

use std::iter::from_fn;

use roost_model::Metric;

use super::is_blank;

/// One `label=value[unit];warn;crit;min;max`.
pub struct Entry<'a> {
    label: &'a str,
    is_quoted: bool,
    values: &'a str,
}

/// As for Icinga, a label needs no quotes around its spaces. Entries are parted by spaces, or by the
/// commas and semicolons that some plugins use instead.
pub fn entries(mut line: &str) -> impl Iterator<Item = Entry<'_>> {
    from_fn(move || {
        let entry;
        (entry, line) = first_entry(line.trim_start_matches(|c| is_blank(c) || is_separator(c)))?;
        Some(entry)
    })
}

/// The entry that the text begins with, and what follows it.
fn first_entry(text: &str) -> Option<(Entry<'_>, &str)> {
    if let Some(quoted) = text.strip_prefix('\'') {
        let (label, rest) = quoted.split_once("'=")?;
        let (values, rest) = rest.split_at(values_length(rest));
        return Some((Entry { label, is_quoted: true, values }, rest));
    }
    let start = text.find('=')? + 1;
    let (entry, rest) = text.split_at(start + values_length(&text[start..]));
    let (label, values) = entry.rsplit_once('=')?;
    let label = label.rsplit('|').next()?.trim_matches(is_blank);
    Some((Entry { label, is_quoted: false, values }, rest))
}

/// Values end at a space, or at the last separator before another entry.
fn values_length(text: &str) -> usize {
    let mut separator = None;
    for (at, c) in text.char_indices() {
        match (c, separator) {
            ('=' | '\'', Some(separator)) => return separator,
            _ if c.is_whitespace() => return at,
            _ if is_separator(c) => separator = Some(at),
            _ => {}
        }
    }
    text.len()
}

fn is_separator(c: char) -> bool {
    matches!(c, ',' | ';')
}

impl Entry<'_> {
    /// Whether it could as well be the end of a sentence.
    pub fn is_prose(&self) -> bool {
        !self.is_quoted && self.label.contains(char::is_whitespace)
    }

    /// `None` if it has no label or no number, such as the value `U` for "undetermined".
    pub fn metric(self) -> Option<Metric> {
        let reading = self.values.split(';').next()?.trim_end_matches(|c| is_blank(c) || c == ',');
        let (number, unit) = reading.split_at(number_length(reading));
        let value = number.replace(',', ".").parse().ok().filter(|it: &f64| it.is_finite())?;
        let is_hexadecimal = number == "0" && unit.len() > 1 && unit.starts_with(['x', 'X']);
        let is_sure = is_unit(unit) && !is_hexadecimal && !may_group_thousands(number);
        (is_sure && !self.label.is_empty()).then(|| Metric {
            name: self.label.replace("''", "'"),
            value,
            unit: unit.to_owned(),
        })
    }
}

/// How much of the text could belong to a number. An `e` does so only as an exponent, unlike that of `5EB`.
fn number_length(text: &str) -> usize {
    let is_exponent =
        |rest: &str| rest.trim_start_matches(['+', '-']).starts_with(|c: char| c.is_ascii_digit());
    let end = text.char_indices().find(|&(at, c)| match c {
        '0'..='9' | '+' | '-' | '.' | ',' => false,
        'e' | 'E' => !is_exponent(&text[at + 1..]),
        _ => true,
    });
    end.map_or(text.len(), |(at, _)| at)
}

/// A digit in a unit is a power, as in `m3/h`. Any other is more of the value, as in `1h30m` or `10:30`.
fn is_unit(unit: &str) -> bool {
    unit.split('/').all(|part| {
        let base = part.strip_suffix(['2', '3']).filter(|base| base.ends_with(char::is_alphabetic));
        !base.unwrap_or(part).contains(|c: char| c.is_ascii_digit())
    })
}

/// `0,25` has a decimal comma, but `1,234` may be a thousand times what it would then be.
fn may_group_thousands(number: &str) -> bool {
    number.trim_start_matches(['+', '-']).split_once(',').is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
    })
}
