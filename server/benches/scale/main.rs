//! Measures a cloud of three servers and PostgreSQL under a large fleet, as a Markdown table.
//!
//! `cargo bench --workspace --bench scale -- --help` lists the scenarios.

#![expect(clippy::unwrap_used, reason = "a broken fixture ends the benchmark")]

mod agent;
mod backlog;
mod chaos;
mod churn;
#[path = "../../examples/crowd/agents.rs"]
mod crowd;
mod fleet;
mod load;
mod replay;
mod sink;
mod storm;
mod table;
mod takeover;
mod webhooks;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[derive(Debug, Parser)]
struct Options {
    #[arg(default_values = ["fleet", "tls", "backlog", "agent", "takeover", "storm", "webhooks"])]
    scenarios: Vec<Scenario>,
    /// The sizes of fleet
    #[arg(long, value_delimiter = ',', default_values = ["1000", "10000"])]
    agents: Vec<usize>,
    /// How many servers are killed, one after another
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// How long chaos lasts
    #[arg(long, default_value_t = 120)]
    seconds: u64,
    /// Decides the faults of chaos
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Another build to measure
    #[arg(long, default_value = env!("CARGO_BIN_EXE_roost"))]
    binary: PathBuf,
    /// Another build of roost-agent to measure [default: the one beside the binary]
    #[arg(long)]
    agent_binary: Option<PathBuf>,
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Scenario {
    /// Enrolment from cold, CPU, memory, the API, and kill -9
    Fleet,
    /// The same over TLS
    Tls,
    /// Draining backlogs, beside bare inserts
    Backlog,
    /// One roost-agent with a host check, beside Zabbix's agent
    Agent,
    /// A new master after kill -9, beside an etcd lock
    Takeover,
    /// All agents die together, and one page goes out
    Storm,
    /// Webhook calls in a second, with 80 ms to the database
    Webhooks,
    /// Seeks in a history of a million changes
    Replay,
    /// Faults at random, and then the ledger
    Chaos,
    /// Short-lived agents in waves, and what they leave in memory and in the tables
    Churn,
}

#[tokio::main]
async fn main() {
    // `cargo test --all-targets` runs this too, and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let options = Options::parse();
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();

    table::heading();
    for scenario in &options.scenarios {
        for (turn, &agents) in options.agents.iter().enumerate() {
            match scenario {
                Scenario::Fleet => load::measure(&options, agents, false).await,
                Scenario::Tls => load::measure(&options, agents, true).await,
                Scenario::Backlog => backlog::measure(&options, agents).await,
                Scenario::Replay => replay::measure(&options, agents).await,
                Scenario::Chaos => chaos::run(&options, agents).await,
                Scenario::Churn => churn::measure(&options, agents).await,
                Scenario::Storm => storm::measure(&options, agents).await,
                Scenario::Agent | Scenario::Takeover | Scenario::Webhooks if turn > 0 => {}
                Scenario::Webhooks => webhooks::measure(&options).await,
                Scenario::Agent => agent::measure(&options).await,
                Scenario::Takeover => takeover::measure(&options).await,
            }
        }
    }
}
