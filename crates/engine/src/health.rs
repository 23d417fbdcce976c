//! Says whether a cloud is healthy, and what needs attention.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_model::words::{count, count_is, list, offset, span};
use roost_model::{
    AgentCounts, AgentName, Check, CheckStatus, Connections, Finding, Group, Mode, Pace, Peer,
    PeerLink, Progress, Rebalance, Relapse, Resilience, RunsOn, SKEW_WARNING, Server, Severity,
    Time,
};

/// All that the judgement rests on.
#[derive(Debug)]
pub struct Facts<'a> {
    pub now: Time,
    pub servers: &'a [Server],
    pub groups: &'a [Group],
    pub agents: AgentCounts,
    pub conflicts: usize,
    pub checks: &'a [Check],
    /// The agents that have dropped results in the last day.
    pub droppers: &'a [AgentName],
    pub connections: Connections,
    pub database_lost_at: Option<Time>,
    pub relapse: Option<Relapse>,
    /// The versions that connected agents run.
    pub agent_versions: BTreeSet<&'a str>,
    pub resilience: &'a Resilience,
    pub rebalance: Option<&'a Rebalance>,
    /// How many agents cannot reach their second choice.
    pub without_fallback: usize,
    pub peers: &'a [Peer],
}

/// The answer, and the findings behind it, worst first.
#[derive(Debug)]
pub struct Health {
    pub severity: Severity,
    pub headline: String,
    pub findings: Vec<Finding>,
}

pub fn assess(facts: &Facts) -> Health {
    let mut findings = Findings::default();
    findings.on_database(facts);
    facts.servers.iter().for_each(|server| findings.on_server(server, facts.now));
    findings.on_groups(facts);
    findings.on_agents(facts);
    findings.on_prospects(facts);
    findings.on_work(facts);
    findings.on_cloud(facts);
    facts.peers.iter().for_each(|peer| findings.on_peer(peer));

    let Findings(mut findings) = findings;
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let worst = findings.first().map(|finding| finding.severity);
    let severity = worst.filter(|worst| *worst > Severity::Note).unwrap_or(Severity::Ok);
    Health { severity, headline: headline(severity, facts), findings }
}

