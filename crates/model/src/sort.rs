//! What each paged list can be sorted by. A key is the name of a field of the list's items.

use crate::{
    AgentBehind, Alert, Availability, Check, CheckState, CommandSummary, Conflict, Drill,
    DrillAgent, Event, Failover, FieldChange, Incident, MaintenanceWindow, MonitorChange, Move,
    Notification, Rank, Ranked, RefusedAgent, Rollout, Token, User,
};

/// An order that a list was asked for, in place of its usual one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Order {
    /// One of the list's [`Sortable::KEYS`].
    pub key: &'static str,
    pub descending: bool,
}

/// The item of a list that takes `sort` and `descending`.
pub trait Sortable {
    const KEYS: &[&str];
}

/// The item of a list that is sorted in memory. The others are sorted by the database.
pub trait SortedInMemory: Sortable {
    fn rank_by(&self, key: &str) -> Rank;
}

macro_rules! in_memory {
    ($($item:ty: |$it:ident| { $($key:literal => $value:expr,)+ })+) => {$(
        impl Sortable for $item {
            const KEYS: &[&str] = &[$($key),+];
        }

        impl SortedInMemory for $item {
            fn rank_by(&self, key: &str) -> Rank {
                let $it = self;
                match key {
                    $($key => $value.rank(),)+
                    _ => Rank::Absent,
                }
            }
        }
    )+};
}

macro_rules! in_the_database {
    ($($item:ty: $($key:literal)+,)+) => {$(
        impl Sortable for $item {
            const KEYS: &[&str] = &[$($key),+];
        }
    )+};
}

in_memory! {
    AgentBehind: |it| {
        "name" => it.name,
        "version" => it.version,
        "since" => it.since,
    }
    Alert: |it| {
        "severity" => it.severity,
        "summary" => it.summary,
        "kind" => it.subject.kind.as_str(),
        "opened_at" => it.opened_at,
        "resolved_at" => it.resolved_at,
    }
    Availability: |it| {
        "name" => it.name,
        "percent" => it.percent.map(|percent| (percent * 1e12) as u64),
        "down_ms" => it.down_ms,
        "planned_ms" => it.planned_ms,
        "unknown_ms" => it.unknown_ms,
        "outage_count" => it.outage_count,
        "longest_outage_ms" => it.longest_outage_ms,
    }
    Check: |it| {
        "name" => it.name,
        "status" => it.status,
        "kind" => it.spec.kind.as_str(),
        "target" => it.spec.target,
        "interval_ms" => it.spec.interval_ms,
        "runs_on" => it.spec.runs_on,
        "agents" => it.agents.ok + it.agents.warning + it.agents.critical + it.agents.unknown,
    }
    CheckState: |it| {
        "agent" => it.agent,
        "status" => it.status,
        "latest.at" => it.latest.as_ref().map(|result| result.at),
        "latest.output" => it.latest.as_ref().map(|result| result.observation.output.clone()),
    }
    Conflict: |it| {
        "name" => it.name,
        "field" => it.field,
        "kept.site" => it.kept.as_ref().map(|kept| kept.site.to_string()),
        "lost.site" => it.lost.site.to_string(),
    }
    Drill: |it| {
        "began_at" => it.began_at,
        "server" => it.server,
        "state" => it.state.as_str(),
        "as_predicted" => it.as_predicted,
        "worst_move_ms" => it.worst_move_ms,
        "results.lost" => it.results.map(|results| results.lost),
        "by" => it.by,
    }
    DrillAgent: |it| {
        "agent" => it.agent,
        "predicted" => it.predicted,
        "actual" => it.actual,
        "move_ms" => it.move_ms,
    }
    Incident: |it| {
        "severity" => it.severity,
        "summary" => it.summary,
        "alert_count" => it.alert_count,
        "opened_at" => it.opened_at,
        "resolved_at" => it.resolved_at,
    }
    Rollout: |it| {
        "began_at" => it.began_at,
        "state" => it.state.as_str(),
        "by" => it.by,
    }
    MaintenanceWindow: |it| {
        "name" => it.name,
        "active" => it.active,
        "reason" => it.reason,
        "query" => it.query,
        "start" => it.start,
        "begins_at" => it.begins_at,
    }
    RefusedAgent: |it| {
        "name" => it.name,
        "address" => it.address,
        "reason" => it.reason.as_str(),
        "detail" => it.detail,
        "last_at" => it.last_at,
    }
    Token: |it| {
        "name" => it.name,
        "role" => it.role,
        "owner" => it.owner,
        "group" => it.group,
        "created_at" => it.created_at,
        "expires_at" => it.expires_at,
        "last_used_at" => it.last_used_at,
    }
    User: |it| {
        "name" => it.name,
        "role" => it.role,
        "issuer" => it.issuer,
        "disabled" => it.disabled,
        "last_used_at" => it.last_used_at,
    }
}

in_the_database! {
    CommandSummary: "at" "action" "to" "by" "answered",
    Event: "at" "kind" "summary" "actor",
    Failover: "at" "server" "cause" "actor" "succession.epoch" "evidence.agent_count",
    FieldChange: "subject_kind" "subject" "field",
    MonitorChange: "at" "status" "owner" "epoch" "output",
    Move: "at" "agent" "to" "choice" "cause" "gap_ms",
    Notification: "queued_at" "rule" "delivery" "attempted_at",
}
