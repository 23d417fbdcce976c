//! Carries an agent's frames between its WebSocket and the cloud.

mod socket;

use std::net::IpAddr;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::response::Response;
use roost_cloud::Cloud;
use roost_cloud::links::{Greeting, Session};
use roost_link::websocket::Message;
use roost_link::{AGENT_SILENCE, AgentFrame, Fault, Frame, Refusal};
use tokio::time::timeout;

use self::socket::Socket;
use crate::error::ApiError;
use crate::extract::Here;
use crate::{ClientAddress, ConnectionPermit};

pub async fn accept(
    State(cloud): Here,
    Extension(ClientAddress(from)): Extension<ClientAddress>,
    Extension(permit): Extension<Arc<ConnectionPermit>>,
    request: Request,
) -> Result<Response, ApiError> {
    let (response, upgrade) = socket::handshake(request)?;
    tokio::spawn(async move {
        let mut socket = Socket::open(upgrade).await?;
        // Boxed, or the greeting's state would stay part of this task for as long as the link lasts.
        let greeting = Box::pin(permit.unless_dismissed(greet(&cloud, &mut socket, from, &permit)));
        let session = greeting.await??;
        carry(&mut socket, session).await
    });
    Ok(response)
}

/// Returns when the link is over, which every failure means alike.
async fn carry(socket: &mut Socket, mut session: Session) -> Option<()> {
    let fault = loop {
        let message = tokio::select! {
            // Most turns are a beat, which then needs no look at the socket first.
            biased;
            frame = session.next() => match frame?.to_wire() {
                Ok(text) => Message::Text(text),
                Err(fault) => break fault,
            },
            message = socket.receive() => match message?.and_then(|it| take(&session, it)) {
                Ok(Some(answer)) => answer,
                Ok(None) => continue,
                Err(fault) => break fault,
            },
        };
        let is_last = matches!(message, Message::Close(_));
        socket.send(message).await.filter(|()| !is_last)?;
    };
    session.end_for(&fault);
    socket.send(Message::Close(Some((Fault::CODE, fault.reason())))).await
}

/// Hands a message to the session, and returns the answer that the WebSocket protocol asks for, if any.
fn take(session: &Session, message: Message) -> Result<Option<Message>, Fault> {
    match message {
        Message::Text(text) => session.receive(AgentFrame::from_wire(&text)?),
        Message::Ping(bytes) => return Ok(Some(Message::Pong(bytes))),
        Message::Close(close) => {
            let fault = close.and_then(|(code, reason)| Fault::reported(code, &reason));
            return fault.map_or(Ok(Some(Message::Close(None))), Err);
        }
        Message::Binary(_) | Message::Pong(_) => {}
    }
    Ok(None)
}

/// Answers the first frame, and returns the session if the link stays open.
async fn greet(
    cloud: &Arc<Cloud>,
    socket: &mut Socket,
    from: IpAddr,
    permit: &ConnectionPermit,
) -> Option<Session> {
    let Greeting { answer, session } = consider(cloud, socket, from, permit).await?;
    socket.send(Message::Text(answer.encode().ok()?)).await.and(session)
}

async fn consider(
    cloud: &Arc<Cloud>,
    socket: &mut Socket,
    from: IpAddr,
    permit: &ConnectionPermit,
) -> Option<Greeting> {
    // Not even a ping may come first, since its answers would pile up for a client that does not read them.
    let first = match timeout(AGENT_SILENCE, socket.receive()).await.ok()?? {
        Ok(Message::Text(text)) => AgentFrame::from_wire(&text),
        Ok(Message::Close(_)) => return None,
        Ok(_) => Err(Fault::NoGreeting),
        Err(fault) => Err(fault),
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
