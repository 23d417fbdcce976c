//! Zabbix's own high availability: how soon its standby node is active after kill -9 of the other.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use roost_testkit::{Cloud, Port, Process};
use rustix::process::{Pid, Signal, kill_process};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tokio::time::sleep;

use crate::Options;
use crate::fleet::{new_cloud, wait};

/// All that a server needs to start. With no hosts and no rules of discovery, it probes nothing.
const FILLED: [&str; 5] = ["role", "users", "hstgrp", "usrgrp", "config"];
/// The default is a minute.
const LEAST_DELAY: &str = "UPDATE config SET ha_failover_delay = '10s';";
/// How often a node writes its heartbeat and reads the other's.
const HEARTBEAT: Duration = Duration::from_secs(5);
const PACE: Duration = Duration::from_millis(100);

/// Dropping it kills all its processes, as the loss of its host would.
struct Node {
    process: Process,
    _port: Port,
}

/// In seconds.
pub async fn takeover(options: &Options) -> f64 {
    let (package, mut cloud) = (package(), new_cloud(options).await);
    let mut database = AnyConnection::connect(&cloud.database.url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(set_up(&package))).execute(&mut database).await.unwrap();
    let mut session = cloud.database.session().await;
    let mut sees = async |what, query: &'static str| {
        wait(what, PACE, async || session.count(query).await.unwrap() == 1).await;
    };

    let active = Node::start(&package, &mut cloud, "a");
    sees("Zabbix's a is active", "SELECT COUNT(*) FROM ha_node WHERE status = 3").await;
    let _standby = Node::start(&package, &mut cloud, "b");
    sees("Zabbix's b stands by", "SELECT COUNT(*) FROM ha_node WHERE name = 'b'").await;
    // The standby has then seen a heartbeat, and the kill falls anywhere between two.
    sleep(HEARTBEAT.mul_f64(1.0 + rand::random::<f64>())).await;
    let began = Instant::now();
    drop(active);
    sees("Zabbix's b is active", "SELECT COUNT(*) FROM ha_node WHERE name = 'b' AND status = 3")
        .await;
    began.elapsed().as_secs_f64()
}

/// Where `scripts/install-tools` unpacks Debian's zabbix-server-pgsql.
fn package() -> PathBuf {
    let usual = || std::env::home_dir().unwrap().join(".cache");
    let cache = std::env::var_os("XDG_CACHE_HOME").map_or_else(usual, PathBuf::from);
    let package = cache.join("roost/zabbix");
    assert!(package.exists(), "Zabbix's server is missing: run `make tools-to-bench`");
    package
}

/// The SQL that makes its database.
fn set_up(package: &Path) -> String {
    let [schema, data] = ["schema.sql.gz", "data.sql.gz"].map(|name| {
        let file = package.join("usr/share/zabbix-server-pgsql").join(name);
        String::from_utf8(Command::new("zcat").arg(file).output().unwrap().stdout).unwrap()
    });
    let starts = FILLED.map(|table| format!("INSERT INTO {table} "));
    let rows = data.lines().filter(|line| starts.iter().any(|start| line.starts_with(start)));
    [schema.as_str()].into_iter().chain(rows).chain([LEAST_DELAY]).collect()
}

impl Node {
    /// With its default settings, but for where it listens and keeps its files.
    fn start(package: &Path, cloud: &mut Cloud, name: &str) -> Self {
        let (port, database) = (Port::reserve(), cloud.database.postgres().address().port());
        let (folder, file) = (cloud.sandbox.path(name), format!("{name}/zabbix.conf"));
        let settings = format!(
            "HANodeName={name}\nNodeAddress=127.0.0.1:{port}\nListenIP=127.0.0.1\nListenPort={port}\n\
             DBHost=127.0.0.1\nDBPort={database}\nDBName=postgres\nDBUser=roost\n\
             LogType=console\nAllowRoot=1\nPidFile={0}/pid\nSocketDir={0}\n",
            folder.display()
        );
        cloud.sandbox.write(&file, settings);
        let libraries = ["usr/lib", "lib"]
            .map(|lib| package.join(format!("{lib}/{}-linux-gnu", std::env::consts::ARCH)));
        let mut command = Command::new("setpriv");
        command.arg("--pdeathsig=TERM").arg(package.join("usr/sbin/zabbix_server"));
        command.args(["--foreground", "--config"]).arg(cloud.sandbox.path(&file));
        command.env("LD_LIBRARY_PATH", std::env::join_paths(libraries).unwrap());
        Self { process: Process::spawn("zabbix_server", command), _port: port }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // The parent goes first, or it would see a child die and hand over in good order. Just after a node
        // has become active it is still starting children, so it is frozen while they are listed.
        self.process.pause();
        let children = self.process.children();
        self.process.kill();
        for child in children.into_iter().filter_map(|id| Pid::from_raw(id as i32)) {
            kill_process(child, Signal::KILL).ok();
        }
    }
}
