//! Times `roost ping` of 10,000 real agents in two networks, as a Markdown table.
//!
//! Each network is one server on SQLite with two brokers, and NATS is a cluster of three. A time runs
//! from the start of the caller's process to its end. `AGENTS` sets another number.

#![expect(clippy::unwrap_used, reason = "a broken fixture ends the benchmark")]

use std::time::{Duration, Instant};

use roost_model::{Role, Roundup};
use roost_testkit::{Cloud, Nats, Sandbox, Wanted, eventually};

const ROOST: &str = env!("CARGO_BIN_EXE_roost");
const NETWORKS: [&str; 2] = ["london", "tokyo"];
const ROUNDS: usize = 5;
const TARGET: Duration = Duration::from_secs(3);
/// Agents are started so many to a process, one process after another.
const SWARM: usize = 1_000;

#[tokio::main]
async fn main() {
    // `cargo test --all-targets` runs this too, and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let agents: usize = std::env::var("AGENTS").map_or(10_000, |given| given.parse().unwrap());
    let (nats, desk) = (Nats::cluster().await, Sandbox::new(ROOST));
    let key = desk.run("key create caller.key").succeeds().await;

    let (mut sites, mut names) = (Vec::new(), Vec::new());
    for network in NETWORKS {
        let cloud = Cloud::new(ROOST, Wanted::Sqlite).await.at_default_settings();
        let server = cloud.server(network).await;
        server.trust("bench", &key, Role::Operator).await;
        let (mut processes, mut started) = (Vec::new(), 0);
        while started < agents / 2 {
            let (prefix, size) = (format!("{network}{started}"), SWARM.min(agents / 2 - started));
            processes.push(cloud.swarm(&prefix, size, &server).await);
            names.extend((1..=size).map(|number| format!("{prefix}-{number:04}")));
            started += size;
            let all_there = |it: &roost_model::Server| it.agent_count == started;
            eventually("the agents connect", || server.api.server(network), all_there).await;
            eprintln!("{network} has {started} agents");
        }
        for (number, node) in nats.nodes[1..].iter().enumerate() {
            let flags = format!("--network {network} --nats {}", node.url());
            let broker = cloud.broker(&format!("{network}-{number}"), &flags, &server).await;
            processes.push(broker.process);
        }
        nats.nodes[0].reaches(network, 2).await;
        sites.push((processes, server, cloud));
    }
    desk.write("names", names.join("\n"));

    println!("| Ping of {} agents | Target | Median | Worst |\n|---|---|---|---|", names.len());
    let (networks, url) = (NETWORKS.join(","), nats.nodes[0].url());
    let ping = format!("ping --networks {networks} --nats {url} --key caller.key --json");
    for (what, whom) in [("as a broadcast", "--all"), ("by name", "--agents-file names")] {
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            let began = Instant::now();
            let output = desk.run(&format!("{ping} {whom} --timeout 50s")).succeeds().await;
            times.push(began.elapsed());
            let roundup: Roundup = serde_json::from_str(&output).unwrap();
            assert_eq!(roundup.replies.len(), names.len());
        }
        times.sort();
        let [target, median, worst] = [TARGET, times[ROUNDS / 2], times[ROUNDS - 1]].map(|time| {
            format!("{:.2} s{}", time.as_secs_f64(), if time > TARGET { ", missed" } else { "" })
        });
        println!("| {what} | {target} | {median} | {worst} |");
    }
}
