//! The demo's own routes, under `/demo`: what `controls.js` shows and does.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use roost_api::ApiError;
use roost_model::{Handover, Problem, ServerName};
use serde::{Deserialize, Serialize};
use tokio::time::{Duration, timeout};

use super::front::Front;
use super::{Site, servers};

/// What the proxy adds to the head of every page.
pub const SCRIPT_TAG: &str = r#"<link rel="stylesheet" href="/demo/room.css"><script type="module" src="/demo/controls.js"></script><script type="module" src="/demo/guide.js"></script>"#;

#[derive(Serialize)]
struct Process {
    name: ServerName,
    state: servers::State,
    pid: Option<i32>,
    master: bool,
}

#[derive(Serialize)]
struct BackendState {
    broken: bool,
}

#[derive(Serialize)]
struct LinkState {
    cut: bool,
    here: &'static str,
    sites: Vec<Front>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Kill,
    Start,
    Freeze,
    Resume,
    Promote,
}

pub fn router() -> Router<Arc<Site>> {
    Router::new()
        .route("/controls.js", get(async || file("text/javascript", include_str!("controls.js"))))
        .route("/controls.css", get(async || file("text/css", include_str!("controls.css"))))
        .route("/room.css", get(async || file("text/css", include_str!("room.css"))))
        .route("/guide.js", get(async || file("text/javascript", include_str!("guide.js"))))
        .route("/guide.css", get(async || file("text/css", include_str!("guide.css"))))
        .route("/parts.js", get(async || file("text/javascript", include_str!("parts.js"))))
        .route("/servers", get(list))
        .route(
            "/backend",
            get(async |site: State<Arc<Site>>| {
                Json(BackendState { broken: site.world.backend.is_broken() })
            }),
        )
        .route(
            "/backend/break",
            post(async |site: State<Arc<Site>>| site.world.backend.set_broken(true)),
        )
        .route(
            "/backend/mend",
            post(async |site: State<Arc<Site>>| site.world.backend.set_broken(false)),
        )
        .route("/dc", get(async |site: State<Arc<Site>>| Json(site.data_centre.state())))
        .route("/dc/cut", post(async |site: State<Arc<Site>>| site.data_centre.set_cut(true)))
        .route("/dc/mend", post(async |site: State<Arc<Site>>| site.data_centre.set_cut(false)))
        .route("/link", get(link))
        .route("/link/cut", post(async |site: State<Arc<Site>>| site.world.set_cut(true)))
        .route("/link/mend", post(async |site: State<Arc<Site>>| site.world.set_cut(false)))
        .route("/servers/{name}/{action}", post(act))
}

fn file(kind: &'static str, text: &'static str) -> impl IntoResponse {
    ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-cache")], text)
}

async fn link(State(site): State<Arc<Site>>) -> Json<LinkState> {
    Json(LinkState {
        cut: site.world.is_cut(),
        here: site.front.name,
        sites: site.world.fronts.clone(),
    })
}

async fn list(State(site): State<Arc<Site>>) -> Json<Vec<Process>> {
    let master = match site.servers.usable().first() {
        Some((server, _)) => timeout(Duration::from_millis(500), server.client.master())
            .await
            .ok()
            .and_then(Result::ok),
        None => None,
    };
    let master = master.and_then(|master| master.name);
    let describe = |server: &servers::Server| Process {
        master: master.as_ref() == Some(&server.name),
        name: server.name.clone(),
        state: server.state(),
        pid: server.pid(),
    };
    Json(site.servers.all().iter().map(describe).collect())
}

async fn act(
    State(site): State<Arc<Site>>,
    Path((name, action)): Path<(ServerName, Action)>,
) -> Result<StatusCode, ApiError> {
    // On a task of its own, an action is finished even if the page that asked for it is closed.
    let done = tokio::spawn(async move {
        let (server, failed) =
            (site.servers.named(&name)?, |error| Problem::conflict(format!("{error:#}")));
        match action {
            Action::Kill => server.kill().await,
            Action::Resume => server.resume(),
            Action::Start => site.servers.start(server).await.map_err(failed)?,
            Action::Freeze => site.servers.freeze(server).await.map_err(failed)?,
            Action::Promote => {
                let (through, _) = site
                    .servers
                    .usable()
                    .pop()
                    .ok_or_else(|| Problem::conflict("No server is running."))?;
                let handover = Handover {
                    to: name,
                    reason: Some("asked from the demo's controls".to_owned()),
                };
                through.client.hand_over(&handover).await.map_err(|error| failed(error.into()))?;
            }
        }
        Ok::<_, Problem>(StatusCode::NO_CONTENT)
    });
    Ok(done.await.map_err(Problem::unavailable)??)
}
