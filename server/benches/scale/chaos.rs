//! Strikes real processes at random for a set time, heals all, and ends with the ledger.

use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use roost_model::{Intent, Mode};
use roost_testkit::{FakeClock, Proxy, eventually};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::Options;
use crate::fleet::{Fleet, INTERVAL, new_cloud};
use crate::table::{Table, quantile};

#[derive(Debug, Clone, Copy)]
enum Fault {
    Kill,
    Freeze,
    Maintenance,
    CutOffFromDatabase,
    CutOffFromAgents,
    DatabaseCrash,
    StalledWrites,
    ClockJump,
    FrozenAgents,
}

/// Each is struck once, in a drawn order, before any is struck again.
const FAULTS: [Fault; 9] = [
    Fault::Kill,
    Fault::Freeze,
    Fault::Maintenance,
    Fault::CutOffFromDatabase,
    Fault::CutOffFromAgents,
    Fault::DatabaseCrash,
    Fault::StalledWrites,
    Fault::ClockJump,
    Fault::FrozenAgents,
];

/// Server a is never killed, so that a leak would show in it. The clock of b is false, and c is behind
/// proxies.
struct Stage {
    fleet: Fleet,
    clock: FakeClock,
    to_database: Proxy,
    from_agents: Proxy,
}

pub async fn run(options: &Options, agents: usize) {
    let table = Table { scenario: "chaos", agents };
    let mut stage = Stage::set(options, table).await;
    stage.fleet.enrol().await;
    // A small fleet probes more often, so that every fault meets results on their way.
    stage.fleet.check_every(INTERVAL.min(Duration::from_millis(100 + agents as u64))).await;

    let (mut chance, began) = (StdRng::seed_from_u64(options.seed), Instant::now());
    let (mut deck, mut memory) = (Vec::new(), Vec::new());
    while began.elapsed().as_secs() < options.seconds {
        if deck.is_empty() {
            deck.extend(FAULTS);
            deck.shuffle(&mut chance);
        }
        let (fault, span) = (deck.pop().unwrap(), chance.random_range(1..=12));
        eprintln!("{:>5} s  {fault:?} for {span} s", began.elapsed().as_secs());
        stage.strike(fault, Duration::from_secs(span), &mut chance).await;
        sleep(Duration::from_millis(chance.random_range(0..15_000))).await;
        memory.push(stage.fleet.servers[0].process.usage().resident_kib / 1024.0);
    }

    let Stage { fleet, .. } = &mut stage;
    let healed = Instant::now();
    for server in &mut fleet.servers {
        assert!(!server.process.has_ended(), "{} has ended by itself", server.name);
        let is_whole = |overview: &roost_model::Overview| overview.servers.normal == 3;
        eventually("all servers are back", || server.api.overview(), is_whole).await;
    }
    let master = fleet.servers[0].api.master().await.unwrap().name.unwrap();
    for server in &fleet.servers {
        server.sees_master(master.as_str()).await;
    }
    let are_connected = |page: &Value| page["total"] == agents;
    let connected = || fleet.servers[0].api.get("agents?q=is:connected&limit=0");
    eventually("all agents are connected", connected, are_connected).await;
    table.row("all connected after the last pause", "", format!("{:.1?}", healed.elapsed()));

    let running = fleet.count("SELECT COUNT(*) FROM terms WHERE ending IS NULL").await;
    let terms = fleet.count("SELECT MAX(epoch) FROM terms").await;
    table.row("faults, and terms", "", format!("{} and {terms}", memory.len()));
    assert_eq!(running, 1, "one term is running");
    let quarters = memory.chunks(memory.len().div_ceil(4).max(1));
    let peaks: Vec<_> = quarters.map(|quarter| format!("{:.0}", quantile(quarter, 1.0))).collect();
    table.row("server a's most memory, by quarter", "flat", format!("{} MiB", peaks.join(", ")));
    fleet.settle_ledger().await;
}

impl Stage {
    async fn set(options: &Options, table: Table) -> Self {
        let (cloud, clock) = (new_cloud(options).await, FakeClock::ahead_by(0));
        let (to_database, url) = cloud.database.proxy().await;
        // A server that keeps crashing is rightly shunned for minutes, and would meet its faults empty.
        let a = cloud.server("a --steady 1s").await;
        let b = cloud.server_with("b --steady 1s", |command| clock.rule(command)).await;
        let c = cloud.server(&format!("c --steady 1s --database-url {url}")).await;
        let from_agents = Proxy::to(&c.port).await;
        a.sees("c", Mode::Normal).await;
        let detour = json!({"port": from_agents.port.number()});
        a.api.send::<Value>(reqwest::Method::PATCH, "servers/c", &detour).await.unwrap();
        Self { fleet: Fleet::of(cloud, [a, b, c], table), clock, to_database, from_agents }
    }

    async fn strike(&mut self, fault: Fault, span: Duration, chance: &mut StdRng) {
        let Fleet { servers, cloud, swarms, .. } = &mut self.fleet;
        match fault {
            Fault::Kill => {
                let victim = &mut servers[chance.random_range(1..3)];
                victim.process.kill();
                sleep(span).await;
                victim.restart().await;
            }
            Fault::Freeze | Fault::FrozenAgents => {
                let victim = match fault {
                    Fault::Freeze => &mut servers[chance.random_range(0..3)].process,
                    _ => &mut swarms[0],
                };
                victim.freeze().await;
                sleep(span).await;
                victim.resume();
            }
            Fault::Maintenance => {
                let name = &servers[chance.random_range(0..3)].name;
                for (intent, pause) in
                    [(Intent::Maintenance, span), (Intent::Normal, Duration::ZERO)]
                {
                    let set = || servers[0].api.set_mode(name, intent);
                    eventually("its mode is set", set, |_| true).await;
                    sleep(pause).await;
                }
            }
            Fault::CutOffFromDatabase | Fault::CutOffFromAgents => {
                let proxy = match fault {
                    Fault::CutOffFromDatabase => &self.to_database,
                    _ => &self.from_agents,
                };
                proxy.black_hole();
                sleep(span).await;
                proxy.heal();
            }
            Fault::DatabaseCrash => {
                cloud.database.postgres().crash();
                sleep(span).await;
                cloud.database.postgres().recover().await;
            }
            Fault::StalledWrites => {
                let _stall = cloud.database.stall_writes().await;
                sleep(span).await;
            }
            Fault::ClockJump => self.clock.step_to(chance.random_range(-35..=35)),
        }
    }
}
