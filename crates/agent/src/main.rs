//! The `roost-agent` program: what `roost agent` does, with no server and no console in it.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args as _, FromArgMatches, Subcommand as _};
use roost_agent::cli::{Args, LocalCommand};
use roost_process::ProcessFlags;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("roost-agent: {error:#}");
            roost_agent::cli::exit_code(&error)
        }
    }
}

fn command() -> clap::Command {
    let flags = ProcessFlags::augment_args(Args::augment_args(clap::Command::new("roost-agent")));
    LocalCommand::augment_subcommands(flags)
        .about("Run a Roost agent, which enrols on its first start")
        .version(roost_model::VERSION)
        .subcommand_negates_reqs(true)
}

fn run() -> Result<()> {
    let matches = roost_process::parse(command())?;
    let is_service = matches.subcommand().is_none();
    ProcessFlags::from_arg_matches(&matches)?.apply(is_service, &[])?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = match is_service {
        true => runtime.block_on(Args::from_arg_matches(&matches)?.run()),
        false => runtime.block_on(LocalCommand::from_arg_matches(&matches)?.run()),
    };
    // A name lookup that hangs must not keep the process from ending.
    runtime.shutdown_background();
    outcome
}
