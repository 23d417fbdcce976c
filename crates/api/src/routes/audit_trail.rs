//! The audit trail as JSON lines.

use std::io;

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use roost_cloud::{Cloud, history};
use roost_model::action::Action;
use roost_model::{AuditQuery, Problem};
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::extract::{Here, Query};
use crate::rights::Routes;

pub fn routes() -> Routes {
    Routes::default().allow(Action::Read, routes!(export_audit_trail))
}

/// Export the audit trail as JSON lines, oldest first
///
/// Each line is an `Event` with all its changes. If the database fails midway, the connection is cut.
#[utoipa::path(
    get, path = "/audit.jsonl", tag = "events",
    params(AuditQuery),
    responses((status = 200, body = String, content_type = "application/x-ndjson"))
)]
async fn export_audit_trail(
    cloud: Here,
    Query(mut query): Query<AuditQuery>,
) -> Result<Response, ApiError> {
    // Read before the answer begins, so that a bad search is refused with a problem document.
    let first = next_lines(&cloud, &mut query).await?;
    let rest = stream::try_unfold((cloud.0, query), |(cloud, mut query)| async move {
        let lines = next_lines(&cloud, &mut query).await;
        match lines {
            Ok(lines) if lines.is_empty() => Ok(None),
            Ok(lines) => Ok(Some((lines, (cloud, query)))),
            Err(problem) => Err(io::Error::other(problem.detail)),
        }
    });
    let lines = stream::iter([Ok::<String, io::Error>(first)]).chain(rest);
    let headers = [
        (CONTENT_TYPE, "application/x-ndjson"),
        (CONTENT_DISPOSITION, "attachment; filename=\"roost-audit.jsonl\""),
    ];
    Ok((headers, Body::from_stream(lines)).into_response())
}

/// The lines of the next few events, past which it moves `query`.
async fn next_lines(cloud: &Cloud, query: &mut AuditQuery) -> Result<String, Problem> {
    let events = history::read_audit_trail(&cloud.node, query).await?;
    let mut lines = String::new();
    for event in events {
        lines.push_str(&serde_json::to_string(&event).map_err(Problem::unavailable)?);
        lines.push('\n');
        query.after = Some(event.id.unsigned_abs());
        query.limit = query.limit.map(|limit| limit.saturating_sub(1));
    }
    Ok(lines)
}
