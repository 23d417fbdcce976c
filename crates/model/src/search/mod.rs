//! The query language of the search box.
//!
//! The console's search boxes, the commands and the API's parameter `q` all take the same searches. A search is a
//! list of terms, all of which must hold.
//!
//! | Term | Finds |
//! |---|---|
//! | `web` | Anything with that text |
//! | `group:east` | What a filter finds. The filters are listed below. |
//! | `group:east,west` | Either value |
//! | `env=prod` | Agents with that label |
//! | `-state:home` | The opposite of a term |
//! | `name:web-*` | Names that fit a pattern. `*` stands for any characters. In a filter or a label, `?` stands for one. |
//! | `-group:*` | The agents that are in no group |
//! | `version:<0.2` | Earlier versions. You can also compare with `<=`, `>`, `>=` and `=`. |
//! | `address:10.0.4.0/24` | The agents that connect from an address or a network. An IPv4 one also works as plain text. |
//! | `rack="row 4"` | A value with spaces, commas or colons, which double quotes keep together |
//!
//! A search that could never match, such as `severity:critcal` or `kind:server_down env=prod`, is refused with the
//! reason. A search may have up to 1,000 bytes and 50 values. On the command line, put `--` before a search that
//! begins with a minus.

mod address;
mod alerts;
mod checking;
mod filters;
mod matcher;
mod timeline;

use std::fmt;
use std::str::FromStr;

use semver::{Prerelease, Version, VersionReq};

pub use self::address::Addresses;
pub use self::alerts::uncovered_alerts;
pub use self::filters::*;
pub use self::matcher::{Matcher, is_glob};
use self::matcher::{Pattern, matches_text, matches_value};
pub use self::timeline::TimelineField;
use crate::words::{excerpt, suggestion};
use crate::{AgentName, GroupName, Labels, Problem, UnknownWord};

const LONGEST: usize = 1_000;
const MOST_VALUES: usize = 50;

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
        let matches = if matches!(self.on, On::Text) { matches_text } else { matches_value };
        let is_wanted = |found| self.values.iter().any(|wanted| matches(wanted, found));
        found.into_iter().any(is_wanted) != self.negated
    }

    /// For asking [`Self::holds_for`] of many things.
    pub fn matcher(&self) -> Matcher {
        let pattern =
            if matches!(self.on, On::Text) { Pattern::of_text } else { Pattern::of_value };
        let patterns = self.values.iter().map(|wanted| pattern(wanted)).collect();
        Matcher { negated: self.negated, patterns }
    }
}

/// The versions that a comparison such as `<0.2` allows; `None` if it is no comparison.
fn version_range(wanted: &str) -> Option<Result<VersionReq, semver::Error>> {
    wanted.starts_with(['<', '>', '=']).then(|| wanted.parse())
}

impl Term<AgentField> {
    /// As [`Self::holds_for`], where a value may also be a comparison.
    pub fn holds_for_version(&self, found: &str) -> bool {
        let release = |version| Version { pre: Prerelease::EMPTY, ..version };
        let is_wanted = |wanted: &String| match version_range(wanted) {
            Some(range) => range
                .is_ok_and(|range| found.parse().is_ok_and(|found| range.matches(&release(found)))),
            None => matches_value(wanted, found),
        };
        self.values.iter().any(is_wanted) != self.negated
    }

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

impl Search<AgentField> {
    /// Whether every term holds for an agent by who it is. One that asks where it is does not.
    pub fn finds(&self, name: &AgentName, labels: &Labels, group: Option<&GroupName>) -> bool {
        self.terms.iter().all(|term| term.holds_for_identity(name, labels, group) == Some(true))
    }
}

impl<F: Filter> FromStr for Search<F> {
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
fn parse_term<F: Filter>(word: &str) -> Result<Option<Term<F>>, Problem> {
    let (negated, word) = word.strip_prefix('-').map_or((false, word), |rest| (true, rest));
    let (on, values) =
        match word.find([':', '=', '"']).map(|at| (&word[..at], word[at..].split_at(1))) {
            Some((key, ("=", values))) => (On::Label(key.to_owned()), values),
            Some((field, (":", values))) => {
                let field = field.to_lowercase().parse().map_err(|unknown: UnknownWord| {
                let as_label = match F::HAS_LABELS {
                    true => format!(
                        " A label is written {}={}.",
                        excerpt(field, 40),
                        excerpt(values, 40)
                    ),
                    false => String::new(),
                };
                Problem::invalid(format!(
                    "There is no filter {:?}.{} Use {}; or put text in double quotes.{as_label}",
                    excerpt(field, 40),
                    suggestion(field, unknown.expected.iter().copied()),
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
    fn globs_match_names_labels_and_text() {
        let holds = |search, found| parse(search).terms[0].holds_for([found]);
        assert!(holds("name:web-*", "WEB-01") && !holds("name:web-*", "old-web-01"));
        assert!(holds("name:*-0?", "db-07") && !holds("name:*-0?", "db-0"));
        assert!(holds("env=pr*d", "prod") && holds("eb*1", "web-01.example.com"));
    }

    #[test]
    fn versions_are_compared_as_numbers() {
        let holds = |search, found| parse(search).terms[0].holds_for_version(found);
        assert!(holds("version:<0.2", "0.1.9") && !holds("version:<0.2", "0.10.0"));
        assert!(holds("version:>=0.2", "0.10.0") && holds("-version:>0.1.0", "0.1.0"));
        assert!(holds("version:0.1.*", "0.1.3") && !holds("version:<1", "unheard of"));
    }

    #[test]
    fn an_unknown_filter_names_the_known_ones() {
        let problem = "grop:east".parse::<Search<AgentField>>().unwrap_err();
        assert!(problem.detail.contains("\"grop\"") && problem.detail.contains("group, server"));
    }
}
