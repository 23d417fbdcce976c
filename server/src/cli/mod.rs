//! The command line. A setting comes from its flag, else its `ROOST_*` variable, else `--config`.

pub mod completions;
mod config;
#[cfg(test)]
mod reference;

use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::commands::{access, agent, broker, call, failover, key, leave, plan, remote, server};
use crate::demo;
use crate::flags::values;

/// A highly available cloud of servers and their monitoring agents, with a live console.
#[derive(Debug, Parser)]
#[command(name = "roost", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// How much to log: error, warn, info or debug
    #[arg(long, global = true, value_name = "LEVEL", display_order = 100)]
    pub log: Option<LevelFilter>,
    /// How to write the log; json is one object a line
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text", display_order = 101)]
    #[arg(ignore_case = true)]
    pub log_format: crate::process::LogFormat,
    /// Die when this process, the parent, ends. The demo starts its children so.
    #[arg(long, global = true, hide = true, value_name = "PID")]
    pub exit_with_parent: Option<i32>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Run a whole cloud on this machine, with controls to break it
    Demo(demo::Args),
    #[command(hide = true)]
    DemoNats(demo::NatsArgs),
    /// Run a server, which joins the cloud in its database or creates one
    Server(Box<server::Args>),
    /// Run an agent, which enrols on its first start
    Agent(agent::Args),
    /// Run many agents in one process, for rehearsals and benchmarks
    Swarm(agent::SwarmArgs),
    /// Show or steer the agent that runs in a data directory
    Failover(failover::Args),
    /// Take the agent of a data directory out of its cloud for good, whether or not it is running
    Leave(leave::Args),
    /// See which agents answer, in one cloud or in many networks
    Ping(Box<call::Sending>),
    /// Have agents do something, in one cloud or in many networks
    Call(Box<call::CallArgs>),
    /// Run a broker, which carries commands from NATS to one cloud
    Broker(Box<broker::Args>),
    /// Make the key that a caller signs with
    #[command(subcommand)]
    Key(key::KeyCommand),
    /// Print a topology with its failover lists, with no cloud
    Plan(plan::Args),
    /// Make tokens, straight in the database
    #[command(subcommand)]
    Token(access::TokenCommand),
    /// Let a person in, straight through the database
    #[command(subcommand)]
    User(access::UserCommand),
    /// Print the certificate of the cloud's own authority, for browsers and proxies to trust
    Authority(values::Database),
    /// Back a database up, or move it to PostgreSQL
    #[command(subcommand)]
    Db(crate::commands::database::Command),
    /// Look for faults in a cloud's set-up, and say what to do about each
    Doctor(crate::commands::doctor::Args),
    #[command(flatten)]
    Remote(Box<remote::Command>),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
}

pub fn parse() -> Result<Cli> {
    let command = config::apply(with_variables(Cli::command()))?;
    Ok(Cli::from_arg_matches(&command.get_matches())?)
}

/// Gives every `--some-flag` the variable `ROOST_SOME_FLAG`.
fn with_variables(command: clap::Command) -> clap::Command {
    command.mut_subcommands(with_variables).mut_args(|arg| {
        let Some(flag) = arg.get_long() else { return arg };
        let variable = format!("ROOST_{}", flag.to_uppercase().replace('-', "_"));
        let is_switch = matches!(arg.get_action(), ArgAction::SetTrue);
        // Values from the environment or a file may be secrets, so the help shows neither.
        let arg = arg.env(variable).hide_env_values(true);
        if is_switch { arg.value_parser(BoolishValueParser::new()) } else { arg }
    })
}
