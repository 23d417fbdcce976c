//! Says what a change means, in the words of the API. No fact holds a secret, or names a private object.

use std::mem::discriminant;

use roost_model::{ChangedAlert, ChangedServer, Fact, Labels};

use crate::change::{AgentChange, Change};
use crate::rows::{
    AgentRow, AlertRow, AuthoredRow, CredentialRow, Duty, Grant, Life, ServerRow, TokenGrant,
};
use crate::state::{Object, State};

/// `before` is the state to which the change is about to be applied.
pub fn facts_of(before: &State, change: &Change) -> Vec<Fact> {
    let fact = match change {
        Change::Group(row) => {
            let (group, group_id) = (row.name.clone(), row.id);
            Some(match before.group_name(Some(row.id)).cloned() {
                _ if row.deleted => Fact::GroupDeleted { group, group_id },
                Some(name) if name == group => Fact::GroupRuleChanged {
                    group,
                    group_id,
                    query: row.query.clone(),
                    priority: row.priority,
                },
                Some(from) => Fact::GroupRenamed { group, group_id, from },
                None => Fact::GroupCreated { group, group_id },
            })
        }
        Change::Server(row) => of_server(before, row),
        Change::Term(row) => {
            let (server, epoch) = (row.server.clone(), row.epoch);
            Some(match row.ending {
                Some(ending) => Fact::TermEnded { server, epoch, cause: ending.cause },
                None => Fact::TermBegan { server, epoch, cause: row.cause },
            })
        }
        Change::WholeAgent(row) => Some(Fact::AgentEnrolled {
            agent: row.name.clone(),
            group: before.group_name(row.group_id).cloned(),
            group_id: row.group_id,
            labels: Labels::clone(&row.labels),
            version: row.version.clone(),
        }),
        Change::Agent(name, change) => {
            before.agents.get(name).and_then(|row| of_agent(before, row, change))
        }
        Change::AgentRemoved(row) => Some(Fact::AgentRemoved { agent: row.name.clone() }),
        Change::Monitor(row) => {
            before.checks.get(&row.check_id).map(|check| Fact::MonitorChanged {
                check: check.fields.name.clone(),
                check_id: check.id,
                owner: row.owner.clone(),
                status: row.status,
            })
        }
        Change::Alert(row) => of_alert(before.alerts.get(&row.id), row),
        Change::Rebalance(row) => Some(Fact::RebalanceChanged { agent_count: row.agents.len() }),
        Change::Drill(row) => Some(Fact::DrillChanged {
            drill: row.id,
            server: row.receipt.server.clone(),
            state: row.receipt.state,
        }),
        Change::Rollout(row) => Some(Fact::RolloutChanged {
            rollout: row.id,
            state: row.rollout.state,
            waiting_for: row.rollout.waiting_for.clone(),
        }),
        Change::Command(row) => row.is_first.then(|| Fact::CommandSent { command: row.command }),
        Change::Credential(row) => match &row.grants {
            Grant::Token(token) if is_only_used(before, row, token) => None,
            Grant::Token(TokenGrant { id, name, .. }) => Some(Fact::TokenChanged {
                token: name.clone(),
                token_id: *id,
                revoked: row.revoked,
            }),
            Grant::SignIn { .. } | Grant::Invitation(_) => None,
        },
        Change::Objects(rows) => {
            return rows.iter().filter_map(|row| of_object(before, row)).collect();
        }
        Change::Peer(row) => {
            let is_edited = before.peers.get(&row.name).is_none_or(|known| known.way != row.way);
            is_edited
                .then(|| Fact::PeerChanged { peer: row.name.clone(), deleted: row.way.is_none() })
        }
        Change::Setting(row) => {
            let value = before.settings.get(&row.name).map_or("", |known| known.value.expose());
            (value != row.value.expose())
                .then(|| Fact::SettingChanged { setting: row.name.clone() })
        }
        Change::Secret(row) => {
            Some(Fact::SecretChanged { secret: row.name.clone(), deleted: row.value.is_none() })
        }
        Change::Incident(_)
        | Change::LabelSearches(_)
        | Change::Authorities(_)
        | Change::Planning(_)
        | Change::Writer(_)
        | Change::RemovalsForgotten(_) => None,
    };
    Vec::from_iter(fact)
}

fn is_only_used(state: &State, row: &CredentialRow, token: &TokenGrant) -> bool {
    let before = state.credentials.get(&row.secret_hash).map(|before| &before.grants);
    matches!(before, Some(Grant::Token(before)) if before.last_used_at != token.last_used_at)
}

