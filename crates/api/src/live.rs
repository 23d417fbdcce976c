//! The live feed of an open console.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use roost_cloud::Cloud;
use roost_cloud::access::authenticate;
use roost_cloud::overview::{status, subscribe_to_pulses};
use roost_model::{Live, Secret};
use tokio::time::{Instant, sleep_until, timeout};

use crate::extract::{Credential, Here};

const LONGEST_QUIET: Duration = Duration::from_secs(1);
/// Revisions that come closer together than this are told as one.
const SHORTEST_QUIET: Duration = Duration::from_millis(50);
/// A console that takes no frame for this long is dropped.
const PATIENCE: Duration = Duration::from_secs(10);

/// Follow the cloud over a WebSocket
///
/// Each text frame is one `Live` message.
#[utoipa::path(get, path = "/live", tag = "cloud", responses((status = 101, body = Live)))]
pub async fn live(
    State(cloud): Here,

    Credential(secret): Credential,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.read_buffer_size(1024).max_message_size(1024).on_upgrade(async move |socket| {
        feed(cloud, socket, secret).await;
    })
}

/// Returns when the console is gone or its caller is no longer welcome.
async fn feed(cloud: Arc<Cloud>, mut socket: WebSocket, secret: Secret) -> Option<()> {
    let (mut revisions, mut pulses) =
        (cloud.journal().subscribe(), subscribe_to_pulses(&cloud.node));
    let mut told_at = Instant::now();
    let mut due = told_at;
    loop {
        let message = tokio::select! {
            () = sleep_until(due) => {
                authenticate(cloud.journal(), &secret).await.ok()?;
                told_at = Instant::now();
                due = told_at + LONGEST_QUIET;
                Live::Status(status(&cloud.node))
            }
            Ok(()) = revisions.changed() => {
                due = told_at + SHORTEST_QUIET;
                continue;
            }
            Ok((server, pulse)) = pulses.recv() => Live::Heartbeat { server, pulse },
            received = socket.recv() => {
                received?.ok()?;
                continue;
            }
        };
        timeout(PATIENCE, socket.send(Message::text(serde_json::to_string(&message).ok()?)))
            .await
            .ok()?
            .ok()?;
    }
}
