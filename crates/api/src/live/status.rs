//! The feed of every page: the status, the heartbeats, and which topics have changed.
//!
//! It finds those topics by comparing the state that it last told of with the present one. The console's
//! `api::refresh` says which paths depend on which topics, and only those are read again.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::WebSocket;
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use roost_cloud::Cloud;
use roost_cloud::access::confirmed_caller;
use roost_cloud::overview::{status, subscribe_to_pulses};
use roost_model::{Live, Secret};
use roost_state::reports::changed_topics;
use tokio::time::{Instant, sleep_until};

use super::socket::{LONGEST_QUIET, closed, encode, send, with_small_buffers};
use crate::extract::{Credential, Here};

/// Revisions that come closer together than this are told as one. A console reads again for each telling, so
/// the pause doubles for as long as changes keep coming.
const SHORTEST_QUIET: Duration = Duration::from_millis(50);

/// Follow the cloud over a WebSocket
///
/// Each text frame is one `Live` message. The messages tell of new revisions, the topics that they changed, and each
/// heartbeat that the server observes.
#[utoipa::path(get, path = "/live", tag = "cloud", responses((status = 101, body = Live)))]
pub async fn live(
    State(cloud): Here,
    Credential(secret): Credential,
    upgrade: WebSocketUpgrade,
) -> Response {
    with_small_buffers(upgrade).on_upgrade(async move |socket| {
        feed(cloud, socket, secret).await;
    })
}

/// Returns when the console is gone or its caller is no longer welcome.
async fn feed(cloud: Arc<Cloud>, mut socket: WebSocket, secret: Secret) -> Option<()> {
    let (mut revisions, mut pulses) =
        (cloud.journal().subscribe(), subscribe_to_pulses(&cloud.node));
    let (mut told, mut told_at, mut pause) = (cloud.state(), Instant::now(), SHORTEST_QUIET);
    let mut due = told_at;
    loop {
        let message = tokio::select! {
            () = sleep_until(due) => {
                confirmed_caller(&cloud.node, &secret).await.ok()?;
                let before = std::mem::replace(&mut told, Arc::clone(&revisions.borrow_and_update()));
                let topics = changed_topics(&before, &told);
                drop(before);
                let is_storm = !topics.is_empty() && told_at.elapsed() < 2 * pause;
                pause = if is_storm { LONGEST_QUIET.min(2 * pause) } else { SHORTEST_QUIET };
                if !topics.is_empty() {
                    send(&mut socket, encode(&Live::Changed { topics })?).await?;
                }
                told_at = Instant::now();
                due = told_at + LONGEST_QUIET;
                Live::Status(status(&cloud.node))
            }
            Ok(()) = revisions.changed(), if due > told_at + pause => {
                due = told_at + pause;
                continue;
            }
            Ok((server, pulse)) = pulses.recv() => Live::Heartbeat { server, pulse },
            () = closed(&mut socket) => return None,
        };
        send(&mut socket, encode(&message)?).await?;
    }
}
