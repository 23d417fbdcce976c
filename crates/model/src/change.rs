//! The change log: each thing that has happened to the cloud's state, in the order of its commits.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::{
    AgentName, AlertSubject, CheckName, CheckStatus, DrillState, Endpoint, GroupName, Labels,
    Limit, Mode, PeerName, Role, RolloutState, SecretName, ServerName, TermCause, Time, TokenName,
    Weight,
};

#[derive(Debug, Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ChangeQuery {
    /// The last revision that the reader has. The default is 0.
    #[serde(default)]
    #[param(required = false)]
    pub after: u64,
    /// The page ends with the revision that reaches this many changes.
    #[serde(default)]
    #[param(value_type = Option<u32>, maximum = 1000, default = 100)]
    pub limit: Limit,
}

/// Whole revisions, oldest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangePage {
    pub items: Vec<LoggedChange>,
    /// How many items this page has.
    pub total: usize,
    /// The last revision that this page covers, which is the `after` of the next.
    pub through: i64,
    /// There are later revisions.
    pub more: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LoggedChange {
    pub revision: i64,
    pub at: Time,
    /// The user, token or server that made it; null for a gap.
    pub by: Option<String>,
    #[serde(flatten)]
    pub fact: Fact,
}

/// What changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Fact {
    /// The log lacks the revisions from `first_revision` to this one. They are past the retention, or a server
    /// of an earlier release made them. They ended no later than `at`.
    Gap {
        first_revision: i64,
    },
    GroupCreated {
        group: GroupName,
        group_id: Uuid,
    },
    GroupRenamed {
        group: GroupName,
        group_id: Uuid,
        from: GroupName,
    },
    GroupRuleChanged {
        group: GroupName,
        group_id: Uuid,
        query: Option<String>,
        priority: i32,
    },
    GroupDeleted {
        group: GroupName,
        group_id: Uuid,
    },
    ServerJoined(ChangedServer),
    ServerStarted(ChangedServer),
    ServerEdited(ChangedServer),
    DrainStarted(ChangedServer),
    /// Its agents lose their links, with no change for each.
    MaintenanceStarted(ChangedServer),
    /// Its maintenance or its drain has ended.
    ServerReturned(ChangedServer),
    ServerStopping(ChangedServer),
    /// Its agents lose their links, with no change for each.
    ServerDown(ChangedServer),
    ServerRemoved(ChangedServer),
    TermBegan {
        server: ServerName,
        epoch: i64,
        cause: TermCause,
    },
    TermEnded {
        server: ServerName,
        epoch: i64,
        cause: TermCause,
    },
    AgentEnrolled {
        agent: AgentName,
        group: Option<GroupName>,
        group_id: Option<Uuid>,
        labels: Labels,
        version: String,
    },
    AgentRegrouped {
        agent: AgentName,
        group: Option<GroupName>,
        group_id: Option<Uuid>,
        /// No rule moves it.
        #[serde(default)]
        group_pinned: bool,
    },
    AgentListChanged {
        agent: AgentName,
        failover_list: Vec<ServerName>,
    },
    AgentConnected {
        agent: AgentName,
        server: ServerName,
        pinned: bool,
    },
    AgentDisconnected {
        agent: AgentName,
        server: ServerName,
        stopped: bool,
    },
    AgentPinChanged {
        agent: AgentName,
        server: ServerName,
        pinned: bool,
    },
    AgentDescribed {
        agent: AgentName,
        labels: Labels,
        version: String,
    },
    AgentCloned {
        agent: AgentName,
        address: String,
    },
    AgentRemoved {
        agent: AgentName,
    },
    MonitorChanged {
        check: CheckName,
        check_id: Uuid,
        owner: Option<ServerName>,
        status: CheckStatus,
    },
    AlertOpened(ChangedAlert),
    AlertChanged(ChangedAlert),
    AlertResolved(ChangedAlert),
    /// With no agents, the rebalance is over.
    RebalanceChanged {
        agent_count: usize,
    },
    DrillChanged {
        drill: i64,
        server: ServerName,
        state: DrillState,
    },
    RolloutChanged {
        rollout: i64,
        state: RolloutState,
        waiting_for: Option<ServerName>,
    },
    CommandSent {
        command: Uuid,
    },
    /// `object` is a word such as `check`, `monitor`, `rule`, `destination`, `window`, `search` or `user`.
    ObjectChanged {
        object: String,
        id: Uuid,
        name: String,
        deleted: bool,
    },
    TokenChanged {
        token: TokenName,
        token_id: Uuid,
        revoked: bool,
    },
    PeerChanged {
        peer: PeerName,
        deleted: bool,
    },
    SettingChanged {
        setting: String,
    },
    SecretChanged {
        secret: SecretName,
        deleted: bool,
    },
    /// A kind that a later release has added.
    #[serde(other)]
    Other,
}

/// A server as it is after the change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangedServer {
    pub server: ServerName,
    pub mode: Mode,
    pub group: Option<GroupName>,
    pub group_id: Option<Uuid>,
    pub weight: Weight,
    pub capacity: Option<u32>,
    pub endpoint: Endpoint,
}

/// An alert as it is after the change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangedAlert {
    pub alert_id: Uuid,
    pub subject: AlertSubject,
    pub severity: CheckStatus,
    pub summary: String,
    pub acknowledged: bool,
}

impl Fact {
    /// The least role that is shown it, which is that of the route that lists its subject.
    pub fn role(&self) -> Role {
        match self {
            Self::TokenChanged { .. } => Role::Admin,
            Self::ObjectChanged { object, .. } if object == "user" => Role::Admin,
            Self::ObjectChanged { object, .. } if object == "destination" => Role::Operator,
            _ => Role::Viewer,
        }
    }
}
