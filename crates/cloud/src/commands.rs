//! Sends commands, and reads what came of them: their records, and their replies as they come in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::stream;
use futures::stream::{BoxStream, StreamExt};
use roost_federation::BATCH;
use roost_model::{
    AgentName, AnswerStep, Caller, ChangeOptions, CheckStatus, Command, CommandSummary, NewCommand,
    Observation, Page, Paging, Problem, Reply, StatusCounts, Time, millis,
};
use roost_state::Draft;
use roost_state::commands::{Dispatch, send_command};
use roost_state::rehearsal::with_options;
use roost_state::rows::{CommandRow, ReplyRow, Targets};
use roost_store::{CommandTotals, Result, commands};
use tokio::time::sleep;
use uuid::Uuid;

use crate::node::Node;

/// Any server may store a reply, so a follower looks in the database this often.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// A reply that was in time may still be on its way to the database when its command expires.
const LAST_CALL: Duration = Duration::from_millis(250);
/// So many replies of the largest size still fit the megabyte of a NATS message.
const HEAVY_BATCH: usize = 50;

/// An answer, step by step.
pub type Steps = BoxStream<'static, AnswerStep>;

/// Sends a command to agents of this cloud.
pub async fn send(
    node: &Node,
    caller: &Caller,
    new: NewCommand,
    options: &ChangeOptions,
) -> Result<Command, Problem> {
    let (dispatch, mut locked) = (Dispatch::of(&new)?, node.journal.lock().await?);
    let (id, known) = (dispatch.id, locked.transaction().nearest_batch(dispatch.id, 0).await?);
    let send = |draft: &mut Draft| send_command(draft, dispatch, &new.to, known);
    locked.decide(caller, |draft| with_options(draft, options, send)).await?;
    read_command(node, id).await
}

pub async fn list_commands(node: &Node, paging: Paging) -> Result<Page<CommandSummary>, Problem> {
    Ok(commands::list(node.store(), paging).await?.map(|totals| summarize(node, totals)))
}

pub async fn read_command(node: &Node, id: Uuid) -> Result<Command, Problem> {
    let batches = commands::batches(node.store(), id).await?;
    let first = batches.first().cloned().ok_or_else(|| no_command(id))?;
    let rows = commands::replies(node.store(), id).await?;
    let totals = CommandTotals {
        asked: batches.iter().map(|batch| batch.asked).sum(),
        awaited: batches.iter().map(|batch| batch.awaited).sum(),
        expires_at: batches.iter().map(|batch| batch.expires_at).fold(first.at, Time::max),
        answered: rows.iter().map(|row| (row.status, 1)).collect(),
        first,
    };
    let mut outstanding = Outstanding::of(&batches);
    let mut replies: Vec<_> = rows.into_iter().map(|row| outstanding.record_reply(row)).collect();
    replies.sort_by_key(|reply| reply.latency_ms);
    let missing = outstanding.unanswered.into_keys().collect();
    Ok(Command { summary: summarize(node, totals), replies, missing })
}

/// A command's replies so far, then each as it comes, and at last who did not answer.
pub async fn follow_command(node: &Arc<Node>, id: Uuid) -> Result<Steps, Problem> {
    match commands::batches(node.store(), id).await?.as_slice() {
        [] => Err(no_command(id)),
        [CommandRow { targets: Targets::Monitor { .. }, .. }] => {
            Err(Problem::invalid(format!("A monitor has one reply; read commands/{id} for it.")))
        }
        batches => Ok(follow_batches(node, batches)),
    }
}

pub(crate) fn follow_batches(node: &Arc<Node>, batches: &[CommandRow]) -> Steps {
    let outstanding = Outstanding::of(batches);
    let accepted = AnswerStep::Accepted(outstanding.unanswered.len());
    let looks = stream::unfold(Some((Arc::clone(node), outstanding)), async |state| {
        let (node, mut outstanding) = state?;
        let steps = next_steps(&node, &mut outstanding).await;
        let steps = steps.unwrap_or_else(|problem| vec![AnswerStep::Interrupted(problem.detail)]);
        let is_over = matches!(steps.last(), Some(AnswerStep::Done | AnswerStep::Interrupted(_)));
        Some((stream::iter(steps), (!is_over).then_some((node, outstanding))))
    });
    stream::iter([accepted]).chain(looks.flatten()).boxed()
}

