//! Accepts the connections of one port, and speaks HTTP on each.

use std::io;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use ipnet::IpNet;
use roost_api::{ClientAddress, ConnectionLimiter, ConnectionPermit, OverTls};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::secure::Handshakes;
use super::socket::Socket;
use crate::process;

/// How long a connection may wait for its next request. It is more than a minute, so that neither a proxy
/// nor a script that asks once a minute sends a request just as the connection closes.
const LONGEST_IDLE: Duration = Duration::from_secs(75);
/// The limit of each of a connection's two buffers, and so of a request's headers.
const LARGEST_BUFFER: usize = 64 * 1024;

pub struct PortServer {
    pub router: Router,
    pub limiter: Arc<ConnectionLimiter>,
    pub trusted_proxies: Vec<IpNet>,
    /// Set for the port that speaks TLS.
    pub handshakes: Option<Handshakes>,
    pub closing: CancellationToken,
}

impl PortServer {
    /// Returns when the server is closing and the requests in flight have been answered.
    pub async fn serve(self, listener: TcpListener) {
        let (port_server, tasks) = (Arc::new(self), TaskTracker::new());
        let arrival = || port_server.closing.run_until_cancelled(port_server.accept(&listener));
        while let Some((stream, peer, permit)) = arrival().await {
            let port_server = Arc::clone(&port_server);
            tasks.spawn(async move {
                let serving = port_server.serve_connection(stream, peer, &permit);
                if let Some(Err(cause)) = permit.unless_dismissed(serving).await {
                    tracing::debug!("the connection from {peer} failed: {cause}");
                }
            });
        }
        drop(listener);
        tasks.close();
        tasks.wait().await;
    }

    async fn accept(&self, listener: &TcpListener) -> (TcpStream, IpAddr, Arc<ConnectionPermit>) {
        loop {
            match listener.accept().await {
                Ok((stream, peer)) => {
                    let files = process::open_files();
                    let permit = self.limiter.enter(ClientAddress(peer.ip()), files).await;
                    return (stream, peer.ip(), permit);
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // Something else has used up the files or the memory, and an anonymous client can give some back.
                Err(_) => self.limiter.shed().await,
            }
        }
    }

    async fn serve_connection(
        &self,
        stream: TcpStream,
        peer: IpAddr,
        permit: &Arc<ConnectionPermit>,
    ) -> io::Result<()> {
        stream.set_nodelay(true)?;
        // A client that says nothing gets no buffers, and the boxes keep its task small.
        if self.closing.run_until_cancelled(stream.peek(&mut [0])).await.transpose()? != Some(1) {
            return Ok(());
        }
        let socket = Socket::new(stream, Arc::clone(permit));
        match &self.handshakes {
            Some(handshakes) => {
                let secured = Box::pin(handshakes.accept(socket, permit)).await?;
                Box::pin(self.speak_http(secured, peer, permit)).await
            }
            None => Box::pin(self.speak_http(socket, peer, permit)).await,
        }
    }

    async fn speak_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: IpAddr,
        permit: &Arc<ConnectionPermit>,
    ) -> io::Result<()> {
        let answer = service_fn(|mut request: Request<Incoming>| {
            permit.extend_deadline();
            let is_trusted = |ip| self.trusted_proxies.iter().any(|proxies| proxies.contains(&ip));
            let client = ClientAddress::of(peer, request.headers(), is_trusted);
            request.extensions_mut().insert(client);
            request.extensions_mut().insert(Arc::clone(permit));
            if self.handshakes.is_some() {
                request.extensions_mut().insert(OverTls);
            }
            self.router.clone().oneshot(request)
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(LONGEST_IDLE)
                .max_buf_size(LARGEST_BUFFER)
                .serve_connection(TokioIo::new(stream), answer)
                .with_upgrades()
        );
        let served = match self.closing.run_until_cancelled(connection.as_mut()).await {
            Some(served) => served,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        served.map_err(io::Error::other)
    }
}
