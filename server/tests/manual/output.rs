//! Compares the output that a page shows with what a command printed.

use anyhow::{Result, ensure};
use regex::Regex;

/// What differs from run to run. Any match stands for any other of the same pattern.
const VARYING: [(&str, &str); 5] = [
    ("<id>", r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{16,}\b"),
    ("<token>", r"\broost_[0-9a-f]{8}[\w.-]*"),
    ("<time>", r"\b(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d(:\d\d(\.\d+)?)?Z?\b|\b\d{4}-\d\d-\d\d\b"),
    ("<length>", r"\b\d[\d.,]* (ms|s|min|h|d)\b( \d+ (s|min|h)\b)*"),
    (":<port>", r":\d{5}\b"),
];

/// Output as a page shows it. `...` stands for any text in a line, and alone for any number of lines.
pub struct Shown {
    pattern: Regex,
    varying: Vec<(&'static str, Regex)>,
}

impl Shown {
    pub fn new(text: &str) -> Result<Self> {
        let mut varying = Vec::new();
        for (name, pattern) in VARYING {
            varying.push((name, Regex::new(pattern)?));
        }
        let line = |line: &str| match line {
            "..." => "(?:.*\n)*".to_owned(),
            _ => Vec::from_iter(line.split("...").map(regex::escape)).join(".*") + "\n",
        };
        let lines: String = text
            .lines()
            .filter_map(collapse)
            .map(|it| line(&mask_before_dots(&it, &varying)))
            .collect();
        Ok(Self { pattern: Regex::new(&format!("^{lines}$"))?, varying })
    }

    pub fn matches(&self, printed: &str) -> bool {
        let lines =
            printed.lines().filter_map(collapse).map(|line| mask(&line, &self.varying) + "\n");
        self.pattern.is_match(&lines.collect::<String>())
    }
}

/// The widths of columns and blank lines do not count.
fn collapse(line: &str) -> Option<String> {
    Some(Vec::from_iter(line.split_whitespace()).join(" ")).filter(|line| !line.is_empty())
}

fn mask(text: &str, varying: &[(&str, Regex)]) -> String {
    let replace = |text: String, (name, pattern): &(&str, Regex)| {
        pattern.replace_all(&text, *name).into_owned()
    };
    varying.iter().fold(text.to_owned(), replace)
}

/// Masks a shown line, and keeps a token from swallowing the dots that cut it short.
fn mask_before_dots(line: &str, varying: &[(&str, Regex)]) -> String {
    Vec::from_iter(line.split("...").map(|part| mask(part, varying))).join("...")
}

pub fn check_examples() -> Result<()> {
    for (shown, printed, is_same) in [
        ("NAME  MODE\na  normal", "NAME    MODE\n\na       normal\n", true),
        ("a normal", "a down", false),
        ("3 agents", "4 agents", false),
        ("one", "one\ntwo", false),
        ("one\n...\nfour", "one\ntwo\nthree\nfour", true),
        ("one ... four", "one two\nthree four", false),
        ("at 2026-01-02T03:04:05Z, for 3 s", "at 2027-11-12T13:14:15.678Z, for 1 min 5 s", true),
        ("roost_0123abcd...", "roost_ed3e4ed22bafe92d88fdfe75c4e1c635", true),
        ("east-1:7443", "east-1:7080", false),
    ] {
        ensure!(Shown::new(shown)?.matches(printed) == is_same, "{shown:?} and {printed:?}");
    }
    Ok(())
}