async fn next_steps(
    node: &Node,
    outstanding: &mut Outstanding,
) -> Result<Vec<AnswerStep>, Problem> {
    let mut steps = Vec::new();
    let mut is_expired = false;
    if !outstanding.awaited.is_empty() {
        // A costly look gets a longer pause, so that following does not starve what it follows.
        sleep(LOOK_INTERVAL.max(outstanding.last_look)).await;
        is_expired = node.now() >= outstanding.expires_at + LAST_CALL;
        let (began, awaited) =
            (Instant::now(), Vec::from_iter(outstanding.awaited.iter().cloned()));
        let rows = commands::replies_of(node.store(), outstanding.command, &awaited).await?;
        outstanding.last_look = began.elapsed();

        let is_heavy = rows.iter().any(|row| row.metrics.len() > 4 || row.facts.is_some());
        let replies: Vec<_> = rows.into_iter().map(|row| outstanding.record_reply(row)).collect();
        let batches = replies.chunks(if is_heavy { HEAVY_BATCH } else { BATCH });
        steps.extend(batches.map(|batch| AnswerStep::Replies(batch.to_vec())));
    }
    if outstanding.awaited.is_empty() || is_expired {
        let silent = Vec::from_iter(outstanding.unanswered.keys().cloned());
        steps.extend(silent.chunks(BATCH).map(|batch| AnswerStep::Silent(batch.to_vec())));
        steps.push(AnswerStep::Done);
    }
    Ok(steps)
}

fn summarize(node: &Node, totals: CommandTotals) -> CommandSummary {
    let CommandTotals { first, asked, awaited, expires_at, answered } = totals;
    let with = |wanted| answered.iter().filter(|(it, _)| *it == wanted).map(|(_, n)| n).sum();
    let replies: usize = answered.iter().map(|(_, n)| n).sum();
    CommandSummary {
        id: first.command,
        instruction: first.instruction,
        to: first.audience,
        by: first.sender,
        broker: first.broker,
        at: first.at,
        expires_at,
        asked,
        answered: StatusCounts {
            ok: with(CheckStatus::Ok),
            warning: with(CheckStatus::Warning),
            critical: with(CheckStatus::Critical),
            unknown: with(CheckStatus::Unknown),
        },
        done: replies >= awaited || node.now() >= expires_at,
    }
}

/// Who has yet to answer some batches of one command.
#[derive(Debug, Default)]
pub struct Outstanding {
    command: Uuid,
    /// Each with the time of its batch.
    unanswered: BTreeMap<AgentName, Time>,
    /// Those of them that can.
    awaited: BTreeSet<AgentName>,
    at: Time,
    expires_at: Time,
    last_look: Duration,
}

impl Outstanding {
    fn of(batches: &[CommandRow]) -> Self {
        let mut outstanding = Self::default();
        for batch in batches {
            (outstanding.command, outstanding.at) = (batch.command, batch.at);
            outstanding.expires_at = outstanding.expires_at.max(batch.expires_at);
            let Targets::Agents(agents) = &batch.targets else { continue };
            for (agent, boot) in agents {
                outstanding.unanswered.insert(agent.clone(), batch.at);
                outstanding.awaited.extend(boot.map(|_| agent.clone()));
            }
        }
        outstanding
    }

    fn record_reply(&mut self, row: ReplyRow) -> Reply {
        let ReplyRow { responder, server, at, status, output, metrics, facts, .. } = row;
        self.awaited.remove(responder.as_str());
        let (agent, asked_at) = self.unanswered.remove_entry(responder.as_str()).unzip();
        Reply {
            agent,
            server,
            latency_ms: millis(at.since(asked_at.unwrap_or(self.at))),
            observation: Observation { status, output, metrics },
            facts: facts.map(Box::new),
        }
    }
}

fn no_command(id: Uuid) -> Problem {
    Problem::not_found(format!("There is no command {id}; it may be past the retention."))
}
