//! Spoils text.

use proptest::prelude::*;
use proptest::sample::{Index, select};

/// What means something to one of our parsers, or tends to upset any.
pub(crate) const TOKENS: &[&str] = &[
    "\"",
    "'",
    "''",
    ",",
    ":",
    "=",
    "-",
    "*",
    "|",
    ";",
    ".",
    "\\",
    "{",
    "[",
    " ",
    "\t",
    "\n",
    "\r\n",
    "\0",
    "\u{1b}[2J",
    "\u{a0}",
    "\u{2028}",
    "\u{feff}",
    "İ",
    "ß",
    "\u{212a}",
    "🦉",
    "٣",
    "0",
    "1e999",
    "NaN",
    "inf",
    "18446744073709551616",
    "%",
    "_",
];

/// One of the samples, after up to six edits.
pub fn mutated_text(samples: Vec<String>) -> impl Strategy<Value = String> {
    let edit = (0..5, any::<Index>(), 0..12_usize, select(TOKENS), any::<char>());
    (select(samples), prop::collection::vec(edit, 0..=6)).prop_map(|(sample, edits)| {
        let mut text: Vec<char> = sample.chars().collect();
        for (kind, place, length, token, character) in edits {
            let start = place.index(text.len() + 1);
            let span = start..text.len().min(start + length);
            let (replaced, with): (_, Vec<char>) = match kind {
                0 => (start..start, token.chars().collect()),
                1 => (span, token.chars().collect()),
                2 => (span, Vec::new()),
                3 => (start..start, text[span].repeat(length * length)),
                _ => (start..start, vec![character]),
            };
            text.splice(replaced, with);
        }
        text.into_iter().collect()
    })
}
