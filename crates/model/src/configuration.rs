//! What operators configure, as one document that can be kept in a file and applied again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    AgentName, CheckName, CheckSpec, GroupName, Outcome, Problem, RuleName, RuleSpec, Secret,
    ServerName, SettingsPatch, Weight,
};

/// The largest configuration or spreadsheet, in bytes.
pub const LARGEST_FILE: usize = 4 * 1024 * 1024;

impl Problem {
    pub fn file_too_large() -> Self {
        let detail = format!("A file is at most {} MiB. Split it.", LARGEST_FILE >> 20);
        Self::new(413, "too-large", "The request is too large", detail)
    }
}

/// Groups, membership, weights, checks, rules and settings. It names secrets, and holds none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Configuration {
    /// Also delete the groups, checks and rules that this does not name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prune: bool,
    #[schema(value_type = BTreeMap<String, ServerConfiguration>)]
    pub servers: BTreeMap<ServerName, ServerConfiguration>,
    #[schema(value_type = BTreeMap<String, GroupConfiguration>)]
    pub groups: BTreeMap<GroupName, GroupConfiguration>,
    #[schema(value_type = BTreeMap<String, CheckSpec>)]
    pub checks: BTreeMap<CheckName, Map<String, Value>>,
    #[schema(value_type = BTreeMap<String, RuleSpec>)]
    pub rules: BTreeMap<RuleName, RuleSpec>,
    /// The cloud's settings that differ from their defaults. One that is left out stays as it is.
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

/// A group's members. A list that is given is the whole of them, and one that is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GroupConfiguration {
    pub servers: Option<Vec<ServerName>>,
    pub agents: Option<Vec<AgentName>>,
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
