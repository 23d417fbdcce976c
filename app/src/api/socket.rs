//! A WebSocket over which the server pushes.

use std::time::Duration;

use futures::StreamExt;
use gloo_net::websocket::Message;
use gloo_net::websocket::futures::WebSocket;
use leptos::prelude::location;

use crate::{browser, url};

/// A server says something every second, so this much silence is a dead link.
pub const SILENCE: Duration = Duration::from_secs(3);

/// Hands each message to `take` until that gives `None`, or the socket closes or falls silent. The first
/// message may be large, and has as long as `first` to arrive.
pub async fn listen(
    path: &str,
    first: Duration,
    take: &mut dyn FnMut(&str) -> Option<()>,
) -> Option<()> {
    let origin = location().origin().ok()?.replacen("http", "ws", 1);
    let mut socket = WebSocket::open(&format!("{origin}{}/{path}", url::API)).ok()?;
    let mut deadline = first;
    loop {
        if let Message::Text(text) = browser::within(deadline, socket.next()).await??.ok()? {
            take(&text)?;
        }
        deadline = SILENCE;
    }
}
