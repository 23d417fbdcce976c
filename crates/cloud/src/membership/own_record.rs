//! Keeps this server's own row true.

use std::time::Instant;

use roost_engine::liveness::LOOK_INTERVAL;
use roost_engine::steering::settling_time;
use roost_model::ClockStep;
use roost_state::membership::{OwnFacts, update_own_record};
use roost_state::rows::Duty;

use crate::links::Hub;
use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

worker! {
    OwnRecord { node: Node, hub: Hub }
}

#[derive(Debug, Default)]
pub struct OwnMemory {
    /// The generation that this server is in, and when it began here.
    generation: Option<(i64, Instant)>,
    clock_steps: Vec<ClockStep>,
}

impl Work for OwnRecord {
    const JOB: Job = Job::new("own-record", "keep its own record", LOOK_INTERVAL);
    type Memory = OwnMemory;

    async fn round(&self, memory: &mut OwnMemory) -> Round {
        let (node, state) = (&self.node, self.node.state());
        let Some(own) = node.own_row(&state).filter(|_| node.is_healthy()) else { return Ok(None) };
        memory.generation.take_if(|(generation, _)| *generation != own.generation);
        let (_, began) = *memory.generation.get_or_insert((own.generation, Instant::now()));
        memory.clock_steps.extend(node.own_heartbeats.take_clock_steps());

        let is_settled =
            began.elapsed() >= settling_time(node.settings.timing.steady, &own.crashes, own.since);
        let is_draining = matches!(own.duty, Duty::Draining { .. });
        let facts = OwnFacts {
            settled_in: is_settled.then_some(own.generation),
            is_emptied: is_draining && self.hub.attached() == 0,
            clock_steps: &memory.clock_steps,
        };
        let summary = node.converge(|draft| update_own_record(draft, facts)).await?;
        memory.clock_steps.clear();
        Ok(summary)
    }
}
