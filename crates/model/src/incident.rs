//! Incidents, and what the person on call does with their alerts.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::word::word_enum;
use crate::{AlertKind, CheckStatus, DestinationName, Notification, RuleName, Time, WindowName};

/// Alerts that began together from one cause. An alert that is related to no other is an incident by itself.
///
/// **Which alerts belong together.** Agents that are down, or that dropped results, are one incident if each began
/// within 6 s of another. For one check on several agents, that time is longer by the check's interval, of which at
/// most 5 minutes count. For monitors it is longer by the longest of their intervals, and they must also probe the
/// same host or be ten or more. Servers are one incident if each went down within 6 s of another. A dead
/// server is always one incident with the agents that lost it and found no other, with its group if that has no
/// server left, and with the change of master. So is failing storage with the results that agents drop meanwhile.
///
/// Two different checks on agents are never grouped. A monitor that several sites probe is an incident by itself,
/// with the same id at all of them. A check that was failing before its agent went down stays in the incident that
/// it has.
///
/// **How agents are divided.** Agents that fail together are divided further if a label or a group explains some of
/// them. To do so, it must account for at least a quarter of them. Its agents must also fail at least four times as
/// often as the others, or nearly all fail while most others do not. So a host in `dc=west` that dies while
/// `dc=east` is cut off is an incident of its own. A label that half of the fleet has, such as `env=prod`, explains
/// a failure only if half of its agents fail.
///
/// Ten or more agents that fail together and that nothing explains are still one incident. Fewer than ten are an
/// incident each, unless they have the same labels and are half of the fleet. Ten or more monitors are divided in
/// the same way, with the host that they probe as their one label.
///
/// **When it is sent.** Roost sees the other agents go silent during the first one's grace, so a lone alert is sent
/// at once. If other alerts are about to open, the first notification waits up to 1.5 s in order to list them. An
/// incident is sent again when its worst severity rises. It is also sent again when it has doubled in size, but not
/// within 10 s of the last notification. Any other alert that joins is sent at most 30 s after it opens, unless it
/// has been acknowledged. If a rule matches only some of the alerts, its destination gets the incident's summary
/// with those alerts, and the resolution when they are over.
///
/// **When it ends.** An incident keeps its id through a change of master, and ends with its last alert. It does not
/// wait for a `master_changed` that followed from a dead server. That alert stays open for its ten minutes.
/// If a server or storage recovers before the alerts that followed from it, the summary says so and describes
/// what is left.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Incident {
    pub id: Uuid,
    /// The kind of the alert that is its cause.
    pub kind: AlertKind,
    /// The worst severity of its open alerts.
    pub severity: CheckStatus,
    /// What its alerts share.
    pub summary: String,
    /// When the trouble began, which is before any grace ran out.
    pub began_at: Time,
    pub opened_at: Time,
    /// Null until it ends.
    pub resolved_at: Option<Time>,
    /// How many alerts it has had. The search `incident:ID` finds them.
    pub alert_count: usize,
    /// How many of them are open. A `master_changed` can be, even after the incident has ended.
    pub open_count: usize,
    /// How many of its open alerts are acknowledged.
    pub acknowledged_count: usize,
    /// How many of its open alerts are silenced.
    pub silenced_count: usize,
    /// A search for its agents, if it has any. Once it is over, this may find others like them too.
    pub agent_query: Option<String>,
    /// A search by names or by what its agents share, which also works at a time before their alerts opened.
    pub replay_query: Option<String>,
}

word_enum! {
    /// What can be done with open alerts.
    AlertAction {
        /// Shows that someone is working on them, and stops their reminders.
        Acknowledge = "acknowledge",
        Unacknowledge = "unacknowledge",
        Comment = "comment",
        /// Opens a window that begins now and is deleted when it is over. A silence of a search also covers later
        /// alerts that match. It covers exactly the alerts that are open now, up to 1,000, if it is given ids, an
        /// incident of at most that size, or a search with `is:acknowledged` or `is:silenced`. Those stay silenced
        /// if they resolve and open again.
        Silence = "silence",
    }
}

/// An action on the open alerts that have these `ids`, or on all that `query` finds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AlertHandling {
    pub action: AlertAction,
    /// The ids of up to 1,000 alerts.
    #[serde(default)]
    pub ids: Vec<Uuid>,
    /// A search, in place of `ids`. Empty text finds every open alert.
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
    /// How many agents those alerts are about. For a silence, it counts all agents whose alerts it would silence.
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
    /// How many alerts match. A webhook and Alertmanager get each of them.
    pub alert_count: usize,
    /// How many incidents those alerts form. Slack, e-mail and PagerDuty get each of them.
    pub incident_count: usize,
    /// How many further alerts match, but were silenced by a window.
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
