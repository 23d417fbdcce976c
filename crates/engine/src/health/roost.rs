//! What is wrong with Roost itself: its database, servers, storage and notifications.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_model::words::{count, count_is, few_or_count, list, offset, span};
use roost_model::{
    Connections, Mode, Pace, Peer, PeerLink, Progress, Rebalance, Resilience, Rule, SKEW_WARNING,
    Server, Severity, Time,
};

use super::{Facts, Findings};

pub(super) fn findings(facts: &Facts) -> Findings {
    let mut findings = Findings::default();
    findings.on_database(facts);
    findings.on_cloud(facts);
    findings.on_work(facts);
    findings.on_failed_servers(facts);
    facts.servers.iter().for_each(|server| findings.on_server(server, facts.now));
    findings.on_groups(facts);
    findings.on_prospects(facts);
    facts.peers.iter().for_each(|peer| findings.on_peer(peer));
    findings
}

/// Those that are down outside maintenance and drains, which are the ones that raise the alert `server_down`.
fn failed_servers<'a>(facts: &Facts<'a>) -> impl Iterator<Item = &'a Server> {
    let is_planned = |server: &Server| server.maintenance.is_some() || server.drain.is_some();
    facts.servers.iter().filter(move |server| server.mode == Mode::Down && !is_planned(server))
}

/// How long a server has had its mode.
fn age(server: &Server, now: Time) -> String {
    span(Duration::from_secs(now.since(server.since).as_secs().max(1)))
}

impl Findings {
    fn on_database(&mut self, facts: &Facts) {
        if let Some(lost_at) = facts.database_lost_at {
            let age = span(facts.now.since(lost_at));
            let text = format!(
                "This server has had no database for {age}, so what it shows is out of date."
            );
            self.add(Severity::Critical, "/heartbeats", text);
        }
        if let Some(lost_commits) =
            facts.lost_commits.filter(|it| facts.now.since(it.noticed_at) < Duration::from_hours(1))
        {
            self.add(
                Severity::Warning,
                "/events?q=kind:database_went_back",
                lost_commits.to_string(),
            );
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
                format!("This site cannot pull from the peer {name}, so its changes are delayed."),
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

    /// Several are one finding, so that the headline blames none of them alone.
    fn on_failed_servers(&mut self, facts: &Facts) {
        let Some(first) = failed_servers(facts).min_by_key(|server| server.since) else { return };
        let age = age(first, facts.now);
        let (page, text) = match &Vec::from_iter(failed_servers(facts).map(|it| &it.name))[..] {
            [name] => (format!("/servers/{name}"), format!("{name} has been down for {age}.")),
            names => {
                let all = few_or_count(names, "server");
                ("/servers".to_owned(), format!("{all} are down. The first failed {age} ago."))
            }
        };
        self.add(Severity::Critical, &page, text);
    }

    fn on_server(&mut self, server: &Server, now: Time) {
        use Severity::{Note, Warning};
        let (name, age) = (&server.name, age(server, now));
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
            (None, Mode::Down) if server.drain.is_some() => {
                self.add(Warning, &page, format!("{name} has been down for {age}."))
            }
            (None, _) => {}
        }
        if let Some(drain) = &server.drain {
            self.on_moves(&format!("{name}'s drain"), &page, drain.pace, &drain.progress);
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
            let text = format!(
                "{name}'s clock is {skew}. This does not affect failovers, but \
                the times in its logs are wrong."
            );
            self.add(Warning, "/heartbeats", text);
        }
        if server.settling {
            self.add(
                Note,
                &page,
                format!("{name} is back; its agents come home after it has stayed up for a while."),
            );
        }
        if server.standby {
            let text = format!(
                "{name} is a spare. It becomes a primary when it joins a group with agents, or \
                 when an agent has no group or a group without servers."
            );
            self.add(Note, "/groups", text);
        }
    }

    fn on_moves(&mut self, what: &str, page: &str, pace: Pace, progress: &Progress) {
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
            self.on_moves("A rebalance", "/servers", *pace, progress);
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
                    // It agrees with the alert `group_unserved`.
                    _ if failed_servers(facts).any(|it| it.group.as_ref() == Some(name)) => {
                        (Severity::Critical, "no normal server left")
                    }
                    _ => (Severity::Warning, "no normal server left"),
                };
                self.add(severity, "/groups", format!("Group {name} has {lack} for its {agents}."));
            }
        }
    }

    /// Roost is healthy only if it stores results and can deliver a notification.
    fn on_work(&mut self, facts: &Facts) {
        self.0.extend(facts.storage.into_iter().chain(facts.workers).cloned());
        for destination in facts.failing_destinations {
            let text = format!("Notifications to {destination} are not being delivered.");
            self.add(Severity::Critical, "/notifications", text);
        }
        for Rule { name, broken, .. } in facts.rules {
            if let Some(why) = broken {
                let text = format!("The rule {name} sends nothing. {why}");
                self.add(Severity::Warning, "/notifications", text);
            }
        }
        if let Some(warning) = facts.uncovered_alerts {
            self.add(Severity::Note, "/notifications", warning.to_owned());
        }
        if let Some(first) = facts.dropping_agents.first() {
            let text = format!("{} dropped results in the last day.", list(facts.dropping_agents));
            self.add(Severity::Warning, &format!("/agents/{first}"), text);
        }
    }

    fn on_cloud(&mut self, facts: &Facts) {
        if !facts.servers.iter().any(Server::accepts_agents) {
            let text = "No server accepts agents. Every agent is without a server.".to_owned();
            self.add(Severity::Critical, "/servers", text);
        }
        // It tells of the past, so the cloud can be healthy while that alert is counted.
        if facts.master_changed {
            let text = "An alert is open for a recent change of master. It resolves by itself.";
            self.add(Severity::Note, "/alerts?q=is:open+kind:master_changed", text.to_owned());
        }
        let live = facts.servers.iter().filter(|server| server.mode != Mode::Down);
        let versions: BTreeSet<_> = live.map(|server| server.version.as_str()).collect();
        if let strays @ [_, ..] = &Vec::from_iter(facts.agent_versions.difference(&versions))[..] {
            self.add(
                Severity::Note,
                "/agents?sort=version",
                format!("Some agents run {}, which no server runs.", list(strays)),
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
