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
    ///
    /// The authority does not expire, and its keys are ECDSA P-256. Unless it has --tls-cert, each server uses the
    /// authority to sign a new certificate for itself every day. Every token ends in the authority's SHA-256
    /// fingerprint, and an agent keeps that fingerprint with its identity.
    Authority(values::Database),
    /// Back a database up, or move it to PostgreSQL
    #[command(subcommand)]
    Db(crate::commands::database::Command),
    /// Make or rotate the key that encrypts the secrets in the database
    ///
    /// The key encrypts the private key of each certificate authority, named secrets, the cloud's settings, checks,
    /// destinations, rules, users with their password hashes, the URLs and keys of queued notifications, peers' URLs
    /// and tokens, and what each token and session grants. This includes what came from other sites. Each site has a
    /// key of its own.
    ///
    /// It does not encrypt certificates, the names of secrets and settings, results, alerts, notifications, events,
    /// the change log or replay. Nor does it encrypt the SHA-256 digests of tokens, sessions, agents' secrets and
    /// notifications' URLs. Such a digest can confirm a guess at a short URL.
    ///
    /// The cipher is AES-256-GCM with a random nonce for each value, and a value that was altered is refused.
    ///
    /// Every command that opens the database needs the key, except `roost db backup` and `roost db copy`. A server or
    /// a command with a wrong or missing key changes nothing, not even the schema, and says which key it needs.
    #[command(subcommand)]
    SecretKey(crate::commands::secret_key::Command),
    /// Look for faults in a cloud's set-up, and say what to do about each
    Doctor(crate::commands::doctor::Args),
    /// Sign the command line in, through the browser
    Login(login::LoginArgs),
    /// End the sign-in that `roost login` made
    Logout(login::LogoutArgs),
    #[command(flatten)]
    Remote(Box<remote::Command>),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
}

pub fn parse() -> Result<Cli> {
    Ok(Cli::from_arg_matches(&roost_process::parse(with_overview(Cli::command()))?)?)
}
