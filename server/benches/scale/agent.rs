//! What one real agent costs its host, beside Zabbix's agent with the like items.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use roost_model::{CheckKind, CheckSpec};
use roost_testkit::{Port, Process, Sandbox, eventually};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::Options;
use crate::fleet::{INTERVAL, new_cloud};
use crate::table::Goal::{self, AtMost};
use crate::table::Table;

const ZABBIX: &str = "/usr/sbin/zabbix_agentd";
/// What Roost's host check reads.
const ZABBIX_ITEMS: [&str; 5] = [
    "system.cpu.util",
    "system.cpu.load[percpu,avg5]",
    "vm.memory.size[pavailable]",
    "vfs.fs.size[/,pused]",
    "vfs.fs.inode[/,pused]",
];
const ROUNDS: usize = 3;
const MIB: f64 = 1024.0 * 1024.0;

pub async fn measure(options: &Options) {
    let program = options
        .agent_binary
        .clone()
        .unwrap_or_else(|| options.binary.with_file_name("roost-agent"));
    let (cloud, secure) = (new_cloud(options).await, Port::reserve());
    let server = cloud.server(&format!("a --secure-port {secure}")).await;
    let interval_ms = roost_model::millis(INTERVAL);
    let host = CheckSpec { kind: CheckKind::Host, interval_ms, ..CheckSpec::default() };
    server.api.put_check("host", &host).await.unwrap();
    let token = cloud.agent_token().await.expose();
    let line = format!("--name web --server https://{} --token {token}", secure.address());
    let roost = Process::spawn("roost-agent", cloud.sandbox.command_of(&program, &line));
    let port = Port::reserve();
    let mut zabbix = start_zabbix(&cloud.sandbox, &port).await;
    server.sees_agents_home(1).await;
    sleep(Duration::from_secs(2)).await;

    let (before, began) = ([&roost, &zabbix].map(|it| it.family_usage().0), Instant::now());
    for _ in 0..ROUNDS {
        for item in ZABBIX_ITEMS {
            ask_zabbix(&port, item).await.unwrap();
        }
        sleep(INTERVAL).await;
    }
    let span = began.elapsed();
    assert!(server.api.results("web", "host").await.unwrap().len() >= ROUNDS);

    let agents = [
        ("roost-agent", &*program, &roost, [10.0, 8.0, 0.5].map(AtMost)),
        ("zabbix_agentd", Path::new(ZABBIX), &zabbix, [Goal::None; 3]),
    ];
    for ((scenario, program, process, [on_disk, resident, cpu]), before) in
        agents.into_iter().zip(before)
    {
        let (table, (usage, proportional_kib)) =
            (Table { scenario, agents: 1 }, process.family_usage());
        let size = std::fs::metadata(program).unwrap().len() as f64 / MIB;
        table.figure("the program, without shared libraries", on_disk, size, "MiB");
        table.figure(
            "resident, summed over its processes",
            resident,
            usage.resident_kib / 1024.0,
            "MiB",
        );
        table.figure(
            "the same, with shared pages in proportion",
            Goal::None,
            proportional_kib / 1024.0,
            "MiB",
        );
        table.figure("CPU", cpu, usage.cpu_since(before, span), "% of a core");
    }
    zabbix.stop().await;
}

/// With its default settings, but for where it listens and logs.
async fn start_zabbix(sandbox: &Sandbox, port: &Port) -> Process {
    let settings = format!(
        "Server=127.0.0.1\nListenIP=127.0.0.1\nListenPort={port}\nHostname=web\nLogType=console\nAllowRoot=1\nPidFile={}\n",
        sandbox.path("zabbix.pid").display()
    );
    sandbox.write("zabbix.conf", settings);
    let mut command = Command::new("setpriv");
    command
        .args(["--pdeathsig=TERM", ZABBIX, "--foreground", "--config"])
        .arg(sandbox.path("zabbix.conf"));
    let zabbix = Process::spawn("zabbix_agentd", command);
    eventually("Zabbix's agent answers", || ask_zabbix(port, "agent.ping"), |_| true).await;
    zabbix
}

/// Asks for one item as a Zabbix server does, and demands a number.
async fn ask_zabbix(port: &Port, item: &str) -> anyhow::Result<f64> {
    let header = [b"ZBXD\x01".as_slice(), &(item.len() as u64).to_le_bytes()].concat();
    let mut stream = TcpStream::connect(port.address()).await?;
    stream.write_all(&[header.as_slice(), item.as_bytes()].concat()).await?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).await?;
    Ok(str::from_utf8(answer.get(header.len()..).unwrap_or_default())?.parse()?)
}
