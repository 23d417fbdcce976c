//! Opens links: to enrol, to attach, or only to test the way.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use roost_engine::dialling::{DIAL_DEADLINE, back_off};
use roost_link::{
    AgentFrame, BUFFER, Enrol, Frame, Hello, LARGEST_FRAME, PATH, PROTOCOL, Purpose, Refusal,
    Refused, Report, SERVER_SILENCE, ServerFrame, Welcome,
};
use roost_model::words::span;
use roost_model::{Endpoint, Fingerprint, Problem, Secret, ServerName, VERSION};
use roost_tls::Trust;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_util::either::Either;
use uuid::Uuid;

use crate::disk::{DataDir, Identity};
use crate::{Config, Error, Listed};

/// An enrolment waits for a commit, in a queue with all the others.
const ENROL_DEADLINE: Duration = Duration::from_secs(20);

/// Why a dial gave no link.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    NoAnswer(String),
    #[error("{}", .0.message)]
    Refused(Refused),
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
            Self::NoAnswer(_) => None,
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
    pub endpoint: Endpoint,
    pub welcome: Welcome,
}

/// All that an enrolled agent says of itself when it dials.
#[derive(Debug)]
pub struct Dialler {
    pub config: Config,
    pub dir: DataDir,
    secret: Secret,
    cloud: Uuid,
    trust: Trust,
    boot: Uuid,
    dials: AtomicU64,
}

impl Dialler {
    /// Reads the agent's identity, enrolling first if it has yet to.
    pub async fn enrolled(dir: &DataDir, config: &Config) -> Result<Self, Error> {
        let (secret, cloud, trust) = match dir.identity()? {
            Some(Identity { name, secret, cloud: Some(cloud), authority })
                if name == config.name =>
            {
                (secret, cloud, Trust(authority))
            }
            Some(Identity { name, cloud: Some(_), .. }) => {
                return Err(Error::OtherName { dir: dir.0.clone(), owner: name });
            }
            begun => {
                enrol(dir, config, begun.filter(|identity| identity.name == config.name)).await?
            }
        };
        let (config, dir) = (config.clone(), dir.clone());
        Ok(Self {
            config,
            dir,
            secret,
            cloud,
            trust,
            boot: Uuid::new_v4(),
            dials: AtomicU64::new(0),
        })
    }

    /// Dials an endpoint. Given a `server`, no other will do.
    pub async fn dial(
        &self,
        endpoint: &Endpoint,
        server: Option<&ServerName>,
        purpose: impl FnOnce() -> Purpose,
        report: Report,
        deadline: Duration,
    ) -> Result<Link, Failure> {
        let hello = || Hello {
            protocol: PROTOCOL,
            agent: self.config.name.clone(),
            secret: self.secret.clone(),
            cloud: self.cloud,
            server: server.cloned(),
            boot: self.boot,
            number: self.dials.fetch_add(1, Ordering::Relaxed) + 1,
            version: VERSION.to_owned(),
            labels: self.config.labels.clone(),
            purpose: purpose(),
            facts: Some(roost_probe::facts().clone()),
            report,
        };
        let mut link =
            open(endpoint, &self.trust, || AgentFrame::Hello(Box::new(hello())), deadline).await?;
        // A server counts the link only from this answer to its welcome.
        let _a_closed_link_shows_when_read = link.socket.send(&AgentFrame::Beat).await;
        Ok(link)
    }

    pub async fn test(&self, server: &Listed) -> Result<(), Failure> {
        self.dial(
            &server.endpoint,
            server.name.as_ref(),
            || Purpose::Test,
            Report::default(),
            DIAL_DEADLINE,
        )
        .await
        .map(drop)
    }

    /// Enrols once more in a cloud that has forgotten this agent, as one restored from a backup may have.
    pub async fn enrol_again(&self, endpoint: &Endpoint) -> Option<Result<Link, Failure>> {
        let request = enrolment(&self.config, self.config.token.as_ref()?, &self.secret);
        Some(open(endpoint, &self.trust, || request, ENROL_DEADLINE).await)
    }
}

