//! One test's cloud: a database, and the servers and agents that the test starts on it.

use std::path::PathBuf;
use std::process::Command;

use roost_model::{DatabaseKind, Mode, Secret};
use tokio::sync::OnceCell;

use crate::{Database, Host, Port, Process, Sandbox, Server, Wanted};

/// Shortens the waits that only make a move gentle. As variables, they yield to a test's own flags.
const BRISK: &[(&str, &str)] = &[("ROOST_STEADY", "1s"), ("ROOST_MOVE_WAVE", "200ms")];

#[derive(Debug)]
pub struct Cloud {
    pub database: Database,
    pub sandbox: Sandbox,
    timing: &'static [(&'static str, &'static str)],
    admin_token: OnceCell<Secret>,
    agent_token: OnceCell<Secret>,
}

impl Cloud {
    /// An empty database, for the `roost` binary at this path.
    pub async fn new(binary: impl Into<PathBuf>, database: Wanted) -> Self {
        let sandbox = Sandbox::new(binary);
        let database = Database::create(database, &sandbox).await;
        let (admin_token, agent_token) = Default::default();
        Self { database, sandbox, timing: BRISK, admin_token, agent_token }
    }

    /// Leaves every setting of its servers at the product's default.
    pub fn at_default_settings(self) -> Self {
        Self { timing: &[], ..self }
    }

    /// A `roost` command on this cloud's database.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.command(line);
        command.env("ROOST_DATABASE_URL", &self.database.url).envs(self.timing.iter().copied());
        command
    }

    pub fn run(&self, line: &str) -> Process {
        Process::spawn(line, self.command(line))
    }

    /// A new token that is named after its role, which flags may follow: `agent --group east`.
    pub async fn token(&self, role: &str) -> Secret {
        let line = format!("token create --name {} --role {role}", first_word(role));
        self.run(&line).succeeds().await.trim().into()
    }

    pub async fn agent_token(&self) -> &Secret {
        self.agent_token.get_or_init(|| self.token("agent")).await
    }

    /// Starts a server from its name and flags, `east-1 --group east`, and waits until it answers.
    pub async fn server(&self, line: &str) -> Server {
        self.server_with(line, |_| {}).await
    }

    pub async fn server_with(&self, line: &str, adjust: impl FnOnce(&mut Command)) -> Server {
        self.start_server(line, Port::reserve(), adjust).await
    }

    /// Starts a server for the holder of an admin's token, so that no command opens the database before it.
    pub async fn server_for(&self, token: &Secret, line: &str) -> Server {
        let port = Port::reserve();
        let command = self.command(&format!("server --port {port} --name {line}"));
        Server::start(first_word(line), port, token, command).await
    }

    /// Starts a server on a host of a [`crate::Network`], with TLS on port 7443 of that host's address.
    pub async fn server_on(&self, host: &Host, line: &str) -> Server {
        let port = Port::reserve();
        host.publish(&port).await;
        let line = format!("{line} --bind {} --secure-port 7443", host.address);
        self.start_server(&line, port, |command| host.admit(command)).await
    }

    async fn start_server(
        &self,
        line: &str,
        port: Port,
        adjust: impl FnOnce(&mut Command),
    ) -> Server {
        let token = self.admin_token.get_or_init(|| self.token("admin")).await;
        let mut command = self.command(&format!("server --port {port} --name {line}"));
        adjust(&mut command);
        Server::start(first_word(line), port, token, command).await
    }

    /// Starts servers in order, so that the first is master, and waits until each watches them all.
    pub async fn servers<const N: usize>(&self, lines: [&str; N]) -> [Server; N] {
        let mut servers = Vec::new();
        for line in lines {
            servers.push(self.server(line).await);
        }
        for watcher in &servers {
            for other in &servers {
                watcher.sees(&other.name, Mode::Normal).await;
            }
        }
        servers.try_into().unwrap()
    }

    /// Starts an agent from its name and flags. Its data directory has its name.
    pub async fn agent(&self, line: &str, through: &Server) -> Process {
        self.enrol(&format!("agent --data-dir {} --name {line}", first_word(line)), through).await
    }

    /// Starts `size` agents in one process, from their prefix and flags.
    pub async fn swarm(&self, line: &str, size: usize, through: &Server) -> Process {
        let prefix = first_word(line);
        self.enrol(&format!("swarm --agents {size} --data-dir {prefix} --prefix {line}"), through)
            .await
    }

    /// Freezes a server at a moment when it is not writing: on SQLite, that would stop every other.
    pub async fn freeze(&self, server: &mut Server) {
        let _writes = match self.database.kind() {
            DatabaseKind::Sqlite => Some(self.database.stall_writes().await),
            DatabaseKind::Postgres => None,
        };
        server.process.freeze().await;
    }

    async fn enrol(&self, line: &str, through: &Server) -> Process {
        let mut command = self.sandbox.command(line);
        command.env("ROOST_SERVER", through.port.url());
        command.env("ROOST_TOKEN", self.agent_token().await.expose());
        Process::spawn(line, command)
    }
}

fn first_word(line: &str) -> &str {
    line.split(' ').next().unwrap_or(line)
}
