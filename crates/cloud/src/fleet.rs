//! The master's care of the fleet: agents follow the groups' rules, and ephemeral ones that stay away go.
//!
//! A use case that changes a rule, a pin or an operator's label moves the agents and plans in the same commit. A
//! host's new labels are recorded with its link, which must not wait for a plan, so `group-rules` moves that agent
//! a moment later.
//!
//! The master times each absence of an ephemeral agent on its own monotonic clock, and starts again after any
//! outage. The removal leaves a row for servers that follow the tables, but revokes nothing, so no state has to
//! remember it.

use std::sync::Arc;
use std::time::Duration;

use roost_engine::alerting::ConditionTimer;
use roost_model::Time;
use roost_model::words::count;
use roost_state::departures::{Absence, absences, expire};
use roost_state::group_rules::{follow_labels, misplaced_agents};
use roost_state::{Draft, State};

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

/// Removals in one commit; the next round takes the rest.
const BATCH: usize = 500;

worker! {
    RuleFollower { node: Node }
}

impl Work for RuleFollower {
    const JOB: Job =
        Job::new("group-rules", "move agents by the groups' rules", Duration::from_millis(250));
    /// The last state whose agents it has dealt with.
    type Memory = Option<Arc<State>>;

    async fn round(&self, settled: &mut Self::Memory) -> Round {
        let (node, state) = (&self.node, self.node.state());
        if node.acting_epoch().is_none() {
            *settled = None;
            return Ok(None);
        }
        let agents = misplaced_agents(&state, settled.as_deref());
        if !agents.is_empty() {
            node.journal.plan(node.name().as_str(), |draft| follow_labels(draft, &agents)).await?;
        }
        *settled = Some(state);
        Ok((!agents.is_empty())
            .then(|| format!("It placed {} by rule.", count(agents.len(), "agent"))))
    }
}

worker! {
    EphemeralRemover { node: Node }
}

/// A master's unbroken watch. An outage ends it, so time in which no agent could connect counts against none.
#[derive(Debug)]
pub struct AbsenceWatch {
    epoch: i64,
    began: Time,
    timer: ConditionTimer<Absence>,
}

impl Work for EphemeralRemover {
    const JOB: Job = Job::new(
        "remove-ephemeral",
        "remove ephemeral agents that are gone",
        Duration::from_millis(250),
    );
    type Memory = Option<AbsenceWatch>;

    async fn round(&self, watch: &mut Self::Memory) -> Round {
        let node = &self.node;
        let is_steady = || node.is_healthy() && !node.own_heartbeats.is_recovering();
        let epoch = node.acting_epoch().filter(|_| is_steady());
        watch.take_if(|watch| Some(watch.epoch) != epoch);
        let Some(epoch) = epoch else { return Ok(None) };
        let AbsenceWatch { began, timer, .. } = watch.get_or_insert_with(|| AbsenceWatch {
            epoch,
            began: node.now(),
            timer: ConditionTimer::default(),
        });

        let (absences, uptime) = (absences(&node.state(), *began), node.own_heartbeats.uptime());
        timer.observe(uptime, absences.iter().map(|(absence, trigger)| (absence, *trigger)));
        let due = absences.into_iter().map(|(absence, _)| absence);
        let due = Vec::from_iter(due.filter(|it| timer.has_lasted_enough(it, uptime)).take(BATCH));
        if due.is_empty() {
            return Ok(None);
        }
        // The commit may have to wait for the end of an outage that has only just begun.
        let remove = |draft: &mut Draft| if is_steady() { expire(draft, &due) } else { Ok(()) };
        Ok(node.converge_as_master(epoch, remove).await?)
    }
}
