//! Says in a few sentences what the members of an incident share.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_engine::incidents::{Attribute, rarest_shared};
use roost_model::search::{AgentField, On, Term};
use roost_model::words::{count, list, number, span};
use roost_model::{AlertKind, AlertSubject, Mode, Time};

use super::conditions::{Condition, uncertain_end};
use super::grouping::{TOGETHER, apart, attributes_of, probed_host};
use crate::rows::AgentRow;
use crate::state::State;

/// The kinds that others can follow from, with the deepest cause first.
const CAUSES: [AlertKind; 3] =
    [AlertKind::StorageFailing, AlertKind::ServerDown, AlertKind::AgentDown];
/// Up to this many agents are named.
const FEW: usize = 5;
/// A search of this many names still fits in a link.
const MOST_NAMES: usize = 20;

/// An open alert of an incident, or one that is about to open.
pub type Member<'a> = (&'a AlertSubject, &'a Condition);

#[derive(Debug)]
pub struct Summary {
    pub subject: AlertSubject,
    pub text: String,
    pub began_at: Time,
    pub agent_query: Option<String>,
}

pub fn summarize(state: &State, members: &[Member]) -> Option<Summary> {
    let depth = |kind| CAUSES.iter().position(|it| *it == kind).unwrap_or(CAUSES.len());
    let (lead, condition) = members.iter().min_by_key(|(subject, _)| depth(subject.kind))?;
    let (alike, effects): (Vec<Member>, Vec<Member>) = members.iter().partition(|(it, _)| {
        (it.kind, &it.check) == (lead.kind, &lead.check) || is_monitor(it) && is_monitor(lead)
    });
    let agents = agents_of(state, members);
    let attributes = Vec::from_iter(agents.iter().map(|agent| attributes_of(state, agent)));
    let shared = (agents.len() > 1).then(|| rarest_shared(&attributes, state)).flatten();

    let began_at = alike.iter().map(|(_, it)| it.began).min()?;
    let (subject, mut text) = match alike.len() {
        1 => (AlertSubject::clone(lead), condition.summary.clone()),
        _ if is_monitor(lead) => {
            (AlertSubject::of(AlertKind::Check), failing_monitors(state, &alike))
        }
        _ if lead.kind == AlertKind::ServerDown => {
            (AlertSubject::of(AlertKind::ServerDown), dead_servers(state, &alike, began_at))
        }
        _ => (
            AlertSubject { agent: None, ..AlertSubject::clone(lead) },
            storm(state, lead, &alike, shared),
        ),
    };
    for sentence in restarted_servers(state, &alike).into_iter().chain(consequences(&effects)) {
        text = format!("{}. {sentence}", text.trim_end_matches('.'));
    }
    Some(Summary { subject, text, began_at, agent_query: agent_query(&agents, shared) })
}

fn is_monitor(subject: &AlertSubject) -> bool {
    subject.kind == AlertKind::Check && subject.agent.is_none()
}

fn dead_servers(state: &State, alike: &[Member], first: Time) -> String {
    let names = BTreeSet::from_iter(alike.iter().filter_map(|(it, _)| it.server.as_ref()));
    let dead = Vec::from_iter(names.iter().filter_map(|name| state.servers.get(*name)));
    let when =
        uncertain_end(&dead).unwrap_or_else(|| format!("together at {}", first.time_of_day()));
    format!("The servers {} went down {when}.", list(names))
}

/// The servers that were judged dead with these, and have no alert. After the loss of every server, the first to
/// return never gets one.
fn restarted_servers(state: &State, alike: &[Member]) -> Option<String> {
    let dead = alike.iter().filter(|(subject, _)| subject.kind == AlertKind::ServerDown);
    let dead = dead.filter_map(|(subject, _)| state.servers.get(subject.server.as_ref()?));
    let verdicts = Vec::from_iter(dead.filter_map(|server| server.crashes.last().copied()));
    let is_with_them = |at: &Time| verdicts.iter().any(|other| apart(*at, *other) <= TOGETHER);
    let running = state.servers.values().filter(|server| server.is_alive());
    let names = running.filter(|it| it.crashes.last().is_some_and(is_with_them)).map(|it| &it.name);
    match &Vec::from_iter(names)[..] {
        [] => None,
        [only] => Some(format!("The server {only} went down too, and has started again.")),
        all => Some(format!("The servers {} went down too, and have started again.", list(all))),
    }
}

fn failing_monitors(state: &State, alike: &[Member]) -> String {
    let names = BTreeSet::from_iter(alike.iter().filter_map(|(it, _)| it.check.as_ref()));
    let hosts = BTreeSet::from_iter(
        names.iter().map(|name| state.check(name).ok().and_then(|it| probed_host(&it.fields.spec))),
    );
    let of_host = match hosts.first() {
        Some(Some(host)) if hosts.len() == 1 => format!(" of {host}"),
        _ => String::new(),
    };
    format!("{}{of_host} are failing: {}.", count(names.len(), "monitor"), list(names))
}

