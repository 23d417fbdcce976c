//! The query language of the search box.
//!
//! A search is terms, all of which must hold: `web` is text, `group:east` a filter, `env=prod` a label.
//! `group:east,west` is either, a leading `-` negates a term, and double quotes keep spaces, commas
//! and colons as text. In a filter or a label, `*` is any value, so `-group:*` finds the ungrouped.

use std::fmt;
use std::str::FromStr;

use crate::word::word_enum;
use crate::words::excerpt;
use crate::{AgentName, GroupName, Labels, Problem, UnknownWord};

const LONGEST: usize = 1_000;
const MOST_VALUES: usize = 50;

word_enum! {
    /// The filters of a search for agents.
    AgentField {
        Name = "name",
        Group = "group",
        Server = "server",
        Primary = "primary",
        /// `home`, `away`, `searching` or `down`.
        State = "state",
        /// `conflict`, `pinned` or `connected`.
        Is = "is",
        /// A server that the agent cannot reach.
        Unreachable = "unreachable",
        Version = "version",
    }
}

word_enum! {
    /// The filters of a search for partition events.
    EventField {
        Kind = "kind",
        Actor = "actor",
        Server = "server",
        Agent = "agent",
        Check = "check",
        Group = "group",
    }
}

word_enum! {
    /// The filters of a search for checks.
    CheckField {
        Name = "name",
        Kind = "kind",
        Status = "status",
        /// `agents` or `cloud`.
        On = "on",
        Owner = "owner",
    }
}

word_enum! {
    /// The filters of a search for alerts. Labels are those of an alert's agent.
    AlertField {
        Kind = "kind",
        Severity = "severity",
        /// `open`, `resolved`, `acknowledged` or `silenced`.
        Is = "is",
        Agent = "agent",
        Check = "check",
        Server = "server",
        /// The group of its agent or server, or the one that it is about.
        Group = "group",
    }
}

/// A parsed search whose filters are the words of `F`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Search<F> {
    pub terms: Vec<Term<F>>,
}

/// One condition: it holds if `on` matches any of `values`, or if negated, none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Term<F> {
    pub negated: bool,
    pub on: On<F>,
    pub values: Vec<String>,
}

/// What a term looks at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum On<F> {
    Text,
    Field(F),
    Label(String),
}

impl<F> Term<F> {
    /// Whether the term holds for a thing with these values. Case is ignored.
    pub fn holds_for<'a>(&self, found: impl IntoIterator<Item = &'a str>) -> bool {
        let matches = |found: &str| {
            self.values.iter().any(|wanted| match self.on {
                On::Field(_) | On::Label(_) if wanted == "*" => true,
                // A search looks at every agent, and nearly all text needs no lower-case copy.
                On::Text if found.is_ascii() && wanted.is_ascii() => {
                    let mut parts = found.as_bytes().windows(wanted.len().max(1));
                    parts.any(|part| part.eq_ignore_ascii_case(wanted.as_bytes()))
                }
                _ if found.is_ascii() && wanted.is_ascii() => found.eq_ignore_ascii_case(wanted),
                On::Text => found.to_lowercase().contains(&wanted.to_lowercase()),
                On::Field(_) | On::Label(_) => found.to_lowercase() == wanted.to_lowercase(),
            })
        };
        found.into_iter().any(matches) != self.negated
    }
}

impl Term<AgentField> {
    /// Whether the term holds for an agent, if that depends only on who it is, and not on where.
    pub fn holds_for_identity(
        &self,
        name: &AgentName,
        labels: &Labels,
        group: Option<&GroupName>,
    ) -> Option<bool> {
        Some(match &self.on {
            On::Text => self.holds_for(labels.values().map(String::as_str).chain([name.as_str()])),
            On::Label(key) => self.holds_for(labels.values_of(key)),
            On::Field(AgentField::Name) => self.holds_for([name.as_str()]),
            On::Field(AgentField::Group) => self.holds_for(group.map(GroupName::as_str)),
            On::Field(_) => return None,
        })
    }
}

impl<F: PartialEq + fmt::Display> Search<F> {
    /// Refuses a value of `field` that is no word of `W`, and so could never match.
    pub fn check_words<W: FromStr<Err = UnknownWord>>(&self, field: &F) -> Result<(), Problem> {
        let terms =
            self.terms.iter().filter(|term| matches!(&term.on, On::Field(on) if on == field));
        let mut words = terms.flat_map(|term| &term.values).filter(|word| *word != "*");
        words
            .try_for_each(|word| word.to_lowercase().parse::<W>().map(drop))
            .map_err(|unknown| Problem::invalid(format!("The {field} {unknown}.")))
    }
}

