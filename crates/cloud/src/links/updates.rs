//! Keeps an agent told of what concerns it: its list, its checks, the commands for it, and whom to trust.

use std::borrow::Cow;
use std::sync::Arc;

use roost_link::{Assigned, LONGEST_LIST, ListEntry, MOST_SECOND_ENDPOINTS, ServerFrame};
use roost_model::{CheckSpec, Labels, ServerName, Time, millis};
use roost_state::links::LinkFacts;
use roost_state::rows::{AgentRow, AuthoritiesRow, Membership, ServerRow, Targets};
use roost_state::secrets::runnable;
use roost_state::{State, StoredCheck};
use uuid::Uuid;

/// What has been said over one link.
#[derive(Debug)]
pub struct Updates {
    list: Vec<ListEntry>,
    /// The first of that list, at hand for the look that every link gets ten times a second.
    primary: Option<ServerName>,
    checks: Option<Vec<Assigned>>,
    /// The revision of all checks, and the agent's group and operators' labels, by which they were picked.
    picked_by: Option<(i64, Option<Uuid>, Membership, Arc<Labels>)>,
    /// The revision of the last command that was considered.
    commanded: i64,
    authorities: Option<Arc<AuthoritiesRow>>,
}

impl Updates {
    /// After a welcome that carried `list`.
    pub fn new(list: Vec<ListEntry>) -> Self {
        Self {
            primary: primary_of(&list),
            list,
            checks: None,
            picked_by: None,
            commanded: 0,
            authorities: None,
        }
    }

    pub fn primary(&self) -> Option<&ServerName> {
        self.primary.as_ref()
    }

    /// The frames that bring the agent up to date.
    pub fn update(
        &mut self,
        state: &State,
        agent: &AgentRow,
        facts: &LinkFacts,
        now: Time,
    ) -> Vec<ServerFrame> {
        let mut frames = Vec::new();
        let list = list_for(state, agent);
        if list != self.list {
            frames.push(ServerFrame::List { list: list.clone() });
            (self.primary, self.list) = (primary_of(&list), list);
        }

        if self.authorities != state.authorities {
            self.authorities.clone_from(&state.authorities);
            frames.extend(state.authorities.as_ref().map(|row| ServerFrame::Authorities {
                current: row.current.fingerprint.clone(),
                next: row.next.as_ref().map(|next| next.fingerprint.clone()),
            }));
        }

        let basis = Some((
            state.checks_rev,
            agent.group_id,
            agent.membership,
            Arc::clone(&agent.operator_labels),
        ));
        if std::mem::replace(&mut self.picked_by, basis) != self.picked_by {
            let checks = checks_for(state, agent, &facts.labels);
            if self.checks.as_ref() != Some(&checks) {
                frames.push(ServerFrame::Checks { checks: checks.clone() });
            }
            self.checks = Some(checks);
        }

        let commanded = std::mem::replace(&mut self.commanded, state.cloud.revision);
        for command in state
            .commands
            .iter()
            .filter(|command| command.rev > commanded && command.expires_at > now)
        {
            if matches!(&command.targets, Targets::Agents(agents) if agents.get(&agent.name) == Some(&Some(facts.boot)))
            {
                let (id, instruction) = (command.command, command.instruction.clone());
                frames.push(ServerFrame::Command {
                    id,
                    instruction,
                    life_ms: millis(command.expires_at.since(now)),
                });
            }
        }
        frames
    }
}

/// As much of an agent's failover list as a frame holds.
pub fn list_for(state: &State, agent: &AgentRow) -> Vec<ListEntry> {
    let servers = agent.failover_list.iter().filter_map(|name| state.servers.get(name));
    let entry = |(place, server): (usize, &ServerRow)| ListEntry {
        name: server.name.clone(),
        endpoint: server.endpoint.clone(),
        second_endpoint: server.second_endpoint.clone().filter(|_| place < MOST_SECOND_ENDPOINTS),
    };
    servers.take(LONGEST_LIST).enumerate().map(entry).collect()
}

fn primary_of(list: &[ListEntry]) -> Option<ServerName> {
    list.first().map(|entry| entry.name.clone())
}

/// The checks of an agent that has just said it has `labels`, which may not be on record yet.
fn checks_for(state: &State, agent: &AgentRow, labels: &Labels) -> Vec<Assigned> {
    let mut agent = Cow::Borrowed(agent);
    if *agent.host_labels != *labels {
        agent.to_mut().host_labels = Arc::new(labels.clone());
        agent.to_mut().merge_labels();
    }
    let picked = state.checks.values().filter(|check| state.runs(&agent, check));
    let assigned = |StoredCheck { id, fields, .. }: &StoredCheck| {
        let spec = CheckSpec { query: None, ..runnable(state, &fields.spec).ok()? };
        Some(Assigned { name: fields.name.clone(), id: Some(*id), spec })
    };
    picked.filter_map(assigned).collect()
}
