//! What `roost` and `roost-agent` both need of their process: settings, logs, signals and output.

mod config;
mod settings;
mod start;

use std::io::{self, Write};

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub use self::config::SERVER_CONFIG;
pub use self::settings::{parse, secret};
pub use self::start::ProcessFlags;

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
