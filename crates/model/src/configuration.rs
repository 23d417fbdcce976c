//! What operators configure, as one document that can be kept in a file and applied again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    AgentName, CheckName, CheckSpec, GroupName, Labels, Outcome, Problem, RuleName, RuleSpec,
    Secret, ServerName, SettingsPatch, Weight,
};

/// The largest configuration or spreadsheet, in bytes.
pub const LARGEST_FILE: usize = 4 * 1024 * 1024;

impl Problem {
    pub fn file_too_large() -> Self {
        let detail = format!("A file is at most {} MiB. Split it.", LARGEST_FILE >> 20);
        Self::new(413, "too-large", "The request is too large", detail)
    }
}

/// Groups, membership, labels, weights, checks, rules and settings. It names secrets, and holds none.
///
/// It is applied whole or not at all. A server, check or rule in it becomes as written, and a field that is left out
/// takes its default, except that a monitor keeps its `sites`. Whatever it does not name stays, unless `prune` is
/// set.
///
/// An export leaves out the URL of a rule's own webhook. The same cloud keeps that URL when the export is applied.
/// For another cloud, add `webhook` to the rule.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Configuration {
    /// Also delete the groups, checks and rules that this does not name, and the groups' rules and operators' labels
    /// that it does not give. A pruned monitor or rule is deleted at every site.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prune: bool,
    #[schema(value_type = BTreeMap<String, ServerConfiguration>)]
    pub servers: BTreeMap<ServerName, ServerConfiguration>,
    #[schema(value_type = BTreeMap<String, GroupConfiguration>)]
    pub groups: BTreeMap<GroupName, GroupConfiguration>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, AgentConfiguration>)]
    pub agents: BTreeMap<AgentName, AgentConfiguration>,
    /// Labels for the agents that searches find. Of two with one key, the later counts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<LabelsBySearch>,
    #[schema(value_type = BTreeMap<String, CheckSpec>)]
    pub checks: BTreeMap<CheckName, Map<String, Value>>,
    #[schema(value_type = BTreeMap<String, RuleSpec>)]
    pub rules: BTreeMap<RuleName, RuleSpec>,
    /// The cloud's settings that differ from their defaults. One that is left out stays as it is, and only an admin
    /// may change one.
    #[serde(skip_serializing_if = "SettingsPatch::is_empty")]
    pub settings: SettingsPatch,
}

/// What a configuration says of a server; what is left out is the default.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfiguration {
    pub weight: Weight,
    pub capacity: Option<u32>,
}

/// A group's rule and members.
///
/// A list of servers or agents must be complete: members that it does not name leave the group. If the list is left
/// out, they stay.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GroupConfiguration {
    /// The group's rule. Empty text removes it. If it is left out, the rule stays, unless `prune` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// With a `query`, the default is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    pub servers: Option<Vec<ServerName>>,
    /// In a group with a rule, these are the agents that are pinned to it. An ephemeral agent that is not listed
    /// stays where it is.
    pub agents: Option<Vec<AgentName>>,
}

/// What a configuration says of an agent; what is left out is the default.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentConfiguration {
    /// It is pinned outside every group.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ungrouped: bool,
    /// All the labels that operators give this agent, apart from those that the searches in `labels` give it.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
}

/// Operators' labels for the agents that a search finds when the configuration is applied.
///
/// Hosts that enrol later get the labels the next time that it is applied. To label them at once, put the labels on
/// their token.
///
/// The cloud keeps these entries until a configuration has the same `query` again, or sets `prune`. An export has
/// them, and names an agent only for the labels that they do not give it. So applying an export also labels the
/// agents that its searches have come to find, and restores such a label if it was removed by hand.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LabelsBySearch {
    /// A search by name, or by the labels of hosts and tokens.
    pub query: String,
    pub set: Labels,
}

/// What applying a configuration did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The summary of each event that it recorded.
    pub events: Vec<String>,
    /// The signing keys that were drawn for new webhooks, shown this once.
    #[schema(value_type = BTreeMap<String, Secret>)]
    pub secrets: BTreeMap<RuleName, Secret>,
}