impl<F: FromStr<Err = UnknownWord>> FromStr for Search<F> {
    type Err = Problem;

    fn from_str(search: &str) -> Result<Self, Problem> {
        if search.len() > LONGEST || search.contains('\0') {
            return Err(Problem::invalid(format!("A search is text of at most {LONGEST} bytes.")));
        }
        let terms: Vec<Term<F>> = split_unquoted(search, char::is_whitespace)
            .into_iter()
            .filter_map(|word| parse_term(word).transpose())
            .collect::<Result<_, _>>()?;
        if terms.iter().map(|term| term.values.len()).sum::<usize>() > MOST_VALUES {
            return Err(Problem::invalid(format!("A search has at most {MOST_VALUES} values.")));
        }
        Ok(Self { terms })
    }
}

/// A term with no value yet, such as `group:` in mid-typing, is no condition.
fn parse_term<F: FromStr<Err = UnknownWord>>(word: &str) -> Result<Option<Term<F>>, Problem> {
    let (negated, word) = word.strip_prefix('-').map_or((false, word), |rest| (true, rest));
    let (on, values) =
        match word.find([':', '=', '"']).map(|at| (&word[..at], word[at..].split_at(1))) {
            Some((key, ("=", values))) => (On::Label(key.to_owned()), values),
            Some((field, (":", values))) => {
                let field = field.to_lowercase().parse().map_err(|unknown: UnknownWord| {
                    Problem::invalid(format!(
                        "There is no filter {:?}. Use {}; or put text in double quotes.",
                        excerpt(field, 40),
                        unknown.expected.join(", "),
                    ))
                })?;
                (On::Field(field), values)
            }
            _ => (On::Text, word),
        };
    let values: Vec<String> = split_unquoted(values, |c| c == ',')
        .into_iter()
        .map(|value| value.replace('"', ""))
        .filter(|value| !value.is_empty())
        .collect();
    Ok((!values.is_empty()).then_some(Term { negated, on, values }))
}

fn split_unquoted(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut quoted = false;
    text.split(|c| {
        quoted ^= c == '"';
        !quoted && is_separator(c)
    })
    .collect()
}

impl<F: fmt::Display> fmt::Display for Term<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = |value: &String| {
            let is_syntax = |c: char| c.is_whitespace() || matches!(c, ',' | ':' | '=');
            if value.starts_with('-') || value.contains(is_syntax) {
                format!("\"{value}\"")
            } else {
                value.clone()
            }
        };
        let sign = if self.negated { "-" } else { "" };
        let values = self.values.iter().map(quote).collect::<Vec<_>>().join(",");
        match &self.on {
            On::Text => write!(f, "{sign}{values}"),
            On::Field(field) => write!(f, "{sign}{field}:{values}"),
            On::Label(key) => write!(f, "{sign}{key}={values}"),
        }
    }
}

impl<F: fmt::Display> fmt::Display for Search<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.terms.iter().map(Term::to_string).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(search: &str) -> Search<AgentField> {
        search.parse().unwrap()
    }

    #[test]
    fn filters_labels_and_text_mix() {
        let search = parse(r#"  Group:east,west -rack="row 4, left" web "a:b" "#);
        let terms: Vec<_> =
            search.terms.iter().map(|t| (t.negated, &t.on, t.values.join("|"))).collect();
        assert_eq!(
            terms,
            [
                (false, &On::Field(AgentField::Group), "east|west".to_owned()),
                (true, &On::Label("rack".to_owned()), "row 4, left".to_owned()),
                (false, &On::Text, "web".to_owned()),
                (false, &On::Text, "a:b".to_owned()),
            ]
        );
        assert_eq!(parse(&search.to_string()), search);
    }

    #[test]
    fn half_typed_terms_are_no_condition() {
        assert_eq!(parse("group: - env= \"").terms, []);
    }

    #[test]
    fn case_is_ignored_in_any_script() {
        let holds = |search, found| parse(search).terms[0].holds_for([found]);
        assert!(holds("EB", "web-1") && holds("env=Prod", "prOD") && !holds("env=pro", "prod"));
        assert!(holds("ZÜ", "zürich") && holds("city=ZÜRICH", "zürich") && !holds("web-10", "web"));
    }

    #[test]
    fn a_star_is_any_value() {
        let ungrouped = &parse("-group:*").terms[0];
        assert!(ungrouped.holds_for(None));
        assert!(!ungrouped.holds_for(Some("east")));
    }

    #[test]
    fn an_unknown_filter_names_the_known_ones() {
        let problem = "grop:east".parse::<Search<AgentField>>().unwrap_err();
        assert!(problem.detail.contains("\"grop\"") && problem.detail.contains("group, server"));
    }
}
