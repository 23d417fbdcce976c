//! A fleet from cold, at rest, through its API, and as its servers are killed.

use std::time::{Duration, Instant};

use roost_testkit::Usage;
use serde::de::IgnoredAny;
use tokio::time::sleep;

use crate::failover::{Moves, kill_servers};
use crate::fleet::{Fleet, INTERVAL};
use crate::table::Goal::{self, AtLeast, AtMost, None};
use crate::table::{Table, quantile};
use crate::{Options, bare_sockets, storage};

pub const ENROLLED: &str = "all enrolled and home, from cold";
pub const MEMORY: &str = "the servers' memory in all";

const REQUESTS: usize = 300;
/// CPU is taken over at least this long.
const SAMPLE: Duration = Duration::from_secs(20);
/// A process may open 20,000 files, and six servers must hold 100,000 agents when one is killed.
const LARGE_SERVERS: usize = 7;
const LARGE_HOLD: u64 = 600;
/// The size of a result is taken from this fleet alone, since that means waiting for results to age.
const WEIGHED: usize = 10_000;

/// The targets for one size of fleet.
#[derive(Debug, Clone, Copy)]
struct Goals {
    enrolment: Goal,
    hold: Goal,
    cpu: Goal,
    memory: Goal,
    request: Goal,
    failover: Goal,
}

impl Goals {
    const NONE: Self = Self {
        enrolment: None,
        hold: None,
        cpu: None,
        memory: None,
        request: None,
        failover: None,
    };

    fn of_three_servers(agents: usize, tls: bool) -> Self {
        let (enrolment, cpu, failover) = match (agents, tls) {
            (..=10_000, false) => (AtMost(20.0), AtMost(20.0), AtMost(2.0)),
            (..=10_000, true) => (AtMost(20.0), AtMost(30.0), AtMost(4.0)),
            (10_001..=30_000, false) => (AtMost(40.0), None, AtMost(4.0)),
            _ => (None, None, None),
        };
        // In a small fleet, what a server needs once would count as the cost of its agents.
        let memory = if agents < 10_000 { None } else { AtMost(if tls { 24.0 } else { 16.0 }) };
        let request = if agents <= 30_000 { AtMost(20.0) } else { None };
        Self { enrolment, hold: None, cpu, memory, request, failover }
    }
}

pub async fn measure(options: &Options, agents: usize, tls: bool) {
    let table = Table { scenario: if tls { "tls" } else { "fleet" }, agents };
    let goals = Goals::of_three_servers(agents, tls);
    let mut fleet = Fleet::start(options, table, tls).await;
    let idle = enrol(&mut fleet, goals).await;
    // A check's first two runs come early, to spread the fleet.
    fleet.check_every(INTERVAL).await;
    sleep(INTERVAL).await;
    hold(&fleet, SAMPLE, idle, goals).await;

    if !tls {
        let page = |turn: usize| format!("agents?sort=server&offset={}", turn * 100 % agents);
        time_requests(&fleet, "a page of agents", goals.request, page).await;
        let search = |turn: usize| format!("agents?q=env%3Dprod+state:home+{}", turn % 100);
        time_requests(&fleet, "a search", goals.request, search).await;
    }
    let links = kill_servers(&mut fleet, options.rounds, goals.failover).await;
    fleet.settle_ledger().await;
    if !tls && agents == WEIGHED {
        storage::weigh(&fleet.cloud.database, table).await;
    }
    drop(fleet);
    bare_sockets::measure(table, links, tls).await;
}

pub async fn measure_large(options: &Options, agents: usize) {
    let table = Table { scenario: "large", agents };
    let goals = Goals { hold: AtLeast(LARGE_HOLD as f64), failover: AtMost(15.0), ..Goals::NONE };
    let mut fleet = Fleet::on_servers::<LARGE_SERVERS>(options, table, false).await;
    // Agents run a new check within a second. All at once, they would take the two cores from the servers.
    fleet.check_every(Duration::from_mins(1)).await;
    let idle = enrol(&mut fleet, goals).await;
    hold(&fleet, options.span_or(LARGE_HOLD), idle, goals).await;
    let links = kill_servers(&mut fleet, options.rounds, goals.failover).await;
    fleet.settle_ledger().await;
    drop(fleet);
    bare_sockets::measure(table, links, false).await;
}

/// Returns what the servers used before.
async fn enrol(fleet: &mut Fleet, goals: Goals) -> Usage {
    let (idle, table) = (fleet.settled_usage().await, fleet.table);
    let each = idle.resident_kib / fleet.servers.len() as f64 / 1024.0;
    table.figure("an idle server", AtMost(50.0), each, "MiB");
    table.figure(ENROLLED, goals.enrolment, fleet.enrol().await.as_secs_f64(), "s");
    idle
}

/// Leaves the fleet alone for a `span`, which ends early once it has shown that it cannot be held.
async fn hold(fleet: &Fleet, span: Duration, idle: Usage, goals: Goals) {
    let of_swarms = || fleet.swarms.iter().map(|swarm| swarm.usage()).sum::<Usage>();
    let (table, mut moves) = (fleet.table, Moves::from_now_on(fleet).await);
    let (before, swarms_before, probes) = (fleet.usage(), of_swarms(), fleet.sink.probes());
    let (began, mut moved, mut verdicts) = (Instant::now(), 0, 0);
    while began.elapsed() < span && (moved + verdicts == 0 || began.elapsed() < SAMPLE) {
        sleep(SAMPLE / 4).await;
        (moved, verdicts) = (moves.count().await, fleet.verdicts().await);
    }
    let (after, swarms, span) = (fleet.usage(), of_swarms(), began.elapsed());

    table.figure("watched at rest for", goals.hold, span.as_secs_f64(), "s");
    table.figure("moves meanwhile", AtMost(0.0), moved as f64, "moves");
    table.figure("judged dead so far", AtMost(0.0), verdicts as f64, "servers");
    let rate = (fleet.sink.probes() - probes) as f64 / span.as_secs_f64();
    table.figure("results", None, rate, "a second");
    table.figure("the servers' CPU", goals.cpu, after.cpu_since(before, span), "% of a core");
    table.figure("the agents' CPU", None, swarms.cpu_since(swarms_before, span), "% of a core");
    table.figure(MEMORY, None, after.resident_kib / 1024.0, "MiB");
    let each = (after.resident_kib - idle.resident_kib) / table.agents as f64;
    table.figure("their memory above idle", goals.memory, each, "KiB an agent");
    fleet.all_are_home().await;
}

async fn time_requests(fleet: &Fleet, what: &str, goal: Goal, path: impl Fn(usize) -> String) {
    let mut times = Vec::new();
    for (turn, server) in fleet.servers.iter().cycle().take(REQUESTS).enumerate() {
        let began = Instant::now();
        server.api.get::<IgnoredAny>(&path(turn)).await.unwrap();
        times.push(began.elapsed().as_secs_f64() * 1e3);
        sleep(Duration::from_millis(5)).await;
    }
    fleet.table.figure(&format!("{what}, median"), None, quantile(&times, 0.5), "ms");
    fleet.table.figure(&format!("{what}, 99th percentile"), goal, quantile(&times, 0.99), "ms");
}
