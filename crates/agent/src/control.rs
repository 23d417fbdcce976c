//! The Unix socket in an agent's data directory: one line of JSON in, one out.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use roost_model::AgentName;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use crate::dial::{Dialler, Enrolled};
use crate::disk::DataDir;
use crate::leave::await_delivery;
use crate::spool::{self, Spool};
use crate::{Config, Error, Listed, ServerList, SpoolStore, identity};

const SOCKET: &str = "agent.sock";
const DEADLINE: Duration = Duration::from_secs(30);
const LONGEST_LINE: u64 = 1024 * 1024;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    List,
    Check,
    Order(Order),
    Leave,
}

/// What an operator can tell an agent to do.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Go to the server of this name or endpoint, and stay until it fails.
    Switch(String),
    /// Forget the pin, and go home.
    Reset,
}

/// An order on its way to the agent's main loop.
#[derive(Debug)]
pub(crate) struct Command {
    pub order: Order,
    pub reply: oneshot::Sender<Result<String, String>>,
}

/// What came of testing the way to one server.
#[derive(Debug, Serialize, Deserialize)]
pub struct Checked {
    pub server: Listed,
    /// How long its welcome took, or why there was none.
    pub outcome: Result<Duration, String>,
}

/// An agent's standing, and whether it is running. If it is not, the standing is the one on disk.
pub async fn list(data_dir: &Path) -> Result<(ServerList, bool), Error> {
    match ask(data_dir, &Request::List).await {
        Err(Error::NotRunning(_)) => Ok((DataDir(data_dir.to_owned()).server_list(), false)),
        answer => answer.map(|server_list| (server_list, true)),
    }
}

/// Has a running agent try every server of its list.
pub async fn check(data_dir: &Path) -> Result<Vec<Checked>, Error> {
    ask(data_dir, &Request::Check).await
}

/// Gives a running agent an order. Its answer says what it did, or why it could not.
pub async fn order(data_dir: &Path, order: Order) -> Result<Result<String, String>, Error> {
    ask(data_dir, &Request::Order(order)).await
}

/// Delivers the spool of a data directory, removes its agent from the cloud for good, and returns its name. If it
/// is running, it ends.
pub async fn leave(data_dir: &Path) -> Result<AgentName, Error> {
    let dir = DataDir(data_dir.to_owned());
    let identity = dir.identity().await?.and_then(|identity| Enrolled::of(identity, None));
    let enrolled = identity.ok_or_else(|| Error::NoAgent(data_dir.into()))?;
    let name = enrolled.name.clone();
    let outcome = match ask(data_dir, &Request::Leave).await {
        Ok(outcome) => outcome,
        // It is stopped, or ended before it could answer. Leaving twice is harmless.
        Err(_) => {
            let config = Config {
                name: name.clone(),
                registration: Arc::default(),
                token: None,
                labels: Default::default(),
                data_dir: data_dir.to_owned(),
                plugin_dirs: Arc::default(),
                spool_cap: 0,
                swarm: None,
            };
            let servers = dir.server_list().list;
            // An agent that still holds the lock is about to end, and its spool is not ours to open.
            let lock = match data_dir.join(spool::FILE).exists().then(|| dir.lock()) {
                None | Some(Err(Error::Locked(_))) => None,
                Some(lock) => Some(lock?),
            };
            let place = lock.as_ref().and_then(|_| identity::place(data_dir));
            let dialler = Dialler::new(config, dir, enrolled, place);
            if lock.is_some() {
                let spool = Spool::open(SpoolStore::open(data_dir, 1)?, name.clone(), u64::MAX);
                dialler.deliver(&servers, &Arc::new(spool)).await.map_err(Error::NotLeft)?;
            }
            dialler.leave(&servers).await
        }
    };
    outcome.map(|()| name).map_err(Error::NotLeft)
}

