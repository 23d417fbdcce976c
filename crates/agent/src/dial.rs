//! Opens links: to enrol, to attach, or only to test the way.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use roost_engine::dialling::{DIAL_DEADLINE, lengthened};
use roost_link::{
    AgentFrame, BUFFER, Fault, Frame, Hello, LARGEST_FRAME, PATH, PROTOCOL, Purpose, Refusal,
    Refused, Report, SERVER_SILENCE, ServerFrame, Welcome,
};
use roost_model::words::span;
use roost_model::{AgentName, Endpoint, Fingerprint, Problem, Secret, Slowdown, VERSION};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_util::either::Either;
use uuid::Uuid;

use crate::disk::DataDir;
use crate::race::Race;
use crate::trusted::Trusted;
use crate::{Config, Listed};

/// How long a server's first endpoint gets to open a socket before its second is dialled too.
const HEAD_START: Duration = Duration::from_millis(250);

/// Why a dial gave no link.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    NoAnswer(String),
    #[error("{}", .0.message)]
    Refused(Refused),
    #[error("the link ends for a protocol fault: {0}")]
    Fault(#[from] Fault),
}

impl Failure {
    fn no_answer(cause: impl ToString) -> Self {
        Self::NoAnswer(cause.to_string())
    }

    fn of_handshake(cause: io::Error) -> Self {
        match roost_tls::met_plain_http(&cause) {
            true => Self::no_answer(roost_tls::NOT_TLS),
            false => Self::NoAnswer(format!("no TLS: {cause}")),
        }
    }

    fn of_upgrade(error: tungstenite::Error) -> Self {
        if let tungstenite::Error::Http(response) = &error
            && let Some(Ok(problem)) =
                response.body().as_deref().map(serde_json::from_slice::<Problem>)
        {
            return Self::no_answer(problem);
        }
        Self::NoAnswer(format!("no Roost server answers: {error}"))
    }

    pub fn refusal(&self) -> Option<Refusal> {
        match self {
            Self::NoAnswer(_) | Self::Fault(_) => None,
            Self::Refused(refused) => Some(refused.refusal),
        }
    }

    /// Whether the endpoint does not lead to the server at all.
    pub fn is_unreachable(&self) -> bool {
        matches!(self.refusal(), None | Some(Refusal::Misdialled))
    }
}

#[derive(Debug)]
pub struct Socket(Box<WebSocketStream<Either<TcpStream, Box<TlsStream<TcpStream>>>>>);

/// A link that a server has welcomed.
#[derive(Debug)]
pub struct Link {
    pub socket: Socket,
    /// The server's first endpoint, whichever was dialled.
    pub endpoint: Endpoint,
    pub welcome: Welcome,
}

/// The identity of an agent that has enrolled.
#[derive(Debug)]
pub struct Enrolled {
    pub name: AgentName,
    pub secret: Secret,
    pub cloud: Uuid,
    pub trust: Trusted,
    /// The cloud's, as a server last said.
    pub slowdown: Mutex<Slowdown>,
}

/// All that an enrolled agent says of itself when it dials.
#[derive(Debug)]
pub struct Dialler {
    pub config: Config,
    pub dir: DataDir,
    pub enrolled: Enrolled,
    /// Whether it has been refused as a clone since it last had a link.
    pub is_clone: AtomicBool,
    /// Whether the last welcome said that it is ephemeral.
    pub is_ephemeral: AtomicBool,
    place: Option<String>,
    boot: Uuid,
    dials: AtomicU64,
}

impl Dialler {
    pub fn new(config: Config, dir: DataDir, enrolled: Enrolled, place: Option<String>) -> Self {
        let (is_clone, is_ephemeral, dials) = Default::default();
        Self { config, dir, enrolled, is_clone, is_ephemeral, place, boot: Uuid::new_v4(), dials }
    }

    /// How long to wait for a server in this fleet, after `rounds` walks that found none.
    pub fn deadline(&self, usual: Duration, rounds: u32) -> Duration {
        lengthened(usual, *self.enrolled.slowdown.lock(), rounds)
    }

