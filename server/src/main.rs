//! The `roost` binary: server, agent, demo and command line.

// Where view types are not erased, as in `cargo install --git`, they nest deeply.
#![recursion_limit = "512"]

mod cli;
mod commands;
mod console;
mod demo;
mod flags;
mod listening;
mod logins;
mod process;
#[cfg(test)]
mod reference;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use roost_model::Instruction;
use tokio::runtime::Builder;

use self::cli::{Cli, Command};
use self::commands::advice::with_way_out;

/// glibc's allocator keeps what a rush of agents has freed, between the blocks that their links still use.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> ExitCode {
    match cli::parse().and_then(run) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("roost: {error:#}");
            roost_agent::cli::exit_code(&error)
        }
    }
}

fn run(Cli { command, process }: Cli) -> Result<ExitCode> {
    let is_service = matches!(command, Command::Server(_) | Command::Agent(_) | Command::Broker(_));
    process.apply(is_service, &[roost_store::PROGRESS])?;

    let mut runtime = match command {
        Command::Server(_) | Command::Swarm(_) => Builder::new_multi_thread(),
        _ => Builder::new_current_thread(),
    };
    // Thousands of agents in one process would each take a thread to write to the disk. Any other process
    // keeps tokio's far higher limit, so that a few slow calls do not make the rest queue.
    if matches!(command, Command::Swarm(_)) {
        runtime.max_blocking_threads(32);
    }
    let runtime = runtime.enable_all().build()?;
    let outcome = runtime.block_on(async {
        let done = match command {
            Command::Demo(args) => demo::run(args).await,
            Command::DemoNats(args) => demo::become_nats(&args),
            Command::Server(args) => commands::server::run(*args).await,
            Command::Agent(args) => args.run().await,
            Command::Swarm(args) => commands::swarm::run(args).await,
            Command::Local(command) => command.run().await,
            Command::Plan(args) => commands::plan::run(&args),
            Command::Token(command) => commands::access::token(command).await,
            Command::User(command) => commands::access::user(command).await,
            Command::Authority(database) => commands::access::authority(&database).await,
            Command::Login(args) => commands::login::login(args).await,
            Command::Logout(args) => commands::login::logout(args).await,
            Command::Db(command) => commands::database::run(command).await,
            Command::SecretKey(command) => commands::secret_key::run(command).await,
            Command::Doctor(args) => commands::doctor::run(args).await,
            Command::Broker(args) => commands::broker::run(*args).await,
            Command::Key(command) => commands::key::run(&command),
            Command::Ping(args) => {
                return commands::call::send(Instruction::Ping, *args).await.map_err(with_way_out);
            }
            Command::Call(args) => return commands::call::call(*args).await.map_err(with_way_out),
            Command::Completions(args) => cli::completions::run(&args, Cli::command()),
            Command::Remote(command) => {
                return commands::remote::run(*command).await.map_err(with_way_out);
            }
        };
        done.map(|()| ExitCode::SUCCESS)
    });
    // A name lookup that hangs must not keep the process from ending.
    runtime.shutdown_background();
    outcome
}
