//! Things that happen to a cloud, each as the real use case. Tests write them out, or draw them by seed.

use std::sync::Arc;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use roost_engine::liveness::{Grounds, Lease, Verdict};
use roost_model::secrets::SecretValue;
use roost_model::{
    Arrival, Assignment, Caller, CheckStatus, GroupPatch, Handover, Intent, Labels, Members,
    MoveCause, Problem, Report, Role, ServerPatch, Time,
};
use roost_state::agents::{Applicant, enrol, remove_agents};
use roost_state::links::{Claim, End, LinkFacts, flag_clash, record_links};
use roost_state::membership::{Joining, NO_HEARTBEAT, join, record_verdict};
use roost_state::rows::{AgentRow, Incarnation, LatestRow, ResultRow, SecretHash, TokenGrant};
use roost_state::{
    Draft, State, agent_edits, checks, departures, group_rules, groups, lease, rollouts, secrets,
    servers,
};
use serde_json::{Value, json};
use uuid::Uuid;

/// What every secret that a step stores begins with.
pub const SECRET: &str = "NEVER";

type Name = &'static str;

#[derive(Debug, Clone)]
pub enum Step {
    Start(Name),
    Die(Name),
    Maintain(Name),
    Drain(Name),
    Return(Name),
    Weigh(Name, u32),
    HandOver(Name),
    RemoveServer(Name),
    Enrol(Vec<String>),
    Connect(String, Name),
    Disconnect(String),
    Clone(String),
    RemoveAgent(String),
    /// An ephemeral agent enrols.
    Visit(String),
    Stop(String),
    /// Every ephemeral agent that has no server has been gone for long enough.
    Expire,
    Leave(String),
    /// A new agent asks for the name, with a token that reclaims names.
    Reimage(String),
    /// An operator sets the label `dc`, or removes it.
    Label(String, Option<Name>),
    /// The agent connects to a server with this value for its own label `dc`.
    Relabel(String, Name, Name),
    /// The master moves the agents whose hosts have changed their labels.
    FollowLabels,
    /// A group, its query and its priority.
    Rule(Name, Name, i32),
    Pin(String, bool),
    CreateGroup(Name),
    DeleteGroup(Name),
    Drag(String, Name),
    DragServer(Name, Name),
    Monitor(Name),
    /// A check that is named after the group whose agents it picks.
    Check(Name),
    DeleteCheck(Name),
    Secret(Name),
    /// Begins a rollout of every server, or carries on the one that is under way.
    Roll,
}

pub fn name<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

impl Step {
    pub fn draw(rng: &mut impl Rng) -> Self {
        let mut pick = |names: &[Name]| *names.choose(rng).unwrap();
        let (server, word) = (pick(&["a", "b", "c"]), pick(&["east", "west"]));
        let query = pick(&["dc=east", "dc=west", "dc=*", "name:web-1,web-2", ""]);
        let agent =
            format!("{}-{}", pick(&["web", "web", "Web"]), pick(&["1", "2", "3", "4", "5"]));
        match rng.random_range(0..43) {
            0..3 => Self::Start(server),
            3 => Self::Die(server),
            4 => Self::Maintain(server),
            5 | 6 => Self::Return(server),
            7 => Self::RemoveServer(server),
            8..11 => Self::Enrol(vec![agent]),
            11..16 => Self::Connect(agent, server),
            16 => Self::Disconnect(agent),
            17 => Self::Clone(agent),
            18 => Self::RemoveAgent(agent),
            19 => Self::CreateGroup(word),
            20 => Self::DeleteGroup(word),
            21 => Self::Drag(agent, word),
            22 => Self::DragServer(server, word),
            23 if server == "c" => Self::Check(word),
            23 => Self::Monitor(word),
            24 => Self::DeleteCheck(word),
            25 => Self::Drain(server),
            26 => Self::Weigh(server, rng.random_range(1..4)),
            27 => Self::HandOver(server),
            28 => Self::Secret(word),
            29 => Self::Visit(agent),
            30 => Self::Stop(agent),
            31 => Self::Expire,
            32 => Self::Leave(agent),
            33 => Self::Reimage(agent),
            34 => Self::Label(agent, (server != "c").then_some(word)),
            35 => Self::Relabel(agent, server, word),
            36 => Self::FollowLabels,
            37 | 38 => Self::Rule(word, query, i32::from(server == "c")),
            39 => Self::Pin(agent, server == "c"),
            40 => Self::CreateGroup(word),
            41 | 42 => Self::Roll,
            other => unreachable!("the range is wider than the arms, and gave {other}"),
        }
    }

    /// The server that must be the one to decide it.
    pub fn decider(&self, state: &State) -> Option<Incarnation> {
        let server = match self {
            Self::Connect(_, server) | Self::Relabel(_, server, _) => name(server),
            Self::Disconnect(agent) | Self::Stop(agent) => {
                state.agents.get(agent.as_str())?.link.clone()?.server
            }
            _ => return None,
        };
        Some(state.servers.get(&server)?.incarnation)
    }

