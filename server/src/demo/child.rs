//! The demo's child processes, none of which can outlive it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use roost_model::Secret;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

/// Starts this same program again with other arguments.
#[derive(Debug, Clone)]
pub struct Spawner {
    program: PathBuf,
    data_dir: PathBuf,
    database_url: Option<Secret>,
    secret_key: Option<Secret>,
    /// What each server is given besides its own arguments.
    server_flags: Vec<OsString>,
}

#[derive(Debug, Clone)]
pub struct Child {
    pid: Pid,
    log: PathBuf,
    /// How much of the log is from earlier runs.
    log_start: usize,
    /// Cancelled in the same step that reaps the process, so its id is never signalled once it is free.
    ended: CancellationToken,
}

impl Spawner {
    pub fn new(
        data_dir: &Path,
        database_url: Option<Secret>,
        secret_key: Option<Secret>,
        server_flags: Vec<OsString>,
    ) -> Result<Self> {
        let spawner = Self {
            program: std::env::current_exe()?,
            data_dir: data_dir.to_owned(),
            database_url,
            secret_key,
            server_flags,
        };
        fs::create_dir_all(spawner.logs())
            .with_context(|| format!("cannot make {}", spawner.logs().display()))?;
        Ok(spawner)
    }

    pub fn logs(&self) -> PathBuf {
        self.data_dir.join("logs")
    }

    pub fn server(&self, name: &str, arguments: &[&str]) -> Result<Child> {
        let url = self.database_url.as_ref().map(|url| ("ROOST_DATABASE_URL", url));
        let key = self.secret_key.as_ref().map(|key| ("ROOST_SECRET_KEY", key));
        let mut more = vec!["--data-dir".as_ref(), self.data_dir.as_os_str()];
        more.extend(self.server_flags.iter().map(OsString::as_os_str));
        self.spawn(name, arguments, &more, &Vec::from_iter(url.into_iter().chain(key)))
    }

    pub fn agent(&self, name: &str, arguments: &[&str], token: &Secret) -> Result<Child> {
        let data_dir = self.data_dir.join("agents").join(name);
        let more = ["--data-dir".as_ref(), data_dir.as_os_str()];
        self.spawn(name, arguments, &more, &[("ROOST_TOKEN", token)])
    }

    /// Deletes the files of an agent that has ended, as the end of its host would.
    pub fn discard_agent(&self, name: &str) {
        let _or_they_only_take_room = fs::remove_dir_all(self.data_dir.join("agents").join(name));
        let _or_it_only_takes_room = fs::remove_file(self.logs().join(format!("{name}.log")));
    }

    pub fn broker(&self, name: &str, flags: &[&str], token: &Secret) -> Result<Child> {
        let arguments = [&["broker", "--name", name], flags].concat();
        self.spawn(name, &arguments, &[], &[("ROOST_TOKEN", token)])
    }

    pub fn nats(&self, program: &Path, port: u16) -> Result<Child> {
        self.spawn("nats", &["demo-nats"], &[program.as_os_str(), port.to_string().as_ref()], &[])
    }

    /// A child dies with the thread that starts it, which is the main one: the demo's runtime has no other.
    fn spawn(
        &self,
        name: &str,
        arguments: &[&str],
        more: &[&OsStr],
        secrets: &[(&str, &Secret)],
    ) -> Result<Child> {
        let log = self.logs().join(format!("{name}.log"));
        let log_start = fs::metadata(&log).map_or(0, |file| file.len() as usize);
        let inherited =
            std::env::vars_os().filter(|(key, _)| !key.as_encoded_bytes().starts_with(b"ROOST_"));
        let mut process = Command::new(&self.program)
            .args(arguments)
            .args(more)
            .args(["--exit-with-parent", &std::process::id().to_string()])
            .env_clear()
            .envs(inherited)
            .env("no_proxy", "127.0.0.1,localhost")
            .envs(secrets.iter().map(|(key, secret)| (key, secret.expose())))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::options().append(true).create(true).open(&log)?)
            // Ctrl-C is for the demo alone, which then stops its children in order.
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {name}"))?;

        let pid = process
            .id()
            .and_then(|id| Pid::from_raw(id.cast_signed()))
            .context("the child has no id")?;
        let ended = CancellationToken::new();
        let guard = ended.clone().drop_guard();
        tokio::spawn(async move { (process.wait().await, drop(guard)) });
        Ok(Child { pid, log, log_start, ended })
    }
}

impl Child {
    pub fn pid(&self) -> i32 {
        self.pid.as_raw_pid()
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    pub fn signal(&self, signal: Signal) {
        if !self.has_ended() {
            let _it_may_just_have_ended = kill_process(self.pid, signal);
        }
    }

    pub async fn kill(&self) {
        self.signal(Signal::KILL);
        self.ended.cancelled().await;
    }

    /// Asks it to stop, and kills it if it does not.
    pub async fn stop(&self) {
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        if timeout(Duration::from_secs(5), self.ended.cancelled()).await.is_err() {
            self.kill().await;
        }
    }

    /// Waits until it has logged `text`. If it ends first, this fails with its last words.
    pub async fn says(&self, text: &str) -> Result<()> {
        loop {
            let log = fs::read(&self.log)?;
            if String::from_utf8_lossy(log.get(self.log_start..).unwrap_or(&log)).contains(text) {
                return Ok(());
            }
            ensure!(!self.has_ended(), "{}", self.last_log_line());
            sleep(Duration::from_millis(25)).await;
        }
    }

    /// The last line of its log, which says why it ended.
    pub fn last_log_line(&self) -> String {
        fs::read_to_string(&self.log)
            .unwrap_or_default()
            .lines()
            .last()
            .unwrap_or("it logged nothing")
            .to_owned()
    }
}
