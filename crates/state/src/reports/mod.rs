//! What operators read of the present. It needs only the state, so it is there even while the database is not.

mod agent_index;
mod agent_search;
mod agents;
mod availability;
mod checks;
mod group_reason;
mod reachability;
mod servers;
mod sets;
mod updates;
mod versions;

pub use self::agent_index::AgentIndex;
pub use self::agent_search::search_agents;
pub(crate) use self::agent_search::search_among;
pub(crate) use self::agents::Seen;
pub use self::agents::{
    agent_versions, all_agents, count_agents, count_conflicts, describe_agent, list_labels,
    list_refused_agents, read_agent,
};
pub use self::availability::{aftermath_of, describe_failover, describe_term, read_master};
pub use self::checks::{
    Statuses, check_notes, check_states, describe_check, ledger_of, matches_check,
};
pub use self::reachability::{reachability, whereabouts};
pub use self::servers::{
    count_without_fallback, describe_group, describe_groups, describe_servers, read_server,
    topology,
};
pub use self::sets::{Division, agent_sets};
pub use self::updates::{TopologyTracker, changed_topics, whole_topology};
pub use self::versions::list_versions;