/// Returns the agent's secret, its cloud and whom it believes. It tries until a server answers.
async fn enrol(
    dir: &DataDir,
    config: &Config,
    begun: Option<Identity>,
) -> Result<(Secret, Uuid, Trust), Error> {
    let (endpoint, token) =
        config.registration.as_ref().zip(config.token.as_ref()).ok_or(Error::NotEnrolled)?;
    let drawn = || hex::encode(rand::random::<[u8; 32]>()).into();
    let identity = begun.unwrap_or_else(|| Identity {
        name: config.name.clone(),
        secret: drawn(),
        cloud: None,
        authority: None,
    });
    let trust = Trust(Fingerprint::in_token(token));
    dir.save_identity(&identity).await?;

    let mut rounds = 0_u32;
    let Welcome { cloud, server, list } = loop {
        match open(endpoint, &trust, || enrolment(config, token, &identity.secret), ENROL_DEADLINE)
            .await
        {
            Ok(link) => break link.welcome,
            Err(Failure::Refused(Refused { refusal: Refusal::Denied, message, .. })) => {
                return Err(Error::Denied(message));
            }
            Err(Failure::Refused(Refused { refusal: Refusal::Revoked, message, .. })) => {
                return Err(Error::Revoked { message, identity: dir.identity_path() });
            }
            Err(failure) if rounds.is_multiple_of(12) => {
                tracing::warn!(
                    "cannot enrol at {}, and will keep trying: {failure}",
                    endpoint.dialled()
                );
            }
            Err(_) => {}
        }
        sleep(back_off(rounds, rand::random())).await;
        rounds += 1;
    };
    dir.save_list(&list.into_iter().map(Listed::from).collect::<Vec<_>>()).await?;
    dir.save_identity(&Identity {
        cloud: Some(cloud),
        authority: trust.0.clone(),
        ..identity.clone()
    })
    .await?;
    tracing::info!("enrolled through {server}");
    Ok((identity.secret, cloud, trust))
}

fn enrolment(config: &Config, token: &Secret, secret: &Secret) -> AgentFrame {
    AgentFrame::Enrol(Box::new(Enrol {
        protocol: PROTOCOL,
        token: token.clone(),
        agent: config.name.clone(),
        secret: secret.clone(),
        version: VERSION.to_owned(),
        labels: config.labels.clone(),
    }))
}

/// The first frame is made only once the socket is open, so the times in it include the dial.
async fn open(
    endpoint: &Endpoint,
    trust: &Trust,
    first: impl FnOnce() -> AgentFrame,
    deadline: Duration,
) -> Result<Link, Failure> {
    let exchange = async {
        let stream = TcpStream::connect(endpoint.dialled()).await.map_err(Failure::no_answer)?;
        stream.set_nodelay(true).map_err(Failure::no_answer)?;
        let stream = if endpoint.is_secure() {
            let secured = trust.connect(endpoint.address.as_str(), stream).await;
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

        let mut socket = Socket(Box::new(stream));
        socket.send(&first()).await?;
        match socket.receive().await? {
            ServerFrame::Welcome(welcome) => {
                Ok(Link { socket, endpoint: endpoint.clone(), welcome })
            }
            ServerFrame::Refused(refused) => Err(Failure::Refused(refused)),
            _ => {
                Err(Failure::no_answer("the server answered with neither a welcome nor a refusal"))
            }
        }
    };
    let late = |_| Err(Failure::no_answer(format!("no answer in {}", span(deadline))));
    timeout(deadline, Box::pin(exchange)).await.unwrap_or_else(late)
}

impl Socket {
    pub async fn send(&mut self, frame: &AgentFrame) -> Result<(), Failure> {
        let message = Message::text(frame.encode().map_err(Failure::no_answer)?);
        timeout(SERVER_SILENCE, self.0.send(message))
            .await
            .map_err(Failure::no_answer)?
            .map_err(Failure::no_answer)
    }

    /// The next frame. Cancelling this loses none.
    pub async fn receive(&mut self) -> Result<ServerFrame, Failure> {
        while let Some(Ok(message)) = self.0.next().await {
            if let Message::Text(text) = message {
                return ServerFrame::decode(&text).map_err(Failure::no_answer);
            }
        }
        Err(Failure::no_answer("the link was closed"))
    }
}