async fn ask<T: DeserializeOwned>(data_dir: &Path, request: &Request) -> Result<T, Error> {
    let exchange = async {
        let dir = File::open(data_dir)?;
        let mut stream = UnixStream::connect(short_path(&dir)).await?;
        write_line(&mut stream, request).await?;
        timeout(DEADLINE, read_line(&mut stream)).await?
    };
    exchange.await.map_err(|cause| match cause.kind() {
        ErrorKind::NotFound if !DataDir(data_dir.to_owned()).identity_path().exists() => {
            Error::NoAgent(data_dir.into())
        }
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => Error::NotRunning(data_dir.into()),
        _ => Error::File { path: data_dir.join(SOCKET), cause },
    })
}

/// A socket's path holds 108 bytes at most; by way of its open directory, any data directory fits.
fn short_path(dir: &File) -> PathBuf {
    format!("/proc/self/fd/{}/{SOCKET}", dir.as_raw_fd()).into()
}

#[derive(Debug)]
pub(crate) struct Socket(UnixListener);

impl Socket {
    /// The caller holds the directory's lock, so a socket that is there already is a dead agent's.
    pub fn bind(DataDir(data_dir): &DataDir) -> Result<Self, Error> {
        let path = data_dir.join(SOCKET);
        let bound = File::open(data_dir).and_then(|dir| {
            let _usually_there_is_none = fs::remove_file(&path);
            let listener = UnixListener::bind(short_path(&dir))?;
            fs::set_permissions(&path, Permissions::from_mode(0o600))?;
            Ok(Self(listener))
        });
        bound.map_err(Error::at(&path))
    }
}

/// Answers one request at a time, until one has made the agent leave its cloud.
pub(crate) async fn serve(
    socket: Option<Socket>,
    dialler: Arc<Dialler>,
    spool: Arc<Spool>,
    server_list: watch::Receiver<ServerList>,
    commands: mpsc::Sender<Command>,
) {
    let Some(Socket(listener)) = socket else { return std::future::pending().await };
    let mut has_left = false;
    while !has_left {
        let answered = async {
            let (mut stream, _) = listener.accept().await?;
            let request = timeout(Duration::from_secs(2), read_line(&mut stream)).await??;
            let server_list = server_list.borrow().clone();
            match request {
                Request::List => write_line(&mut stream, &server_list).await,
                Request::Check => {
                    write_line(&mut stream, &try_all(&dialler, server_list.list).await).await
                }
                Request::Leave => {
                    let outcome = match await_delivery(&spool).await {
                        Ok(()) => dialler.leave(&server_list.list).await,
                        undelivered => undelivered,
                    };
                    has_left = outcome.is_ok();
                    write_line(&mut stream, &outcome).await
                }
                Request::Order(order) => {
                    let (reply, outcome) = oneshot::channel();
                    commands.send(Command { order, reply }).await.map_err(io::Error::other)?;
                    write_line(&mut stream, &outcome.await.map_err(io::Error::other)?).await
                }
            }
        };
        if let Err(error) = Box::pin(answered).await {
            tracing::debug!("a control request failed: {error}");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

/// Tests the way to each of these servers, all at once.
pub(crate) async fn try_all(dialler: &Dialler, servers: Vec<Listed>) -> Vec<Checked> {
    join_all(servers.into_iter().map(|server| try_server(dialler, server))).await
}

async fn try_server(dialler: &Dialler, server: Listed) -> Checked {
    let started = Instant::now();
    let outcome = dialler
        .test(&server)
        .await
        .map(|()| started.elapsed())
        .map_err(|failure| failure.to_string());
    Checked { server, outcome }
}

async fn write_line(stream: &mut UnixStream, value: &impl Serialize) -> io::Result<()> {
    stream.write_all((serde_json::to_string(value)? + "\n").as_bytes()).await
}

async fn read_line<T: DeserializeOwned>(stream: &mut UnixStream) -> io::Result<T> {
    let mut line = String::new();
    BufReader::new(stream.take(LONGEST_LINE)).read_line(&mut line).await?;
    Ok(serde_json::from_str(&line)?)
}
