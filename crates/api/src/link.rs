//! Carries an agent's frames between its WebSocket and the cloud.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{ConnectInfo, State, WebSocketUpgrade};
use axum::response::Response;
use roost_cloud::{Cloud, Greeting};
use roost_link::{AGENT_SILENCE, AgentFrame, BUFFER, Frame, LARGEST_FRAME, Refusal, ServerFrame};
use tokio::time::timeout;

use crate::extract::Here;

pub async fn accept(
    State(cloud): Here,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade
        .read_buffer_size(BUFFER)
        .write_buffer_size(0)
        .max_message_size(LARGEST_FRAME)
        .max_frame_size(LARGEST_FRAME)
        .on_upgrade(async move |socket| {
            carry(cloud, socket, peer.ip()).await;
        })
}

/// Returns when the link is over, which every failure means alike.
async fn carry(cloud: Arc<Cloud>, mut socket: WebSocket, peer: IpAddr) -> Option<()> {
    let Greeting { answer, session } =
        match timeout(AGENT_SILENCE, receive(&mut socket)).await.ok()?? {
            // Boxed, or the greeting's state would stay part of this task for as long as the link lasts.
            Ok(first) => Box::pin(cloud.greet(first, peer)).await,
            Err(error) => {
                let refused =
                    Refusal::Other.because(format!("the first frame is not valid: {error}"));
                Greeting { answer: ServerFrame::Refused(refused), session: None }
            }
        };
    send(&mut socket, &answer).await?;

    let mut session = session?;
    loop {
        tokio::select! {
            frame = session.next() => send(&mut socket, &frame?).await?,
            frame = receive(&mut socket) => session.receive(frame?.ok()?),
        }
    }
}

async fn receive(socket: &mut WebSocket) -> Option<serde_json::Result<AgentFrame>> {
    loop {
        if let Message::Text(text) = socket.recv().await?.ok()? {
            return Some(AgentFrame::decode(&text));
        }
    }
}

async fn send(socket: &mut WebSocket, frame: &ServerFrame) -> Option<()> {
    timeout(AGENT_SILENCE, socket.send(Message::text(frame.encode().ok()?))).await.ok()?.ok()
}
