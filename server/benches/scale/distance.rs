//! A proxy that puts the database in another zone.

use std::net::SocketAddr;
use std::time::Duration;

use roost_testkit::{Cloud, Database, Port, Server};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

const ROUND_TRIP: Duration = Duration::from_millis(80);

/// It starts [`Distance::near`].
pub struct Distance {
    url: String,
    delay: watch::Sender<Duration>,
    _relaying: JoinSet<()>,
    _port: Port,
}

impl Distance {
    pub async fn to(database: &mut Database) -> Self {
        let (port, address) = (Port::reserve(), database.postgres().address());
        let url = database.url.replace(&address.to_string(), &port.address().to_string());
        assert_ne!(url, database.url);
        let ((delay, delays), mut relaying) = (watch::channel(Duration::ZERO), JoinSet::new());
        relaying.spawn(relay(TcpListener::bind(port.address()).await.unwrap(), address, delays));
        Self { url, delay, _relaying: relaying, _port: port }
    }

    /// Starts a server that reaches the database through it.
    pub async fn server(&self, cloud: &Cloud, name: &str) -> Server {
        cloud.server_with(name, |command| _ = command.env("ROOST_DATABASE_URL", &self.url)).await
    }

    pub fn far(&self) {
        self.delay.send_replace(ROUND_TRIP / 2);
    }

    pub fn near(&self) {
        self.delay.send_replace(Duration::ZERO);
    }
}

/// Passes connections on to the database, with a delay in each direction.
async fn relay(listener: TcpListener, database: SocketAddr, delay: watch::Receiver<Duration>) {
    while let Ok((near, _)) = listener.accept().await {
        let far = TcpStream::connect(database).await.unwrap();
        let [(from_near, to_near), (from_far, to_far)] = [near, far].map(|stream| {
            stream.set_nodelay(true).unwrap();
            stream.into_split()
        });
        tokio::spawn(carry(from_near, to_far, delay.clone()));
        tokio::spawn(carry(from_far, to_near, delay.clone()));
    }
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, delay: watch::Receiver<Duration>) {
    let (sent, mut on_the_way) = mpsc::unbounded_channel();
    let read = async move {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            let _the_other_side_may_have_closed =
                sent.send((Instant::now() + *delay.borrow(), buffer[..length].to_vec()));
        }
    };
    let write = async move {
        while let Some((due, bytes)) = on_the_way.recv().await {
            sleep_until(due).await;
            if to.write_all(&bytes).await.is_err() {
                break;
            }
        }
    };
    tokio::join!(read, write);
}
