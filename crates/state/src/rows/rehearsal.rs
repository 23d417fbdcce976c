//! The rebalance that is under way, and drills.

use std::collections::BTreeSet;

use roost_model::{AgentName, DeliveryLedger, Drill, DrillAgent, Maintenance, Pace, Time};
use serde::{Deserialize, Serialize};

/// There is one at a time: a change that is made meanwhile adds to it.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct RebalanceRow {
    pub id: i64,
    pub started_by: String,
    pub since: Time,
    pub pace: Pace,
    /// All that it has had to move; none once it is over.
    pub agents: BTreeSet<AgentName>,
    pub rev: i64,
}

/// All that any server needs to see a drill through.
#[derive(Debug, Clone, PartialEq)]
pub struct DrillRow {
    /// That of the event which began it.
    pub id: i64,
    pub receipt: Drill,
    pub agents: Vec<DrillAgent>,
    /// The one that it began. Any other is an operator's, and not the drill's to end.
    pub maintenance: Maintenance,
    /// The sum of its agents' ledgers when it began.
    pub baseline: DeliveryLedger,
    pub began_rev: i64,
    pub ended_at: Option<Time>,
    pub rev: i64,
}
