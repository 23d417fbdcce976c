//! Incidents, single alerts, and what is done with them.

use axum::Json;
use roost_cloud::alerting;
use roost_model::action::Action;
use roost_model::{
    Alert, AlertAction, AlertAudience, AlertHandling, AlertsHandled, HandlingOptions, Incident,
    Page, RulePreview, SearchQuery,
};
use roost_state::{Draft, incidents};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_incidents))
        .allow(Action::Read, routes!(read_incident))
        .allow(Action::Read, routes!(read_alert))
        .allow(Action::Read, routes!(read_audience))
        .allow(Action::Acknowledge, routes!(acknowledge))
        .allow(Action::Acknowledge, routes!(unacknowledge))
        .allow(Action::Acknowledge, routes!(handle_alerts))
        .allow(Action::Read, routes!(preview_rule))
}

/// List the incidents, or those with an alert that a search finds: the open ones, most urgent first, and then the resolved
#[utoipa::path(
    get, path = "/incidents", tag = "alerts",
    params(SearchQuery, Sorted<Incident>),
    responses((status = 200, body = Page<Incident>))
)]
async fn list_incidents(
    cloud: Here,
    Query(query): Query<SearchQuery>,
    sorted: Sorted<Incident>,
) -> Answer<Page<Incident>> {
    Ok(Json(sorted.cut(alerting::search_incidents(&cloud.node, &query).await?)))
}

/// Read an incident
#[utoipa::path(
    get, path = "/incidents/{id}", tag = "alerts",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = Incident))
)]
async fn read_incident(cloud: Here, Path(id): Path<Uuid>) -> Answer<Incident> {
    Ok(Json(alerting::read_incident(&cloud.node, id).await?))
}

/// Read an alert
#[utoipa::path(
    get, path = "/alerts/{id}", tag = "alerts",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = Alert))
)]
async fn read_alert(cloud: Here, Path(id): Path<Uuid>) -> Answer<Alert> {
    Ok(Json(alerting::read_alert(&cloud.node, id).await?))
}

/// Say who was told of an alert, or why nobody was
///
/// It lists each rule that matched, and each delivery with its outcome. If nothing was sent, it gives the reason,
/// such as a window or the lack of a rule.
#[utoipa::path(
    get, path = "/alerts/{id}/audience", tag = "alerts",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = AlertAudience))
)]
async fn read_audience(
    cloud: Here,
    Who(caller): Who,
    Path(id): Path<Uuid>,
) -> Answer<AlertAudience> {
    Ok(Json(alerting::read_audience(&cloud.node, &caller, id).await?))
}

/// Acknowledge an open alert
#[utoipa::path(
    post, path = "/alerts/{id}/acknowledge", tag = "alerts",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = Alert))
)]
async fn acknowledge(cloud: Here, Who(caller): Who, Path(id): Path<Uuid>) -> Answer<Alert> {
    Ok(Json(cloud.decide(&caller, |draft| incidents::set_acknowledged(draft, id, true)).await?))
}

/// Take an acknowledgement back
#[utoipa::path(
    delete, path = "/alerts/{id}/acknowledge", tag = "alerts",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = Alert))
)]
async fn unacknowledge(cloud: Here, Who(caller): Who, Path(id): Path<Uuid>) -> Answer<Alert> {
    Ok(Json(cloud.decide(&caller, |draft| incidents::set_acknowledged(draft, id, false)).await?))
}

/// Acknowledge, unacknowledge, comment on or silence some open alerts, or all that a search finds
///
/// Each action is recorded as an event.
#[utoipa::path(
    post, path = "/alert-actions", tag = "alerts",
    params(HandlingOptions),
    request_body = AlertHandling,
    responses((status = 200, body = AlertsHandled))
)]
async fn handle_alerts(
    cloud: Here,
    Who(caller): Who,
    Query(options): Query<HandlingOptions>,
    Body(request): Body<AlertHandling>,
) -> Answer<AlertsHandled> {
    if request.action == AlertAction::Silence {
        caller.permit(Action::ChangeWindows)?;
    }
    if options.dry_run && caller.groups.is_some() {
        // This preview only counts, so the change is rehearsed for its refusal. Its comment is typed later.
        let trial = AlertHandling { comment: Some("A preview.".to_owned()), ..request.clone() };
        let handle = |draft: &mut Draft| incidents::handle_alerts(draft, &trial);
        cloud.journal().rehearse(&caller, handle, |_| ()).await?;
    }
    Ok(Json(match options.dry_run {
        true => incidents::preview_handling(&cloud.state(), &request, cloud.now())?,
        false => cloud.decide(&caller, |draft| incidents::handle_alerts(draft, &request)).await?,
    }))
}

/// Say what a rule with this query would have been told of in the last day
#[utoipa::path(
    get, path = "/rule-preview", tag = "notifications",
    params(SearchQuery),
    responses((status = 200, body = RulePreview))
)]
async fn preview_rule(cloud: Here, Query(query): Query<SearchQuery>) -> Answer<RulePreview> {
    Ok(Json(alerting::preview_rule(&cloud.node, &query).await?))
}
