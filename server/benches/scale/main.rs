//! Measures a cloud under a large fleet, as a Markdown table.
//!
//! `cargo bench --workspace --bench scale -- --help` lists the scenarios.

#![expect(clippy::unwrap_used, reason = "a broken fixture ends the benchmark")]

mod agent;
mod backlog;
mod bare_sockets;
mod chaos;
mod churn;
#[path = "../../examples/crowd/agents.rs"]
mod crowd;
mod distance;
mod export;
mod failover;
mod far;
mod figures;
mod fleet;
mod load;
mod plot;
mod replay;
mod sender;
mod sink;
mod sqlite;
mod storage;
mod storm;
mod table;
mod takeover;
mod webhooks;
mod zabbix;

use std::net::SocketAddr;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use futures::FutureExt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[derive(Debug, Parser)]
struct Options {
    #[arg(default_values = [
        "fleet", "tls", "backlog", "export", "far", "sqlite", "agent", "takeover", "storm", "webhooks", "large",
    ])]
    scenarios: Vec<Scenario>,
    /// The sizes of fleet [default: those for which each scenario has targets]
    #[arg(long, value_delimiter = ',')]
    agents: Vec<usize>,
    /// How often each scenario but chaos is run
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// A CSV file to which each run's figures are appended, and from which plot draws
    #[arg(long, value_name = "FILE", env = "BENCH_FIGURES")]
    figures: Option<PathBuf>,
    /// How many servers are killed in each run of a fleet, one after another
    #[arg(long, default_value_t = 1)]
    rounds: usize,
    /// How long a scenario lasts [default: 600 for large, 720 for sqlite, 120 for chaos]
    #[arg(long)]
    seconds: Option<u64>,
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
    #[arg(long, hide = true)]
    serve_bare_sockets: Option<SocketAddr>,
    #[arg(long, hide = true)]
    with_tls: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Scenario {
    /// Enrolment from cold, CPU, memory, the API, kill -9 beside bare WebSockets, and the size of a result
    Fleet,
    /// The same over TLS
    Tls,
    /// 100,000 agents on seven servers, held and then struck by kill -9
    Large,
    /// Draining backlogs, beside bare inserts
    Backlog,
    /// 100,000 results of one agent as CSV
    Export,
    /// Drags, storing, purging and a new master, with 80 ms to the database
    Far,
    /// The sizes of SQLite's file and write-ahead log
    Sqlite,
    /// One roost-agent with a host check, beside Zabbix's agent
    Agent,
    /// A new master after kill -9, beside an etcd lock and Zabbix's HA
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
    /// Measures nothing, and draws docs/images/scale.svg from --figures
    Plot,
}

impl Options {
    fn span_or(&self, seconds: u64) -> Duration {
        Duration::from_secs(self.seconds.unwrap_or(seconds))
    }
}

impl Scenario {
    /// A scenario that sets its own stage has one size, which it ignores.
    fn sizes(self, asked: &[usize]) -> &[usize] {
        let usual: &[usize] = match self {
            Self::Fleet => &[1_000, 10_000, 30_000],
            Self::Tls => &[1_000, 10_000],
            Self::Large => &[100_000],
            Self::Backlog | Self::Storm | Self::Replay | Self::Churn => &[10_000],
            Self::Chaos => &[300],
            _ => return &[0],
        };
        if asked.is_empty() { usual } else { asked }
    }

    async fn run(self, options: &Options, agents: usize) {
        match self {
            Self::Fleet => load::measure(options, agents, false).await,
            Self::Tls => load::measure(options, agents, true).await,
            Self::Large => load::measure_large(options, agents).await,
            Self::Backlog => backlog::measure(options, agents).await,
            Self::Export => export::measure(options).await,
            Self::Far => far::measure(options).await,
            Self::Sqlite => sqlite::measure(options).await,
            Self::Agent => agent::measure(options).await,
            Self::Takeover => takeover::measure(options).await,
            Self::Storm => storm::measure(options, agents).await,
            Self::Webhooks => webhooks::measure(options).await,
            Self::Replay => replay::measure(options, agents).await,
            Self::Chaos => chaos::run(options, agents).await,
            Self::Churn => churn::measure(options, agents).await,
            Self::Plot => match &options.figures {
                Some(file) => plot::draw(file),
                None => panic!("plot needs --figures FILE"),
            },
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    // `cargo test --all-targets` runs this too, and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let options = Options::parse();
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    if let Some(address) = options.serve_bare_sockets {
        bare_sockets::serve(address, options.with_tls).await;
        return ExitCode::SUCCESS;
    }
    if let Some(file) = &options.figures {
        figures::keep_in(file);
    }

    table::heading();
    let mut outcome = ExitCode::SUCCESS;
    for &scenario in &options.scenarios {
        let runs =
            if matches!(scenario, Scenario::Chaos | Scenario::Plot) { 1 } else { options.runs };
        for &agents in scenario.sizes(&options.agents) {
            let all_runs = Box::pin(async {
                for run in 1..=runs {
                    eprintln!("{scenario:?}, run {run} of {runs}");
                    scenario.run(&options, agents).await;
                }
            });
            // A failure ends its own scenario, and the others still run.
            let has_failed = AssertUnwindSafe(all_runs).catch_unwind().await.is_err();
            table::print_medians();
            if has_failed {
                println!("| {scenario:?} | {agents} | every run ends | yes | no, missed |");
                outcome = ExitCode::FAILURE;
            }
        }
    }
    outcome
}
