//! The commands of `roost`.

pub mod completions;
mod overview;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use roost_process::ProcessFlags;

use self::overview::with_overview;
use crate::commands::{access, broker, call, key, login, plan, remote, server, swarm};
use crate::demo;
use crate::flags::values;

/// A highly available cloud of servers and their monitoring agents, with a live console.
#[derive(Debug, Parser)]
#[command(name = "roost", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub process: ProcessFlags,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Run a whole cloud on this machine, with controls to break it
    ///
    /// The demo starts ordinary servers and agents, and simulates nothing. It defines the checks host and
    /// backend-http, and the monitor backend, for which it serves a small web service. The last group gets its agents
    /// by the rule dc=west. Every process ends when the demo does, even if the demo is killed.
    ///
    /// The demo's URL passes each request to a running server, so the console outlives any one of them. It adds an
    /// admin token named demo to a request that has none. For that reason it listens only on loopback, and refuses
    /// any other Host and any other site's Origin.
    ///
    /// The controls at the foot of the console break things. A script can do the same with a POST to these paths:
    ///
    /// /demo/servers/NAME/kill sends SIGKILL, and start starts the server again, even if it was removed. freeze and
    /// resume send SIGSTOP and SIGCONT, and promote makes the server the master. A server is never frozen while it
    /// holds SQLite's write lock, because that would stall the others.
    ///
    /// /demo/backend/break makes the web service answer 503, until /demo/backend/mend.
    ///
    /// /demo/dc/cut freezes the agents that have a dc label and are not ephemeral, until /demo/dc/mend. After 15 s
    /// and the agent grace, their alerts form one incident.
    ///
    /// /demo/link/cut stops replication between the sites, until /demo/link/mend. It does not affect NATS.
    Demo(demo::Args),
    #[command(hide = true)]
    DemoNats(demo::NatsArgs),
    /// Run a server, which joins the cloud in its database or creates one
    Server(Box<server::Args>),
    /// Run an agent, which enrols on its first start
    Agent(roost_agent::cli::Args),
    /// Run many agents in one process, for rehearsals and benchmarks
    Swarm(swarm::Args),
    #[command(flatten)]
    Local(roost_agent::cli::LocalCommand),
    /// Show which agents answer, in one cloud or in many networks
    Ping(Box<call::Sending>),
    /// Have agents do something, in one cloud or in many networks
    Call(Box<call::CallArgs>),
    /// Run a broker, which carries commands from NATS to one cloud
    Broker(Box<broker::Args>),
    /// Make or show the key that signs calls to other networks
    #[command(subcommand)]
    Key(key::KeyCommand),
    /// Plan the failover lists of a topology in a file, with no cloud
    Plan(plan::Args),
    /// Make a token, with no sign-in
    #[command(subcommand)]
    Token(access::TokenCommand),
    /// Make a user or reset a password, with no sign-in
    #[command(subcommand)]
    User(access::UserCommand),
    /// Print the certificate of the cloud's own authority, for browsers and proxies to trust; in a rotation, both
    Authority(values::Database),
    /// Back a database up, or move it to PostgreSQL
    #[command(subcommand)]
    Db(crate::commands::database::Command),
    /// Make or rotate the key that encrypts the secrets in the database
    #[command(subcommand)]
    SecretKey(crate::commands::secret_key::Command),
    /// Look for faults in a cloud's set-up, and say what to do about each
    Doctor(crate::commands::doctor::Args),
    /// Sign the command line in, through the browser
    ///
    /// This prints a link and opens it in your browser. Sign in there, with a password or by single sign-on, and
    /// press Approve. For up to 12 hours, later commands then act as you, with the rights that you have when they
    /// run.
    ///
    /// The browser hands a one-time code to this command on 127.0.0.1. Like a token, the code names the cloud's
    /// authority, so only the browser needs to trust that certificate.
    ///
    /// The session is kept in roost/logins.json under XDG_CONFIG_HOME or ~/.config, which only you can read. It is
    /// sent only to the address at which you signed in. If you are signed in to several clouds, --server chooses one,
    /// and the default is the latest. A --token or ROOST_TOKEN always takes precedence.
    Login(login::LoginArgs),
    /// End the sign-in that `roost login` made
    Logout(login::LogoutArgs),
    #[command(flatten)]
    Remote(Box<remote::Command>),
    /// Print a script that completes these commands in a shell
    ///
    /// For example, add this to ~/.bashrc: source <(roost completions bash)
    Completions(completions::Args),
}

pub fn parse() -> Result<Cli> {
    Ok(Cli::from_arg_matches(&roost_process::parse(with_overview(Cli::command()))?)?)
}
