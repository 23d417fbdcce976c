//! Reads alerts and notifications, most of which only the database holds.

use std::collections::BTreeMap;

use roost_model::search::{AlertField, Search};
use roost_model::{Alert, Caller, Notification, Page, Paging, Problem, SearchQuery};
use roost_state::alerting::{
    describe_notification, failing_destinations, list_alerts, rule_routes,
};
use roost_state::incidents::named_incident;
use roost_state::rows::AlertRow;
use roost_store::{Result, incidents, outbox};

use super::emergency::UnstoredAlert;
use crate::node::Node;

/// How many resolved alerts a list reaches back over.
pub(super) const REMEMBERED: u32 = 2_000;

pub async fn search_alerts(
    node: &Node,
    unstored: &UnstoredAlert,
    query: &SearchQuery,
    paging: Paging,
) -> Result<Page<Alert>, Problem> {
    let state = node.state();
    let resolved =
        resolved_alerts(node, &Search::checked(query.q.as_deref().unwrap_or_default())?).await;
    list_alerts(&state, resolved, unstored.get(), query, paging, node.now())
}

/// The resolved alerts that a search reaches back over.
pub(super) async fn resolved_alerts(node: &Node, search: &Search<AlertField>) -> Vec<AlertRow> {
    if search.wants_only_open() {
        return Vec::new();
    }
    node.if_at_hand(incidents::resolved_alerts(node.store(), named_incident(search), REMEMBERED))
        .await
}

/// The delivery log, newest first.
pub async fn list_notifications(
    node: &Node,
    caller: &Caller,
    paging: Paging,
) -> Result<Page<Notification>, Problem> {
    let (rows, state) = (outbox::notifications(node.store(), paging).await?, node.state());
    Ok(rows.map(|row| describe_notification(&state, row, caller)))
}

/// How notifications to one destination stand.
#[derive(Debug)]
pub struct DeliveryHealth {
    /// Or the rule, if that has a webhook of its own.
    pub destination: String,
    pub is_failing: bool,
    pub pending: u64,
}

/// One for each destination that a rule uses.
pub async fn delivery_health(node: &Node) -> Vec<DeliveryHealth> {
    let backlogs = node.if_at_hand(outbox::backlogs(node.store())).await;
    let state = node.state();
    let failing = failing_destinations(&state);
    let lanes: BTreeMap<_, _> =
        rule_routes(&state).into_iter().map(|it| (it.lane, it.lane_name)).collect();
    let describe = |(lane, destination)| DeliveryHealth {
        is_failing: failing.contains(&destination),
        pending: backlogs.iter().find(|it| it.lane == lane).map_or(0, |it| it.pending),
        destination,
    };
    lanes.into_iter().map(describe).collect()
}
