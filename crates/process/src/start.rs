//! Sets a process up: its log, its limits and its tie to its parent.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use rustix::process::{self, Pid, Resource, Rlimit, Signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Debug, clap::Args)]
pub struct ProcessFlags {
    /// How much to log: error, warn, info or debug
    #[arg(long, global = true, value_name = "LEVEL", help_heading = "Logging")]
    log: Option<LevelFilter>,
    /// How to write the log; json is one object a line
    #[arg(
        long,
        global = true,
        value_name = "FORMAT",
        default_value = "text",
        help_heading = "Logging"
    )]
    #[arg(ignore_case = true)]
    log_format: LogFormat,
    /// Die when this process, the parent, ends. The demo starts its children so.
    #[arg(long, global = true, hide = true, value_name = "PID")]
    exit_with_parent: Option<i32>,
}

impl ProcessFlags {
    /// `progress_targets` are the log targets that say why a command takes long.
    pub fn apply(self, is_service: bool, progress_targets: &[&'static str]) -> Result<()> {
        start_logging(self.log, self.log_format, is_service, progress_targets);
        raise_open_file_limit();
        self.exit_with_parent.map_or(Ok(()), exit_with)
    }
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// A service logs what it does; any other command only what goes wrong, and why it takes long.
fn start_logging(
    level: Option<LevelFilter>,
    format: LogFormat,
    is_service: bool,
    progress_targets: &[&'static str],
) {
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
                .with_targets(progress_targets.iter().map(|target| (*target, progress))),
        )
        .init();
}

/// Each link is an open file, and the usual soft limit is 1,024.
fn raise_open_file_limit() {
    let maximum = process::getrlimit(Resource::Nofile).maximum;
    if let Err(error) = process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}

/// Has the kernel kill this process when the thread that started it ends, however that happens.
fn exit_with(parent: i32) -> Result<()> {
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    ensure!(
        process::getppid() == Pid::from_raw(parent),
        "the parent process {parent} has already ended"
    );
    Ok(())
}
