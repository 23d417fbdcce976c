//! Reads incidents, single alerts and their notifications, from the state and from the database.

use std::time::Duration;

use roost_model::search::Search;
use roost_model::{Alert, AlertAudience, Caller, Incident, Problem, RulePreview, SearchQuery};
use roost_state::alerting::Silences;
use roost_state::incidents::{
    describe_audience, describe_incident, list_incidents, named_incident,
};
use roost_state::rows::AlertRow;
use roost_store::{incidents, outbox};
use uuid::Uuid;

use super::listing::{REMEMBERED, resolved_alerts};
use crate::node::Node;

/// How many of the last day's alerts a rule is tried on.
const MOST_PREVIEWED: u32 = 20_000;

pub async fn search_incidents(node: &Node, query: &SearchQuery) -> Result<Vec<Incident>, Problem> {
    let search = Search::checked(query.q.as_deref().unwrap_or_default())?;
    let (state, store) = (node.state(), node.store());
    let resolved = match named_incident(&search) {
        _ if search.wants_only_open() => Vec::new(),
        Some(id) => {
            node.if_at_hand(async { incidents::incident(store, id).await.map(Vec::from_iter) })
                .await
        }
        None => node.if_at_hand(incidents::resolved_incidents(store, REMEMBERED)).await,
    };
    let alerts = match search.terms.is_empty() {
        true => Vec::new(),
        false => resolved_alerts(node, &search).await,
    };
    Ok(list_incidents(&state, resolved, &alerts, &search, node.now()))
}

pub async fn read_incident(node: &Node, id: Uuid) -> Result<Incident, Problem> {
    let state = node.state();
    let row = match state.incidents.get(&id) {
        Some(row) => row.clone(),
        None => match incidents::incident(node.store(), id).await? {
            Some(row) => row,
            None => return Err(unknown_incident(node, id).await),
        },
    };
    Ok(describe_incident(&state, row, node.now()))
}

/// An incident has the id of its first alert, so the ids of its other alerts are easily taken for its own.
async fn unknown_incident(node: &Node, id: Uuid) -> Problem {
    match find_alert(node, id).await.ok().and_then(|alert| alert.incident).filter(|it| *it != id) {
        Some(incident) => Problem::not_found(format!(
            "{id} is the id of an alert. Its incident has the id {incident}."
        )),
        None => Problem::not_found(format!(
            "There is no incident {id} at this site. It may be past the retention, or be about a lost \
             database, which is recorded only by a server that outlasts the loss. For a report, give a range of time."
        )),
    }
}

pub async fn read_alert(node: &Node, id: Uuid) -> Result<Alert, Problem> {
    let alert = find_alert(node, id).await?;
    Ok(Silences::at(&node.state(), node.now()).describe(alert))
}

pub async fn read_audience(
    node: &Node,
    caller: &Caller,
    id: Uuid,
) -> Result<AlertAudience, Problem> {
    let alert = find_alert(node, id).await?;
    let log = outbox::notifications_of(node.store(), &[id, alert.incident.unwrap_or(id)]).await?;
    Ok(describe_audience(&node.state(), &alert, log, caller, node.now()))
}

pub async fn preview_rule(node: &Node, query: &SearchQuery) -> Result<RulePreview, Problem> {
    let search = Search::of_open_alerts(query.q.as_deref().unwrap_or_default())?;
    let since = node.now() - Duration::from_hours(24);
    let (alerts, incidents) = incidents::opened_since(node.store(), since, MOST_PREVIEWED).await?;
    let partial = alerts.len() == MOST_PREVIEWED as usize;
    Ok(roost_state::incidents::preview_rule(&node.state(), &search, alerts, &incidents, partial))
}

async fn find_alert(node: &Node, id: Uuid) -> Result<AlertRow, Problem> {
    if let Some(alert) = node.state().alerts.get(&id) {
        return Ok(alert.clone());
    }
    incidents::alert(node.store(), id).await?.ok_or_else(|| {
        Problem::not_found(format!(
            "There is no alert {id} at this site. It may be past the retention."
        ))
    })
}
