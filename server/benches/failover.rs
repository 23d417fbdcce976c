//! Times failovers of real processes at default settings, on both databases, as a Markdown table.
//!
//! Each time runs from the fault until a client sees the outcome through another server's API.

#![expect(clippy::unwrap_used, reason = "a broken fixture ends the benchmark")]

use std::time::{Duration, Instant};

use roost_model::{
    CheckSpec, CheckStatus, DatabaseKind, GroupNaming, Handover, Overview, PeerLink, RunsOn,
};
use roost_testkit::{Cloud, Proxy, Server, Target, Wanted, eventually};
use serde_json::{Value, json};
use tokio::time::sleep;

const ROUNDS: u32 = 3;
const LEASE_AND_A_SECOND: u64 = 6_000;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    Handover,
    CleanStop,
    Kill,
    Freeze,
    Partition,
    /// Packets between a server and its agents are dropped.
    Silence,
}

#[tokio::main]
async fn main() {
    // `cargo test --all-targets` runs this too, and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    println!("| Until | Database | Target | Median | Worst |\n|---|---|---|---|---|");
    for &kind in DatabaseKind::ALL {
        let report = |what: &str, target, times| report(what, kind, target, times);
        for (what, fault, target) in [
            ("a handover", Fault::Handover, 300),
            ("a clean stop", Fault::CleanStop, 300),
            ("kill -9", Fault::Kill, 1_000),
            ("a freeze", Fault::Freeze, LEASE_AND_A_SECOND),
            ("a partition", Fault::Partition, LEASE_AND_A_SECOND),
        ] {
            if fault != Fault::Partition || kind == DatabaseKind::Postgres {
                report(
                    &format!("a new master after {what}"),
                    target,
                    succession(kind, fault).await,
                );
            }
        }
        for (what, fault, agents, target) in [
            ("killed", Fault::Kill, 60, 1_000),
            ("killed", Fault::Kill, 1_000, 1_000),
            ("silent", Fault::Silence, 60, 5_000),
        ] {
            let what = format!("a {what} server's {agents} agents are on their second choice");
            report(&what, target, flight(kind, fault, agents).await);
        }
        report("a killed server's monitor is probed again", 2_000, adoption(kind).await);
        report("a change shows at another server", 500, propagation(kind).await);
        report("a change shows at a peer site", 2_000, replication(kind).await);
        if kind == DatabaseKind::Postgres {
            report("a change shows past a silent connection", 2_000, past_silence(kind).await);
        }
    }
}

fn report(what: &str, kind: DatabaseKind, target_ms: u64, mut times: Vec<Duration>) {
    times.sort();
    let target = Duration::from_millis(target_ms);
    let [target, median, worst] =
        [target, times[times.len() / 2], times[times.len() - 1]].map(|time| {
            format!("{:.2} s{}", time.as_secs_f64(), if time > target { ", missed" } else { "" })
        });
    println!("| {what} | {kind} | {target} | {median} | {worst} |");
}

async fn new_cloud(kind: DatabaseKind) -> Cloud {
    let database = if kind == DatabaseKind::Sqlite { Wanted::Sqlite } else { Wanted::OwnPostgres };
    Cloud::new(env!("CARGO_BIN_EXE_roost"), database).await.at_default_settings()
}

/// Puts each round's fault at another point of the heartbeat's second, and of the 100 ms between looks.
async fn stagger(round: u32) {
    sleep(Duration::from_millis(330) * round).await;
}

async fn succession(kind: DatabaseKind, fault: Fault) -> Vec<Duration> {
    let mut times = Vec::new();
    for round in 0..ROUNDS {
        let cloud = new_cloud(kind).await;
        let (network, url) = match fault {
            Fault::Partition => Some(cloud.database.proxy().await).unzip(),
            _ => (None, None),
        };
        let first = url.map_or("a".to_owned(), |url| format!("a --database-url {url}"));
        let [mut a, b, c] = cloud.servers([&first, "b", "c"]).await;
        stagger(round).await;

        let began = Instant::now();
        let strike = async {
            match fault {
                Fault::Handover => {
                    let handover = Handover { to: "b".parse().unwrap(), reason: None };
                    a.api.hand_over(&handover).await.unwrap();
                }
                Fault::CleanStop => a.process.stop().await,
                Fault::Kill => a.process.kill(),
                Fault::Freeze => cloud.freeze(&mut a).await,
                Fault::Partition | Fault::Silence => network.iter().for_each(Proxy::black_hole),
            }
        };
        let succeed = async {
            tokio::select! {
                () = knows_that_it_is_master(&b) => began.elapsed(),
                () = knows_that_it_is_master(&c) => began.elapsed(),
            }
        };
        times.push(tokio::join!(strike, succeed).1);
    }
    times
}