fn headline(severity: Severity, facts: &Facts) -> String {
    if facts.database_lost_at.is_some() {
        return "Unknown. This server has lost the database.".to_owned();
    }
    let verdict = match severity {
        Severity::Ok | Severity::Note => "Healthy.",
        Severity::Warning => "Needs attention.",
        Severity::Critical => "In trouble.",
    };
    let open: Vec<_> = facts.servers.iter().filter(|server| server.accepts_agents()).collect();
    let margin = match open[..] {
        [] => "No server accepts agents.".to_owned(),
        [only] => format!("Only {} accepts agents, so it must not fail.", only.name),
        _ if open.iter().any(|server| server.unreachable_count > 0) => {
            "Some agents cannot reach every server.".to_owned()
        }
        _ if facts.resilience.can_fail == 0 => "There is no capacity to spare a server.".to_owned(),
        _ if one_host(facts).is_some() => {
            "Any one server can fail, but not their one host.".to_owned()
        }
        _ => "Any one server can fail.".to_owned(),
    };
    format!("{verdict} {margin}")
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
        self.0.push(Finding { severity, text, link: (!link.is_empty()).then(|| link.to_owned()) });
    }

    fn on_database(&mut self, facts: &Facts) {
        if let Some(lost_at) = facts.database_lost_at {
            let age = span(facts.now.since(lost_at));
            let text =
                format!("This server has had no database for {age}; what it shows is that old.");
            self.add(Severity::Critical, "/heartbeats", text);
        }
        if let Some(relapse) =
            facts.relapse.filter(|it| facts.now.since(it.noticed_at) < Duration::from_hours(1))
        {
            self.add(Severity::Warning, "/events?q=kind:database_went_back", relapse.to_string());
        }
        if let Connections { cap, limit: Some(limit), .. } = facts.connections
            && cap > limit
        {
            let text = format!(
                "The servers may open {cap} database connections, and the database allows {limit}. \
                 Lower --max-connections, or raise the database's max_connections."
            );
            self.add(Severity::Warning, "/servers", text);
        }
    }

    fn on_peer(&mut self, Peer { name, link, set_aside, .. }: &Peer) {
        if *link == PeerLink::Down {
            self.add(
                Severity::Warning,
                "/sites",
                format!("The peer {name} cannot be pulled from, so its changes wait."),
            );
        }
        if !set_aside.is_empty() {
            let changes = count_is(set_aside.len(), "malformed change");
            self.add(
                Severity::Warning,
                "/sites",
                format!("From the peer {name}, {changes} set aside."),
            );
        }
    }

    fn on_server(&mut self, server: &Server, now: Time) {
        use Severity::{Note, Warning};
        let (name, age) =
            (&server.name, span(Duration::from_secs(now.since(server.since).as_secs().max(1))));
        let page = format!("/servers/{name}");
        match (&server.maintenance, server.mode) {
            (Some(maintenance), _) if maintenance.expected_end < now => {
                let late = span(now.since(maintenance.expected_end));
                let by = &maintenance.by;
                self.add(
                    Warning,
                    &page,
                    format!("{name}'s maintenance, begun by {by}, is {late} overdue."),
                );
            }
            (Some(_), Mode::Down) => {
                self.add(Note, &page, format!("{name} is down, in maintenance."))
            }
            (Some(_), _) => {
                self.add(Note, &page, format!("{name} has been in maintenance for {age}."))
            }
            (None, Mode::Down) => {
                self.add(Warning, &page, format!("{name} has been down for {age}."))
            }
            (None, _) => {}
        }
        if let Some(drain) = &server.drain {
            self.on_migration(&format!("{name}'s drain"), &page, drain.pace, &drain.progress);
        }
        if let Some(capacity) = server.capacity.filter(|most| server.agent_count > *most as usize) {
            let agents = count(server.agent_count, "agent");
            self.add(
                Warning,
                &page,
                format!("{name} has {agents}, past its capacity of {capacity}."),
            );
        }
        if server.unreachable_count > 0 {
            let (who, at) = (count(server.unreachable_count, "agent"), server.endpoint.dialled());
            let text = format!("{who} cannot reach {name} at {at}. Check its endpoint.");
            self.add(Warning, &format!("/agents?q=unreachable:{name}"), text);
        }
        if server.mode == Mode::Down {
            return;
        }
        if Duration::from_millis(server.clock_offset_ms.unsigned_abs()) >= SKEW_WARNING {
            let skew = offset(server.clock_offset_ms);
            let text = format!("{name}'s clock is {skew}. No failover depends on it; its logs do.");
            self.add(Warning, "/heartbeats", text);
        }
        if server.settling {
            self.add(
                Note,
                &page,
                format!("{name} is back; its agents return once it has proved steady."),
            );
        }
        if server.standby {
            let text = format!(
                "{name} is a standby. It gets primaries when it joins a group with agents, or when an \
                 agent has no group or a group without servers."
            );
            self.add(Note, "/groups", text);
        }
    }

    fn on_migration(&mut self, what: &str, page: &str, pace: Pace, progress: &Progress) {
        let stragglers = &progress.stragglers;
        if stragglers.is_empty() {
            self.add(Severity::Note, page, format!("{what} is {pace}: {progress}."));
        } else {
            self.add(Severity::Warning, page, format!("{what} waits for {}.", list(stragglers)));
        }
    }

    /// What is on its way, and what the next failure would bring.
    fn on_prospects(&mut self, facts: &Facts) {
        if let Some(Rebalance { pace, progress, .. }) = facts.rebalance {
            self.on_migration("A rebalance", "/servers", *pace, progress);
        }
        if let agents @ 1.. = facts.without_fallback {
            let whose = if agents == 1 { "its" } else { "their" };
            let text = format!("{} cannot reach {whose} second choice.", count(agents, "agent"));
            self.add(Severity::Warning, "/reachability", text);
        }
        if let Resilience { servers: 2.., can_fail: 0, limit, .. } = facts.resilience {
            self.add(Severity::Warning, "/topology?what-if=on", limit.clone());
        }
    }

    fn on_groups(&mut self, facts: &Facts) {
        for group in facts.groups.iter().filter(|group| group.agent_count > 0) {
            let serves =
                |s: &Server| s.group.as_ref() == Some(&group.name) && s.mode == Mode::Normal;
            if !facts.servers.iter().any(serves) {
                let (name, agents) = (&group.name, count(group.agent_count, "agent"));
                let (severity, lack) = match group.servers[..] {
                    [] => (Severity::Note, "no server"),
                    _ => (Severity::Warning, "no normal server left"),
                };
                self.add(severity, "/groups", format!("Group {name} has {lack} for its {agents}."));
            }
        }
    }

    fn on_agents(&mut self, facts: &Facts) {
        let AgentCounts { away, searching, down, .. } = facts.agents;
        for (agents, severity, search, state) in [
            (down, Severity::Warning, "state:down", "down"),
            (facts.conflicts, Severity::Warning, "is:conflict", "in conflict with a clone"),
            (searching, Severity::Note, "state:searching", "looking for a server"),
            (away, Severity::Note, "state:away", "away from home"),
        ] {
            if agents > 0 {
                let text = format!("{} {state}.", count_is(agents, "agent"));
                self.add(severity, &format!("/agents?q={search}"), text);
            }
        }
    }

    /// A failing check is news of what the cloud watches, not a fault of the cloud; a lost result is.
    fn on_work(&mut self, facts: &Facts) {
        for check in facts.checks.iter().filter(|check| check.status >= CheckStatus::Warning) {
            let Check { name, status, agents, .. } = check;
            let text = match (check.spec.runs_on, status) {
                (RunsOn::Cloud, _) => format!("The monitor {name} is {status}."),
                (_, CheckStatus::Critical) => {
                    format!("The check {name} is critical on {}.", count(agents.critical, "agent"))
                }
                _ => format!("The check {name} warns on {}.", count(agents.warning, "agent")),
            };
            self.add(Severity::Note, &format!("/checks/{name}"), text);
        }
        let is_idle = |check: &&Check| {
            check.spec.runs_on == RunsOn::Agents && check.agents == Default::default()
        };
        for Check { name, .. } in facts.checks.iter().filter(is_idle) {
            self.add(
                Severity::Note,
                &format!("/checks/{name}"),
                format!("The check {name} picks no agent, so it runs nowhere."),
            );
        }
        if let Some(first) = facts.droppers.first() {
            let text = format!("{} dropped results in the last day.", list(facts.droppers));
            self.add(Severity::Warning, &format!("/agents/{first}"), text);
        }
    }

    fn on_cloud(&mut self, facts: &Facts) {
        if !facts.servers.iter().any(Server::accepts_agents) {
            let text = "No server is normal, so every agent is without one.".to_owned();
            self.add(Severity::Critical, "/servers", text);
        }
        if let Some(host) = one_host(facts) {
            self.add(
                Severity::Note,
                "",
                format!("All normal servers run on {host}, and share its fate."),
            );
        }
        let live = facts.servers.iter().filter(|server| server.mode != Mode::Down);
        let versions: BTreeSet<_> = live.map(|server| server.version.as_str()).collect();
        if let strays @ [_, ..] = &Vec::from_iter(facts.agent_versions.difference(&versions))[..] {
            self.add(
                Severity::Note,
                "/agents?sort=version",
                format!("Some agents run {}, which no server does.", list(strays)),
            );
        }
        if versions.len() > 1 {
            self.add(
                Severity::Note,
                "/servers",
                format!("The servers run versions {}.", list(versions)),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use roost_model::Maintenance;

    use super::*;

    const NOW: Time = Time::from_millis(86_400_000);

    fn server(name: &str, host: &str) -> Server {
        Server {
            name: name.parse().unwrap(),
            endpoint: format!("{name}:7080/0").parse().unwrap(),
            mode: Mode::Normal,
            since: NOW - Duration::from_mins(4),
            maintenance: None,
            drain: None,
            settling: false,
            standby: false,
            master: false,
            group: None,
            weight: Default::default(),
            capacity: None,
            version: "1".to_owned(),
            host: host.to_owned(),
            agent_count: 0,
            assigned_count: 0,
            unreachable_count: 0,
            results_per_second: 0.0,
            last_heartbeat: Some(NOW),
            lease_ms: 5_000,
            clock_offset_ms: 0,
            connection_cap: 12,
        }
    }

    fn health(servers: &[Server]) -> Health {
        let (agents, connections) = Default::default();
        assess(&Facts {
            now: NOW,
            servers,
            groups: &[],
            agents,
            conflicts: 0,
            checks: &[],
            droppers: &[],
            peers: &[],
            connections,
            database_lost_at: None,
            relapse: None,
            agent_versions: BTreeSet::new(),
            resilience: &Resilience { can_fail: 1, ..Resilience::default() },
            rebalance: None,
            without_fallback: 0,
        })
    }

    #[test]
    fn the_headline_is_honest_about_shared_fate() {
        assert_eq!(
            health(&[server("a", "x"), server("b", "y")]).headline,
            "Healthy. Any one server can fail."
        );
        assert!(
            health(&[server("a", "x"), server("b", "x")])
                .headline
                .ends_with("but not their one host.")
        );
        assert!(health(&[server("a", "x")]).headline.ends_with("so it must not fail."));
    }

    #[test]
    fn a_server_down_in_maintenance_needs_attention_only_when_overdue() {
        let down_until = |expected_end| {
            let maintenance =
                Maintenance { by: "ops".to_owned(), reason: None, since: NOW, expected_end };
            let down =
                Server { mode: Mode::Down, maintenance: Some(maintenance), ..server("b", "y") };
            health(&[server("a", "x"), down])
        };
        assert_eq!(down_until(NOW + Duration::from_mins(1)).severity, Severity::Ok);
        let overdue = down_until(NOW - Duration::from_mins(5));
        assert_eq!(overdue.findings[0].text, "b's maintenance, begun by ops, is 5 min overdue.");
        assert_eq!(overdue.severity, Severity::Warning);
    }

    #[test]
    fn the_worst_finding_leads() {
        let health = health(&[Server { mode: Mode::Down, ..server("a", "x") }]);
        assert_eq!(health.headline, "In trouble. No server accepts agents.");
        assert_eq!(health.findings[1].text, "a has been down for 4 min.");
    }
}
