//! A cloud that two teams share, and all in it that the limited one must leave as it is.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_client::Client;
use roost_model::{AlertKind, AlertSubject, CheckStatus, Secret};
use roost_state::State;
use roost_state::agents::{Applicant, enrol};
use roost_state::alerting::{Silences, new_alert};
use roost_state::rows::Targets;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::fixtures::applicant;
use crate::server::{Server, call};

pub const OWN_GROUPS: [&str; 2] = ["east", "north"];
pub const AGENTS: [&str; 7] =
    ["east-1", "east-2", "east-3", "north-1", "west-1", "west-2", "loose-1"];
const OTHER_AGENTS: [&str; 3] = ["west-1", "west-2", "loose-1"];

/// The server `a` is in `east`, `b` in `west` and `c` in `north`. An agent is in the group that it is named after,
/// and none of them runs, so each has an open alert. An admin has made one object of each kind, called `theirs`.
pub struct Teams {
    pub a: Server,
    /// The token of the operator of `east` and `north`, and their client.
    pub token: Secret,
    pub limited: Client,
    /// The objects that the admin has made.
    objects: Vec<Uuid>,
    _others: [Server; 2],
}

impl Teams {
    pub async fn start() -> Self {
        let a = Server::start().await;
        let others = [a.beside("b", "west").await, a.beside("c", "north").await];
        a.cloud.journal().catch_up().await.unwrap();
        let applicants = AGENTS.map(|name| grouped_applicant(&a.cloud.state(), name));
        a.cloud.journal().plan("test", |draft| enrol(draft, &applicants).map(drop)).await.unwrap();

        let window = json!({"reason": "theirs", "query": "group:west severity:warning", "duration_ms": 3_600_000});
        let search = json!({"page": "alerts", "query": "severity:critical", "shared": true});
        for (line, body) in [
            ("PATCH settings", json!({"agent_grace_ms": 1_000})),
            ("PATCH groups/west", json!({"query": "team=west"})),
            ("PUT secrets/theirs", json!({"value": "not for east"})),
            ("PUT checks/theirs", check(&a, "group:west")),
            ("PUT windows/theirs", window),
            ("PUT searches/theirs", search),
            (
                "PUT destinations/theirs",
                json!({"kind": "webhook", "url": format!("{}/healthz", a.url)}),
            ),
            ("PUT rules/theirs", json!({"query": "kind:peer_down", "destination": "theirs"})),
        ] {
            call(&a.api, line, body).await.unwrap();
        }
        let all_down = async {
            let is_down = |kind: AlertKind| kind == AlertKind::AgentDown;
            while a.cloud.state().open_alerts().filter(|it| is_down(it.subject.kind)).count()
                < AGENTS.len()
            {
                sleep(Duration::from_millis(20)).await;
            }
        };
        timeout(Duration::from_secs(60), all_down).await.unwrap();

        let token = a.limited_token(&OWN_GROUPS).await;
        let limited = Client::new(&a.url, token.clone()).unwrap();
        let objects = a.cloud.state().authored.keys().copied().collect();
        Self { a, token, limited, objects, _others: others }
    }

    pub fn alert_of(&self, agent: &str) -> Uuid {
        let state = self.a.cloud.state();
        let is_it = |subject: &AlertSubject| {
            subject.kind == AlertKind::AgentDown
                && subject.agent.as_ref().is_some_and(|it| it.as_str() == agent)
        };
        state.open_alerts().find(|alert| is_it(&alert.subject)).unwrap().id
    }

    /// A line for each thing outside the groups. It is read from the state, and shares no code with the check.
    pub fn outside(&self) -> BTreeSet<String> {
        let (state, now) = (self.a.cloud.state(), self.a.cloud.now());
        let is_own = |id: Option<Uuid>| {
            state.group_name(id).is_some_and(|it| OWN_GROUPS.contains(&it.as_str()))
        };
        let is_silenced = |subject: AlertSubject| {
            let alert = new_alert(
                Uuid::nil(),
                subject,
                CheckStatus::Critical,
                "It is down.".to_owned(),
                now,
            );
            Silences::at(&state, now).of(&alert).is_some()
        };
        let mut lines = BTreeSet::new();
        for group in state.groups.values() {
            let rule = (!is_own(Some(group.id))).then_some((&group.query, group.priority));
            lines.insert(format!("group {} {} {rule:?}", group.id, group.name));
        }
        for server in state.servers.values() {
            let name = &server.name;
            lines.insert(format!(
                "server {name} at {} {}",
                server.endpoint,
                is_own(server.group_id)
            ));
            if !is_own(server.group_id) {
                let subject = AlertSubject {
                    server: Some(name.clone()),
                    ..AlertSubject::of(AlertKind::ServerDown)
                };
                let mut turns = state.rollout.iter().flat_map(|it| &it.rollout.servers);
                let is_drilled = state.drill.as_ref().is_some_and(|it| it.receipt.server == *name);
                let plans = (is_silenced(subject), turns.any(|it| it.server == *name), is_drilled);
                let row = (server.group_id, server.weight, server.capacity, &server.duty);
                lines.insert(format!("server {name} {row:?} {plans:?}"));
            }
        }
        for agent in state.agents.values().filter(|it| !is_own(it.group_id)) {
            let name = &agent.name;
            let subject = AlertSubject {
                agent: Some(name.clone()),
                ..AlertSubject::of(AlertKind::AgentDown)
            };
            let checks = Vec::from_iter(
                state.checks.values().filter(|it| state.runs(agent, it)).map(|it| it.id),
            );
            let is_commanded = state
                .commands
                .iter()
                .any(|it| matches!(&it.targets, Targets::Agents(all) if all.contains_key(name)));
            let row = (agent.group_id, agent.membership, &agent.labels, &agent.failover_list);
            lines.insert(format!(
                "agent {name} {row:?} {checks:?} {is_commanded} {}",
                is_silenced(subject)
            ));
        }
        for agent in OTHER_AGENTS {
            let alert = state.alerts.get(&self.alert_of(agent)).unwrap();
            lines.insert(format!("alert of {agent} {:?} {:?}", alert.acknowledged, alert.comments));
        }
        for object in state.authored.values() {
            let may_be_own =
                ["check", "window", "saved", "destination"].contains(&object.row.kind.as_str());
            if self.objects.contains(&object.row.id) || !may_be_own {
                lines.insert(format!("{} {} {}", object.row.kind, object.row.id, object.row.rev));
            }
        }
        lines.extend(
            state
                .checks
                .values()
                .filter(|it| it.is_monitor() || !it.secrets.is_empty())
                .map(|it| format!("check {}", it.fields.name)),
        );
        lines.extend(state.secrets.values().map(|it| format!("secret {} {}", it.name, it.rev)));
        lines.extend(state.settings.values().map(|it| format!("setting {} {}", it.name, it.rev)));
        let counts = (state.agents.len(), state.credentials.len(), state.peers.len());
        let storage = is_silenced(AlertSubject::of(AlertKind::StorageFailing));
        lines.insert(format!("cloud {counts:?} {storage} {:?}", state.label_searches.entries));
        lines
    }
}

/// A check of the test's own server.
pub fn check(server: &Server, query: &str) -> Value {
    let target = format!("{}/healthz?key=Private1", server.url);
    json!({"kind": "http", "target": target, "interval_ms": 3_600_000, "query": query})
}

/// It joins the group with whose name its own begins.
fn grouped_applicant(state: &State, name: &str) -> Applicant {
    let group = state.groups.values().find(|group| name.starts_with(group.name.as_str()));
    applicant(name, group.map(|group| group.id))
}
