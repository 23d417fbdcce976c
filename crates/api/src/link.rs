//! Carries an agent's frames between its WebSocket and the cloud.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Extension;
use axum::extract::ws::{CloseFrame, Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use roost_cloud::Cloud;
use roost_cloud::links::Greeting;
use roost_link::{
    AGENT_SILENCE, AgentFrame, BUFFER, Fault, Frame, LARGEST_FRAME, Refusal, ServerFrame,
};
use tokio::time::timeout;

use crate::extract::Here;
use crate::{ClientAddress, ConnectionPermit};

pub async fn accept(
    State(cloud): Here,
    Extension(ClientAddress(from)): Extension<ClientAddress>,
    Extension(permit): Extension<Arc<ConnectionPermit>>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade
        .read_buffer_size(BUFFER)
        .write_buffer_size(0)
        .max_message_size(LARGEST_FRAME)
        .max_frame_size(LARGEST_FRAME)
        .on_upgrade(async move |socket| {
            carry(cloud, socket, from, permit).await;
        })
}

/// Returns when the link is over, which every failure means alike.
async fn carry(
    cloud: Arc<Cloud>,
    mut socket: WebSocket,
    from: IpAddr,
    permit: Arc<ConnectionPermit>,
) -> Option<()> {
    // Boxed, or the greeting's state would stay part of this task for as long as the link lasts.
    let greeting = Box::pin(permit.unless_dismissed(greet(&cloud, &mut socket, from, &permit)));
    let Greeting { answer, session } = greeting.await??;
    send(&mut socket, &answer).await?;

    let mut session = session?;
    let fault = loop {
        tokio::select! {
            frame = session.next() => match frame?.to_wire() {
                Ok(text) => write(&mut socket, Message::text(text)).await?,
                Err(fault) => break fault,
            },
            frame = receive(&mut socket) => match frame? {
                Ok(frame) => session.receive(frame),
                Err(fault) => break fault,
            },
        }
    };
    session.end_for(&fault);
    let close = CloseFrame { code: Fault::CODE, reason: fault.reason().into() };
    write(&mut socket, Message::Close(Some(close))).await
}

async fn greet(
    cloud: &Arc<Cloud>,
    socket: &mut WebSocket,
    from: IpAddr,
    permit: &ConnectionPermit,
) -> Option<Greeting> {
    // Not even a ping may come first, since its answers would pile up for a client that does not read them.
    let first = match timeout(AGENT_SILENCE, socket.recv()).await.ok()?? {
        Ok(Message::Text(text)) => AgentFrame::from_wire(&text),
        Ok(Message::Close(_)) => return None,
        Ok(_) => Err(Fault::NoGreeting),
        Err(error) => Err(Fault::behind(&*error.into_inner())?),
    };
    let first = match first {
        Ok(first) => first,
        Err(fault) => return Some(cloud.links.refuse_fault(&fault, from)),
    };
    if let Err(full) = permit.room_for_agent() {
        cloud.node.load.note_turned_away();
        return Some(Greeting::refusing(Refusal::Full.because(full.detail)));
    }
    // An enrolment waits for a commit, which in a rush takes longer than an anonymous client may stay.
    if let AgentFrame::Enrol(enrol) = &first
        && let Ok(caller) = roost_cloud::access::authenticate(cloud.journal(), &enrol.token).await
    {
        cloud.last_uses.note(&caller, &enrol.token, from, None, cloud.now());
        permit.admit().ok()?;
    }
    let greeting = cloud.links.greet(first, from).await;
    if greeting.session.is_some() {
        permit.admit().ok()?;
    }
    Some(greeting)
}

async fn receive(socket: &mut WebSocket) -> Option<Result<AgentFrame, Fault>> {
    loop {
        match socket.recv().await? {
            Ok(Message::Text(text)) => return Some(AgentFrame::from_wire(&text)),
            Ok(Message::Close(Some(close))) => {
                return Fault::reported(close.code, &close.reason).map(Err);
            }
            Ok(_) => {}
            Err(error) => return Fault::behind(&*error.into_inner()).map(Err),
        }
    }
}

async fn send(socket: &mut WebSocket, frame: &ServerFrame) -> Option<()> {
    write(socket, Message::text(frame.encode().ok()?)).await
}

async fn write(socket: &mut WebSocket, message: Message) -> Option<()> {
    timeout(AGENT_SILENCE, socket.send(message)).await.ok()?.ok()
}
