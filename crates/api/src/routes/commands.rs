//! Commands to this cloud's agents.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use roost_cloud::access::confirmed_caller;
use roost_cloud::commands;
use roost_cloud::commands::Steps;
use roost_model::action::Action;
use roost_model::{
    AnswerStep, ChangeOptions, Command, CommandSummary, NewCommand, Page, Preview, Problem,
};
use roost_state::commands::Dispatch;
use serde_json::json;
use tokio::time::timeout;
use utoipa_axum::routes;
use uuid::Uuid;

use crate::error::{Answer, ApiError};
use crate::extract::{Body, Credential, Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

/// Proxies commonly cut an answer that has been silent for a minute, and some after half of one.
const LONGEST_QUIET: Duration = Duration::from_secs(15);

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_commands))
        .allow(Action::SendCommands, routes!(send_command))
        .allow(Action::Read, routes!(read_command))
        .allow(Action::Read, routes!(follow_command))
}

/// List the commands, newest first
#[utoipa::path(
    get, path = "/commands", tag = "commands",
    params(Sorted<CommandSummary>),
    responses((status = 200, body = Page<CommandSummary>))
)]
async fn list_commands(
    cloud: Here,
    sorted: Sorted<CommandSummary>,
) -> Answer<Page<CommandSummary>> {
    Ok(Json(commands::list_commands(&cloud.node, sorted.paging).await?))
}

/// Send a command
///
/// The replies come in at `commands/{id}`. A dry run forecasts where a switch or a reset would put the agents.
#[utoipa::path(
    post, path = "/commands", tag = "commands",
    params(ChangeOptions),
    request_body = NewCommand,
    responses((status = 201, body = Command), (status = 200, body = Preview, description = "A dry run"))
)]
async fn send_command(
    cloud: Here,
    Who(caller): Who,
    Query(options): Query<ChangeOptions>,
    Body(command): Body<NewCommand>,
) -> Result<Response, ApiError> {
    if options.per_minute.is_some() {
        return Err(
            Problem::invalid("A command is sent at once, so it takes no per_minute.").into()
        );
    }
    if options.dry_run {
        let preview = cloud.propose(&caller, &options, |draft| {
            roost_state::commands::send_command(draft, Dispatch::of(&command)?, &command.to, None)
        });
        return Ok(Json(preview.await?).into_response());
    }
    let sent = commands::send(&cloud.node, &caller, command, &options).await?;
    Ok((StatusCode::CREATED, Json(sent)).into_response())
}

/// Read a command, with the replies so far
#[utoipa::path(
    get, path = "/commands/{id}", tag = "commands",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = Command))
)]
async fn read_command(cloud: Here, Path(id): Path<Uuid>) -> Answer<Command> {
    Ok(Json(commands::read_command(&cloud.node, id).await?))
}

/// Follow a command until it is done
///
/// Each line is one `AnswerStep`: the replies so far, then each as it comes, then who did not answer.
/// After 15 s without news, the line is `"holding"`.
#[utoipa::path(
    get, path = "/commands/{id}/progress", tag = "commands",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = AnswerStep, content_type = "application/x-ndjson"))
)]
async fn follow_command(
    cloud: Here,

    Credential(secret): Credential,
    Path(id): Path<Uuid>,
) -> Result<Response, ApiError> {
    let steps = never_quiet(commands::follow_command(&cloud.node, id).await?);
    let is_still_welcome = move |_: &AnswerStep| {
        let (cloud, secret) = (Arc::clone(&cloud.0), secret.clone());
        async move { confirmed_caller(&cloud.node, &secret).await.is_ok() }
    };
    Ok(lines(steps.take_while(is_still_welcome).boxed()))
}

fn never_quiet(steps: Steps) -> Steps {
    let next = |mut steps: Steps| async move {
        let step =
            timeout(LONGEST_QUIET, steps.next()).await.unwrap_or(Some(AnswerStep::Holding))?;
        Some((step, steps))
    };
    stream::unfold(steps, next).boxed()
}

/// Sends each step as a line of JSON, as soon as it is there. The second header tells nginx so.
pub(super) fn lines(steps: Steps) -> Response {
    let line = |step: AnswerStep| {
        let json = serde_json::to_string(&step)
            .unwrap_or_else(|error| json!(AnswerStep::Interrupted(error.to_string())).to_string());
        Ok::<_, Infallible>(json + "\n")
    };
    let body = axum::body::Body::from_stream(steps.map(line));
    ([(CONTENT_TYPE, "application/x-ndjson")], [("x-accel-buffering", "no")], body).into_response()
}
