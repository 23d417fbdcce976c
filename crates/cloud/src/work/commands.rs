//! Sends commands. Each is a row that every server delivers to its own agents.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::action::Action;
use roost_model::words::{count, excerpt, list};
use roost_model::{
    AgentName, AgentState, Audience, BrokerName, Caller, CheckName, Command, EventKind,
    Instruction, NewCommand, Problem, RunRequest,
};
use roost_store::{AgentRow, CommandRow, Targets};
use uuid::Uuid;

use super::StoredCheck;
use crate::Cloud;
use crate::ledger::{Draft, Subject, View};

/// On top of the check's own timeout: long enough for an agent to fail over from a frozen server.
const PATIENCE: Duration = Duration::from_secs(10);

/// A command, or one batch of it, on its way to being a row.
#[derive(Debug)]
pub(crate) struct Dispatch {
    pub id: Uuid,
    pub batch: u32,
    pub instruction: Instruction,
    /// Whom it is for, in a few words.
    pub audience: String,
    pub timeout: Duration,
    pub broker: Option<BrokerName>,
}

impl Dispatch {
    pub fn of(command: &NewCommand) -> Result<Self, Problem> {
        command.validate()?;
        Ok(Self {
            id: command.id.unwrap_or_else(Uuid::new_v4),
            batch: 0,
            instruction: command.instruction.clone(),
            audience: describe(&command.to),
            timeout: command.timeout(),
            broker: None,
        })
    }
}

impl Cloud {
    /// Sends a command to agents of this cloud.
    pub async fn send_command(&self, caller: &Caller, new: NewCommand) -> Result<Command, Problem> {
        let pick = |view: &View| {
            if let Audience::Agents(names) = &new.to {
                names.iter().try_for_each(|name| view.agent(name).map(drop))?;
            }
            some(self.pick(view, &new.instruction, &new.to)?)
        };
        let dispatch = Dispatch::of(&new)?;
        let id = dispatch.id;
        self.dispatch(caller, dispatch, pick).await?;
        self.command(id).await
    }

    /// Has a check run now, by its agents or by its owner.
    pub async fn run_check(
        &self,
        caller: &Caller,
        name: &CheckName,
        RunRequest { agents }: RunRequest,
    ) -> Result<Command, Problem> {
        Action::SendCommands.allow(caller.role)?;
        let known = self.ledger.find(|view| view.check(name).ok().cloned()).await?;
        let check = known.ok_or_else(|| Problem::no_such("check", name))?;
        let (id, instruction) = (Uuid::new_v4(), Instruction::RunCheck { check: name.clone() });
        let to = match agents.as_slice() {
            [] => Audience::All,
            names => Audience::Agents(names.iter().cloned().collect()),
        };
        let dispatch = Dispatch {
            id,
            batch: 0,
            instruction: instruction.clone(),
            audience: if check.is_monitor() { "its owner".to_owned() } else { describe(&to) },
            timeout: check.fields.spec.timeout() + PATIENCE,
            broker: None,
        };
        let pick = |view: &View| {
            for agent in &agents {
                if !view.runs(view.agent(agent)?, &check) {
                    return Err(Problem::invalid(format!(
                        "{agent} does not have the check {name}."
                    )));
                }
            }
            if check.is_monitor() {
                owner(view, &check)
            } else {
                some(self.pick(view, &instruction, &to)?)
            }
        };
        self.dispatch(caller, dispatch, pick).await?;
        self.command(id).await
    }

    /// Puts a batch on record, unless it is there already, and returns it. `pick` finds its targets
    /// under the lock; if there are none, nothing is written.
    pub(crate) async fn dispatch(
        &self,
        caller: &Caller,
        dispatch: Dispatch,
        pick: impl FnOnce(&View) -> Result<Targets, Problem>,
    ) -> Result<Option<CommandRow>, Problem> {
        Action::SendCommands.allow(caller.role)?;
        let mut draft = self.begin(&caller.name).await?;
        let nearest = draft.transaction()?.nearest_batch(dispatch.id, dispatch.batch).await?;
        let decide = |draft: &mut Draft| match nearest {
            Some(row) if row.sender != caller.name || row.instruction != dispatch.instruction => {
                Err(Problem::conflict(format!("The id {} is another command's.", dispatch.id)))
            }
            Some(row) if row.number == dispatch.batch => Ok(Some(row)),
            sibling => {
                let targets = pick(&draft.view)?;
                Ok(draft.record_batch(dispatch, targets, sibling.is_none()))
            }
        };
        draft.conclude(decide).await
    }

