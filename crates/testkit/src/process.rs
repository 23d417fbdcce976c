//! A child process that can be stopped, killed, frozen and started again.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::{Usage, until};

const LOG_LINES_SHOWN: usize = 60;

/// It is killed when dropped.
#[derive(Debug)]
pub struct Process {
    label: String,
    /// What [`Process::restart`] runs. Add to it to restart with other flags.
    pub command: Command,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn spawn(label: &str, mut command: Command) -> Self {
        let [stdout, stderr] =
            [(); 2].map(|()| tempfile::Builder::new().append(true).tempfile().unwrap());
        command.stdin(Stdio::null());
        command.stdout(stdout.as_file().try_clone().unwrap());
        command.stderr(stderr.as_file().try_clone().unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {label}: {error}"));
        Self { label: label.to_owned(), command, child, stdout, stderr }
    }

    /// Its standard output, over all its runs.
    pub fn output(&self) -> String {
        read(self.stdout.path())
    }

    /// Its standard error, over all its runs.
    pub fn log(&self) -> String {
        read(self.stderr.path())
    }

    /// Waits for `text` in its log, and returns the rest of that line.
    pub async fn logs(&self, text: &str) -> String {
        let what = format!("{} logs {text:?}", self.label);
        let rest = || Some(self.log().split_once(text)?.1.split_once('\n')?.0.to_owned());
        until(&what, rest, Option::is_some).await.unwrap()
    }

    pub fn usage(&self) -> Usage {
        Usage::of(self.child.id())
    }

    /// The sum over it and the processes that it has started, and their proportional share of memory in KiB,
    /// which counts a shared page only in part.
    pub fn family_usage(&self) -> (Usage, f64) {
        let family = || self.children().into_iter().chain([self.child.id()]);
        (family().map(Usage::of).sum(), family().map(Usage::proportional_kib).sum())
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for it to end well, and returns its output.
    pub async fn succeeds(&mut self) -> String {
        let status = self.ends().await;
        assert!(status.success(), "{} ended with {status}", self.label);
        self.output()
    }

    /// Waits for it to refuse, as opposed to crash, with a message that has `cause` in it.
    pub async fn fails_with(&mut self, cause: &str) {
        let status = self.ends().await;
        assert!(matches!(status.code(), Some(1 | 2 | 78)), "{} ended with {status}", self.label);
        assert!(self.log().contains(cause), "{} did not say {cause:?}", self.label);
    }

    /// Asks it to stop, and waits for it to do so cleanly.
    pub async fn stop(&mut self) {
        self.signal(Signal::TERM);
        self.succeeds().await;
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.end_with(Signal::KILL);
    }

    /// Kills it if it runs, and runs its command again.
    pub fn restart(&mut self) {
        self.kill();
        self.child = self.command.spawn().unwrap();
    }

    /// Stops it in its tracks, as a paused machine would be.
    pub async fn freeze(&mut self) {
        self.pause();
        let tasks = PathBuf::from(format!("/proc/{}/task", self.child.id()));
        let states = || statuses(&tasks).map(|status| status.state).collect::<String>();
        until("every thread stands still", states, |all| all.chars().all(|s| s == 'T')).await;
    }

    /// [`Process::freeze`], without the wait until every thread stands still.
    pub fn pause(&mut self) {
        self.signal(Signal::STOP);
    }

    pub fn resume(&mut self) {
        self.signal(Signal::CONT);
    }

    /// The ids of the processes that it has started.
    pub fn children(&self) -> Vec<u32> {
        let own = statuses(Path::new("/proc")).filter(|status| status.parent == self.child.id());
        own.map(|status| status.id).collect()
    }

    pub(crate) fn end_with(&mut self, signal: Signal) {
        self.signal(signal);
        self.child.wait().unwrap();
    }

    fn signal(&mut self, signal: Signal) {
        // Once it is reaped, its id may be another process's.
        if !self.has_ended() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    /// Waits for it to end, in whatever way.
    pub async fn ends(&mut self) -> ExitStatus {
        let what = format!("{} ends", self.label);
        until(&what, || self.child.try_wait().unwrap(), Option::is_some).await.unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let earlier = log.lines().count().saturating_sub(LOG_LINES_SHOWN);
            eprintln!("---- the log of {} ----", self.label);
            log.lines().skip(earlier).for_each(|line| eprintln!("{line}"));
        }
    }
}

/// A system program, which Debian may keep off a user's path.
pub(crate) fn as_tool(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap()));
    command
}

/// Changes a command so that it runs in the user namespace of the process `id`, and in one more of its
/// namespaces, such as `--net`. It keeps only the variables that were set for it.
pub(crate) fn run_within(id: &str, namespace: &str, command: &mut Command) {
    let mut inside = Command::new("nsenter");
    inside.args(["--user", namespace, "--preserve-credentials", "--target", id]);
    inside.arg(command.get_program()).args(command.get_args()).env_clear();
    inside.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    if let Some(folder) = command.get_current_dir() {
        inside.current_dir(folder);
    }
    *command = inside;
}

/// Whether a process exists, other than as an exit status that nobody has collected.
pub fn is_running(id: u32) -> bool {
    Status::of(Path::new(&format!("/proc/{id}"))).is_some_and(|status| status.state != 'Z')
}

/// What `/proc` says of a process or a thread.
struct Status {
    id: u32,
    state: char,
    parent: u32,
}

impl Status {
    fn of(folder: &Path) -> Option<Self> {
        let stat = fs::read_to_string(folder.join("stat")).ok()?;
        let mut after_name = stat.rsplit_once(") ")?.1.split(' ');
        Some(Self {
            id: stat.split_once(' ')?.0.parse().ok()?,
            state: after_name.next()?.parse().ok()?,
            parent: after_name.next()?.parse().ok()?,
        })
    }
}

fn statuses(folder: &Path) -> impl Iterator<Item = Status> {
    fs::read_dir(folder).unwrap().filter_map(|entry| Status::of(&entry.ok()?.path()))
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
