//! Keeps an agent told of what concerns it: its list, its checks, and the commands for it.

use roost_link::{Assigned, LONGEST_LIST, ListEntry, ServerFrame};
use roost_model::{ServerName, Time, millis};
use roost_store::{AgentRow, Targets};
use uuid::Uuid;

use super::hub::Facts;
use crate::ledger::View;

/// What has been said over one link.
#[derive(Debug)]
pub(super) struct Briefing {
    list: Vec<ListEntry>,
    /// The first of that list, at hand for the look that every link gets ten times a second.
    primary: Option<ServerName>,
    checks: Option<Vec<Assigned>>,
    /// The revision of all checks, and the agent's group, by which they were picked.
    picked_by: Option<(i64, Option<Uuid>)>,
    /// The revision of the last command that was considered.
    commanded: i64,
}

impl Briefing {
    /// After a welcome that carried `list`.
    pub fn new(list: Vec<ListEntry>) -> Self {
        Self { primary: primary_of(&list), list, checks: None, picked_by: None, commanded: 0 }
    }

    pub fn primary(&self) -> Option<&ServerName> {
        self.primary.as_ref()
    }

    /// The frames that bring the agent up to date.
    pub fn update(
        &mut self,
        view: &View,
        agent: &AgentRow,
        facts: &Facts,
        now: Time,
    ) -> Vec<ServerFrame> {
        let mut frames = Vec::new();
        let list = list_for(view, agent);
        if list != self.list {
            frames.push(ServerFrame::List { list: list.clone() });
            (self.primary, self.list) = (primary_of(&list), list);
        }

        let basis = (view.checks_rev, agent.group_id);
        if self.picked_by.replace(basis) != Some(basis) {
            let checks = view.checks_for(agent, &facts.labels);
            if self.checks.as_ref() != Some(&checks) {
                frames.push(ServerFrame::Checks { checks: checks.clone() });
            }
            self.checks = Some(checks);
        }

        let commanded = std::mem::replace(&mut self.commanded, view.cloud.revision);
        for command in view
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
pub(super) fn list_for(view: &View, agent: &AgentRow) -> Vec<ListEntry> {
    let mut list = view.list_for(agent);
    list.truncate(LONGEST_LIST);
    list
}

fn primary_of(list: &[ListEntry]) -> Option<ServerName> {
    list.first().map(|entry| entry.name.clone())
}
