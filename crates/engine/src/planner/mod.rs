//! Decides every agent's failover list.
//!
//! The rules, in order of rank:
//!
//! 1. Every list names every server once, the agent's own group first.
//! 2. Primaries are even by weight inside each group; the other agents level the total load.
//! 3. Survivors are even too, and every later position is spread over the servers.
//! 4. Little changes. Planning again changes nothing, and the order of the input does not matter.
//!
//! Agents that agree on their earlier choices form a *branch*: they meet the same failures together.
//! Rules 2 and 3 follow from two conditions on each position. Within a branch, every server has its
//! *quota*, which is its exact share rounded up or down. Across branches, the roundings cancel, so
//! that no server runs up a *debt*. [`plan`] repairs whatever breaks a condition and touches nothing
//! else. A [`Census`] keeps count of both, so that it can enrol agents, or repair what a few of them
//! have upset, without reading the others.
//!
//! Each list is mended first: servers that are gone or repeated drop out, missing ones are appended, and the
//! agent's group moves to the front. From then on it changes only by swaps, one position at a time. The time grows
//! with the number of agents, and with the square of the number of servers.
//!
//! An agent keeps its choice while the quota lasts, and a share is rounded up where that saves a change. The agents
//! that must leave are taken evenly from their later choices, so that nobody has to make up for them. The servers
//! outside a group start again from one branch, so the loss of a whole group is even too.
//!
//! The planner has these limits:
//!
//! - Rule 3 is about each group's own agents. Ungrouped agents that fill in around groups end only as even as their
//!   primaries were.
//! - A group's shares are rounded first. With unequal weights and both grouped and ungrouped agents, one more
//!   primary may therefore move than the best rounding would need.
//! - A plan after enrolments usually changes nothing. It can move ungrouped agents if grouped ones enrolled after
//!   them. It can change some later choices if weights are unequal, or if tens of thousands of agents have enrolled
//!   since the last plan.
//! - With unequal weights, that plan can also move a primary. Weights of 1, 1, 2 and 2 allow 14 agents to be shared
//!   as 3, 3, 4 and 4, but demand 5 for both large servers at 15, which one newcomer cannot give them.
//! - A census's repair keeps every quota, but makes no trades. With unequal weights it can move one more primary
//!   than a plan would.

mod branch;
mod branches;
mod census;
mod cohort;
mod debt;
mod draft;
mod quota;
mod repair;
mod revision;
mod roll;
mod servers;
mod sharing;
mod tier;
mod trading;

use roost_model::ServerName;
use roost_model::layout::Layout;

pub use self::census::{Census, Lists};
use self::cohort::Cohort;
use self::servers::Servers;

/// The new list of each agent, in the order of `layout.agents`.
pub fn plan(layout: &Layout) -> Vec<Vec<ServerName>> {
    let servers = Servers::new(&layout.servers);
    let mut cohorts = Cohort::gather(&layout.agents, &servers);
    repair::repair(&mut cohorts, &servers);

    let mut lists = vec![Vec::new(); layout.agents.len()];
    for draft in cohorts.iter().flat_map(|cohort| &cohort.drafts) {
        lists[draft.agent] = servers.names(draft.list());
    }
    lists
}