    pub fn run(&self, draft: &mut Draft) -> Result<(), Problem> {
        let revision = draft.state().cloud.revision;
        let set_mode = |draft: &mut Draft, server, mode| {
            let patch = ServerPatch { mode: Some(mode), force: true, ..ServerPatch::default() };
            servers::patch_server(draft, &name(server), &patch)
        };
        let drag = |draft: &mut Draft, members, group| {
            groups::regroup(draft, &[Assignment { group: Some(name(group)), members }]).map(drop)
        };
        match self {
            Self::Start(server) => join(draft, &joining(server), Incarnation(revision)).map(drop),
            Self::Die(server) => {
                let subject = draft.state().server(&name(server))?.incarnation;
                let (grounds, watched) = (Grounds::LeaseExpired, Duration::from_secs(5));
                record_verdict(
                    draft,
                    Verdict { subject, counter: NO_HEARTBEAT, grounds, watched },
                    None,
                    None,
                )
            }
            Self::Maintain(server) => set_mode(draft, server, Intent::Maintenance),
            Self::Return(server) => set_mode(draft, server, Intent::Normal),
            Self::Drain(server) => {
                servers::drain_server(draft, &name(server), &Default::default(), None)
            }
            Self::Weigh(server, weight) => {
                let weight = f64::from(*weight).try_into().ok();
                servers::patch_server(
                    draft,
                    &name(server),
                    &ServerPatch { weight, ..ServerPatch::default() },
                )
            }
            Self::HandOver(server) => {
                lease::hand_over(draft, Handover { to: name(server), reason: None })
            }
            Self::RemoveServer(server) => servers::remove_server(draft, &name(server)).map(drop),
            Self::Enrol(agents) => {
                // A removed agent's secret stays revoked, so each enrolment needs another.
                let removals = draft.state().revoked_agents.len();
                enrol(draft, &Vec::from_iter(agents.iter().map(|it| applicant(it, removals))))
                    .map(drop)
            }
            Self::Connect(agent, _) => record_links(draft, vec![link(draft, agent, None)?]),
            Self::Disconnect(agent) => {
                record_links(draft, vec![link(draft, agent, Some(End::Lost))?])
            }
            Self::Clone(agent) => flag_clash(draft, &name(agent), Uuid::max(), "192.0.2.9"),
            Self::RemoveAgent(agent) => remove_agents(draft, &[name(agent)]).map(drop),
            Self::Visit(agent) | Self::Reimage(agent) => {
                let mut applicant = applicant(agent, 1_000 + revision as usize);
                applicant.predecessor = draft.state().agents.get(agent.as_str()).cloned();
                match self {
                    Self::Visit(_) => applicant.token.enrolment.ephemeral_ms = Some(600_000),
                    _ => applicant.token.enrolment.reclaims_names = true,
                }
                enrol(draft, &[applicant]).map(drop)
            }
            Self::Stop(agent) => record_links(draft, vec![link(draft, agent, Some(End::Stopped))?]),
            Self::Expire => {
                let absences = departures::absences(draft.state(), Time::default());
                departures::expire(draft, &Vec::from_iter(absences.into_iter().map(|(it, _)| it)))
            }
            Self::Leave(agent) => {
                let secret = draft.state().agent(&name(agent))?.secret_hash;
                departures::leave(draft, &name(agent), secret, Uuid::nil())
            }
            Self::Label(agent, value) => {
                patch_agent(draft, agent, json!({"labels": {"dc": value}}))
            }
            Self::Pin(agent, pinned) => patch_agent(draft, agent, json!({"group_pinned": pinned})),
            Self::Relabel(agent, _, value) => {
                let labels = name(&format!("dc={value}"));
                record_links(draft, vec![LinkFacts { labels, ..link(draft, agent, None)? }])
            }
            Self::FollowLabels => {
                let misplaced = group_rules::misplaced_agents(draft.state(), None);
                group_rules::follow_labels(draft, &misplaced)
            }
            Self::Rule(group, query, priority) => {
                let patch = GroupPatch {
                    name: None,
                    query: Some((*query).to_owned()),
                    priority: Some(*priority),
                };
                group_rules::patch_group(draft, &name(group), &patch).map(drop)
            }
            Self::CreateGroup(group) => groups::create_group(draft, &name(group)).map(drop),
            Self::DeleteGroup(group) => groups::delete_group(draft, &name(group)).map(drop),
            Self::Drag(agent, group) => {
                drag(draft, Members { agents: vec![name(agent)], servers: vec![] }, group)
            }
            Self::DragServer(server, group) => {
                drag(draft, Members { agents: vec![], servers: vec![name(server)] }, group)
            }
            Self::Monitor(check) => {
                let target = format!("http://192.0.2.1/?key={SECRET}{revision}");
                let spec = json!({"kind": "http", "target": target, "interval_ms": 1000, "runs_on": "cloud"});
                checks::put_check(draft, &name(check), serde_json::from_value(spec).unwrap(), false)
            }
            Self::Check(group) => {
                let spec = json!({"kind": "host", "interval_ms": 60_000, "query": format!("group:{group}")});
                checks::put_check(draft, &name(group), serde_json::from_value(spec).unwrap(), false)
            }
            Self::DeleteCheck(check) => checks::delete_check(draft, &name(check)).map(drop),
            Self::Roll if draft.state().rollout.is_some() => rollouts::advance_rollout(draft),
            Self::Roll => rollouts::begin_rollout(draft, &Default::default()).map(drop),
            Self::Secret(secret) => {
                let value = format!("{SECRET}{revision}").into();
                secrets::put_secret(draft, &name(secret), SecretValue { value }, false).map(drop)
            }
        }
    }
}