    /// Dials a server. If that has a name, no other will do.
    pub async fn dial(
        &self,
        server: &Listed,
        purpose: impl Fn() -> Purpose,
        report: Report,
        deadline: Duration,
    ) -> Result<Link, Failure> {
        let Enrolled { name, secret, cloud, trust, .. } = &self.enrolled;
        let hello = || Hello {
            protocol: PROTOCOL,
            agent: name.clone(),
            secret: secret.clone(),
            cloud: *cloud,
            server: server.name.clone(),
            boot: self.boot,
            number: self.dials.fetch_add(1, Ordering::Relaxed) + 1,
            version: VERSION.to_owned(),
            labels: self.config.labels.clone(),
            purpose: purpose(),
            facts: Some(roost_probe::facts().clone()),
            place: self.place.clone(),
            is_clone: self.is_clone.load(Ordering::Relaxed),
            takes_parts: true,
            takes_slowdown: true,
            report: Report { authorities: trust.learned(), ..report.clone() },
        };
        let mut link =
            open(server, &trust.all(), || AgentFrame::Hello(Box::new(hello())), deadline).await?;
        self.is_ephemeral.store(link.welcome.ephemeral, Ordering::Relaxed);
        // A server counts the link only from this answer to its welcome.
        let _a_closed_link_shows_when_read = link.socket.send(&AgentFrame::Beat).await;
        Ok(link)
    }

    pub async fn test(&self, server: &Listed) -> Result<(), Failure> {
        let deadline = self.deadline(DIAL_DEADLINE, 0);
        self.dial(server, || Purpose::Test, Report::default(), deadline).await.map(drop)
    }
}

/// Opens a link at whichever of a server's endpoints leads to it. The first frame is made only once the
/// socket is open, so the times in it include the dial.
pub async fn open(
    server: &Listed,
    trust: &[Fingerprint],
    first: impl Fn() -> AgentFrame,
    deadline: Duration,
) -> Result<Link, Failure> {
    let attempt = |endpoint: Endpoint| async move {
        let socket = connect(&endpoint, trust).await;
        (endpoint, socket)
    };
    // Only one socket at a time gets a first frame, since a later hello would displace the link of an earlier one.
    let mut connecting = Race::new(server.endpoints().cloned().map(attempt), HEAD_START);
    let mut failures = Vec::new();
    let exchange = async {
        while let Some((endpoint, socket)) = connecting.next().await {
            let greeted = match socket {
                Ok(socket) => greet(socket, &first).await,
                Err(failure) => Err(failure),
            };
            match greeted {
                Err(failure) if server.second_endpoint.is_some() && failure.is_unreachable() => {
                    failures.push(format!("{failure} (at {})", endpoint.dialled()));
                }
                outcome => return Some(outcome),
            }
        }
        None
    };
    match timeout(deadline, Box::pin(exchange)).await {
        Ok(Some(outcome)) => {
            let (socket, welcome) = outcome?;
            return Ok(Link { socket, endpoint: server.endpoint.clone(), welcome });
        }
        Ok(None) => {}
        Err(_) => failures.push(format!("no answer in {}", span(deadline))),
    }
    Err(Failure::NoAnswer(failures.join(", and ")))
}

/// Goes as far as the WebSocket's upgrade, since a router can take a connection that leads nowhere.
async fn connect(endpoint: &Endpoint, trust: &[Fingerprint]) -> Result<Socket, Failure> {
    let stream = roost_probe::proxy::connect(endpoint).await.map_err(Failure::no_answer)?;
    stream.set_nodelay(true).map_err(Failure::no_answer)?;
    let stream = if endpoint.is_secure() {
        let secured = roost_tls::connect(trust, endpoint.address.as_str(), stream).await;
        Either::Right(Box::new(secured.map_err(Failure::of_handshake)?))
    } else {
        Either::Left(stream)
    };
    let limits = WebSocketConfig::default()
        .read_buffer_size(BUFFER)
        .write_buffer_size(0)
        .max_message_size(Some(LARGEST_FRAME))
        .max_frame_size(Some(LARGEST_FRAME));
    let url = format!("ws://{}{PATH}", endpoint.dialled());
    let upgraded = tokio_tungstenite::client_async_with_config(url, stream, Some(limits)).await;
    let (stream, _) = upgraded.map_err(Failure::of_upgrade)?;
    Ok(Socket(Box::new(stream)))
}

