//! The shell of one page, which `sandbox/enter.sh` sets up. All that it started ends when it is dropped.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

/// It is there to end a failing test, not to time a passing one.
pub const DEADLINE: Duration = Duration::from_secs(60);

pub struct Shell {
    child: Child,
    statuses: Receiver<String>,
    steps: TempDir,
    count: usize,
}

pub struct Outcome {
    pub succeeded: bool,
    output: PathBuf,
}

impl Outcome {
    /// Standard output and error so far. A command in the background goes on adding to it.
    pub fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap_or_default()).into_owned()
    }
}

impl Shell {
    pub fn start(sandbox: &Path) -> Result<Self> {
        let roost =
            env::var_os("MANUAL_ROOST").unwrap_or_else(|| env!("CARGO_BIN_EXE_roost").into());
        let steps = TempDir::with_prefix("roost-manual-")?;
        let mut command = Command::new("bash");
        command.arg(sandbox.join("enter.sh")).arg(roost).arg(steps.path());
        command
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "PG_BIN"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("no output")?).lines();
        let (sender, statuses) = mpsc::channel();
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let mut shell = Self { child, statuses, steps, count: 0 };
        shell
            .run("true")
            .context("cannot make the sandbox, which needs unprivileged user namespaces")?;
        Ok(shell)
    }

    pub fn run(&mut self, script: &str) -> Result<Outcome> {
        self.count += 1;
        let step = self.steps.path().join(self.count.to_string());
        fs::write(step.with_extension("sh"), format!("{script}\n"))?;
        writeln!(self.child.stdin.as_mut().context("no input")?, "{}", self.count)?;
        let status = self.statuses.recv_timeout(DEADLINE);
        let outcome =
            Outcome { succeeded: status.as_deref() == Ok("0"), output: step.with_extension("out") };
        match status {
            Ok(_) => Ok(outcome),
            Err(RecvTimeoutError::Timeout) => {
                bail!("it still runs after {DEADLINE:?}, and has printed:\n{}", outcome.printed())
            }
            Err(RecvTimeoutError::Disconnected) => bail!("the shell ended:\n{}", outcome.printed()),
        }
    }

    /// The last lines of what the fixtures have logged.
    pub fn logs(&self) -> String {
        let entries = fs::read_dir(self.steps.path().join("log")).into_iter().flatten().flatten();
        let tail = |entry: fs::DirEntry| {
            let text = fs::read_to_string(entry.path()).unwrap_or_default();
            let lines = Vec::from_iter(text.lines());
            let last = lines[lines.len().saturating_sub(3)..].join("\n");
            format!("\n---- /var/log/{} ----\n{last}", entry.file_name().display())
        };
        entries.map(tail).collect()
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