fn patch_agent(draft: &mut Draft, agent: &str, patch: Value) -> Result<(), Problem> {
    agent_edits::patch_agent(draft, &name(agent), &serde_json::from_value(patch).unwrap()).map(drop)
}

pub fn admin() -> Caller {
    Caller {
        name: "test".to_owned(),
        role: Role::Admin,
        groups: None,
        user: None,
        token: None,
        origin: None,
    }
}

/// The first result of a check on an agent.
pub fn latest(agent: &str, check: &str, status: CheckStatus, output: &str, at: Time) -> LatestRow {
    LatestRow::new(ResultRow {
        agent: name(agent),
        check_name: name(check),
        stream: 1,
        seq: 1,
        at,
        status,
        output: output.to_owned(),
        metrics: Vec::new(),
        stored_at: at,
    })
}

pub fn joining(server: Name) -> Joining {
    Joining {
        name: name(server),
        endpoint: name(&format!("{server}.example:7080/0")),
        second_endpoint: None,
        host: server.to_owned(),
        group: None,
        weight: Default::default(),
        capacity: None,
        most_agents: u32::MAX,
        site: None,
        maintenance: false,
        rejoin: true,
        lease: Lease::new(Duration::from_secs(5)).unwrap(),
        connection_cap: 12,
        flags: Default::default(),
    }
}

pub fn applicant(agent: &str, number: usize) -> Applicant {
    let token = TokenGrant {
        id: Uuid::nil(),
        name: name("fleet"),
        role: Role::Agent,
        groups: None,
        group_id: None,
        created_at: Time::default(),
        created_by: String::new(),
        owner: None,
        enrolment: Default::default(),
        last_used_at: None,
    };
    let secret_hash = SecretHash::of(&format!("{agent} {number}").into());
    Applicant {
        name: name(agent),
        secret_hash,
        labels: Arc::default(),
        version: "1".to_owned(),
        token,
        predecessor: None,
    }
}

/// A new link of an agent or, with an `end`, the one that it has.
fn link(draft: &Draft, agent: &str, end: Option<End>) -> Result<LinkFacts, Problem> {
    let row = draft.state().agent(&name(agent))?;
    let last = row.link.as_ref().map_or(0, |link| link.number);
    Ok(link_facts(row, last + u64::from(end.is_none()), end, draft.now))
}

pub fn link_facts(row: &AgentRow, number: u64, end: Option<End>, now: Time) -> LinkFacts {
    LinkFacts {
        agent: row.name.clone(),
        secret_hash: row.secret_hash,
        boot: Uuid::nil(),
        number,
        place: None,
        claim: Claim::Held,
        answered: None,
        address: "192.0.2.7".to_owned(),
        arrival: Arrival {
            cause: if number == 1 { MoveCause::Home } else { MoveCause::Failover },
            gap_ms: 0,
        },
        arrived_at: now,
        version: (number % 3).to_string(),
        labels: Labels::clone(&row.host_labels),
        host: None,
        report: Report::default(),
        ordered_at: None,
        closed_at: None,
        end,
    }
}

/// All that two states of one revision must agree on, indexes included.
pub fn assert_same(one: &State, other: &State, context: &str) {
    let rest = |it: &State| {
        let authored = Vec::from_iter(it.authored.values().map(|object| &object.row));
        let topology = (
            it.cloud,
            &it.groups,
            &it.servers,
            &it.removed_servers,
            &it.term,
            &it.rebalance,
            &it.rollout,
        );
        format!(
            "{topology:#?} {:#?}",
            (
                &it.revoked_agents,
                &it.vanished_agents,
                &it.monitors,
                &it.alerts,
                &it.incidents,
                &it.secrets,
                &it.writers,
                authored
            )
        )
    };
    assert_eq!(one.agents, other.agents, "{context}");
    assert_eq!(rest(one), rest(other), "{context}");
}