fn agents_of<'a>(state: &'a State, members: &[Member]) -> Vec<&'a AgentRow> {
    let names =
        BTreeSet::from_iter(members.iter().filter_map(|(subject, _)| subject.agent.as_ref()));
    names.into_iter().filter_map(|name| state.agents.get(name)).map(|row| &**row).collect()
}

/// Several agents with the symptom of `lead`.
fn storm(
    state: &State,
    lead: &AlertSubject,
    alike: &[Member],
    shared: Option<(Attribute, usize)>,
) -> String {
    let (agents, hit) = (agents_of(state, alike), alike.len());
    let (like, all) =
        shared.map_or((String::new(), state.agents.len()), |(it, all)| (format!(" {it}"), all));
    let who = format!("{} of the {}{like}", number(hit), count(all.max(hit), "agent"));
    let mut text = match (lead.kind, &lead.check) {
        (AlertKind::AgentDown, _) => format!("{who} went silent within {}.", span(spread(alike))),
        (_, Some(check)) => {
            let worst = alike.iter().map(|(_, it)| it.severity).max();
            match worst.filter(|worst| alike.iter().all(|(_, it)| it.severity == *worst)) {
                Some(severity) => format!("{check} is {severity} on {who}."),
                None => format!("{check} is failing on {who}."),
            }
        }
        _ => format!("{who} dropped results before they could deliver them."),
    };
    if hit <= FEW {
        text += &format!(" They are {}.", list(agents.iter().map(|agent| &agent.name)));
    }
    if lead.kind == AlertKind::AgentDown {
        text += &last_servers(state, &agents);
    }
    text
}

/// From the first beginning to the last, rounded up to a second.
fn spread(members: &[Member]) -> Duration {
    let times = || members.iter().map(|(_, it)| it.began);
    let exact =
        times().max().zip(times().min()).map_or(Duration::ZERO, |(last, first)| last.since(first));
    Duration::from_secs(exact.as_secs() + 1)
}

fn last_servers(state: &State, agents: &[&AgentRow]) -> String {
    let servers: Option<BTreeSet<_>> =
        agents.iter().map(|agent| Some(&agent.link.as_ref()?.server)).collect();
    let servers = Vec::from_iter(servers.into_iter().flatten());
    let mode = |name| state.servers.get(name).map(|server| server.mode());
    match servers[..] {
        [] => String::new(),
        [only] => {
            let stands = match mode(only) {
                Some(Mode::Normal) => "is up",
                Some(Mode::Maintenance) => "is in maintenance",
                Some(Mode::Down) => "is down",
                None => "has been removed",
            };
            format!(" All were on server {only}, which {stands}.")
        }
        _ if servers.iter().all(|name| mode(*name) == Some(Mode::Normal)) => {
            format!(" They were on servers {}, which are up.", list(servers))
        }
        _ => format!(" They were on servers {}.", list(servers)),
    }
}

/// One sentence for each kind. None names a cause, since an agent may have died together with its server.
fn consequences(effects: &[Member]) -> impl Iterator<Item = String> {
    let kinds = BTreeSet::from_iter(effects.iter().map(|(subject, _)| subject.kind));
    kinds.into_iter().map(|kind| {
        let of_kind = effects.iter().map(|(subject, _)| *subject).filter(|it| it.kind == kind);
        let several = |noun| count(of_kind.clone().count(), noun);
        match kind {
            AlertKind::AgentDown => format!("{} went silent too.", several("agent")),
            AlertKind::GroupUnserved => {
                let groups = of_kind.filter_map(|it| it.group.as_ref());
                format!("No server was left in the group {}.", list(groups))
            }
            AlertKind::MasterChanged => "The master changed.".to_owned(),
            AlertKind::ResultsDropped => format!("{} dropped results.", several("agent")),
            _ => format!("{} failed.", several("check")),
        }
    })
}

fn agent_query(agents: &[&AgentRow], shared: Option<(Attribute, usize)>) -> Option<String> {
    let names =
        Vec::from_iter(agents.iter().take(MOST_NAMES + 1).map(|agent| agent.name.to_string()));
    let are_few = names.len() <= MOST_NAMES && names.concat().len() <= 40 * MOST_NAMES;
    let (on, values) = match shared {
        _ if agents.is_empty() => return None,
        _ if are_few => (On::Field(AgentField::Name), names),
        Some((Attribute::Label(key, value), _)) => {
            (On::Label(key.to_owned()), vec![value.to_owned()])
        }
        Some((Attribute::Group(name), _)) => (On::Field(AgentField::Group), vec![name.to_owned()]),
        None => (On::Field(AgentField::Name), vec!["*".to_owned()]),
    };
    Some(Term { negated: false, on, values }.to_string())
}
