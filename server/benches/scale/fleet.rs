//! Servers at default settings on PostgreSQL, swarms of agents, and the ledger of their results.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::process::Command;
use std::time::{Duration, Instant};

use roost_model::{CheckKind, CheckSpec};
use roost_testkit::{Cloud, Port, Process, Server, Usage, Wanted};
use serde_json::Value;
use tempfile::TempDir;
use tokio::time::sleep;

use crate::Options;
use crate::sink::Sink;
use crate::table::Table;

/// An agent has two links while it moves, so a swarm of this many stays within common limits on files.
const SWARM: usize = 5_000;
/// A fleet enrols through one server for each this many agents, since each enrolment holds a file there.
const THROUGH_ONE: usize = 10_000;
/// The most agents that start together. The rest follow in waves, each when all before it are home.
const AT_ONCE: usize = 30_000;
const WAVE: usize = 10_000;
/// Long enough for a fleet that is too large to show how late it is.
pub const PATIENCE: Duration = Duration::from_mins(4);
pub const INTERVAL: Duration = Duration::from_secs(10);

pub struct Fleet {
    pub swarms: Vec<Process>,
    pub servers: Vec<Server>,
    pub cloud: Cloud,
    pub sink: Sink,
    pub table: Table,
    /// Each server's if agents use TLS, and otherwise none.
    secure_ports: Vec<Port>,
    /// In memory: real agents have a disk each, and these would measure how fast one disk makes files.
    agent_files: TempDir,
}

/// An empty database with PostgreSQL's stock memory and log sizes, which tests shrink.
pub async fn new_cloud(options: &Options) -> Cloud {
    let mut cloud = Cloud::new(&options.binary, Wanted::OwnPostgres).await.at_default_settings();
    let stock = ["--shared_buffers=128MB", "--min_wal_size=80MB", "--max_wal_size=1GB"];
    cloud.database.postgres().restart_with(&stock).await;
    cloud
}

/// Looks at this pace until it is so.
pub async fn wait(what: &str, pace: Duration, mut is_so: impl AsyncFnMut() -> bool) {
    let began = Instant::now();
    while !is_so().await {
        assert!(began.elapsed() < PATIENCE, "waited {PATIENCE:?} in vain until {what}");
        sleep(pace).await;
    }
}

pub async fn change_settings(server: &Server, patch: Value) {
    server.api.send::<Value>(roost_client::Method::PATCH, "settings", &patch).await.unwrap();
}

/// Another program, which ends with the benchmark.
pub fn tool(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("setpriv");
    command.arg("--pdeathsig=KILL").arg(program);
    command
}

/// Linux gives outgoing connections the even ports first. Once half of the range leads to one server, each
/// further dial searches that half in vain, which real agents on hosts of their own never do.
fn warn_of_few_ports(links_to_one_server: usize) {
    let range = std::fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap();
    let ends = Vec::from_iter(range.split_whitespace().map(|end| end.parse::<usize>().unwrap()));
    if links_to_one_server > (ends[1] - ends[0]) / 2 {
        eprintln!(
            "So many agents dial slowly from these ports. Run this through `make bench-scale`."
        );
    }
}

impl Fleet {
    /// It has three servers, and no agents yet.
    pub async fn start(options: &Options, table: Table, tls: bool) -> Self {
        Self::on_servers::<3>(options, table, tls).await
    }

    pub async fn on_servers<const N: usize>(options: &Options, table: Table, tls: bool) -> Self {
        warn_of_few_ports(table.agents / (N - 1));
        let cloud = new_cloud(options).await;
        let secure_ports = Vec::from_iter((0..if tls { N } else { 0 }).map(|_| Port::reserve()));
        let lines: [String; N] = std::array::from_fn(|place| {
            let name = char::from(b'a' + place as u8);
            match secure_ports.get(place) {
                Some(port) => format!("{name} --secure-port {port}"),
                None => name.to_string(),
            }
        });
        let servers = cloud.servers(lines.each_ref().map(String::as_str)).await;
        Self { secure_ports, ..Self::of(cloud, servers, table) }
    }

    pub fn of(cloud: Cloud, servers: impl Into<Vec<Server>>, table: Table) -> Self {
        let agent_files = TempDir::with_prefix_in("roost-bench-", "/dev/shm").unwrap();
        Self {
            swarms: Vec::new(),
            servers: servers.into(),
            cloud,
            sink: Sink::start(),
            table,
            secure_ports: Vec::new(),
            agent_files,
        }
    }

