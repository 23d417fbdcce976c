//! What every command needs of its process: logs, limits, signals and a socket to listen on.

use std::io::{self, IsTerminal, Write};
use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use rustix::process::{self, Pid, Resource, Rlimit, Signal};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// A failed server's agents all dial at once, and a short queue would cost them a second's retry.
const BACKLOG: u32 = 4096;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// A service logs what it does; any other command only what goes wrong, and why it takes long.
pub fn start_logging(level: Option<LevelFilter>, format: LogFormat, is_service: bool) {
    let progress = level.unwrap_or(LevelFilter::INFO);
    let level = level.unwrap_or(if is_service { LevelFilter::INFO } else { LevelFilter::WARN });
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    tracing_subscriber::registry()
        .with(match format {
            LogFormat::Text => lines.with_ansi(io::stderr().is_terminal()).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
        })
        .with(
            Targets::new()
                .with_default(level.min(LevelFilter::ERROR))
                .with_target("roost", level)
                .with_target(roost_store::PROGRESS, progress),
        )
        .init();
}

/// Each link is an open file, and the usual soft limit is 1,024.
pub fn raise_open_file_limit() {
    let maximum = process::getrlimit(Resource::Nofile).maximum;
    if let Err(error) = process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}

/// Has the kernel kill this process when the thread that started it ends, however that happens.
pub fn exit_with(parent: i32) -> Result<()> {
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    ensure!(
        process::getppid() == Pid::from_raw(parent),
        "the parent process {parent} has already ended"
    );
    Ok(())
}

/// A token that an interrupt or a request to terminate cancels.
pub fn stop_signal() -> Result<CancellationToken> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let stop = CancellationToken::new();
    let guard = stop.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        drop(guard);
    });
    Ok(stop)
}

pub fn listen(address: SocketAddr) -> Result<TcpListener> {
    let listening = (if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() })
        .and_then(|socket| {
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        });
    listening
        .map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => {
                anyhow::anyhow!(
                    "the port is in use by another process; choose another --port or --secure-port"
                )
            }
            _ => error.into(),
        })
        .with_context(|| format!("cannot listen on {address}"))
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Prints a line to standard output. A reader that has seen enough, as `head` does, is no failure.
pub fn print(line: impl std::fmt::Display) -> Result<()> {
    print_if_read(line).map(drop)
}

/// Prints a line, and says whether anybody still reads.
pub fn print_if_read(line: impl std::fmt::Display) -> Result<bool> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot print"),
    }
}
