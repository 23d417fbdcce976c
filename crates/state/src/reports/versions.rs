//! Which versions of Roost the servers and the agents run.

use std::collections::{BTreeMap, BTreeSet};

use roost_model::VersionCount;

use crate::state::State;

pub(super) fn agents_by_version(state: &State) -> BTreeMap<&str, usize> {
    let mut versions = BTreeMap::new();
    for (cohort, agents) in state.agents.cohorts() {
        *versions.entry(cohort.version.as_str()).or_default() += agents;
    }
    versions
}

/// The version that most servers run comes first, and of the rest, the one that most agents run.
pub fn list_versions(state: &State) -> Vec<VersionCount> {
    let agents = agents_by_version(state);
    let servers = || state.servers.values().map(|server| server.version.as_str());
    let count = |version: &str| VersionCount {
        version: version.to_owned(),
        server_count: servers().filter(|it| *it == version).count(),
        agent_count: agents.get(version).copied().unwrap_or(0),
    };
    let versions = BTreeSet::from_iter(servers().chain(agents.keys().copied()));
    let mut counts = Vec::from_iter(versions.into_iter().map(count));
    counts.sort_by_key(|it| std::cmp::Reverse((it.server_count, it.agent_count)));
    counts
}
