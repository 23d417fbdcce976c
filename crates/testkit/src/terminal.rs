//! An operator's shell, in which `ROOST_SERVER` and `ROOST_TOKEN` are set.

use roost_model::Secret;

use crate::{Cloud, Process, Sandbox, Server};

#[derive(Debug)]
pub struct Terminal<'a> {
    sandbox: &'a Sandbox,
    url: String,
    token: Secret,
}

impl Cloud {
    pub async fn terminal(&self, through: &Server) -> Terminal<'_> {
        Terminal {
            sandbox: &self.sandbox,
            url: through.port.url(),
            token: self.token("operator").await,
        }
    }
}

impl Terminal<'_> {
    pub fn start(&self, line: &str) -> Process {
        let mut command = self.sandbox.command(line);
        command.env("ROOST_SERVER", &self.url).env("ROOST_TOKEN", self.token.expose());
        Process::spawn(line, command)
    }

    /// What a command that must succeed prints.
    pub async fn says(&self, line: &str) -> String {
        self.start(line).succeeds().await
    }

    /// What a command that must exit with `code` prints, on either stream.
    pub async fn exits(&self, code: i32, line: &str) -> String {
        Self::awaits(code, self.start(line)).await
    }

    pub async fn awaits(code: i32, mut process: Process) -> String {
        assert_eq!(process.ends().await.code(), Some(code), "{}", process.output());
        process.output() + &process.log()
    }
}
