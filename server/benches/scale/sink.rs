//! A port for checks to probe. Its count of connections is the ledger's independent side.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use roost_testkit::Port;
use tokio::io::AsyncReadExt;
use tokio::net::TcpSocket;
use tokio::task::JoinSet;

#[derive(Debug)]
pub struct Sink {
    pub port: Port,
    probes: Arc<AtomicI64>,
    _accepting: JoinSet<()>,
}

impl Sink {
    pub fn start() -> Self {
        let (port, probes) = (Port::reserve(), Arc::<AtomicI64>::default());
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(port.address()).unwrap();
        let listener = socket.listen(4_096).unwrap();
        let (mut accepting, count) = (JoinSet::new(), Arc::clone(&probes));
        accepting.spawn(async move {
            loop {
                let Ok((mut stream, _)) = listener.accept().await else {
                    // It is out of files for a moment, and the probe waits in the queue.
                    tokio::time::sleep(Duration::from_millis(10)).await;
                    continue;
                };
                count.fetch_add(1, Ordering::Relaxed);
                // Answering the prober's close with a reset frees its port now, and not in a minute.
                // A reset before that close would fail the probe.
                tokio::spawn(
                    async move { stream.read(&mut [0]).await.and(stream.set_zero_linger()) },
                );
            }
        });
        Self { port, probes, _accepting: accepting }
    }

    pub fn probes(&self) -> i64 {
        self.probes.load(Ordering::Relaxed)
    }
}
