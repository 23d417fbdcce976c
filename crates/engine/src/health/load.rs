//! What to say of servers that are overloaded or full.

use std::time::Duration;

use roost_model::words::{count, number, span};
use roost_model::{Finding, ServerName, Severity};

use super::Findings;
use crate::overload::Shedding;

const REMEDY: &str = "Raise the limit on open files, or add a server.";

/// One server that accepts agents.
#[derive(Debug, Clone, Copy)]
pub struct LoadFacts<'a> {
    pub name: &'a ServerName,
    pub lag: Duration,
    /// `None` if it does not say, as a server of an earlier release does not.
    pub most_agents: Option<usize>,
    pub is_full: bool,
}

/// `agents` are those that have a server or are looking for one.
pub fn load_findings(servers: &[LoadFacts], agents: usize) -> Vec<Finding> {
    let mut findings = Findings::default();
    let mut warn = |link: &str, text: String| findings.add(Severity::Warning, link, text);
    for LoadFacts { name, lag, is_full, .. } in servers {
        let page = format!("/servers/{name}");
        if *is_full {
            warn(
                &page,
                format!("{name} is full, and tells agents to try another server or wait. {REMEDY}"),
            );
        }
        let effect = match Shedding::at(*lag) {
            Shedding::Nothing => continue,
            Shedding::HeavyReads => "refuses heavy reads",
            Shedding::Results => "holds back results and refuses heavy reads",
        };
        let lag = span(*lag);
        warn(
            &page,
            format!(
                "{name} is overloaded, and {effect}. Its tasks wait {lag} to run. Give it more CPU, or add a server."
            ),
        );
    }
    if let Some(text) = lack_of_room(servers, agents) {
        warn("/servers", format!("{text} {REMEDY}"));
    }
    findings.0
}

/// An agent that is turned away tries the rest of its list, so only the sum of the servers' room counts.
fn lack_of_room(servers: &[LoadFacts], agents: usize) -> Option<String> {
    let room = servers.iter().map(|it| it.most_agents).sum::<Option<usize>>()?;
    let fleet = count(agents, "agent");
    (agents > room).then(|| format!("The servers can hold only {} of the {fleet}.", number(room)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lack_of_room_is_told_if_every_server_says_how_much_it_has() {
        let names: [ServerName; 2] = ["a", "b"].map(|name| name.parse().unwrap());
        let said = |rooms: [Option<usize>; 2], agents| {
            let servers = [0, 1].map(|it| LoadFacts {
                name: &names[it],
                lag: Duration::ZERO,
                most_agents: rooms[it],
                is_full: false,
            });
            String::from_iter(load_findings(&servers, agents).into_iter().map(|it| it.text))
        };
        let rooms = [Some(200), Some(100)];
        assert_eq!(said(rooms, 300), "");
        assert!(said(rooms, 301).starts_with("The servers can hold only 300 of the 301 agents."));
        assert_eq!(said([Some(200), None], 301), "");
    }
}
