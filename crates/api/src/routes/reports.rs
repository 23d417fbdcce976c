//! Reports on a range of time: availability, and the incident report.

use axum::Json;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use roost_cloud::{availability, incident_report};
use roost_model::action::Action;
use roost_model::{
    AgentAvailability, AgentName, Availability, AvailabilityQuery, AvailabilityReport,
    IncidentReportQuery, RangeQuery,
};
use utoipa_axum::routes;

use crate::error::{Answer, ApiError};
use crate::extract::{Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(read_availability))
        .allow(Action::Read, routes!(read_agent_availability))
        .allow(Action::Read, routes!(incident_report_as_markdown))
        .allow(Action::Read, routes!(incident_report_as_html))
}

/// Report availability by agent, group, server or check, the least available first
#[utoipa::path(
    get, path = "/availability", tag = "availability",
    params(AvailabilityQuery, RangeQuery, Sorted<Availability>),
    responses((status = 200, body = AvailabilityReport))
)]
async fn read_availability(
    cloud: Here,
    Query(query): Query<AvailabilityQuery>,
    Query(range): Query<RangeQuery>,
    sorted: Sorted<Availability>,
) -> Answer<AvailabilityReport> {
    let whole = availability::report(&cloud.node, &query, &range).await?;
    Ok(Json(AvailabilityReport { items: sorted.cut(whole.items).items, ..whole }))
}

/// Read how long an agent was without a server, and when
#[utoipa::path(
    get, path = "/agents/{name}/availability", tag = "availability",
    params(("name" = AgentName, Path), RangeQuery),
    responses((status = 200, body = AgentAvailability))
)]
async fn read_agent_availability(
    cloud: Here,
    Path(name): Path<AgentName>,
    Query(range): Query<RangeQuery>,
) -> Answer<AgentAvailability> {
    Ok(Json(availability::of_agent(&cloud.node, &name, &range).await?))
}

/// Export the incident report on a failover, an incident or a range of time, as Markdown
///
/// The file can be read by itself, and its times are in UTC. The report on a failover runs from just before the last
/// heartbeat until a minute after the last agent arrived. The report on an incident runs from a minute before it began
/// until a minute after it ended, or until now.
///
/// | Section | Holds |
/// |---|---|
/// | What failed | The incident with its times, such as the last bad result of its checks. Then each failover with its evidence, and when its server was back. The planned ones come last. Detection and recovery are counted from the last heartbeat, so they are upper bounds. Agents do not wait for detection. |
/// | Who was master | The terms |
/// | Who was without a server | Each agent, for how long, and which server it lost, even if it has since been removed. Outages that belong to other incidents are marked, and come last. |
/// | Results delayed and lost | The results that took at least 5 s longer to be stored than their agent's quickest, and those that agents dropped. An incident's report counts only the results that were made while it lasted. Delays can be counted only within the result retention. |
/// | Alerts | Each alert that was open, with its worst severity in the range and its last summary |
/// | Who was notified | Each notification, with its outcome. Only operators and admins see e-mail addresses. |
/// | Changes in the hour before | What users and tokens changed, from where, with the fields before and after |
/// | Events | All events of the range |
///
/// A report holds up to 100 failovers, a table up to 1,000 rows, and an event up to 100 changed fields. It says so if
/// there were more, or if events of its time have been purged. If there are too many events it keeps the first, and
/// if there are too many changes in the hour before it keeps the last.
#[utoipa::path(
    get, path = "/incident-report.md", tag = "availability",
    params(IncidentReportQuery, RangeQuery),
    responses((status = 200, body = String, content_type = "text/markdown"))
)]
async fn incident_report_as_markdown(
    cloud: Here,
    Who(caller): Who,
    Query(query): Query<IncidentReportQuery>,
    Query(range): Query<RangeQuery>,
) -> Result<Response, ApiError> {
    let report = incident_report::make(&cloud.node, &caller, query, &range).await?;
    Ok(file(query, "md", "text/markdown", report.to_markdown()))
}

/// Export the incident report on a failover, an incident or a range of time, as one HTML page
///
/// It holds the same as the report in Markdown.
#[utoipa::path(
    get, path = "/incident-report.html", tag = "availability",
    params(IncidentReportQuery, RangeQuery),
    responses((status = 200, body = String, content_type = "text/html"))
)]
async fn incident_report_as_html(
    cloud: Here,
    Who(caller): Who,
    Query(query): Query<IncidentReportQuery>,
    Query(range): Query<RangeQuery>,
) -> Result<Response, ApiError> {
    let report = incident_report::make(&cloud.node, &caller, query, &range).await?;
    Ok(file(query, "html", "text/html", report.to_html()))
}

fn file(query: IncidentReportQuery, ending: &str, kind: &str, text: String) -> Response {
    let about = match (query.failover, query.incident) {
        (Some(id), _) => format!("-failover-{id}"),
        (None, Some(id)) => format!("-{id}"),
        (None, None) => String::new(),
    };
    let disposition = format!("attachment; filename=\"roost-incident-report{about}.{ending}\"");
    ([(CONTENT_TYPE, format!("{kind}; charset=utf-8")), (CONTENT_DISPOSITION, disposition)], text)
        .into_response()
}