fn of_server(state: &State, row: &ServerRow) -> Option<Fact> {
    let describe = |row: &ServerRow| ChangedServer {
        server: row.name.clone(),
        mode: row.mode(),
        group: state.group_name(row.group_id).cloned(),
        group_id: row.group_id,
        weight: row.weight,
        capacity: row.capacity,
        endpoint: row.endpoint.clone(),
    };
    let server = describe(row);
    let Some(before) = state.servers.get(&row.name) else {
        return Some(Fact::ServerJoined(server));
    };
    let is_new_life = discriminant(&before.life) != discriminant(&row.life);
    let is_new_duty = discriminant(&before.duty) != discriminant(&row.duty);
    Some(match (row.life, &row.duty) {
        _ if row.removed.is_some() => Fact::ServerRemoved(server),
        (Life::Up, _) if is_new_life => Fact::ServerStarted(server),
        (Life::Stopping, _) if is_new_life => Fact::ServerStopping(server),
        (Life::Down { .. }, _) if is_new_life => Fact::ServerDown(server),
        (_, Duty::Draining { .. }) if is_new_duty => Fact::DrainStarted(server),
        (_, Duty::Maintenance(_)) if is_new_duty => Fact::MaintenanceStarted(server),
        (_, Duty::Normal) if is_new_duty => Fact::ServerReturned(server),
        _ if describe(before) != server => Fact::ServerEdited(server),
        _ => return None,
    })
}

fn of_agent(state: &State, before: &AgentRow, change: &AgentChange) -> Option<Fact> {
    let agent = before.name.clone();
    Some(match change {
        AgentChange::Group(id, membership) => {
            let (group, group_pinned) = (state.group_name(*id).cloned(), membership.is_pinned());
            let is_news = (*id, group_pinned) != (before.group_id, before.membership.is_pinned());
            is_news.then_some(Fact::AgentRegrouped { agent, group, group_id: *id, group_pinned })?
        }
        AgentChange::FailoverList(list) => {
            Fact::AgentListChanged { agent, failover_list: list.clone() }
        }
        AgentChange::Link(link) => {
            let open = before.link.as_ref().filter(|it| it.id() == link.id() && it.end.is_none());
            let (server, pinned) = (link.server.clone(), link.pinned);
            match (link.end, open) {
                (Some(end), _) => Fact::AgentDisconnected { agent, server, stopped: end.stopped },
                (None, None) => Fact::AgentConnected { agent, server, pinned },
                (None, Some(open)) if open.pinned != pinned => {
                    Fact::AgentPinChanged { agent, server, pinned }
                }
                (None, Some(_)) => return None,
            }
        }
        AgentChange::Description { .. } | AgentChange::OperatorLabels(_) => {
            let mut after = before.clone();
            change.apply_to(&mut after);
            let is_news = (&after.labels, &after.version) != (&before.labels, &before.version);
            is_news.then(|| Fact::AgentDescribed {
                agent,
                labels: Labels::clone(&after.labels),
                version: after.version,
            })?
        }
        AgentChange::Clash(clash) => {
            let is_new = before.clash_at(clash.heard_at).is_none();
            is_new.then(|| Fact::AgentCloned { agent, address: clash.address.clone() })?
        }
    })
}

fn of_alert(before: Option<&AlertRow>, row: &AlertRow) -> Option<Fact> {
    let describe = |row: &AlertRow| ChangedAlert {
        alert_id: row.id,
        subject: row.subject.clone(),
        severity: row.severity,
        summary: row.summary.clone(),
        acknowledged: row.acknowledged.is_some(),
    };
    let alert = describe(row);
    match before {
        None => Some(Fact::AlertOpened(alert)),
        Some(before) if before.resolved_at != row.resolved_at => Some(Fact::AlertResolved(alert)),
        Some(before) => (describe(before) != alert).then_some(Fact::AlertChanged(alert)),
    }
}

fn of_object(state: &State, row: &AuthoredRow) -> Option<Fact> {
    let (before, after) = (state.authored.get(&row.id).map(|it| &**it), Object::new(row.clone()));
    let is_public = |object: &&Object| object.traits.as_ref().is_some_and(|it| !it.is_private);
    // To everybody else, making an object private is the same as deleting it.
    let (object, deleted) = Some(&after)
        .filter(is_public)
        .map(|it| (it, false))
        .or(before.filter(is_public).map(|it| (it, true)))?;
    let (noun, name) = (object.traits.as_ref()?.noun, object.name()?.to_owned());
    Some(Fact::ObjectChanged { object: noun.to_owned(), id: row.id, name, deleted })
}