    /// Starts the agents, and returns how long it took until each was on its primary.
    pub async fn enrol(&mut self) -> Duration {
        let entrances = self.table.agents.div_ceil(THROUGH_ONE).min(self.servers.len());
        let (token, began) = (self.cloud.agent_token().await.expose(), Instant::now());
        for (number, first) in (0..self.table.agents).step_by(SWARM).enumerate() {
            if first >= AT_ONCE && first.is_multiple_of(WAVE) {
                self.are_home(first).await;
            }
            let url = match self.secure_ports.get(number % entrances) {
                Some(port) => format!("https://{}", port.address()),
                None => self.servers[number % entrances].port.url(),
            };
            let size = SWARM.min(self.table.agents - first);
            let mut command = self.cloud.sandbox.command(&format!(
                "swarm --agents {size} --prefix web{number} --server {url} \
                 --label env=prod --label rack=r{number} --log error"
            ));
            command.arg("--data-dir").arg(self.agent_files.path().join(number.to_string()));
            if self.table.agents > AT_ONCE {
                // With a thread for each core, twenty swarms would leave the servers little of any.
                command.env("TOKIO_WORKER_THREADS", "1");
            }
            command.env("ROOST_TOKEN", token);
            self.swarms.push(Process::spawn("a swarm", command));
        }
        self.all_are_home().await;
        began.elapsed()
    }

    pub async fn all_are_home(&self) {
        self.are_home(self.table.agents).await;
    }

    async fn are_home(&self, agents: usize) {
        let api = &self.servers[0].api;
        let are_home = async || {
            let home = api.get::<Value>("agents?q=state:home&limit=0").await;
            home.is_ok_and(|page| page["total"] == agents)
        };
        // A look may cost the server by the size of the fleet, so a large fleet gets fewer.
        let pace = Duration::from_millis((agents as u64 / 100).max(50));
        wait("all agents are home", pace, are_home).await;
    }

    /// Has every agent probe the sink.
    pub async fn check_every(&self, interval: Duration) {
        let spec = CheckSpec {
            kind: CheckKind::Tcp,
            target: self.sink.port.address().to_string(),
            interval_ms: roost_model::millis(interval),
            timeout_ms: Some(120_000),
            ..CheckSpec::default()
        };
        self.servers[0].api.put_check("port", &spec).await.unwrap();
    }

    /// The servers' usage once their allocators have returned what is free, which takes them 10 s.
    pub async fn settled_usage(&self) -> Usage {
        sleep(Duration::from_secs(12)).await;
        self.usage()
    }

    pub fn usage(&self) -> Usage {
        self.servers.iter().map(|server| server.process.usage()).sum()
    }

    pub async fn count(&self, query: &'static str) -> i64 {
        self.cloud.database.session().await.count(query).await.unwrap()
    }

    pub async fn verdicts(&self) -> usize {
        self.servers[0].api.events("kind:server_down").await.unwrap().len()
    }

    /// Ends the check, and demands that each probe that the sink counted is stored exactly once.
    pub async fn settle_ledger(&self) {
        self.servers[0].api.delete("checks/port").await.unwrap();
        let (mut last, mut still) = ((0, 0), 0);
        wait("no more results come", Duration::from_secs(1), async || {
            let now = (self.sink.probes(), self.cloud.database.count_results().await);
            still = if std::mem::replace(&mut last, now) == now { still + 1 } else { 0 };
            still >= if now.0 == now.1 { 1 } else { 20 }
        })
        .await;
        let (probed, stored) = last;
        let numbered = "SELECT SUM(last)::BIGINT FROM \
                        (SELECT MAX(last_seq) AS last FROM streams GROUP BY agent) each";
        let results = self.cloud.database.stored_results().await;
        let distinct =
            HashSet::<_>::from_iter(results.iter().map(|it| (&it.agent, it.seq))).len() as i64;
        let (doubled, missing) = (stored - distinct, self.count(numbered).await - distinct);
        let ledger =
            format!("{probed} probed, {stored} stored, {doubled} doubled, {missing} missing");
        self.table.row("the ledger", "each probe stored once", &ledger);
        assert!(probed == stored && doubled == 0 && missing == 0, "{ledger}");
    }
}
