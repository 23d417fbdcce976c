//! Incidents, and what the person on call does with their alerts.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::word::word_enum;
use crate::{AlertKind, CheckStatus, DestinationName, Notification, RuleName, Time, WindowName};

/// Alerts that began together from one cause. An alert that is related to no other is an incident by itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Incident {
    pub id: Uuid,
    /// The kind of the alert that is its cause.
    pub kind: AlertKind,
    /// The worst of its open alerts.
    pub severity: CheckStatus,
    /// What its alerts share.
    pub summary: String,
    /// When the trouble began, which is before any grace ran out.
    pub began_at: Time,
    pub opened_at: Time,
    /// Null while any of its alerts is open.
    pub resolved_at: Option<Time>,
    /// How many alerts it has had. The search `incident:ID` finds them.
    pub alert_count: usize,
    pub open_count: usize,
    /// Of the open ones.
    pub acknowledged_count: usize,
    pub silenced_count: usize,
    /// A search for its agents, if it has any. Once it is over, this may find others like them too.
    pub agent_query: Option<String>,
    /// A search by names or by what its agents share, which also works at a time before their alerts opened.
    pub replay_query: Option<String>,
}

word_enum! {
    /// What can be done with open alerts.
    AlertAction {
        Acknowledge = "acknowledge",
        Unacknowledge = "unacknowledge",
        Comment = "comment",
        /// Opens a maintenance window that begins now.
        Silence = "silence",
    }
}

/// An action on the open alerts that have these `ids`, or on all that `query` finds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AlertHandling {
    pub action: AlertAction,
    /// Up to 1,000.
    #[serde(default)]
    pub ids: Vec<Uuid>,
    /// In place of `ids`. Empty text finds every open alert.
    pub query: Option<String>,
    /// Up to 500 characters. It is added to each alert or, for a silence, is the window's reason.
    pub comment: Option<String>,
    /// How long a silence lasts: from a second to a week, and an hour by default.
    pub duration_ms: Option<u64>,
}

/// What an action on alerts did, or would do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AlertsHandled {
    pub summary: String,
    pub alert_count: usize,
    /// The agents of those alerts. For a silence, all whose alerts it would keep quiet.
    pub agent_count: usize,
    /// The window that a silence opened.
    pub window: Option<WindowName>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct HandlingOptions {
    /// Change nothing, and say what it would cover.
    #[param(required = false)]
    pub dry_run: bool,
}

/// Who was told of an alert.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertAudience {
    /// The rules that were told of it and, while it is open, any others that match it.
    pub rules: Vec<MatchedRule>,
    /// Oldest first: its own notifications, and those of its incident that stood for it.
    pub deliveries: Vec<Notification>,
    /// Why nothing has been sent, or nothing is being sent now.
    pub silence: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct MatchedRule {
    pub rule: RuleName,
    /// Null if the rule has a webhook of its own, or has been deleted.
    pub destination: Option<DestinationName>,
}

/// What a rule would have been told of in the last day.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RulePreview {
    /// A webhook and Alertmanager get each of these.
    pub alert_count: usize,
    /// Slack, e-mail and PagerDuty get each of these.
    pub incident_count: usize,
    /// Further alerts that match, and that a window kept quiet.
    pub silenced_count: usize,
    /// The day had more alerts than were looked at, so the counts may be too low.
    pub partial: bool,
    /// The last few incidents, newest first.
    pub latest: Vec<PreviewedIncident>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PreviewedIncident {
    pub opened_at: Time,
    pub summary: String,
    /// How many of its alerts match.
    pub alert_count: usize,
}
