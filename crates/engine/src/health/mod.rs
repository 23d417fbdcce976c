//! Says whether a cloud is healthy, and what needs attention. Roost's own health is judged apart from
//! that of the fleet which it watches.

mod fleet;
mod load;
mod roost;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use roost_model::{
    AgentCounts, AgentName, CheckName, CheckStatus, Connections, Finding, Group, LostCommits, Peer,
    Rebalance, Resilience, Rule, Server, Severity, StatusCounts, Time,
};

pub use self::load::{LoadFacts, load_findings};

/// What is worth saying of a check.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckNote {
    PicksNoAgent,
    /// A monitor's status.
    Monitor(CheckStatus),
    /// Its worst status on any agent, and on how many it has that.
    OnAgents(CheckStatus, usize),
}

/// All that the judgement rests on.
#[derive(Debug)]
pub struct Facts<'a> {
    pub now: Time,
    pub servers: &'a [Server],
    pub groups: &'a [Group],
    pub agents: AgentCounts,
    pub conflicts: usize,
    /// How many of the agents that are down are ephemeral, and stopped cleanly.
    pub stopped_ephemeral: usize,
    /// A sentence on each token that is about to expire while it is in use.
    pub expiring_tokens: &'a [String],
    pub checks: &'a [(CheckName, CheckNote)],
    /// The agents that have dropped results in the last day.
    pub dropping_agents: &'a [AgentName],
    pub connections: Connections,
    pub database_lost_at: Option<Time>,
    pub lost_commits: Option<LostCommits>,
    /// Whether the alert `master_changed` is open.
    pub master_changed: bool,
    /// The versions that connected agents run.
    pub agent_versions: BTreeSet<&'a str>,
    pub resilience: &'a Resilience,
    pub rebalance: Option<&'a Rebalance>,
    /// How many agents cannot reach their second choice.
    pub without_fallback: usize,
    pub peers: &'a [Peer],
    /// What is wrong with storing results, if anything.
    pub storage: Option<&'a Finding>,
    /// What is wrong with the servers' workers, keys and load.
    pub workers: &'a [Finding],
    pub failing_destinations: &'a [String],
    pub rules: &'a [Rule],
    /// A warning, if no rule covers some of Roost's own critical alerts.
    pub uncovered_alerts: Option<&'a str>,
    /// The open alerts on checks that no window silences, by severity.
    pub check_alerts: StatusCounts,
}

/// The answer, and the findings behind it, worst first.
#[derive(Debug)]
pub struct Health {
    pub roost: Severity,
    pub fleet: Severity,
    pub headline: String,
    pub findings: Vec<Finding>,
}

pub fn assess(facts: &Facts) -> Health {
    let (roost, fleet) = (roost::findings(facts), fleet::findings(facts));
    let headline = headline(facts, roost.worst(), fleet.worst());
    let severity = |worst: Option<&Finding>| worst.map_or(Severity::Ok, |it| it.severity);
    let severities = (severity(roost.worst()), severity(fleet.worst()));

    let mut findings = [roost.0, fleet.0].concat();
    // A healthy cloud's headline has said so already.
    if let Some(host) = one_host(facts).filter(|_| severities != (Severity::Ok, Severity::Ok)) {
        let text =
            format!("All normal servers run on the host {host}, so losing it stops them all.");
        findings.push(Finding { severity: Severity::Note, text, link: None });
    }
    findings.sort_by_key(|finding| Reverse(finding.severity));
    Health { roost: severities.0, fleet: severities.1, headline, findings }
}

/// Leads with the worst damage, and then says how the other side stands.
fn headline(facts: &Facts, roost: Option<&Finding>, fleet: Option<&Finding>) -> String {
    if facts.database_lost_at.is_some() {
        return "Unknown. This server has lost the database.".to_owned();
    }
    match (roost, fleet) {
        (None, None) => format!("Healthy. {}", margin(facts)),
        (None, Some(fleet)) => format!("{} Roost itself is working.", fleet.text),
        (Some(roost), Some(fleet)) if fleet.severity > roost.severity => {
            format!("{} Roost itself needs attention.", fleet.text)
        }
        (Some(roost), _) => {
            let is_critical = roost.severity == Severity::Critical;
            let verdict = if is_critical { "In trouble." } else { "Needs attention." };
            let first_sentence = roost.text.split_inclusive(". ").next().unwrap_or_default();
            format!("{verdict} {}", first_sentence.trim_end())
        }
    }
}

/// What the next failure would bring to a cloud that is healthy.
fn margin(facts: &Facts) -> String {
    let open: Vec<_> = facts.servers.iter().filter(|server| server.accepts_agents()).collect();
    let margin = match (&open[..], facts.resilience.can_fail) {
        ([only], _) => {
            format!("Only the server {} accepts agents, so it must not fail.", only.name)
        }
        (_, 0) => "There is no capacity to spare a server.".to_owned(),
        (_, 1) => "Any one server can fail.".to_owned(),
        (_, several) => format!("Any {several} servers can fail."),
    };
    match one_host(facts) {
        Some(_) => {
            format!("{margin} All run on the same host, so losing that host stops them all.")
        }
        None => margin,
    }
}

/// The host, if several servers accept agents and all run on it.
fn one_host<'a>(facts: &Facts<'a>) -> Option<&'a str> {
    let mut hosts = facts.servers.iter().filter(|s| s.accepts_agents()).map(|s| s.host.as_str());
    let (first, second) = (hosts.next()?, hosts.next()?);
    (first == second && hosts.all(|host| host == first)).then_some(first)
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, severity: Severity, link: &str, text: String) {
        self.0.push(Finding { severity, text, link: Some(link.to_owned()) });
    }

    /// The first of the worst, unless all are only notes.
    fn worst(&self) -> Option<&Finding> {
        let faults = self.0.iter().filter(|finding| finding.severity > Severity::Note);
        faults.min_by_key(|finding| Reverse(finding.severity))
    }
}
