//! The connection to NATS, with its credentials and TLS.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use roost_model::Secret;

/// A node that has gone silent is left after three of these. The library's default is a minute.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const CONNECT_DEADLINE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum NatsError {
    /// It does not repeat the URL, which may hold a password.
    #[error(
        "a NATS URL looks like nats://HOST:4222 or tls://USER:PASSWORD@HOST:4222; in a password or a token, \
         write / as %2F, ? as %3F, # as %23 and a comma as %2C"
    )]
    Url,
    #[error(
        "the NATS URLs have different credentials, but all nodes are shown the same; give them once"
    )]
    MixedCredentials,
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("cannot connect to NATS: {0}")]
    Connect(ConnectError),
}

impl NatsError {
    /// Whether waiting may mend it.
    pub fn is_passing(&self) -> bool {
        use ConnectErrorKind::{Dns, Io, TimedOut};
        matches!(self, Self::Connect(error) if matches!(error.kind(), Dns | Io | TimedOut))
    }
}

/// How to reach a NATS cluster.
#[derive(Debug, Clone, Default)]
pub struct Nats {
    /// Some of its nodes, which tell of the rest. A URL may carry a user and password, or a token.
    pub urls: Vec<Secret>,
    /// A `.creds` file.
    pub credentials: Option<PathBuf>,
    /// The authority to trust in place of the system's. Naming one demands TLS.
    pub authority: Option<PathBuf>,
    /// A certificate and its key, for a cluster that asks for one.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl Nats {
    /// Connects, or says why not. From then on the connection mends itself.
    pub async fn connect(&self, name: &str) -> Result<Client, NatsError> {
        let (options, nodes) = self.options(name).await?;
        options.connect(nodes).await.map_err(NatsError::Connect)
    }

    /// Returns at once, and connects whenever NATS is there.
    pub async fn connect_in_background(&self, name: &str) -> Result<Client, NatsError> {
        let (options, nodes) = self.options(name).await?;
        options.retry_on_initial_connect().connect(nodes).await.map_err(NatsError::Connect)
    }

    async fn options(&self, name: &str) -> Result<(ConnectOptions, Vec<ServerAddr>), NatsError> {
        let complaints = Mutex::default();
        let mut options = ConnectOptions::new()
            .name(name)
            .ping_interval(PING_INTERVAL)
            .connection_timeout(CONNECT_DEADLINE)
            .reconnect_delay_callback(pause)
            .event_callback(move |event| {
                log(event, &mut complaints.lock());
                std::future::ready(())
            });

        let (nodes, secrets): (Vec<_>, Vec<_>) =
            self.urls.iter().map(split).collect::<Result<_, _>>()?;
        let mut secrets = secrets.into_iter().flatten();
        if let Some(first) = secrets.next() {
            if secrets.any(|other| other != first) {
                return Err(NatsError::MixedCredentials);
            }
            options = match first {
                Credentials::Password(user, password) => options.user_and_password(user, password),
                Credentials::Token(token) => options.token(token),
            };
        }

        if let Some(path) = &self.credentials {
            let unusable = |cause| NatsError::File { path: path.clone(), cause };
            options = options.credentials_file(path).await.map_err(unusable)?;
        }
        if let Some(path) = &self.authority {
            options = options.add_root_certificates(readable(path)?).require_tls(true);
        }
        if let Some((certificate, key)) = &self.identity {
            options = options
                .add_client_certificate(readable(certificate)?, readable(key)?)
                .require_tls(true);
        }
        Ok((options, nodes))
    }
}

#[derive(PartialEq, Eq)]
enum Credentials {
    Password(String, String),
    Token(String),
}

/// The library ignores credentials in a URL, and would show them in its errors.
fn split(url: &Secret) -> Result<(ServerAddr, Option<Credentials>), NatsError> {
    let node: ServerAddr = url.expose().parse().map_err(|_| NatsError::Url)?;
    let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let credentials = match (node.username().map(decoded), node.password().map(decoded)) {
        (Some(user), Some(password)) => Some(Credentials::Password(user, password)),
        (Some(token), None) => Some(Credentials::Token(token)),
        (None, Some(_)) => return Err(NatsError::Url),
        (None, None) => None,
    };
    let mut url = node.into_inner();
    url.set_password(None).and(url.set_username("")).map_err(|()| NatsError::Url)?;
    // An @ that is left stood behind a / or the like, so the start of a secret has been taken for the host.
    if url.as_str().contains('@') {
        return Err(NatsError::Url);
    }
    Ok((ServerAddr::from_url(url).map_err(|_| NatsError::Url)?, credentials))
}

/// The library reads a file only as it connects, and then does not say which one it missed.
fn readable(path: &PathBuf) -> Result<PathBuf, NatsError> {
    match std::fs::File::open(path) {
        Ok(_) => Ok(path.clone()),
        Err(cause) => Err(NatsError::File { path: path.clone(), cause }),
    }
}

fn pause(attempts: usize) -> Duration {
    Duration::from_millis(attempts.saturating_sub(1) as u64 * 20).min(LONGEST_PAUSE)
}

/// There is a complaint for each try to connect, so each is logged only once in an outage.
fn log(event: Event, complaints: &mut BTreeSet<String>) {
    match event {
        Event::Connected => {
            complaints.clear();
            tracing::info!("connected to NATS");
        }
        Event::Disconnected => tracing::warn!("lost a NATS node, and is trying the others"),
        Event::Closed | Event::Draining => {}
        Event::ClientError(error) => {
            if complaints.insert(error.to_string()) {
                tracing::warn!("cannot connect to NATS, and will keep trying: {error}");
            }
        }
        event => tracing::warn!("NATS: {event}"),
    }
}
