//! Partition events: who changed what, from what to what, and why.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::word::word_enum;
use crate::{Severity, Time};

word_enum! {
    /// What a partition event records.
    EventKind {
        ServerJoined = "server_joined",
        ServerStarted = "server_started",
        ServerStopped = "server_stopped",
        ServerDown = "server_down",
        ServerUnreachable = "server_unreachable",
        ServerEdited = "server_edited",
        ServerRemoved = "server_removed",
        MaintenanceStarted = "maintenance_started",
        MaintenanceEnded = "maintenance_ended",
        DrainStarted = "drain_started",
        DrainCancelled = "drain_cancelled",
        PaceChanged = "pace_changed",
        RebalanceCancelled = "rebalance_cancelled",
        DrillStarted = "drill_started",
        DrillEnded = "drill_ended",
        RolloutStarted = "rollout_started",
        RolloutChanged = "rollout_changed",
        RolloutEnded = "rollout_ended",
        MasterChanged = "master_changed",
        ClockStepped = "clock_stepped",
        AgentsEnrolled = "agents_enrolled",
        AgentsRemoved = "agents_removed",
        AgentsEdited = "agents_edited",
        AgentConflict = "agent_conflict",
        GroupCreated = "group_created",
        GroupRenamed = "group_renamed",
        GroupRuleChanged = "group_rule_changed",
        GroupDeleted = "group_deleted",
        MembersMoved = "members_moved",
        CheckSaved = "check_saved",
        CheckDeleted = "check_deleted",
        CommandSent = "command_sent",
        NotificationsChanged = "notifications_changed",
        WindowChanged = "window_changed",
        AlertsHandled = "alerts_handled",
        SitesChanged = "sites_changed",
        Replicated = "replicated",
        Renamed = "renamed",
        Rebalanced = "rebalanced",
        EventsPurged = "events_purged",
        SettingsChanged = "settings_changed",
        SecretChanged = "secret_changed",
        AuthorityChanged = "authority_changed",
        AccessChanged = "access_changed",
        DatabaseWentBack = "database_went_back",
        /// No server wrote to the database for a time.
        Blackout = "blackout",
        /// Agents that had no server for 5 s or more have one again. One event names them all, with each one's time.
        AgentsDark = "agents_dark",
        LabelsChanged = "labels_changed",
        SignedIn = "signed_in",
        SignedOut = "signed_out",
        /// A change that has no kind of its own, such as that of a shared search.
        Edited = "edited",
        /// Recorded by a server of a later release.
        Other = "other",
    }
}

impl EventKind {
    /// Whether it belongs in the audit trail even if no user or token of this site caused it.
    pub const fn is_always_audited(self) -> bool {
        matches!(
            self,
            Self::AccessChanged
                | Self::SignedIn
                | Self::SignedOut
                | Self::SettingsChanged
                | Self::SecretChanged
                | Self::SitesChanged
                | Self::Replicated
                | Self::Renamed
        )
    }

    /// How much such an event matters to whoever reads a list of them.
    pub const fn severity(self) -> Severity {
        match self {
            Self::ServerDown | Self::DatabaseWentBack | Self::AgentConflict | Self::Blackout => {
                Severity::Critical
            }
            Self::MaintenanceStarted
            | Self::DrainStarted
            | Self::ClockStepped
            | Self::ServerUnreachable
            | Self::AgentsDark => Severity::Warning,
            _ => Severity::Note,
        }
    }
}

word_enum! {
    /// The kind of thing that a change is about.
    SubjectKind {
        Server = "server",
        Agent = "agent",
        Group = "group",
        Check = "check",
        Cloud = "cloud",
    }
}

word_enum! {
    /// Whether an actor is a user or a token, since the two can have the same name.
    ActorKind {
        User = "user",
        Token = "token",
    }
}

/// One record of a change.
///
/// Every change that a user or a token makes leaves an event, and so does each sign-in and sign-out. Only a private
/// search leaves none. Every viewer can read events, so they hold no secret: a password or a key reads `[hidden]`, a
/// URL is cut to its host, and recipients are only counted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub id: i64,
    pub at: Time,
    pub kind: EventKind,
    /// The user, token or server that did it.
    pub actor: String,
    /// Null for what servers do, even as a later step of somebody's drain, drill or rollout. It is also null for a
    /// command that opens the database itself, for federation, and in what release 0.1.0 recorded.
    #[serde(default)]
    pub actor_kind: Option<ActorKind>,
    /// From where a user or a token did it: the client's address, `command line` for a command that opens the
    /// database itself, or `federation`. Behind a proxy it is the proxy's address, unless the servers have
    /// `--trusted-proxy`. Null for what servers do.
    #[serde(default)]
    pub origin: Option<String>,
    pub summary: String,
    /// Why: an operator's reason, or the evidence for a verdict.
    pub reason: Option<String>,
    /// How many agents got another primary.
    pub moved: usize,
    /// The first five changes; `events/{id}/changes` and `audit.jsonl` have them all.
    pub changes: Vec<FieldChange>,
    pub change_count: usize,
    /// The failover that this event began or belongs to.
    pub failover: Option<i64>,
}

/// One field of one thing, before and after an event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = Change)]
pub struct FieldChange {
    pub subject_kind: SubjectKind,
    pub subject: String,
    /// Such as `mode`, `group`, `weight`, `endpoint`, `primary` or `master`.
    pub field: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Which events are wanted.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventQuery {
    /// A search, such as `kind:server_down server:east-1 upgrade`.
    pub q: Option<String>,
    /// Only events at or after this time.
    pub since: Option<Time>,
    /// Only events before this time.
    pub until: Option<Time>,
}

/// Which part of the audit trail is wanted.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// A search, such as `actor:admin kind:signed_in`.
    pub q: Option<String>,
    /// Only events at or after this time.
    pub since: Option<Time>,
    /// Only events before this time.
    pub until: Option<Time>,
    /// Only events with a greater id. A collector gives the last id that it has.
    pub after: Option<u64>,
    /// At most this many events; all of them by default.
    pub limit: Option<u32>,
}

/// Which events to purge.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Purge {
    /// Purge the events before this time; all of them by default. The audit trail stays for its retention.
    pub before: Option<Time>,
}
