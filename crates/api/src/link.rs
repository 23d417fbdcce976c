//! Carries an agent's frames between its WebSocket and the cloud.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Extension;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use roost_cloud::{Cloud, Greeting};
use roost_link::{AGENT_SILENCE, AgentFrame, BUFFER, Frame, LARGEST_FRAME, Refusal, ServerFrame};
use tokio::time::timeout;

use crate::extract::Here;
use crate::{ClientAddress, Visit};

pub async fn accept(
    State(cloud): Here,
    Extension(ClientAddress(from)): Extension<ClientAddress>,
    Extension(visit): Extension<Arc<Visit>>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade
        .read_buffer_size(BUFFER)
        .write_buffer_size(0)
        .max_message_size(LARGEST_FRAME)
        .max_frame_size(LARGEST_FRAME)
        .on_upgrade(async move |socket| {
            carry(cloud, socket, from, visit).await;
        })
}

/// Returns when the link is over, which every failure means alike.
async fn carry(
    cloud: Arc<Cloud>,
    mut socket: WebSocket,
    from: IpAddr,
    visit: Arc<Visit>,
) -> Option<()> {
    // Boxed, or the greeting's state would stay part of this task for as long as the link lasts.
    let greeting = Box::pin(visit.unless_dismissed(greet(&cloud, &mut socket, from, &visit)));
    let Greeting { answer, session } = greeting.await??;
    send(&mut socket, &answer).await?;

    let mut session = session?;
    loop {
        tokio::select! {
            frame = session.next() => send(&mut socket, &frame?).await?,
            frame = receive(&mut socket) => session.receive(frame?.ok()?),
        }
    }
}

async fn greet(
    cloud: &Arc<Cloud>,
    socket: &mut WebSocket,
    from: IpAddr,
    visit: &Visit,
) -> Option<Greeting> {
    let refuse = |refusal: Refusal, why: String| {
        Some(Greeting { answer: ServerFrame::Refused(refusal.because(why)), session: None })
    };
    // Not even a ping may come first, since its answers would pile up for a client that does not read them.
    let Message::Text(text) = timeout(AGENT_SILENCE, socket.recv()).await.ok()??.ok()? else {
        return refuse(Refusal::Other, "the first frame must be text".to_owned());
    };
    let first = match AgentFrame::decode(&text) {
        Ok(first) => first,
        Err(error) => {
            return refuse(Refusal::Other, format!("the first frame is not valid: {error}"));
        }
    };
    if let Err(full) = visit.room_for_agent() {
        return refuse(Refusal::Later, full.detail);
    }
    // An enrolment waits for a commit, which in a rush takes longer than a stranger may stay.
    if let AgentFrame::Enrol(enrol) = &first
        && cloud.ledger().authenticate(&enrol.token).await.is_ok()
    {
        visit.admit().ok()?;
    }
    let greeting = cloud.greet(first, from).await;
    if greeting.session.is_some() {
        visit.admit().ok()?;
    }
    Some(greeting)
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