async fn knows_that_it_is_master(server: &Server) {
    server.sees_master(&server.name).await;
}

/// All the agents are on the server that fails, and two standbys take them.
async fn flight(kind: DatabaseKind, fault: Fault, agents: usize) -> Vec<Duration> {
    let mut times = Vec::new();
    for round in 0..ROUNDS {
        let cloud = new_cloud(kind).await;
        let [mut a, b, _c] = cloud.servers(["a --group east", "b", "c"]).await;
        let network = Proxy::to(&a.port).await;
        if fault == Fault::Silence {
            let detour = json!({"port": network.port.number()});
            b.api.send::<Value>(reqwest::Method::PATCH, "servers/a", &detour).await.unwrap();
        }
        let token = cloud.token("agent --group east").await;
        let _swarm = cloud.swarm(&format!("web --token {}", token.expose()), agents, &b).await;
        eventually("all are home", || b.api.overview(), |o| o.agents.home == agents).await;
        stagger(round).await;

        let began = Instant::now();
        if fault == Fault::Silence {
            network.black_hole()
        } else {
            a.process.kill()
        }
        let have_moved = |overview: &Overview| overview.agents.away == agents;
        eventually("all have moved", || b.api.overview(), have_moved).await;
        times.push(began.elapsed());

        let is_second =
            |agent: &roost_model::Agent| agent.server.as_ref() == agent.failover_list.get(1);
        assert!(b.api.agents().await.unwrap().iter().all(is_second), "some went further down");
    }
    times
}

/// This one is timed at the monitored target.
async fn adoption(kind: DatabaseKind) -> Vec<Duration> {
    let mut times = Vec::new();
    for round in 0..ROUNDS {
        let (cloud, target) = (new_cloud(kind).await, Target::start().await);
        let [mut a, b, _c] = cloud.servers(["a", "b", "c"]).await;
        let daily = CheckSpec {
            target: target.port.url(),
            interval_ms: 86_400_000,
            runs_on: RunsOn::Cloud,
            ..CheckSpec::default()
        };
        assert_eq!(b.api.put_check("db", &daily).await.unwrap().owner.unwrap(), "a");
        eventually("it is probed", || b.api.check("db"), |check| check.status == CheckStatus::Ok)
            .await;
        stagger(round).await;

        let began = Instant::now();
        a.process.kill();
        target.is_probed(1).await;
        times.push(began.elapsed());
    }
    times
}

async fn propagation(kind: DatabaseKind) -> Vec<Duration> {
    let cloud = new_cloud(kind).await;
    let [a, b, _c] = cloud.servers(["a", "b", "c"]).await;
    let mut times = Vec::new();
    for round in 0..ROUNDS {
        stagger(round).await;
        let name = format!("group-{round}").parse().unwrap();
        let began = Instant::now();
        let group = a.api.create_group(&GroupNaming { name }).await.unwrap();
        eventually("b shows it", || b.api.groups(), |groups| groups.contains(&group)).await;
        times.push(began.elapsed());
    }
    times
}

async fn past_silence(kind: DatabaseKind) -> Vec<Duration> {
    let cloud = new_cloud(kind).await;
    let a = cloud.server("a").await;
    let mut times = Vec::new();
    for round in 0..ROUNDS {
        let (_silenced, began) = (cloud.database.silence_a_follower().await, Instant::now());
        let name = format!("token-{round}");
        cloud.run(&format!("token create --role viewer --name {name}")).succeeds().await;
        let tokens = || a.api.all::<Value>("tokens");
        eventually("a shows it", tokens, |all| all.iter().any(|it| it["name"] == name)).await;
        times.push(began.elapsed());
    }
    times
}

async fn replication(kind: DatabaseKind) -> Vec<Duration> {
    let (east, west) = (new_cloud(kind).await, new_cloud(kind).await);
    let (a, b) = (east.server("a --site east").await, west.server("b --site west").await);
    let peer = json!({"url": a.port.url(), "token": east.token("peer").await});
    b.api.send::<Value>(reqwest::Method::PUT, "peers/east", &peer).await.unwrap();
    eventually("b pulls", || b.api.peer("east"), |peer| peer.link == PeerLink::Up).await;
    let mut times = Vec::new();
    for round in 0..ROUNDS {
        stagger(round).await;
        let (path, search) =
            (format!("searches/s{round}"), json!({"page": "alerts", "query": "web"}));
        let began = Instant::now();
        a.api.send::<Value>(reqwest::Method::PUT, &path, &search).await.unwrap();
        let has_it = |searches: &Vec<Value>| searches.len() > round as usize;
        eventually("b shows it", || b.api.all("searches"), has_it).await;
        times.push(began.elapsed());
    }
    times
}
