//! Decides every agent's failover list.
//!
//! The rules, in order of rank:
//!
//! 1. Every list names every server once, the agent's own group first.
//! 2. Primaries are even by weight inside each group; the other agents level the total load.
//! 3. Survivors are even too, and every later position is spread over the servers.
//! 4. Little changes.
//!
//! Agents that agree on their earlier choices form a *branch*: they meet the same failures together.
//! Rules 2 and 3 follow from two conditions on each position. Within a branch, every server has its
//! *quota*, which is its exact share rounded up or down. Across branches, the roundings cancel, so
//! that no server runs up a *debt*. [`plan`] repairs whatever breaks a condition and touches nothing
//! else. A [`Census`] keeps count of both, so that it can enrol agents, or repair what a few of them
//! have upset, without reading the others. `docs/planner.md` tells more.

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