async fn greet(
    mut socket: Socket,
    first: &impl Fn() -> AgentFrame,
) -> Result<(Socket, Welcome), Failure> {
    socket.send(&first()).await?;
    let failure = match socket.receive().await {
        Ok(ServerFrame::Welcome(welcome)) => return Ok((socket, welcome)),
        Ok(ServerFrame::Refused(refused)) => Failure::Refused(refused),
        Ok(_) => Fault::NoAnswer.into(),
        Err(failure) => failure,
    };
    socket.close_for(&failure).await;
    Err(failure)
}

impl Socket {
    pub async fn send(&mut self, frame: &AgentFrame) -> Result<(), Failure> {
        self.write(Message::text(frame.to_wire()?)).await
    }

    /// The next frame. Cancelling this loses none.
    pub async fn receive(&mut self) -> Result<ServerFrame, Failure> {
        let fault = loop {
            match self.0.next().await {
                Some(Ok(Message::Text(text))) => return Ok(ServerFrame::from_wire(&text)?),
                Some(Ok(Message::Close(Some(close)))) => {
                    break Fault::reported(close.code.into(), &close.reason);
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => break Fault::behind(&error),
                None => break None,
            }
        };
        Err(fault.map_or_else(|| Failure::no_answer("the link was closed"), Failure::Fault))
    }

    /// Whether the kernel holds bytes of the server's. A runtime that is short of CPU learns of them late.
    pub fn has_unread(&self) -> bool {
        let stream = match self.0.get_ref() {
            Either::Left(plain) => plain,
            Either::Right(secured) => secured.get_ref().0,
        };
        rustix::io::ioctl_fionread(stream).is_ok_and(|bytes| bytes > 0)
    }

    /// Ends the link. If that is for a protocol fault, it tells the server which.
    pub async fn close_for(mut self, failure: &Failure) {
        if let Failure::Fault(fault) = failure {
            let close = CloseFrame { code: Fault::CODE.into(), reason: fault.reason().into() };
            let _it_may_be_closed_already = self.write(Message::Close(Some(close))).await;
        }
    }

    async fn write(&mut self, message: Message) -> Result<(), Failure> {
        timeout(SERVER_SILENCE, self.0.send(message))
            .await
            .map_err(Failure::no_answer)?
            .map_err(Failure::no_answer)
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_frame_is_known_to_wait_before_the_runtime_has_seen_it() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let role = tungstenite::protocol::Role::Client;
        let socket = WebSocketStream::from_raw_socket(Either::Left(stream), role, None).await;
        let (socket, (mut server, _)) = (Socket(Box::new(socket)), listener.accept().unwrap());
        assert!(!socket.has_unread());

        io::Write::write_all(&mut server, b"beat").unwrap();
        let arrives = |_| {
            std::thread::sleep(Duration::from_millis(1));
            socket.has_unread()
        };
        assert!((0..60_000).any(arrives));
    }

    #[tokio::test]
    async fn the_second_endpoint_is_dialled_if_the_first_takes_the_connection_and_is_silent() {
        let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let second = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let at =
            |it: &TcpListener| it.local_addr().unwrap().to_string().parse::<Endpoint>().unwrap();
        let server =
            Listed { name: None, endpoint: at(&silent), second_endpoint: Some(at(&second)) };
        tokio::select! {
            outcome = open(&server, &[], || AgentFrame::Beat, DIAL_DEADLINE) => panic!("{outcome:?}"),
            accepted = second.accept() => assert!(accepted.is_ok()),
        }
    }
}
