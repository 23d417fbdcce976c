//! What operators decide about agents: their labels, and whether rules may move them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word::word_enum;
use crate::{AgentName, LabelKey};

word_enum! {
    /// Who gave an agent a label. Of two labels with one key, the later source here counts.
    LabelSource {
        /// The agent's own `--label`.
        Host = "host",
        /// The token with which it enrolled. These labels are given once, at enrolment.
        Token = "token",
        /// An operator, in the console, with `roost label` or in a configuration file.
        Operator = "operator",
    }
}

word_enum! {
    /// What decides an agent's group. The first of these that applies counts.
    GroupSource {
        /// It is pinned to its group, or to no group, and no rule moves it until it is unpinned. Dragging it, `POST
        /// memberships`, an import, admitting it into a group and `roost pin` all pin it. Undoing a drag also takes
        /// that pin away.
        Pin = "pin",
        /// The group's rule matches it.
        Rule = "rule",
        /// It enrolled in the group, as with a token that has one. It returns there when no rule matches it any
        /// more, or when the rule's group is deleted.
        Enrolment = "enrolment",
    }
}

/// An operator's labels to set. Null removes one, which uncovers the token's or the host's label of that key.
pub type LabelPatch = BTreeMap<LabelKey, Option<String>>;

/// A change to an agent; what is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentPatch {
    /// They cover the token's and the host's labels of the same keys. Null removes one.
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    pub labels: LabelPatch,
    /// True pins it to the group that it is in. False lets the rules decide again.
    pub group_pinned: Option<bool>,
}

/// The same change to many agents, all or none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentEdit {
    pub agents: Vec<AgentName>,
    /// A search that finds the agents, in place of their names.
    pub query: Option<String>,
    /// They cover the token's and the host's labels of the same keys. Null removes one.
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    pub labels: LabelPatch,
    /// True pins each to the group that it is in. False lets the rules decide again.
    pub group_pinned: Option<bool>,
}
