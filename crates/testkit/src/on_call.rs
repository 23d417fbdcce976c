//! The tools that page people, on loopback: a real Alertmanager, and a receiver that enforces PagerDuty's API.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Port, Process, eventually};

async fn read(url: String) -> reqwest::Result<Value> {
    reqwest::Client::builder().no_proxy().build()?.get(url).send().await?.json().await
}

fn tied_to_this_process(program: &str) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig=KILL", program]);
    command
}

/// `pagerduty.py`.
#[derive(Debug)]
pub struct PagerDuty {
    port: Port,
    _process: Process,
}

impl PagerDuty {
    pub const KEY: &str = "0123456789abcdef0123456789abcdef";

    pub async fn start() -> Self {
        let (port, mut command) = (Port::reserve(), tied_to_this_process("/usr/bin/python3"));
        command.args(["-c", include_str!("pagerduty.py"), &port.to_string()]);
        let process = Process::spawn("the PagerDuty receiver", command);
        eventually("the PagerDuty receiver answers", || read(port.url()), |_| true).await;
        Self { port, _process: process }
    }

    /// The body that makes it a destination.
    pub fn destination(&self) -> Value {
        json!({"kind": "pagerduty", "url": self.port.url() + "/v2/enqueue", "secret": Self::KEY})
    }

    /// The events so far, oldest first. Demands that PagerDuty would have refused or dropped none.
    pub async fn events(&self) -> Vec<Value> {
        let log = read(self.port.url()).await.unwrap();
        assert_eq!(log["faults"], json!([]));
        log["events"].as_array().unwrap().clone()
    }

    pub async fn until_events(&self, count: usize) -> Vec<Value> {
        let look = async || Ok::<_, ()>(self.events().await);
        eventually(&format!("PagerDuty has {count} events"), look, |all| all.len() >= count).await
    }
}

/// Debian's `prometheus-alertmanager`, with clustering off and a route that leads nowhere.
#[derive(Debug)]
pub struct Alertmanager {
    port: Port,
    process: Process,
    _folder: TempDir,
}

impl Alertmanager {
    pub async fn start() -> Self {
        const PROGRAM: &str = "prometheus-alertmanager";
        let is_installed = Command::new(PROGRAM).arg("--version").output().is_ok();
        assert!(is_installed, "Alertmanager is missing: install the Debian package {PROGRAM}");
        let (port, folder) =
            (Port::reserve(), TempDir::with_prefix("roost-alertmanager-").unwrap());
        fs::write(
            folder.path().join("config"),
            "{route: {receiver: none}, receivers: [{name: none}]}",
        )
        .unwrap();
        let mut command = tied_to_this_process(PROGRAM);
        command.current_dir(folder.path()).arg(format!("--web.listen-address={}", port.address()));
        command.args(["--config.file=config", "--storage.path=data", "--cluster.listen-address="]);
        let started = Self { port, process: Process::spawn(PROGRAM, command), _folder: folder };
        started.until_active(0).await;
        started
    }

    /// The body that makes it a destination.
    pub fn destination(&self) -> Value {
        json!({"kind": "alertmanager", "url": self.port.url()})
    }

    /// It forgets every alert.
    pub fn restart(&mut self) {
        self.process.restart();
    }

    pub async fn active(&self) -> reqwest::Result<Vec<Value>> {
        Ok(read(self.port.url() + "/api/v2/alerts").await?.as_array().unwrap().clone())
    }

    pub async fn until_active(&self, count: usize) -> Vec<Value> {
        eventually(
            &format!("Alertmanager has {count} alerts"),
            || self.active(),
            |all| all.len() == count,
        )
        .await
    }
}
