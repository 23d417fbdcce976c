//! What can be said of a search for alerts without looking at any alert.

use super::{AlertField, On, Search, Term};
use crate::words::list;
use crate::{AlertKind, CheckStatus, Problem};

impl Search<AlertField> {
    /// Reads the query of a rule or a window. Those act on open alerts, and are themselves what
    /// makes an alert silenced or told.
    pub fn of_open_alerts(text: &str) -> Result<Self, Problem> {
        let search = Self::checked(text)?;
        let holds_for = |states: &[&str]| {
            search.terms_on(AlertField::Is).all(|term| term.holds_for(states.iter().copied()))
        };
        if holds_for(&["open"]) || holds_for(&["open", "flapping"]) {
            return Ok(search);
        }
        Err(Problem::invalid(
            "A rule or a window acts on alerts as they open, so is:resolved, is:acknowledged and \
             is:silenced can never match.",
        ))
    }

    /// Whether it says `is:open`, so that the alerts which are over need not be read.
    pub fn wants_only_open(&self) -> bool {
        self.terms_on(AlertField::Is).any(|term| !term.negated && term.values == ["open"])
    }

    /// Whether some alert of this kind could match.
    pub fn can_match(&self, kind: AlertKind) -> bool {
        let can_hold = |term: &Term<AlertField>| match &term.on {
            On::Field(AlertField::Kind) => term.holds_for([kind.as_str()]),
            on => term.negated || has(kind, on),
        };
        kind != AlertKind::Test && self.terms.iter().all(can_hold)
    }

    /// Whether every critical alert of this kind matches.
    fn covers(&self, kind: AlertKind) -> bool {
        self.terms.iter().all(|term| match &term.on {
            On::Field(AlertField::Kind) => term.holds_for([kind.as_str()]),
            On::Field(AlertField::Severity) => term.holds_for([CheckStatus::Critical.as_str()]),
            On::Field(AlertField::Is) => term.holds_for(["open"]),
            // What is left out by name was meant to be.
            _ if term.negated => true,
            On::Field(AlertField::Server) => has(kind, &term.on) && term.values == ["*"],
            _ => false,
        })
    }
}

/// Whether alerts of a kind can have what a term looks at.
fn has(kind: AlertKind, on: &On<AlertField>) -> bool {
    use AlertKind::*;
    let has_agent = matches!(kind, Check | AgentDown | ResultsDropped);
    let has_server = matches!(kind, ServerDown | ClockSkewed | MaintenanceOverdue);
    match on {
        On::Label(_) | On::Field(AlertField::Agent) => has_agent,
        On::Field(AlertField::Check) => kind == Check,
        On::Field(AlertField::Server) => has_server,
        On::Field(AlertField::Group) => has_agent || has_server || kind == GroupUnserved,
        On::Text
        | On::Field(
            AlertField::Kind | AlertField::Severity | AlertField::Is | AlertField::Incident,
        ) => true,
    }
}

/// A warning, if the queries of these rules together miss some of Roost's own critical alerts.
pub fn uncovered_alerts(rules: &[Search<AlertField>]) -> Option<String> {
    let is_missed = |kind: &AlertKind| !rules.iter().any(|search| search.covers(*kind));
    let missed: Vec<_> = AlertKind::OWN_CRITICAL.into_iter().filter(is_missed).collect();
    (!missed.is_empty()).then(|| {
        format!(
            "No rule covers Roost's own critical alerts: {}. To be told of them, add a rule with the \
             query \"severity:critical -agent:*\".",
            list(missed)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uncovered(queries: &[&str]) -> Option<String> {
        uncovered_alerts(&Vec::from_iter(queries.iter().map(|query| query.parse().unwrap())))
    }

    #[test]
    fn a_rule_with_a_label_misses_a_dead_server() {
        assert!(uncovered(&["severity:critical env=prod"]).unwrap().contains("server_down"));
        assert!(!uncovered(&["server:*"]).unwrap().contains("server_down"));
        assert_eq!(uncovered(&["env=prod", "severity:critical -agent:*"]), None);
        assert_eq!(uncovered(&[""]), None);
    }

    #[test]
    fn a_rule_cannot_ask_for_what_is_over() {
        assert!(Search::of_open_alerts("is:resolved").is_err());
        assert!(Search::of_open_alerts("is:open -is:acknowledged -is:flapping").is_ok());
    }
}
