//! A WebSocket over which only the server speaks.

use std::time::Duration;

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{Message, Utf8Bytes, WebSocket};
use tokio::time::timeout;

/// A console can tell a quiet cloud from a dead link, because it hears something this often.
pub const LONGEST_QUIET: Duration = Duration::from_secs(1);
/// A console that has not taken a message after this long is dropped.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn with_small_buffers(upgrade: WebSocketUpgrade) -> WebSocketUpgrade {
    upgrade.read_buffer_size(1024).max_message_size(1024)
}

pub fn encode(message: &impl serde::Serialize) -> Option<Utf8Bytes> {
    serde_json::to_string(message).ok().map(Into::into)
}

/// `None` if the console is gone.
pub async fn send(socket: &mut WebSocket, text: Utf8Bytes) -> Option<()> {
    timeout(PATIENCE, socket.send(Message::Text(text))).await.ok()?.ok()
}

/// Returns when the console has gone.
pub async fn closed(socket: &mut WebSocket) {
    while let Some(Ok(_)) = socket.recv().await {}
}
