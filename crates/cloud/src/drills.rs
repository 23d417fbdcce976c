//! Begins drills, sees them through, and reads their receipts.

use std::time::Duration;

use roost_model::{Caller, Drill, DrillAgent, NewDrill, Page, Paging, Problem};
use roost_state::rehearsal::{as_it_stands, begin_drill, end_drill, end_hold, returned_drill};
use roost_state::rows::DrillRow;
use roost_store::{Result, drills};

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

worker! {
    DrillRunner { node: Node }
}

impl Work for DrillRunner {
    const JOB: Job = Job::new("drill", "carry a drill on", Duration::from_millis(250));
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        let (node, state) = (&self.node, self.node.state());
        let Some(epoch) = node.acting_epoch().filter(|_| state.drill.is_some()) else {
            return Ok(None);
        };
        let Some(drill) = returned_drill(&state, node.now()) else {
            return Ok(node.converge_as_master(epoch, end_hold).await?);
        };
        let streams = drills::all_streams(node.store()).await?;
        let gaps = drills::gaps(node.store(), &drill.receipt.server, drill.began_rev)
            .await?
            .into_iter()
            .collect();
        Ok(node
            .converge_as_master(epoch, |draft| end_drill(draft, drill.id, &streams, &gaps))
            .await?)
    }
}

pub async fn begin(node: &Node, caller: &Caller, request: NewDrill) -> Result<Drill, Problem> {
    let streams = drills::all_streams(node.store()).await?;
    node.journal.decide(caller, |draft| begin_drill(draft, request, &streams)).await
}

/// The drills, newest first.
pub async fn list_drills(node: &Node, paging: Paging) -> Result<Page<Drill>, Problem> {
    let (stored, state) = (drills::list(node.store(), paging).await?, node.state());
    Ok(stored.map(|drill| match state.drill.as_ref().filter(|row| row.id == drill.id) {
        Some(running) => as_it_stands(&state, running).receipt,
        None => drill,
    }))
}

pub async fn read_drill(node: &Node, id: i64) -> Result<Drill, Problem> {
    Ok(drill_row(node, id).await?.receipt)
}

/// A drill's agents, with those that did not land as predicted first.
pub async fn drill_agents(
    node: &Node,
    id: i64,
    paging: Paging,
) -> Result<Page<DrillAgent>, Problem> {
    let mut agents = drill_row(node, id).await?.agents;
    agents.sort_by_key(|agent| agent.actual == agent.predicted);
    Ok(paging.cut(agents))
}

async fn drill_row(node: &Node, id: i64) -> Result<DrillRow, Problem> {
    let state = node.state();
    if let Some(running) = state.drill.as_ref().filter(|row| row.id == id) {
        return Ok(as_it_stands(&state, running));
    }
    let missing = || {
        Problem::not_found(format!("There is no drill {id}. Take an id from the list of drills."))
    };
    drills::read(node.store(), id).await?.ok_or_else(missing)
}
