//! Runs a plugin: with no shell, only from an allowed folder, and leaving nothing behind.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use roost_model::{CheckStatus, Observation};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::nagios::{self, Ending};

/// Output past this is read and thrown away, so that the plugin is not blocked.
const LONGEST_OUTPUT: u64 = 1024 * 1024;
/// How long the pipes are still read once the plugin has ended.
const LINGER: Duration = Duration::from_millis(250);

pub async fn probe(command_line: &str, allowed: &[PathBuf]) -> Observation {
    let words = shlex::split(command_line).unwrap_or_default();
    let outcome = match words.split_first() {
        Some((name, arguments)) => match locate(name, allowed) {
            Ok(program) => run(&program, arguments)
                .await
                .map_err(|error| format!("cannot run {name}: {error}")),
            Err(refusal) => Err(refusal),
        },
        None => Err("the target names no plugin".to_owned()),
    };
    outcome.unwrap_or_else(|cause| Observation::new(CheckStatus::Unknown, cause))
}

/// A plugin is named bare, or by its whole path in an allowed folder.
fn locate(name: &str, allowed: &[PathBuf]) -> Result<PathBuf, String> {
    if allowed.is_empty() {
        return Err(
            "this agent runs no plugins; start it with --plugin-dir to allow a folder".to_owned()
        );
    }
    let given = Path::new(name);
    let in_folder = |folder: &PathBuf| {
        let program = folder.join(given.file_name()?);
        ((!name.contains('/') || program == given) && program.is_file()).then_some(program)
    };
    allowed.iter().find_map(in_folder).ok_or_else(|| {
        let folders: Vec<_> = allowed.iter().map(|folder| folder.display().to_string()).collect();
        format!("{name} is not a plugin in a folder that this agent allows: {}", folders.join(", "))
    })
}

/// Kills a plugin and all its children when dropped, as a timeout does.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _usually_all_have_ended = kill_process_group(leader, Signal::KILL);
        }
    }
}

async fn run(program: &Path, arguments: &[String]) -> io::Result<Observation> {
    // The agent's own environment may hold its token.
    let mut child = Command::new(program)
        .args(arguments)
        .env_clear()
        .envs([
            ("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
            ("LC_ALL", "C.UTF-8"),
        ])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()?;
    let group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));

    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let pipes = (child.stdout.take(), child.stderr.take());
    let exit = {
        let mut reading = Box::pin(async {
            tokio::join!(read(pipes.0, &mut output), read(pipes.1, &mut errors))
        });
        tokio::select! {
            _ = &mut reading => child.wait().await?,
            exit = child.wait() => {
                drop(group);
                let _a_daemon_may_hold_the_pipe = tokio::time::timeout(LINGER, reading).await;
                exit?
            }
        }
    };

    let said = if output.trim_ascii().is_empty() { errors } else { output };
    let is_cut = said.len() as u64 == LONGEST_OUTPUT || exit.signal().is_some();
    let ending = if is_cut { Ending::Cut } else { Ending::Whole };
    let mut observation = nagios::read(exit.code(), &String::from_utf8_lossy(&said), ending);
    if let Some(signal) = exit.signal() {
        observation.output =
            format!("the plugin was killed by signal {signal}: {}", observation.output);
    }
    Ok(observation)
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    (&mut pipe).take(LONGEST_OUTPUT).read_to_end(into).await?;
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await.map(drop)
}
