//! A TCP proxy on loopback that breaks on demand.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::Port;

#[derive(Debug)]
pub struct Proxy {
    pub port: Port,
    weather: watch::Sender<Weather>,
    _accepting: JoinSet<()>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Weather {
    silent: bool,
    /// How long a new connection waits before it is passed on.
    queue: Duration,
    /// How often the connections have been cut. Each lives only while this stays the same.
    cuts: u32,
}

impl Proxy {
    pub async fn to(target: &Port) -> Self {
        let (port, target) = (Port::reserve(), target.address());
        let listener = TcpListener::bind(port.address()).await.unwrap();
        let (weather, forecast) = watch::channel(Weather::default());
        let mut accepting = JoinSet::new();
        accepting.spawn(async move {
            let mut relays = JoinSet::new();
            loop {
                match listener.accept().await {
                    Ok((client, _)) => _ = relays.spawn(relay(client, target, forecast.clone())),
                    // Thousands of agents that dial a black hole can use up the files, until it is healed.
                    Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
                }
                while relays.try_join_next().is_some() {}
            }
        });
        Self { port, weather, _accepting: accepting }
    }

    /// Closes every connection that is open now. New ones go through.
    pub fn cut(&self) {
        self.weather.send_modify(|weather| weather.cuts += 1);
    }

    /// Passes nothing on in either direction, not even a close, as when packets are dropped.
    pub fn black_hole(&self) {
        self.weather.send_modify(|weather| weather.silent = true);
    }

    /// Lets each new connection wait, as in the accept queue of an overloaded server.
    pub fn delay_connections(&self, by: Duration) {
        self.weather.send_modify(|weather| weather.queue = by);
    }

    /// Ends a black hole. What was held up arrives, as it would by retransmission.
    pub fn heal(&self) {
        self.weather.send_modify(|weather| weather.silent = false);
    }
}

async fn relay(mut client: TcpStream, target: SocketAddr, mut weather: watch::Receiver<Weather>) {
    let Weather { cuts, queue, .. } = *weather.borrow();
    let mut copying = std::pin::pin!(async {
        if !queue.is_zero() {
            tokio::time::sleep(queue).await;
        }
        let mut server = TcpStream::connect(target).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        copy_bidirectional(&mut client, &mut server).await
    });
    loop {
        let now = *weather.borrow_and_update();
        if now.cuts != cuts {
            return;
        }
        tokio::select! {
            biased;
            changed = weather.changed() => if changed.is_err() { return },
            _ = &mut copying, if !now.silent => return,
        }
    }
}
