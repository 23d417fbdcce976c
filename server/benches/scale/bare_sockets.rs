//! The floor for a mass reconnect: WebSockets that say one word each way, with no Roost behind them.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use futures::{SinkExt, StreamExt, stream};
use roost_model::Fingerprint;
use roost_testkit::{Port, Process};
use roost_tls::{Authority, Trust};
use tokio::net::{TcpSocket, TcpStream};
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, accept_async_with_config, client_async_with_config};
use tokio_util::either::Either;

use crate::fleet::{tool, wait};
use crate::table::{Goal, Table, quantile};

/// Fewer than a listener's queue holds, so that none waits a second for its SYN to be sent again.
const DIALS_AT_ONCE: usize = 1_000;

type Socket = WebSocketStream<Either<TcpStream, TlsStream<TcpStream>>>;

/// Two processes stand for the servers that are left. One could not hold both ends of so many links.
pub async fn measure(table: Table, links: usize, tls: bool) {
    if links == 0 {
        return;
    }
    let servers = [start(tls).await, start(tls).await];
    let began = Instant::now();
    let dials = servers.iter().cycle().take(links).map(|(_, port, authority)| {
        let dial = dial(port.address(), tls.then(|| Trust(Some(authority.clone()))));
        tokio::spawn(async move { (dial.await, began.elapsed().as_secs_f64()) })
    });
    let dialled = stream::iter(dials).buffer_unordered(DIALS_AT_ONCE).map(Result::unwrap);
    let (_still_open, times): (Vec<Socket>, Vec<f64>) = dialled.unzip().await;
    let what = "99% of as many bare WebSockets have connected";
    table.figure(what, Goal::None, quantile(&times, 0.99), "s");
}

/// Runs this program again, to [`serve`].
async fn start(tls: bool) -> (Process, Port, Fingerprint) {
    let (mut command, port) = (tool(std::env::current_exe().unwrap()), Port::reserve());
    command.args(["--bench", "--serve-bare-sockets", &port.address().to_string()]);
    command.args(tls.then_some("--with-tls"));
    let server = Process::spawn("bare WebSockets", command);
    let listens = async || server.output().ends_with('\n');
    wait("bare WebSockets are served", Duration::from_millis(20), listens).await;
    let authority = serde_json::from_str(&server.output()).unwrap();
    (server, port, authority)
}

async fn dial(address: SocketAddr, trust: Option<Trust>) -> Socket {
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    // Otherwise their ports would still be taken in the next run.
    stream.set_zero_linger().unwrap();
    let stream = match trust {
        Some(trust) => Either::Right(trust.connect("127.0.0.1", stream).await.unwrap()),
        None => Either::Left(stream),
    };
    let url = format!("ws://{address}/");
    let (mut socket, _) = client_async_with_config(url, stream, small_buffers()).await.unwrap();
    socket.send(Message::text("hello")).await.unwrap();
    socket.next().await.unwrap().unwrap();
    socket
}

/// Echoes for ever, with a certificate such as a server of Roost has. Once it listens, it prints its authority.
pub async fn serve(address: SocketAddr, tls: bool) {
    let authority = Authority::create("Bare WebSockets").unwrap();
    let identity = authority.issue(vec![address.ip().to_string()], &[]).unwrap();
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(address).unwrap();
    let listener = socket.listen(4_096).unwrap();
    println!("{}", serde_json::to_string(&authority.fingerprint().unwrap()).unwrap());
    while let Ok((stream, _)) = listener.accept().await {
        let acceptor = tls.then(|| identity.acceptor());
        tokio::spawn(async move {
            stream.set_nodelay(true)?;
            let stream = match acceptor {
                Some(acceptor) => Either::Right(acceptor.accept(stream).await?),
                None => Either::Left(stream),
            };
            let mut socket = accept_async_with_config(stream, small_buffers()).await?;
            while let Some(message) = socket.next().await {
                socket.send(message?).await?;
            }
            anyhow::Ok(())
        });
    }
}

fn small_buffers() -> Option<WebSocketConfig> {
    Some(WebSocketConfig::default().read_buffer_size(roost_link::BUFFER).write_buffer_size(0))
}
