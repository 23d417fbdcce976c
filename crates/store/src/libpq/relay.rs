//! Lends sqlx the sessions that [`Login`] opens. sqlx takes no stream, so it dials a loopback port here.
//!
//! Other programs can reach that port too. A caller gets a session only if it gives a host's key as its
//! database, and those keys are random and never leave this process.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy, split};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};
use url::Url;
use uuid::Uuid;

use super::login::Login;
use super::target::Target;
use super::wire;
use super::wire::{CANNOT_CONNECT, NOT_YET, Stream};

/// How long a caller has to give its key. It runs on a runtime that may lag by seconds when this one does not, and
/// must be the first to give up: a broken connection has a server read the whole cloud again.
const KEY_DEADLINE: Duration = Duration::from_secs(30);
/// How long a server has to take a farewell.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Relay {
    address: SocketAddr,
    routes: Arc<Routes>,
    accepting: AbortHandle,
}

struct Routes {
    target: Target,
    /// One for each of its hosts.
    keys: Vec<Uuid>,
}

impl Relay {
    pub async fn start(target: Target) -> io::Result<Self> {
        let urgent = crate::urgent::runtime()?;
        let listener = urgent.spawn(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).await??;
        let address = listener.local_addr()?;
        let keys = target.hosts.iter().map(|_| Uuid::new_v4()).collect();
        let routes = Arc::new(Routes { target, keys });
        let accepting = urgent.spawn(accept(listener, Arc::clone(&routes))).abort_handle();
        Ok(Self { address, routes, accepting })
    }

    pub fn target(&self) -> &Target {
        &self.routes.target
    }

    /// What leads sqlx to the host in this place. It sets all that sqlx would look for in the environment.
    pub fn url(&self, place: usize, application_name: &str) -> Result<Url, url::ParseError> {
        let key = self.routes.keys.get(place).copied().unwrap_or_default();
        let (address, ip) = (self.address, self.address.ip().to_string());
        Url::parse_with_params(
            &format!("postgres://relay:unused@{address}/{key}"),
            [("hostaddr", &*ip), ("sslmode", "disable"), ("application_name", application_name)],
        )
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

/// Whether an error's code says that no session could be opened.
pub fn is_unreachable(code: &str) -> bool {
    [CANNOT_CONNECT, NOT_YET].contains(&code)
}

async fn accept(listener: TcpListener, routes: Arc<Routes>) {
    loop {
        match listener.accept().await {
            Ok((caller, _)) => drop(tokio::spawn(serve(caller, Arc::clone(&routes)))),
            // The process is out of files for now.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

/// Any error simply ends the caller's connection, which is how sqlx learns of it.
async fn serve(mut caller: TcpStream, routes: Arc<Routes>) -> io::Result<()> {
    caller.set_nodelay(true)?;
    let greeting = timeout(KEY_DEADLINE, wire::read_body(&mut caller)).await??;
    // After the protocol's version come names and values in turn.
    let words = Vec::from_iter(wire::words(greeting.get(4..).unwrap_or_default()));
    let value = |name: &str| words.chunks_exact(2).find(|it| it[0] == name).map(|it| &*it[1]);
    let key = value("database").and_then(|key| key.parse::<Uuid>().ok());
    let mut hosts = routes.keys.iter().zip(&routes.target.hosts);
    let Some((_, host)) = hosts.find(|(own, _)| Some(**own) == key) else { return Ok(()) };

    let application_name = value("application_name").unwrap_or_default();
    let login = Login { target: &routes.target, host, application_name };
    let session = tokio::select! {
        session = login.run() => session,
        _given_up = caller.read_u8() => return Ok(()),
    };
    match session {
        Ok(session) => {
            let accepted = wire::message(b'R', &[0; 4]);
            caller.write_all(&accepted).await?;
            join(caller, session).await
        }
        Err(failure) => caller.write_all(&failure.encode()).await,
    }
}

/// The end of either side ends both. To wait for the other's would be to wait for a host that may be gone.
async fn join(mut caller: TcpStream, session: impl Stream) -> io::Result<()> {
    let (mut from_caller, mut to_caller) = caller.split();
    let (mut from_server, mut to_server) = split(session);
    tokio::select! {
        sent = copy(&mut from_caller, &mut to_server) => sent?,
        received = copy(&mut from_server, &mut to_caller) => received?,
    };
    timeout(PATIENCE, to_server.shutdown()).await?
}

#[cfg(test)]
mod tests {
    use sqlx::{Connection, PgConnection};

    use super::*;

    #[tokio::test]
    async fn only_a_caller_with_the_key_is_put_through() {
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = Target::parse(&format!("u@{}", server.local_addr().unwrap()), |_| None);
        let relay = Relay::start(target.unwrap()).await.unwrap();
        let is_put_through = async |url: Url| {
            tokio::select! {
                _ = server.accept() => true,
                _ = PgConnection::connect(url.as_str()) => false,
            }
        };
        let mut guess = relay.url(0, "").unwrap();
        guess.set_path(&Uuid::new_v4().to_string());

        assert!(!is_put_through(guess).await);
        assert!(is_put_through(relay.url(0, "").unwrap()).await);
    }

    #[tokio::test]
    async fn a_caller_that_lags_for_seconds_is_still_put_through() {
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = Target::parse(&format!("u@{}", server.local_addr().unwrap()), |_| None);
        let relay = Relay::start(target.unwrap()).await.unwrap();
        let mut caller = TcpStream::connect(relay.address).await.unwrap();
        sleep(Duration::from_secs(3)).await;

        let greeting = format!("\0\x03\0\0database\0{}\0\0", relay.routes.keys[0]);
        caller.write_u32(greeting.len() as u32 + 4).await.unwrap();
        caller.write_all(greeting.as_bytes()).await.unwrap();
        tokio::select! {
            _ = server.accept() => {}
            _ = caller.read_u8() => panic!("the relay has hung up"),
        }
    }
}
