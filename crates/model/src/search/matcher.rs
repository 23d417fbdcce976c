//! Compares a term's values with text. Case is ignored.

use wildmatch::WildMatch;

/// Whether a value is a pattern that many can match.
pub fn is_glob(wanted: &str) -> bool {
    wanted.contains(['*', '?'])
}

pub(super) fn matches_value(wanted: &str, found: &str) -> bool {
    match wanted {
        "*" => true,
        _ if is_glob(wanted) => Pattern::of_value(wanted).matches(found),
        _ => is_whole(wanted, found),
    }
}

pub(super) fn matches_text(wanted: &str, found: &str) -> bool {
    match wanted.contains('*') {
        true => Pattern::of_text(wanted).matches(found),
        false => is_part(wanted, found),
    }
}

/// A term's values, prepared once for a search that looks at many things.
#[derive(Debug)]
pub struct Matcher {
    pub(super) negated: bool,
    pub(super) patterns: Vec<Pattern>,
}

impl Matcher {
    /// Whether its term holds for a thing with these values.
    pub fn holds_for<'a>(&self, found: impl IntoIterator<Item = &'a str>) -> bool {
        let is_wanted = |found| self.patterns.iter().any(|pattern| pattern.matches(found));
        found.into_iter().any(is_wanted) != self.negated
    }
}

#[derive(Debug)]
pub(super) enum Pattern {
    Glob(WildMatch),
    Whole(String),
    Part(String),
}

impl Pattern {
    pub(super) fn of_value(wanted: &str) -> Self {
        match is_glob(wanted) {
            true => Self::Glob(WildMatch::new_case_insensitive(wanted)),
            false => Self::Whole(wanted.to_owned()),
        }
    }

    pub(super) fn of_text(wanted: &str) -> Self {
        match wanted.contains('*') {
            true => Self::of_value(&format!("*{wanted}*")),
            false => Self::Part(wanted.to_owned()),
        }
    }

    // This crate is compiled for size, and a caller that runs this for each agent is not.
    #[inline]
    pub(super) fn matches(&self, found: &str) -> bool {
        match self {
            Self::Glob(glob) => glob.matches(found),
            Self::Whole(wanted) => is_whole(wanted, found),
            Self::Part(wanted) => is_part(wanted, found),
        }
    }
}

/// Nearly all text is ASCII, and needs no lower-case copy.
#[inline]
fn is_whole(wanted: &str, found: &str) -> bool {
    match found.is_ascii() && wanted.is_ascii() {
        true => found.eq_ignore_ascii_case(wanted),
        false => found.to_lowercase() == wanted.to_lowercase(),
    }
}

#[inline]
fn is_part(wanted: &str, found: &str) -> bool {
    if found.is_ascii() && wanted.is_ascii() {
        let mut parts = found.as_bytes().windows(wanted.len().max(1));
        parts.any(|part| part.eq_ignore_ascii_case(wanted.as_bytes()))
    } else {
        found.to_lowercase().contains(&wanted.to_lowercase())
    }
}
