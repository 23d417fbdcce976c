//! The demo's servers, and what its controls do to them.

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use roost_client::Client;

use roost_model::{GroupName, Problem, Secret, ServerName};
use roost_store::Store;
use rustix::process::Signal;
use serde::Serialize;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Args;
use super::child::{Child, Spawner};
use super::front::Front;

pub struct Servers {
    all: Vec<Server>,
    spawner: Spawner,
    site: &'static str,
    store: Store,
    /// The one that requests go to, for as long as it answers.
    favourite: Mutex<usize>,
}

pub struct Server {
    pub name: ServerName,
    pub group: GroupName,
    pub port: u16,
    pub client: Client,
    run: Mutex<Option<Run>>,
}

/// One start of a server.
#[derive(Clone)]
struct Run {
    child: Child,
    state: State,
    /// Cancelled when it is frozen or killed, to cut what the proxy has open to it.
    usable: CancellationToken,
}

/// How a server's process stands. Its mode is the cloud's to say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Running,
    Frozen,
    Stopped,
}

impl Servers {
    /// Names the servers, and finds each a port: the one that it had in an earlier run, if that is free.
    pub fn plan(
        args: &Args,
        front: Front,
        known: &roost_state::State,
        spawner: Spawner,
        store: Store,
        token: &Secret,
    ) -> Result<Self> {
        let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
        let mut unused = (front.port..=u16::MAX)
            .filter(|port| known.endpoints().all(|(_, endpoint)| endpoint.port.get() != *port))
            .filter(is_free);
        let mut all: Vec<Server> = Vec::new();
        for index in 0..args.servers {
            let group: GroupName = if index % 3 == 2 { "west" } else { "east" }.parse()?;
            let number = all.iter().filter(|server| server.group == group).count() + 1;
            let name: ServerName = format!("{group}-{number}").parse()?;
            let earlier = known
                .endpoints()
                .find(|(owner, _)| **owner == name)
                .map(|(_, endpoint)| endpoint.port.get());
            let port = earlier
                .filter(is_free)
                .or_else(|| unused.next())
                .context("no port is free above --port")?;
            let client = Client::new(&format!("http://127.0.0.1:{port}"), token.clone())?;
            all.push(Server { name, group, port, client, run: Mutex::default() });
        }
        Ok(Self { all, site: front.name, spawner, store, favourite: Mutex::default() })
    }

    pub fn all(&self) -> &[Server] {
        &self.all
    }

    pub fn first(&self) -> Result<&Server> {
        self.all.first().context("the demo needs a server")
    }

    pub fn named(&self, name: &ServerName) -> Result<&Server, Problem> {
        self.all
            .iter()
            .find(|server| server.name == *name)
            .ok_or_else(|| Problem::no_such("demo server", name))
    }

    /// The running servers, the favourite first, each with the token that says when it no longer is.
    pub fn usable(&self) -> Vec<(&Server, CancellationToken)> {
        let from_favourite =
            self.all.iter().cycle().skip(*self.favourite.lock()).take(self.all.len());
        let running = |server| {
            Some((server, Server::run(server).filter(|run| run.state == State::Running)?.usable))
        };
        from_favourite.filter_map(running).collect()
    }

    pub fn favour(&self, server: &Server) {
        *self.favourite.lock() =
            self.all.iter().position(|other| other.name == server.name).unwrap_or(0);
    }

    /// The first starts alone, so that it is the first master.
    pub async fn start_all(&self) -> Result<()> {
        self.start(self.first()?).await?;
        futures::future::try_join_all(self.all.iter().map(|server| self.start(server)))
            .await
            .map(drop)
    }

    /// Starts a server that is stopped, and returns once it answers.
    pub async fn start(&self, server: &Server) -> Result<()> {
        if server.state() != State::Stopped {
            return Ok(());
        }
        let (name, port) = (server.name.as_str(), server.port.to_string());
        let arguments = [
            "server",
            "--name",
            name,
            "--port",
            &port,
            "--group",
            server.group.as_str(),
            "--site",
            self.site,
            "--rejoin",
        ];
        let child = self.spawner.server(name, &arguments)?;
        *server.run.lock() = Some(Run {
            child: child.clone(),
            state: State::Starting,
            usable: CancellationToken::new(),
        });

        while !matches!(timeout(Duration::from_secs(1), server.client.status()).await, Ok(Ok(_))) {
            if child.has_ended() {
                bail!("{name} did not start: {}", child.last_log_line());
            }
            sleep(Duration::from_millis(25)).await;
        }
        server.enter(State::Running);
        Ok(())
    }

    /// Stops a server in its tracks, as a paused machine would be.
    pub async fn freeze(&self, server: &Server) -> Result<()> {
        // A process that is frozen with SQLite's write lock stops every other from writing, so the demo
        // holds that lock itself until the signal has landed.
        let (transaction, _) = self.store.begin(None).await?;
        if let Some(run) = server.run().filter(|run| run.state == State::Running) {
            server.enter(State::Frozen);
            run.child.signal(Signal::STOP);
            sleep(Duration::from_millis(50)).await;
        }
        Ok(transaction.abandon().await?)
    }

    pub async fn stop_all(&self) {
        let children: Vec<_> =
            self.all.iter().filter_map(Server::run).map(|run| run.child).collect();
        futures::future::join_all(children.iter().map(Child::stop)).await;
    }
}

impl Server {
    fn run(&self) -> Option<Run> {
        self.run.lock().clone().filter(|run| !run.child.has_ended())
    }

    fn enter(&self, state: State) {
        if let Some(run) = self.run.lock().as_mut() {
            std::mem::take(&mut run.usable).cancel();
            run.state = state;
        }
    }

    pub fn state(&self) -> State {
        self.run().map_or(State::Stopped, |run| run.state)
    }

    pub fn pid(&self) -> Option<i32> {
        self.run().map(|run| run.child.pid())
    }

    pub async fn kill(&self) {
        if let Some(run) = self.run() {
            run.usable.cancel();
            run.child.kill().await;
        }
    }

    pub fn resume(&self) {
        if let Some(run) = self.run().filter(|run| run.state == State::Frozen) {
            run.child.signal(Signal::CONT);
            self.enter(State::Running);
        }
    }
}
