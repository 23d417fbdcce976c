//! Opens a TCP connection to a host.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio::sync::oneshot;

use super::url::{Parameters, UrlError};

/// A migration has no deadline, so only these probes notice a host that vanishes under it. The system's own
/// first probe would come after two hours.
const PROBE_AFTER: Duration = Duration::from_secs(30);
const PROBE_EVERY: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Tcp {
    keepalive: Option<TcpKeepalive>,
    user_timeout: Option<Duration>,
}

impl Tcp {
    pub fn take(given: &mut Parameters) -> Result<Self, UrlError> {
        // Zero asks for the default.
        let mut positive =
            |key| Ok::<_, UrlError>(given.take_number::<u32>(key)?.filter(|n| *n > 0));
        let seconds = |n: u32| Duration::from_secs(n.into());
        let mut keepalive = TcpKeepalive::new()
            .with_time(positive("keepalives_idle")?.map_or(PROBE_AFTER, seconds))
            .with_interval(positive("keepalives_interval")?.map_or(PROBE_EVERY, seconds));
        if let Some(count) = positive("keepalives_count")? {
            keepalive = keepalive.with_retries(count);
        }
        let user_timeout = positive("tcp_user_timeout")?.map(|ms| Duration::from_millis(ms.into()));
        let is_on = given.take_number::<i32>("keepalives")? != Some(0);
        Ok(Self { keepalive: is_on.then_some(keepalive), user_timeout })
    }

    /// With an `address`, the name is not looked up.
    pub async fn dial(
        &self,
        name: &str,
        address: Option<IpAddr>,
        port: u16,
    ) -> io::Result<TcpStream> {
        let addresses = match address.or(name.parse().ok()) {
            Some(address) => vec![SocketAddr::new(address, port)],
            None => look_up(name.to_owned(), port).await?,
        };
        let stream = TcpStream::connect(addresses.as_slice()).await?;
        stream.set_nodelay(true)?;
        let socket = SockRef::from(&stream);
        socket.set_tcp_user_timeout(self.user_timeout)?;
        if let Some(keepalive) = &self.keepalive {
            socket.set_tcp_keepalive(keepalive)?;
        }
        Ok(stream)
    }
}

/// On a thread of its own: tokio's are shared, and slow work there must not keep a server from its database.
async fn look_up(name: String, port: u16) -> io::Result<Vec<SocketAddr>> {
    let (tell, answer) = oneshot::channel();
    std::thread::Builder::new().name("database lookup".into()).spawn(move || {
        let _or_given_up = tell.send((name, port).to_socket_addrs().map(Vec::from_iter));
    })?;
    answer.await.map_err(io::Error::other)?
}
