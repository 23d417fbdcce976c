//! Strikes real processes at random for a set time, heals all, and ends with the ledger and the timeline.

use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use roost_model::{Agent, Intent, Mode};
use roost_testkit::{Deed, FakeClock, Proxy, Truth, eventually};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::Options;
use crate::fleet::{Fleet, INTERVAL, new_cloud};
use crate::table::{Goal, Table, quantile};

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

/// An agent is without a server for at least this long if that falls silent.
const SILENCE: Duration = Duration::from_millis(2_500);
/// After a pause of this length, the last fault is over.
const CALM: Duration = Duration::from_secs(8);

/// Server a is never killed, so that a leak would show in it. The clock of b is false, and c is behind
/// proxies.
struct Stage {
    fleet: Fleet,
    clock: FakeClock,
    to_database: Proxy,
    from_agents: Proxy,
    truth: Truth,
}

pub async fn run(options: &Options, agents: usize) {
    let table = Table { scenario: "chaos", agents };
    let mut stage = Stage::set(options, table).await;
    stage.fleet.enrol().await;
    // A small fleet probes more often, so that every fault meets results on their way.
    stage.fleet.check_every(INTERVAL.min(Duration::from_millis(100 + agents as u64))).await;

    let (mut chance, began) = (StdRng::seed_from_u64(options.seed), Instant::now());
    let (mut deck, mut memory, mut pause) = (Vec::new(), Vec::new(), CALM);
    while began.elapsed() < options.span_or(120) {
        if deck.is_empty() {
            deck.extend(FAULTS);
            deck.shuffle(&mut chance);
        }
        let (fault, span) = (deck.pop().unwrap(), chance.random_range(1..=12));
        stage.strike(fault, Duration::from_secs(span), pause >= CALM, &mut chance).await;
        pause = Duration::from_millis(chance.random_range(0..15_000));
        sleep(pause).await;
        memory.push(stage.fleet.servers[0].process.usage().resident_kib / 1024.0);
    }

    let Stage { fleet, truth, .. } = &mut stage;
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
    report_memory(table, &memory);
    fleet.settle_ledger().await;

    let disagreements = truth.disagreements(&fleet.servers[0].api).await;
    table.row("where the timeline differs from what was done", "nowhere", disagreements.len());
    // Standard output holds only the one table of all scenarios.
    eprintln!("\n{}\n", truth.beside_timeline(&fleet.servers[0].api).await);
    // One fault can be wrong for each of thousands of agents.
    let first = &disagreements[..disagreements.len().min(100)];
    assert!(first.is_empty(), "{}", first.join("\n"));
}

/// A leak would raise the least, whereas the most depends on how many agents a fault has just sent to the server.
fn report_memory(table: Table, samples: &[f64]) {
    eprintln!("server a's memory after each fault: {samples:.0?} MiB");
    for (what, share) in [("least", 0.0), ("median", 0.5), ("most", 1.0)] {
        let quarters = samples.chunks(samples.len().div_ceil(4).max(1));
        let figures = Vec::from_iter(quarters.map(|quarter| quantile(quarter, share)));
        table.row(
            &format!("server a's {what} memory, by quarter"),
            "flat",
            format!("{figures:.0?} MiB"),
        );
        // In the first quarter it may not yet have held the agents of another server.
        if let [_, second, .., last] = figures[..] {
            let what = format!("the last quarter's {what}, of the second's");
            table.figure(&what, Goal::AtMost(110.0), 100.0 * last / second, "%");
        }
    }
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
        Self {
            fleet: Fleet::of(cloud, [a, b, c], table),
            clock,
            to_database,
            from_agents,
            truth: Truth::default(),
        }
    }

    /// `is_calm` says that the last fault has had time to pass, so that agents are where they are said to be.
    async fn strike(&mut self, fault: Fault, span: Duration, is_calm: bool, chance: &mut StdRng) {
        let (Fleet { servers, cloud, swarms, .. }, truth) = (&mut self.fleet, &mut self.truth);
        let place = match fault {
            Fault::Kill => chance.random_range(1..3),
            Fault::Freeze | Fault::Maintenance => chance.random_range(0..3),
            _ => 2,
        };
        let name = servers[place].name.clone();
        let victim = match fault {
            Fault::DatabaseCrash | Fault::StalledWrites => "the database",
            Fault::ClockJump => "b",
            Fault::FrozenAgents => "a swarm",
            _ => &name,
        };
        let mut cut_off = Vec::new();
        if is_calm && span > 2 * SILENCE && matches!(fault, Fault::Freeze | Fault::CutOffFromAgents)
        {
            let at_home = format!("agents?q=state:home+server:{name}");
            cut_off.extend(
                servers[0].api.all::<Agent>(&at_home).await.unwrap().into_iter().map(|it| it.name),
            );
        }
        eprintln!("{}  {fault:?} of {victim} for {span:?}", Truth::now());
        // Keeps the fault in force, and notes it before it is ended.
        let mut endure = async |deed| {
            let since = Truth::now();
            sleep(span).await;
            truth.note(deed, since);
            if !cut_off.is_empty() {
                truth.note(Deed::AgentsCutOff(std::mem::take(&mut cut_off), SILENCE), since);
            }
        };
        match fault {
            Fault::Kill => {
                servers[place].process.kill();
                endure(Deed::Killed(name)).await;
                servers[place].restart().await;
            }
            Fault::Freeze | Fault::FrozenAgents => {
                let (victim, deed) = match fault {
                    Fault::Freeze => (&mut servers[place].process, Deed::Silenced(name)),
                    _ => (&mut swarms[0], Deed::Other("a swarm is frozen".to_owned())),
                };
                victim.freeze().await;
                endure(deed).await;
                victim.resume();
            }
            Fault::Maintenance => {
                let set = async |intent| {
                    eventually(
                        "its mode is set",
                        || servers[0].api.set_mode(&name, intent),
                        |_| true,
                    )
                    .await;
                };
                set(Intent::Maintenance).await;
                endure(Deed::Maintenance(name.clone())).await;
                set(Intent::Normal).await;
            }
            Fault::CutOffFromDatabase | Fault::CutOffFromAgents => {
                let (proxy, deed) = match fault {
                    Fault::CutOffFromDatabase => (&self.to_database, Deed::Silenced(name)),
                    _ => (
                        &self.from_agents,
                        Deed::Other(format!("{name} is cut off from its agents")),
                    ),
                };
                proxy.black_hole();
                endure(deed).await;
                proxy.heal();
            }
            Fault::DatabaseCrash => {
                cloud.database.postgres().crash();
                endure(Deed::DatabaseOut).await;
                cloud.database.postgres().recover().await;
            }
            Fault::StalledWrites => {
                let _stall = cloud.database.stall_writes().await;
                endure(Deed::DatabaseOut).await;
            }
            Fault::ClockJump => {
                let offset = chance.random_range(-35..=35);
                self.clock.step_to(offset);
                truth.note_harmless(format!("b's clock is set to be off by {offset} min"));
            }
        }
    }
}
