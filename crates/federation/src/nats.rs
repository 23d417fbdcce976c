//! The connection to NATS, with its credentials and TLS.

use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use percent_encoding::percent_decode_str;
use roost_model::Secret;

/// A node that has gone silent is left after three of these. The library's default is a minute.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const CONNECT_DEADLINE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum NatsError {
    /// It does not repeat the URL, which may hold a password.
    #[error("a NATS URL looks like nats://HOST:4222 or tls://USER:PASSWORD@HOST:4222")]
    Url,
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
        let mut options = ConnectOptions::new()
            .name(name)
            .ping_interval(PING_INTERVAL)
            .connection_timeout(CONNECT_DEADLINE)
            .reconnect_delay_callback(pause)
            .event_callback(async |event| log(event));

        let mut nodes = Vec::new();
        for url in &self.urls {
            let node: ServerAddr = url.expose().parse().map_err(|_| NatsError::Url)?;
            // The library ignores credentials in a URL, and would show them in its errors.
            let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
            options = match (node.username().map(decoded), node.password().map(decoded)) {
                (Some(user), Some(password)) => options.user_and_password(user, password),
                (Some(token), None) => options.token(token),
                (None, _) => options,
            };
            let mut url = node.into_inner();
            url.set_password(None).and(url.set_username("")).map_err(|()| NatsError::Url)?;
            nodes.push(ServerAddr::from_url(url).map_err(|_| NatsError::Url)?);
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

fn log(event: Event) {
    match event {
        Event::Connected => tracing::info!("connected to NATS"),
        Event::Disconnected => tracing::warn!("lost a NATS node, and is trying the others"),
        Event::Closed | Event::Draining => {}
        // One for each try to connect, for as long as NATS is away.
        Event::ClientError(error) => tracing::debug!("NATS: {error}"),
        event => tracing::warn!("NATS: {event}"),
    }
}
