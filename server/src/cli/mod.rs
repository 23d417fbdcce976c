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

const EXIT_CODES: &str = "The exit code is 0 for success, 1 if the command failed or was refused, and 2 for wrong \
    usage. It is 3 if the command ran but found trouble, such as a warning in `roost status`, a failed drill or a \
    timeout. `roost doctor` exits with 1 for a problem. An agent that has left its cloud, or was removed, exits \
    with 78.";

/// A highly available cloud of servers and their monitoring agents, with a live console.
#[derive(Debug, Parser)]
#[command(name = "roost", version, max_term_width = 120, after_help = EXIT_CODES)]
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
    ///
    /// A cloud is the servers that share one database. The log says whether this server created a cloud or joined
    /// one, and how many servers it has.
    ///
    /// A server refuses to start if a live server has its name, if any other server has its endpoint, if an admin
    /// has removed it, or if it lacks the database's secret key. After a crash, it waits until its old process has
    /// been judged dead. That takes about half a second, or the length of the lease if no other server of a
    /// PostgreSQL cloud saw the process die.
    ///
    /// On SIGTERM or Ctrl-C, a server hands over the lease and then its agents, and exits with 0. Logs go to
    /// standard error.
    ///
    /// Three paths answer health probes without a token, with 200 or 503. `/livez` always answers 200. `/readyz`
    /// answers 200 while the server accepts agents. It answers 503 while the server is in maintenance, draining,
    /// stopping, full or without its database, and while an essential worker keeps failing. `/master` answers 200
    /// only on the master, and only if it has renewed its lease in time.
    ///
    /// A flag for one of the cloud's settings changes that setting for every server. It has no effect if its value
    /// is the same as at the last start, so a restart never undoes a change made with `roost settings`.
    ///
    /// Every HTTP answer has an X-Request-Id header, which is the proxy's if it sent one. Everything that the
    /// request logs carries the same id.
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
    /// Make a token, without signing in
    #[command(subcommand)]
    Token(access::TokenCommand),
    /// Make a user or reset a password, without signing in
    #[command(subcommand)]
    User(access::UserCommand),
    /// Print the certificate of the cloud's own authority, for browsers and proxies to trust; in a rotation, both
    ///
    /// The authority does not expire, and its keys are ECDSA P-256. Unless it has --tls-cert, each server uses the
    /// authority to sign a new certificate for itself every day. Every token ends in the authority's SHA-256
    /// fingerprint, and an agent keeps that fingerprint with its identity.
    Authority(values::Database),
    /// Back a database up, or move it to PostgreSQL
    ///
    /// Every command finds the database through --database-url, or in the server's settings that --config names.
    /// An SQLite URL is sqlite://PATH. If the file is missing, only `roost server` and `roost token create` create
    /// it. A PostgreSQL URL is postgres://USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE, in
    /// which the ports and further hosts are optional. Give all servers the same role, so that each can end the
    /// connections of a dead one. The database's encoding must be `UTF8` or `SQL_ASCII`.
    ///
    /// A PostgreSQL URL means the same to Roost as to psql. That includes a Unix socket
    /// (`postgres://roost@/roost?host=/var/run/postgresql`), the PG variables, ~/.pgpass and the files in
    /// ~/.postgresql. In a password or any other value, write @ as %40, / as %2F, ? as %3F, & as %26, = as %3D, #
    /// as %23 and % as %25.
    ///
    /// `sslmode=disable` never encrypts. `allow` encrypts if PostgreSQL demands it, and `prefer`, the default, if
    /// PostgreSQL offers it. Both check the certificate as `require` does, but fall back to plain text if that
    /// fails. `require` always encrypts, and checks the issuer if the `sslrootcert` file exists. `verify-ca` always
    /// checks the issuer. `verify-full` also checks the host name, and is the mode to use across a network.
    ///
    /// `sslrootcert=FILE` holds the only authorities that are trusted. For a self-signed PostgreSQL, give its own
    /// certificate. `sslrootcert=system` names the system's authorities. Roost also uses those for `verify-full` if
    /// there is no `sslrootcert` and no ~/.postgresql/root.crt. That is the one case that psql and `pg_dump`
    /// refuse, so give them PGSSLROOTCERT=/etc/ssl/certs/ca-certificates.crt. `sslcert` and `sslkey` give a client
    /// certificate. All these files are read for each new connection, so renewing one needs no restart.
    ///
    /// `connect_timeout` is how long a start waits for each host, 3 s by default. A running server gives up within
    /// 5 s and tries again. `keepalives_idle` and `keepalives_interval` are 30 s and 10 s by default.
    /// `target_session_attrs` may be `any`, `read-write` or `primary`, but Roost always picks the host that takes
    /// writes. `options` is passed on, though Roost sets its own timeouts for statements and idle transactions. To
    /// `application_name`, Roost adds "roost" and an id, by which it finds a dead server's connections.
    ///
    /// Roost refuses `service`, `sslcrl`, `sslcrldir`, `sslpassword`, `require_auth`, `requirepeer`, `replication`,
    /// the GSSAPI parameters, and any parameter that PostgreSQL does not know.
    ///
    /// Each process that uses PostgreSQL listens on one more port of 127.0.0.1, through which it passes connections
    /// to its own database driver. That port serves no other program.
    ///
    /// The first server of a new version migrates the schema, in one transaction with no deadline. It logs its
    /// progress every 5 s, and servers that start meanwhile wait for it. Running servers wait for the tables that
    /// it changes, and on SQLite for any write. If another client, such as `pg_dump`, holds a table, the migration
    /// lets go and tries again each second, so that running servers do not queue behind it. A server that is too
    /// old for the schema refuses to start, and says so.
    ///
    /// On SQLite, a server reserves 32 MB in roost.db.presence/spare, or a quarter of a disk that is smaller than
    /// 128 MB, and releases it as the disk fills. Results never use that space, so servers can still start, store
    /// changes and purge. The file shrinks after a large purge, unless release 0.1.0 created it. Such a file keeps
    /// its size and reuses the space.
    ///
    /// On PostgreSQL, the table `spare_room` reserves 1 MB, which a starting server frees so that it can join. If a
    /// change of the retention is refused for lack of space, restart a server with --result-retention. After a
    /// purge on a full disk, the master runs VACUUM so that new results can use the space at once. If the disk of
    /// the write-ahead log fills, PostgreSQL itself stops until you free some space.
    ///
    /// Only a missing SQLite file becomes a new cloud. Roost refuses a file that is empty, is truncated, is not a
    /// database or holds no cloud, and leaves it as it is. It also refuses to replace a missing file if its -wal
    /// file is still there or a server still runs on it. A running server whose file is emptied, deleted or
    /// replaced stops writing and logs why. Restore a backup, or delete roost.db and roost.db-wal to start a new
    /// cloud.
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
    ///
    /// It reads the database directly, so it works while no server is running. It exits with 1 if it finds a
    /// problem. Names, certificates and limits are checked as this host sees them.
    ///
    /// In the database, it looks for a failed connection, too few connections, a pooler in transaction mode, a
    /// wrong secret key, and secrets that are not encrypted yet.
    ///
    /// Among the servers, it looks for one that is down, for failing storage, delivery or workers, for an identity
    /// provider that cannot be used, and for a skewed clock. It also reports an endpoint that does not resolve, a
    /// loopback endpoint while agents are remote, a certificate with less than 21 days left, and an agent or a
    /// token that is behind in a rotation of the authority.
    ///
    /// It compares this host's limits with the number of agents that a server would have after the loss of another,
    /// and prints the command that raises each. These are the hard limit on open files, `fs.nr_open`,
    /// `fs.file-max`, `somaxconn`, `tcp_max_syn_backlog`, `ip_local_port_range` and `nf_conntrack_max`. Roost
    /// raises its own soft limit on open files to the hard limit, which the shipped unit sets to 262,144.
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
    /// End the session that `roost login` made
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
