//! Commands: a row that each server delivers to its own agents, and the replies that come back.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_model::action::Action;
use roost_model::words::count;
use roost_model::{
    AgentName, Caller, CheckName, Command, EventKind, Instruction, Observation, Problem, Reply,
    RunRequest, millis,
};
use roost_store::{AgentRow, CommandRow, Targets};
use uuid::Uuid;

use super::StoredCheck;
use crate::Cloud;
use crate::ledger::{Subject, View};

/// On top of the check's own timeout: long enough for an agent to fail over from a frozen server.
const PATIENCE: Duration = Duration::from_secs(10);

impl Cloud {
    /// Has a check run now, by its agents or by its owner.
    pub async fn run_check(
        &self,
        caller: &Caller,
        name: &CheckName,
        request: RunRequest,
    ) -> Result<Command, Problem> {
        Action::SendCommands.allow(caller.role)?;
        let id = Uuid::new_v4();
        self.change_for(caller, |draft| {
            let check = draft.view.check(name)?;
            let targets = targets(&draft.view, check, &request.agents)?;
            let whom = match &targets {
                Targets::Agents(agents) => count(agents.len(), "agent"),
                Targets::Monitor { .. } => "its owner".to_owned(),
            };
            draft.put_command(CommandRow {
                id,
                instruction: Instruction::RunCheck { check: name.clone() },
                targets,
                sender: caller.name.clone(),
                at: draft.now,
                expires_at: draft.now + check.fields.spec.timeout() + PATIENCE,
                rev: 0,
            });
            draft.note(Subject::Check(name), "run on", None, Some(&whom));
            draft.event(EventKind::CommandSent, format!("Asked {whom} to run the check {name}."));
            Ok(())
        })
        .await?;
        self.command(id).await
    }

    pub async fn command(&self, id: Uuid) -> Result<Command, Problem> {
        let missing = || {
            Problem::not_found(format!("There is no command {id}; it may be past the retention."))
        };
        let (row, replies) = self.ledger.store().command(id).await?.ok_or_else(missing)?;
        let CommandRow { instruction, targets, sender, at, expires_at, .. } = row;

        let answered: BTreeSet<_> = replies.iter().map(|reply| reply.responder.as_str()).collect();
        let missing: Vec<_> = match targets {
            Targets::Agents(agents) => {
                agents.into_keys().filter(|name| !answered.contains(name.as_str())).collect()
            }
            Targets::Monitor { .. } => Vec::new(),
        };
        let done = missing.is_empty() && !replies.is_empty() || self.ledger.now() >= expires_at;
        let replies = replies.into_iter().map(|reply| Reply {
            from: reply.responder,
            latency_ms: millis(reply.at.since(at)),
            observation: Observation {
                status: reply.status,
                output: reply.output,
                metrics: reply.metrics,
            },
        });
        Ok(Command {
            id,
            instruction,
            by: sender,
            at,
            expires_at,
            replies: replies.collect(),
            missing,
            done,
        })
    }
}

impl View {
    /// Whether a command that may still be answered is for this agent.
    pub(crate) fn is_commanded(&self, agent: &AgentName, command: Uuid) -> bool {
        let targets = self.commands.iter().find(|row| row.id == command).map(|row| &row.targets);
        matches!(targets, Some(Targets::Agents(agents)) if agents.contains_key(agent))
    }
}

fn targets(view: &View, check: &StoredCheck, only: &[AgentName]) -> Result<Targets, Problem> {
    let name = &check.fields.name;
    if check.is_monitor() && only.is_empty() {
        let monitor = view.monitors.get(&check.id).filter(|monitor| monitor.owner.is_some());
        let monitor =
            monitor.ok_or_else(|| Problem::conflict(format!("No server owns {name} now.")))?;
        return Ok(Targets::Monitor { check_id: check.id, epoch: monitor.epoch });
    }
    let named = |agent| match view.agent(agent)? {
        row if view.runs(row, check) => Ok(&**row),
        _ => Err(Problem::invalid(format!("{agent} does not have the check {name}."))),
    };
    let agents: Vec<&AgentRow> = match only {
        [] => view.agents.values().map(|row| &**row).filter(|row| view.runs(row, check)).collect(),
        _ => only.iter().map(named).collect::<Result<_, _>>()?,
    };
    if agents.is_empty() {
        return Err(Problem::conflict(format!("The query of {name} picks no agent.")));
    }
    Ok(Targets::Agents(
        agents
            .iter()
            .map(|row| (row.name.clone(), row.link.as_ref().map(|link| link.boot)))
            .collect(),
    ))
}
