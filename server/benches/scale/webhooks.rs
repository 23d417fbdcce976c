//! How many webhook calls go out in a second when the database is far away, beside a webhook that is dead.

use std::net::SocketAddr;
use std::time::Duration;

use roost_testkit::{Port, Receiver};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use crate::Options;
use crate::fleet::{new_cloud, wait};
use crate::storm::{GRACE, send_to, send_to_dead_webhook, shorten_grace};
use crate::table::Goal::{AtLeast, None};
use crate::table::Table;

const AGENTS: usize = 2_000;
const ROUND_TRIP: Duration = Duration::from_millis(80);

pub async fn measure(options: &Options) {
    let (table, mut cloud) =
        (Table { scenario: "webhooks", agents: AGENTS }, new_cloud(options).await);
    let (port, database) = (Port::reserve(), cloud.database.postgres().address());
    let (delay, delays) = watch::channel(Duration::ZERO);
    let relay =
        tokio::spawn(relay(TcpListener::bind(port.address()).await.unwrap(), database, delays));
    let url = cloud.database.url.replace(&database.to_string(), &port.address().to_string());
    assert_ne!(url, cloud.database.url);
    let server = cloud.server_with("a", |command| _ = command.env("ROOST_DATABASE_URL", url)).await;
    let mut swarm = cloud.swarm("web --log error", AGENTS, &server).await;
    server.sees_agents_home(AGENTS).await;

    let receiver = Receiver::start().await;
    shorten_grace(&server).await;
    send_to(&server, "hook", json!({"kind": "webhook", "url": receiver.port.url()})).await;
    let _dead = send_to_dead_webhook(&server).await;
    delay.send_replace(ROUND_TRIP / 2);
    let grace_ends = std::time::Instant::now() + GRACE;
    swarm.kill();

    let calls =
        || Vec::from_iter(receiver.calls().into_iter().filter(|it| it.body.contains("agent_down")));
    wait("every alert is sent", Duration::from_millis(500), async || calls().len() >= AGENTS).await;
    let calls = calls();
    let rate =
        |from: std::time::Instant| AGENTS as f64 / (calls[AGENTS - 1].at - from).as_secs_f64();
    table.figure(
        "calls, counted from the end of the grace",
        AtLeast(50.0),
        rate(grace_ends),
        "a second",
    );
    table.figure("counted from the first call", None, rate(calls[0].at), "a second");
    table.row("calls that were repeats", "0", calls.len() - AGENTS);
    relay.abort();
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
