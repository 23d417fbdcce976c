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
    ///
    /// An agent dials out to one server at a time, and opens no network port. On its first start it makes a secret,
    /// saves it, and enrols through --server. From then on, its failover list decides where it connects.
    ///
    /// When its link closes, or its server has been silent for 3 s (longer in a large fleet), it tries the servers
    /// on its list at once, and the lost server last. It allows 2 s for each, or 4 s over TLS. If none takes it, it
    /// keeps trying them all, and backs off with jitter to once every 5 s, or every 30 s if a server is full. If
    /// its server has had no database for 10 s, it moves if another server is healthy, and otherwise stays.
    ///
    /// A server orders its agents to move when it is drained or stopped, when they get a new primary, and when they
    /// can go home. An agent then connects to the new server before it leaves the old one. If it cannot, it stays
    /// and reports why.
    ///
    /// Only the agent's own user can read its data directory, since the files hold secrets. `identity.json` and
    /// `identity.json.copy` hold its name, its secret, its cloud's id and the authorities that it trusts.
    /// `failover-list.dat` has one `address:port/securePort` on each line, with the primary first and 0 for a port
    /// that is off. `standing.json` holds the servers' names and second addresses, its last server and its pin.
    /// `checks.json` holds its checks, `spool.redb` is its spool, and `spool.tally` counts its results, so that it
    /// can tell how many a lost spool held. `agent.sock` serves `roost failover`, and `agent.lock` keeps a second
    /// agent out.
    ///
    /// If every server has changed its address, stop the agent, and either write a working address into
    /// `failover-list.dat` or give one as --server. The first server that it reaches sends it a new list.
    ///
    /// The agent starts even if its files are damaged. It logs each damaged file, and keeps the latest of each kind
    /// as `NAME.damaged`, which you can delete. It gets the contents of `checks.json` and `standing.json` from its
    /// next server. In place of a damaged `failover-list.dat`, it uses the list in `standing.json` and then
    /// --server. It restores `identity.json` from the copy. If both are damaged, it asks to enrol again and waits
    /// for `roost admit --replace`; without --server and --token, it exits and says why.
    ///
    /// From a damaged spool, it keeps the results that are still readable, and counts the other undelivered ones as
    /// dropped. If `spool.tally` is lost too, their number is unknown, and it counts one so that the loss shows. On
    /// a full disk, it keeps checking and reporting each check's state, and counts the results that it cannot write
    /// as dropped. Dropped results show in its ledger, and raise the alert `results_dropped`.
    ///
    /// An agent that has left its cloud, or was removed, exits with 78 at once and at every later start, and its
    /// systemd unit does not restart it. To enrol the host again, delete `identity.json` and start the agent with a
    /// token.
    Agent(roost_agent::cli::Args),
    /// Run many agents in one process, for rehearsals and benchmarks
    ///
    /// Each is the same agent that `roost agent` runs, and has a directory of its own in --data-dir. They share one
    /// spool file, in which each may use --spool-size. If that file is damaged, all its undelivered results are
    /// counted as dropped. They have no socket for `roost failover`, and save their last server only when they
    /// stop.
    Swarm(swarm::Args),
    #[command(flatten)]
    Local(roost_agent::cli::LocalCommand),
    /// Show which agents answer, in one cloud or in many networks
    ///
    /// This is the same as `roost call ping`, whose help describes the output and the exit codes.
    Ping(Box<call::Sending>),
    /// Have agents do something, in one cloud or in many networks
    ///
    /// Agents can do only these things, and there is no remote shell. `ping` answers pong. `facts` describes the
    /// host, and with --json each fact is a field. `run-check CHECK` runs one of the agent's checks now, and its
    /// result is also stored like any other. `failover-list` gives the agent's failover list and its current
    /// server. `failover-check` tries every server on that list, and answers with a warning if any fails.
    /// `failover-switch SERVER` pins the agent to that server until it fails, and `failover-reset` unpins the agent
    /// and sends it home.
    ///
    /// Sending a command takes the operator role. An agent that is between servers gets the command when it
    /// connects. One that is already down is reported as missing, and is not waited for.
    ///
    /// Each reply is printed as it arrives, with its status, its latency and the server that took it. Progress,
    /// totals and missing agents go to standard error. With --json, one document is printed at the end, with `id`,
    /// `networks`, `replies` and `missing`.
    ///
    /// The exit code is 0 if every agent answered ok, 1 if the command was refused or nobody answered, and 2 for
    /// wrong usage. It is 3 if an agent or a network is missing, or if a reply is not ok.
    ///
    /// If any network is named, by --networks, ROOST_NETWORKS or --config, the command goes through NATS, and each
    /// reply also names its network and broker. A network without a broker is reported at once, and a slow network
    /// delays no other. If a broker or a server fails meanwhile, the request is sent again until the timeout has
    /// passed. No agent runs the command twice, and each reply is counted once.
    Call(Box<call::CallArgs>),
    /// Run a broker, which carries commands from NATS to one cloud
    ///
    /// A broker stores nothing, on disk or between requests, and needs only a viewer's token. A network's brokers
    /// form one NATS queue group, so they share its load, and you can add or kill one at any time. NATS prefers the
    /// brokers on the caller's own node.
    ///
    /// Given one server and one NATS node, a broker learns the others from them, and fails over among both. If it
    /// starts before them, it waits.
    ///
    /// For NATS permissions: callers publish signed requests to `roost.request.NETWORK`, and ask all of a network's
    /// brokers to identify themselves on `roost.brokers.NETWORK`. Brokers publish their answers, in numbered
    /// messages, to `roost.reply.PUBLIC_KEY.NONCE`. A dot in a network's name becomes `~` in these subjects.
    ///
    /// /readyz answers 200 while the broker has both NATS and a server. In /metrics, `roost_broker_nats_up` and
    /// `roost_broker_server_up` are 1 while it has each. `roost_broker_requests_total` counts requests by
    /// `outcome`, which is answered, refused, interrupted or dropped. `roost_broker_requests_in_hand` is the number
    /// being relayed now; past 2,048, further requests are dropped and their callers retry.
    /// `roost_broker_reply_messages_total` counts the messages published to callers, and
    /// `roost_broker_server_failovers_total` how often it turned to another server.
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
