//! Sends commands. Each is a row that every server delivers to its own agents.
//!
//! The row lists the agents and the boot id of each. A server stores their replies with its results, and whoever
//! follows a command reads them from the database, so any server can follow any command.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::words::{count, excerpt, list};
use roost_model::{
    AgentName, AgentState, Audience, BrokerName, CheckName, EventKind, Instruction, NewCommand,
    Problem, RunRequest, Time,
};
use uuid::Uuid;

use crate::draft::{Draft, Subject};
use crate::reports::{Seen, search_agents};
use crate::rows::{AgentRow, CommandRow, Targets};
use crate::state::{State, StoredCheck};

/// On top of the check's own timeout: long enough for an agent to fail over from a frozen server.
const PATIENCE: Duration = Duration::from_secs(10);

/// A command, or one batch of it, on its way to being a row.
#[derive(Debug)]
pub struct Dispatch {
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

/// Sends a command to agents of this cloud. `known` is its nearest batch that is on record already.
pub fn send_command(
    draft: &mut Draft,
    dispatch: Dispatch,
    to: &Audience,
    known: Option<CommandRow>,
) -> Result<(), Problem> {
    let instruction = dispatch.instruction.clone();
    let find_targets = |state: &State, now| {
        if let Audience::Agents(names) = to {
            names.iter().try_for_each(|name| state.agent(name).map(drop))?;
        }
        some(pick_targets(state, &instruction, to, now)?)
    };
    send_batch(draft, dispatch, known, find_targets).map(drop)
}

/// Has a check run now, by its agents or by its owner. Returns the command's id.
pub fn run_check(
    draft: &mut Draft,
    name: &CheckName,
    RunRequest { agents }: RunRequest,
) -> Result<Uuid, Problem> {
    let (id, instruction) = (draft.new_id(), Instruction::RunCheck { check: name.clone() });
    let (state, check) = (draft.state(), draft.state().check(name)?);
    for agent in &agents {
        if !state.runs(state.agent(agent)?, check) {
            return Err(Problem::invalid(format!("{agent} does not have the check {name}.")));
        }
    }
    let to = if agents.is_empty() {
        Audience::All
    } else {
        Audience::Agents(agents.into_iter().collect())
    };
    let (audience, targets) = match check.is_monitor() {
        true => ("its owner".to_owned(), owner(state, check)?),
        false => (describe(&to), some(pick_targets(state, &instruction, &to, draft.now)?)?),
    };
    let timeout = check.fields.spec.timeout() + PATIENCE;
    record_batch(
        draft,
        Dispatch { id, batch: 0, instruction, audience, timeout, broker: None },
        targets,
        true,
    );
    Ok(id)
}

/// Puts a batch on record, unless it is there already, and returns it. One with no targets is not written.
pub fn send_batch(
    draft: &mut Draft,
    dispatch: Dispatch,
    known: Option<CommandRow>,
    find_targets: impl FnOnce(&State, Time) -> Result<Targets, Problem>,
) -> Result<Option<CommandRow>, Problem> {
    match known {
        Some(row) if row.sender != draft.actor || row.instruction != dispatch.instruction => {
            Err(Problem::conflict(format!("The id {} is another command's.", dispatch.id)))
        }
        Some(row) if row.number == dispatch.batch => Ok(Some(row)),
        sibling => {
            let targets = find_targets(draft.state(), draft.now)?;
            Ok(record_batch(draft, dispatch, targets, sibling.is_none()))
        }
    }
}

/// The agents that a command is for. Names that this cloud does not have are passed over.
pub fn pick_targets(
    state: &State,
    instruction: &Instruction,
    to: &Audience,
    now: Time,
) -> Result<Targets, Problem> {
    let check = match instruction {
        Instruction::RunCheck { check } => Some(state.check(check)?),
        _ => None,
    };
    if let Some(monitor) = check.filter(|check| check.is_monitor()) {
        let name = &monitor.fields.name;
        return Err(Problem::invalid(format!("{name} is a monitor, which runs on no agent.")));
    }
    let mut picked = match to {
        Audience::All => search_agents(state, "", now)?,
        Audience::Query(query) => search_agents(state, query, now)?,
        Audience::Agents(names) => {
            let rows = names.iter().filter_map(|name| state.agents.get(name));
            rows.map(|row| Seen::of(state, row, now)).collect()
        }
    };
    // An agent that is named and lacks the check says so itself.
    if let Some(check) = check.filter(|_| !matches!(to, Audience::Agents(_))) {
        picked.retain(|seen| state.runs(seen.row, check));
    }
    let boot = |row: &AgentRow| row.link.as_ref().map(|link| link.boot);
    let targets = picked.iter().map(|seen| {
        (seen.row.name.clone(), boot(seen.row).filter(|_| seen.status != AgentState::Down))
    });
    Ok(Targets::Agents(targets.collect()))
}

fn record_batch(
    draft: &mut Draft,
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
            draft.note(Subject::Check(check), "run on", None, Some(&audience));
        }
        let event =
            draft.event(EventKind::CommandSent, format!("Sent {instruction} to {audience}."));
        event.reason =
            broker.as_ref().map(|broker| format!("It came through the broker {broker}."));
    }
    let row = CommandRow {
        id: draft.new_id(),
        command: id,
        number: batch,
        is_first,
        instruction,
        targets,
        audience,
        asked,
        awaited,
        sender: draft.actor.clone(),
        broker,
        at: draft.now,
        expires_at: draft.now + timeout,
        rev: 0,
    };
    draft.apply(row.clone());
    Some(row)
}

/// Whether a command that may still be answered is for this agent.
pub fn is_commanded(state: &State, agent: &AgentName, command: Uuid) -> bool {
    let mut batches = state.commands.iter().filter(|row| row.command == command);
    batches.any(|row| matches!(&row.targets, Targets::Agents(agents) if agents.contains_key(agent)))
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
        return Err(Problem::conflict("The command matches no agent, so it was not sent."));
    }
    Ok(targets)
}

fn owner(state: &State, check: &StoredCheck) -> Result<Targets, Problem> {
    let monitor = state.monitors.get(&check.id).filter(|monitor| monitor.owner.is_some());
    let unowned = || Problem::conflict(format!("No server owns {} now.", check.fields.name));
    Ok(Targets::Monitor { check_id: check.id, epoch: monitor.ok_or_else(unowned)?.epoch })
}