    /// The agents that a command is for. Names that this cloud does not have are passed over.
    pub(crate) fn pick(
        &self,
        view: &View,
        instruction: &Instruction,
        to: &Audience,
    ) -> Result<Targets, Problem> {
        let check = match instruction {
            Instruction::RunCheck { check } => Some(view.check(check)?),
            _ => None,
        };
        if let Some(monitor) = check.filter(|check| check.is_monitor()) {
            let name = &monitor.fields.name;
            return Err(Problem::invalid(format!("{name} is a monitor, which runs on no agent.")));
        }
        let mut picked = match to {
            Audience::All => self.search(view, "")?,
            Audience::Query(query) => self.search(view, query)?,
            Audience::Agents(names) => {
                let rows = names.iter().filter_map(|name| view.agents.get(name));
                rows.map(|row| self.seen(view, row)).collect()
            }
        };
        // An agent that is named and lacks the check says so itself.
        if let Some(check) = check.filter(|_| !matches!(to, Audience::Agents(_))) {
            picked.retain(|seen| view.runs(seen.row, check));
        }
        let boot = |row: &AgentRow| row.link.as_ref().map(|link| link.boot);
        let targets = picked.iter().map(|seen| {
            (seen.row.name.clone(), boot(seen.row).filter(|_| seen.state != AgentState::Down))
        });
        Ok(Targets::Agents(targets.collect()))
    }
}

impl Draft<'_> {
    fn record_batch(
        &mut self,
        dispatch: Dispatch,
        targets: Targets,
        is_first: bool,
    ) -> Option<CommandRow> {
        let Dispatch { id, batch, instruction, audience, timeout, broker } = dispatch;
        let (asked, awaited) = match &targets {
            Targets::Agents(agents) if agents.is_empty() => return None,
            Targets::Agents(agents) => (agents.len(), agents.values().flatten().count()),
            Targets::Monitor { .. } => (1, 1),
        };
        if is_first {
            if let Instruction::RunCheck { check } = &instruction {
                self.note(Subject::Check(check), "run on", None, Some(&audience));
            }
            let event =
                self.event(EventKind::CommandSent, format!("Sent {instruction} to {audience}."));
            event.reason =
                broker.as_ref().map(|broker| format!("It came through the broker {broker}."));
        }
        let row = CommandRow {
            id: Uuid::new_v4(),
            command: id,
            number: batch,
            is_first,
            instruction,
            targets,
            audience,
            asked,
            awaited,
            sender: self.actor.clone(),
            broker,
            at: self.now,
            expires_at: self.now + timeout,
            rev: 0,
        };
        self.put_command(row.clone());
        Some(row)
    }
}

impl View {
    /// Whether a command that may still be answered is for this agent.
    pub(crate) fn is_commanded(&self, agent: &AgentName, command: Uuid) -> bool {
        let mut batches = self.commands.iter().filter(|row| row.command == command);
        batches.any(
            |row| matches!(&row.targets, Targets::Agents(agents) if agents.contains_key(agent)),
        )
    }
}

fn describe(audience: &Audience) -> String {
    match audience {
        Audience::All => "all agents".to_owned(),
        Audience::Query(query) => format!("agents matching {}", excerpt(query.trim(), 200)),
        Audience::Agents(names) if names.len() <= 3 => list(names),
        Audience::Agents(names) => count(names.len(), "named agent"),
    }
}

fn some(targets: Targets) -> Result<Targets, Problem> {
    if targets == Targets::Agents(BTreeMap::new()) {
        return Err(Problem::conflict("The command picks no agent, so it was not sent."));
    }
    Ok(targets)
}

fn owner(view: &View, check: &StoredCheck) -> Result<Targets, Problem> {
    let monitor = view.monitors.get(&check.id).filter(|monitor| monitor.owner.is_some());
    let unowned = || Problem::conflict(format!("No server owns {} now.", check.fields.name));
    Ok(Targets::Monitor { check_id: check.id, epoch: monitor.ok_or_else(unowned)?.epoch })
}
