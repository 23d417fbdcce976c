//! A fleet from cold, at rest, through its API, and as its servers are killed.

use std::time::{Duration, Instant};

use serde::de::IgnoredAny;
use tokio::time::sleep;

use crate::Options;
use crate::fleet::{Fleet, INTERVAL, wait};
use crate::table::Goal::{AtMost, None};
use crate::table::{Table, quantile};

const REQUESTS: usize = 300;

pub async fn measure(options: &Options, agents: usize, tls: bool) {
    let table = Table { scenario: if tls { "tls" } else { "fleet" }, agents };
    let mut fleet = Fleet::start(options, table, tls).await;
    let idle = fleet.usage();
    table.figure("an idle server", AtMost(50.0), idle.resident_kib / 3.0 / 1024.0, "MiB");
    let cold = fleet.enrol().await;
    table.figure("all enrolled and home, from cold", AtMost(20.0), cold.as_secs_f64(), "s");

    // A check's first two runs come early, to spread the fleet.
    fleet.check_every(INTERVAL).await;
    sleep(INTERVAL).await;
    let (before, probes, began) = (fleet.usage(), fleet.sink.probes(), Instant::now());
    sleep(2 * INTERVAL).await;
    let (after, span) = (fleet.usage(), began.elapsed());
    let rate = (fleet.sink.probes() - probes) as f64 / span.as_secs_f64();
    table.figure("results", None, rate, "a second");
    table.figure(
        "the three servers' CPU",
        AtMost(40.0),
        after.cpu_since(before, span),
        "% of a core",
    );
    let each = (after.resident_kib - idle.resident_kib) / agents as f64;
    table.figure("their memory above idle", AtMost(32.0), each, "KiB an agent");

    if !tls {
        let page = |turn: usize| format!("agents?sort=server&offset={}", turn * 100 % agents);
        time_requests(&fleet, "a page of agents", page).await;
        let search = |turn: usize| format!("agents?q=env%3Dprod+state:home+{}", turn % 100);
        time_requests(&fleet, "a search", search).await;
    }
    if options.rounds > 0 {
        kill_servers(&mut fleet, options.rounds, if tls { [4.0, 6.0] } else { [2.0, 5.0] }).await;
    }
    fleet.settle_ledger().await;
}

async fn time_requests(fleet: &Fleet, what: &str, path: impl Fn(usize) -> String) {
    let mut times = Vec::new();
    for turn in 0..REQUESTS {
        let began = Instant::now();
        fleet.servers[turn % 3].api.get::<IgnoredAny>(&path(turn)).await.unwrap();
        times.push(began.elapsed().as_secs_f64() * 1e3);
        sleep(Duration::from_millis(5)).await;
    }
    fleet.table.figure(&format!("{what}, median"), None, quantile(&times, 0.5), "ms");
    fleet.table.figure(
        &format!("{what}, 99th percentile"),
        AtMost(20.0),
        quantile(&times, 0.99),
        "ms",
    );
}

/// An agent counts as moved once its new link is committed to the database.
async fn kill_servers(fleet: &mut Fleet, rounds: usize, goals: [f64; 2]) {
    const MOVES: &str = "SELECT COUNT(*) FROM moves WHERE cause = 'failover'";
    let mut session = fleet.cloud.database.session().await;
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        let victim = &mut fleet.servers[round % 3];
        let held = victim.api.server(&victim.name).await.unwrap().agent_count as f64;
        let (before, began) = (session.count(MOVES).await.unwrap(), Instant::now());
        victim.process.kill();
        for (share, times) in [0.99, 1.0].into_iter().zip(&mut times) {
            let have_moved =
                async || (session.count(MOVES).await.unwrap() - before) as f64 >= held * share;
            wait("its agents have moved", Duration::from_millis(40), have_moved).await;
            times.push(began.elapsed().as_secs_f64());
        }
        victim.restart().await;
        if round + 1 < rounds {
            fleet.all_are_home().await;
            sleep(Duration::from_secs(2)).await;
        }
    }
    for ((who, goal), times) in ["99%", "all"].into_iter().zip(goals).zip(times) {
        let what = format!("{who} of a killed server's agents are elsewhere, worst of {rounds}");
        fleet.table.figure(&what, AtMost(goal), quantile(&times, 1.0), "s");
    }
    let wrongly = fleet.verdicts().await.saturating_sub(rounds) as f64;
    fleet.table.figure("others judged dead", AtMost(0.0), wrongly, "servers");
}
