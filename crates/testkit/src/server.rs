//! A running server, and the states of the cloud that tests wait for through it.

use std::process::Command;

use roost_client::Client;
use roost_model::{Agent, AgentState, Heartbeat, Master, Mode, Secret};

use crate::{Port, Process, eventually};

#[derive(Debug)]
pub struct Server {
    pub name: String,
    pub process: Process,
    pub port: Port,
    /// Signed in as an admin.
    pub api: Client,
}

impl Server {
    pub(crate) async fn start(name: &str, port: Port, token: &Secret, command: Command) -> Self {
        let api = Client::new(&port.url(), token.clone()).unwrap();
        let process = Process::spawn(name, command);
        let mut server = Self { name: name.to_owned(), process, port, api };
        server.answers().await;
        server
    }

    /// Kills it if it runs, starts it again, and waits until it answers.
    pub async fn restart(&mut self) {
        self.process.restart();
        self.answers().await;
    }

    /// Its API, for the holder of another token.
    pub fn api_for(&self, token: &Secret) -> Client {
        Client::new(&self.port.url(), token.clone()).unwrap()
    }

    /// Waits until it shows a server in a mode, and has looked at that server's heartbeat and lock.
    pub async fn sees(&self, name: &str, mode: Mode) {
        let what = format!("{} sees {name} as {mode}", self.name);
        let is_seen = |h: &Heartbeat| h.server == name && h.mode == mode && h.last.is_some();
        eventually(&what, || self.api.all("heartbeats"), |all| all.iter().any(is_seen)).await;
    }

    pub async fn sees_master(&self, name: &str) -> Master {
        let what = format!("{} sees {name} as master", self.name);
        let holds = |master: &Master| master.name.as_ref().is_some_and(|holder| *holder == name);
        eventually(&what, || self.api.master(), holds).await
    }

    /// Waits until it shows exactly `count` agents, each of them as `wanted`.
    pub async fn sees_agents(
        &self,
        count: usize,
        what: &str,
        wanted: impl Fn(&Agent) -> bool,
    ) -> Vec<Agent> {
        let what = format!("{} sees {count} agents {what}", self.name);
        let all_are = |agents: &Vec<Agent>| agents.len() == count && agents.iter().all(&wanted);
        eventually(&what, || self.api.agents(), all_are).await
    }

    pub async fn sees_agents_home(&self, count: usize) -> Vec<Agent> {
        self.sees_agents(count, "at home", |agent| agent.state == AgentState::Home).await
    }

    pub async fn sees_agents_on(&self, count: usize, server: &str) -> Vec<Agent> {
        let is_there = |agent: &Agent| agent.server.as_ref().is_some_and(|on| *on == server);
        self.sees_agents(count, &format!("on {server}"), is_there).await
    }

    /// Waits until each agent is on the first server of its list other than `lost`.
    pub async fn sees_agents_without(&self, count: usize, lost: &str) -> Vec<Agent> {
        self.sees_agents(count, &format!("on their best server but {lost}"), |agent| {
            agent.server.as_ref() == agent.failover_list.iter().find(|server| **server != lost)
        })
        .await
    }

    async fn answers(&mut self) {
        let what = format!("{} answers", self.name);
        let ask = async || {
            assert!(!self.process.has_ended(), "{} ended before it answered", self.name);
            self.api.status().await
        };
        eventually(&what, ask, |_| true).await;
    }
}
