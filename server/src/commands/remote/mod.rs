//! The commands that do what the console does, through the same API.

mod alerts;
mod audit;
mod authority;
mod change;
mod drill;
mod events;
mod failovers;
mod files;
mod fleet;
mod follow;
mod forecast;
mod history;
mod lists;
mod named;
mod notifications;
mod output;
mod pacing;
mod refused;
mod removals;
mod reports;
mod rollout;
mod sessions;
mod settings;
mod sites;
mod status;

use std::process::ExitCode;

use anyhow::Result;
use roost_model::{AgentName, AlertAction};

use self::lists::{Listing, Searching};
use self::output::Api;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Say whether the cloud is healthy; exits with 3 if it needs attention
    Status(Api),
    /// List the servers
    Servers(Listing),
    /// List or search the agents
    Agents(Searching),
    /// Change the labels of the agents that a search finds
    ///
    /// An operator's label overrides the token's and the host's label with the same key. You can remove only an
    /// operator's label, and the overridden one then counts again.
    Label(fleet::LabelArgs),
    /// Pin the agents that a search finds to their groups, so that no rule moves them
    Pin(fleet::Chosen),
    /// Let the groups' rules place the agents that a search finds
    Unpin(fleet::Chosen),
    /// Remove the agents that a search finds, for good; try it with --dry-run first
    ///
    /// This takes an admin. It revokes each agent's secret and frees its name, and the agent's process says why and
    /// exits with 78. Its results, moves and events stay until their retention ends.
    ///
    /// A dry run lists the agents and prints a version. With that version as --if-version, the command is refused
    /// if the search has come to find other agents. A search that is empty, or has a term without a value, is
    /// always refused.
    RemoveAgents(fleet::Chosen),
    /// List the agents that were refused, and why
    ///
    /// `roost admit` lets in an agent whose reason is `unknown` or `token`, and so does a valid token. For
    /// `name_taken`, give the agent another name, or admit it with --replace. For `removed` and `other_cloud`,
    /// delete its identity.json and start it with a token. For `clone`, start it with a token and a name of its
    /// own. For `protocol`, upgrade the servers.
    ///
    /// An entry stays for a week after its last refusal. The list holds 1,000, and beyond that the addresses with
    /// the most entries lose theirs first. An agent that was left out appears when it dials again and there is
    /// room.
    Refused(Listing),
    /// Let refused agents in
    ///
    /// This takes an admin. Anyone who can reach a server can claim any name, so look at the address first. An id
    /// stands for the secret that one process showed, and admits no other process.
    ///
    /// A running agent then connects within seconds, and delivers its spool. One that exited because its first
    /// enrolment was refused gets in at its next start.
    Admit(refused::AdmitArgs),
    /// List the affinity groups
    Groups(Listing),
    /// Set or remove a group's rule, which finds the agents that belong to it
    ///
    /// Agents join and leave the group as their labels change, unless they are pinned. A rule cannot ask for an
    /// agent's state, server, group or address, since a move could change those.
    GroupRule(fleet::RuleArgs),
    /// List or search the checks
    Checks(Searching),
    /// List or search the alerts; is:open leaves out the resolved
    Alerts(Searching),
    /// List the incidents, or those with an alert that a search finds
    Incidents(Searching),
    /// Show an alert, its comments, and who was told of it
    Alert(alerts::ShowArgs),
    /// Acknowledge open alerts, to show that someone is working on them
    Acknowledge(alerts::Args),
    /// Take an acknowledgement back
    Unacknowledge(alerts::Args),
    /// Add a comment to open alerts
    Comment(alerts::Args),
    /// Send no notifications of some alerts for a while
    ///
    /// A silence is a window that begins now and is deleted when it is over. To end it early, use
    /// `roost window delete`. A silence of a search also covers later alerts that match.
    ///
    /// A silence does not stop PagerDuty from escalating what it already has, so acknowledge the alerts too.
    Silence(alerts::SilenceArgs),
    /// List, set or delete the windows in which some alerts send no notifications
    #[command(subcommand)]
    Window(notifications::WindowCommand),
    /// List, set, test or delete the destinations of notifications
    #[command(subcommand)]
    Destination(notifications::DestinationCommand),
    /// List, set or delete the rules that say which alerts go to which destination
    #[command(subcommand)]
    Rule(notifications::RuleCommand),
    /// List the failovers, or explain one
    Failovers(failovers::Args),
    /// Print the latest events, or follow them
    ///
    /// Every change that a user or a token makes leaves an event, with its actor, its origin, and each field before
    /// and after. Search for actor:NAME to see what someone did, or for an address to see what came from there.
    ///
    /// Events are printed oldest first. With --json, each line is one object.
    Events(events::Args),
    /// Print the audit trail as JSON lines, oldest first
    ///
    /// The audit trail is the events that users and tokens caused, and every change to access, settings, secrets and
    /// sites. Each line is one event with all its changes. A viewer may read it.
    ///
    /// It is kept for the audit retention, or for the retention of all history if that is longer. Nobody can remove
    /// it sooner through the console or the API. A server of version 0.1.0 purges all events alike, so this holds
    /// once every server is upgraded.
    Audit(audit::Args),
    /// Report how available agents, groups, servers or checks were
    ///
    /// Each moment counts as up, down, planned or unknown. The percentage is the time up, out of the time up and down
    /// together, so planned and unknown time neither raise nor lower it. The object Availability in the manual's
    /// reference says what counts as which.
    Availability(reports::AvailabilityArgs),
    /// Print the report on an incident, a failover or a range of time
    ///
    /// The report says what failed, who was master, which agents were without a server, which results were delayed or
    /// lost, and who was notified. It also lists the events, and what users and tokens changed in the hour before.
    /// Its times are in UTC.
    IncidentReport(reports::IncidentReportArgs),
    /// Print the timeline of a range of time: events, moves, alerts, notifications and windows
    ///
    /// Entries are printed oldest first. Moves, alerts or notifications that had one cause and came close together
    /// are one entry, called a burst. With --json, each line is one object.
    History(history::Args),
    /// Show which servers each group's agents can reach
    ///
    /// Agents regularly dial the other servers on their failover lists. This shows the outcome for each group and
    /// server, with the last error.
    Reachability(Listing),
    /// Explain why an agent is on its current server
    ///
    /// The answer gives the agent's group, its failover list, and the reason for each server that it passed over.
    Why {
        /// The agent's name
        agent: AgentName,
        #[command(flatten)]
        api: Api,
    },
    /// Show where agents would land if servers failed; exits with 3 if one would be stranded or a server overloaded
    ///
    /// The forecast is made from the real failover lists, the pins, and the servers that agents have proved they
    /// can reach. It skips a server that an agent has failed to reach, and counts on one that the agent has not
    /// tried yet. It leaves out agents that are down and moves that are already under way. Previews and drills use
    /// the same forecast.
    WhatIf(forecast::Args),
    /// Put a server into maintenance at once, or bring it back
    ///
    /// The server drops its agents without warning and refuses new ones, so they fail over as they would after a
    /// crash. It still serves the console and the API, and it is master only if no normal server is left. No
    /// failover list changes, and the agents go home as soon as the maintenance ends.
    ///
    /// Roost records who asked, the reason and an expected end. A maintenance lasts through restarts and crashes,
    /// and never ends by itself. Past its expected end, the overview calls it overdue.
    Maintenance(change::MaintenanceArgs),
    /// Move a server's agents away at a pace, then enter maintenance
    ///
    /// Each agent connects to its next server before it leaves, and the first agent goes at once. An agent that has
    /// not moved 3 s after it was told to is listed as a straggler. It holds up the drain until it moves, stops or
    /// is called down.
    ///
    /// Cancelling the drain brings the agents home, and so does `roost maintenance --end`. `roost maintenance` cuts
    /// the drain short. A pause never holds up a failover or a server that is stopping.
    Drain(pacing::DrainArgs),
    /// Remove a server that is down or in maintenance, for good
    ///
    /// This takes an admin. If the server is running, it exits and says why. It can join again only with --rejoin.
    RemoveServer(removals::ServerArgs),
    /// Plan every failover list again, or steer the rebalance that is under way
    ///
    /// Any change that gives connected agents new primaries begins a rebalance, or joins the one that is under way.
    /// Its rate applies to the whole cloud, and the first agent on each server goes at once. A pause never holds up
    /// a failover or a server that is stopping.
    ///
    /// If you cancel it, each agent that has not moved yet keeps its current server as its primary, until the lists
    /// are next planned.
    Rebalance(pacing::Steering),
    /// Fail a server over on purpose and print the receipt; exits with 3 unless it passes
    ///
    /// The server enters maintenance without warning, and comes back after the hold. The receipt compares each
    /// agent's predicted server with its actual one, says how long agents had no server, and counts their results.
    /// The drill waits up to a minute for agents to land, and up to another minute for them to return.
    ///
    /// Only one drill runs at a time. It is stored in the database and carried on by the master, so it ends even if
    /// the server that began it dies. Receipts are kept as long as the rest of the history.
    Drill(drill::Args),
    /// List the drills
    Drills(Listing),
    /// Restart the servers one at a time, or steer the rollout that is under way; exits with 3 unless it gets done
    ///
    /// Each server in turn is drained, restarted, checked and given its agents back. Whichever server is master at
    /// the time goes last. A rollout does not begin while a drill runs, or while one of its servers is down or in
    /// maintenance. It makes no progress while a server of release 0.1.0 is master.
    ///
    /// If a rollout is already under way, this command follows it. It then refuses --reason, --rate, --force and
    /// --detach, which only apply to a new one.
    ///
    /// A rollout halts if another server goes down, drains or enters maintenance, if an alert opens that is neither
    /// acknowledged nor silenced, or if the other servers cannot carry the next server's agents. It also halts if
    /// an agent has not left the draining server after a minute, if the drained server has been stopped for a
    /// minute, or if a restarted server is not healthy or does not have its agents back after a minute. Trouble
    /// that was there before the rollout began does not count. The rollout continues by itself when the trouble is
    /// over. If a restarted server crashes, it halts until you resume it.
    ///
    /// While a rollout is halted or paused, it asks for no restart and its drain stands still, unless the draining
    /// server's own agents are the only trouble. A server that has restarted still gets its agents back, and so
    /// does a drained server if no other is left. The rollout pauses if you end or take over the maintenance that
    /// it began.
    Rollout(rollout::Args),
    /// List the rollouts
    Rollouts(Listing),
    /// List the versions that servers and agents run
    Versions(Listing),
    /// Show the master, or hand the lease over
    Master(status::MasterArgs),
    /// Show the cloud's settings, or change those that are given
    ///
    /// These settings act on shared data, so they are stored once and hold for every server. An admin can also
    /// change them on the Servers page, or by starting a server with the same flag.
    ///
    /// While servers run different versions, a retention that nobody has set purges nothing, because an older
    /// server may have a flag for it.
    Settings(settings::Args),
    /// List the users, and when each was last active
    ///
    /// A user counts as active when they sign in or use a session. Their tokens are counted separately. The times are
    /// as exact as `roost tokens --help` describes.
    Users(Listing),
    /// List the tokens, and when each was last used
    ///
    /// A token counts as used by any request that comes with it, even one that its role does not allow, and by an
    /// agent's enrolment.
    ///
    /// The first use from an address shows at every server within a few seconds. A server stores further uses from
    /// that address every five minutes, so the time can be that much too early, and stays so if that server stops
    /// meanwhile.
    ///
    /// Each site records its own uses. Servers of version 0.1.0 record none, so a token that seems unused may have
    /// been used before the upgrade. Behind a proxy, give the servers --trusted-proxy, or every address will be the
    /// proxy's.
    Tokens(Listing),
    /// Revoke a token, and the tokens and one-time links that it made
    RevokeToken(removals::TokenArgs),
    /// Keep a user out, until you enable them again
    DisableUser(removals::UserArgs),
    /// Let a disabled user in again
    EnableUser(removals::UserArgs),
    /// Remove a user, and end their sessions, tokens and one-time links
    RemoveUser(removals::UserArgs),
    /// List, set or delete the sites whose changes this one pulls
    #[command(subcommand)]
    Peer(sites::PeerCommand),
    /// List, set or delete the callers that may reach this site through NATS
    #[command(subcommand)]
    Caller(sites::CallerCommand),
    /// List or end your sessions, or another user's
    ///
    /// A session is one browser or command line in which a user is signed in. Every server of the cloud accepts it,
    /// but other sites do not.
    #[command(subcommand)]
    Session(sessions::SessionCommand),
    /// List, set or delete the named secrets that checks and destinations use
    #[command(subcommand)]
    Secret(settings::SecretCommand),
    /// Replace the cloud's certificate authority, step by step
    ///
    /// The steps are begin, retire and forget. No server or agent restarts, and no link is dropped. Each step is
    /// recorded as an `authority_changed` event, and `roost doctor` reports a problem while an agent or a token is
    /// behind. Plain HTTP and servers with --tls-cert are not affected.
    #[command(subcommand)]
    AuthorityRotation(authority::RotationCommand),
    /// Print groups, membership, labels, weights, checks, rules and settings as TOML
    ///
    /// The file holds no secret. A rule with a webhook of its own comes out without the URL, and a check's password
    /// as "[hidden]". The same cloud keeps those values when you apply the file, and for another cloud you must write
    /// them in. Destinations, windows, users and ephemeral agents are left out.
    Export(Api),
    /// Make the cloud agree with a file like the one that export prints
    ///
    /// The file is TOML or JSON, and is applied whole or not at all. Applying it a second time changes nothing and
    /// records nothing. The failover lists are planned once for the whole file, so no agent moves twice.
    ///
    /// A server, check or rule in the file becomes as written, and a field that is left out takes its default.
    /// Whatever the file does not name stays, unless it has prune = true. An unknown key, server, agent or
    /// destination is refused. The object Configuration in the manual's reference describes every key.
    Apply(files::Args),
    /// Move agents into groups, from a CSV file with the columns agent and group
    ///
    /// Each agent that is not yet in the group beside it is pinned to that group, and an empty cell means no group.
    /// Up to 1,000 unknown groups are created. Agents that the file does not name stay where they are. The output of
    /// roost agents --csv can be imported as it is.
    ///
    /// The file may be separated by commas, semicolons, tabs or bars. It may be UTF-8, or UTF-16 with a byte order
    /// mark. Line endings, padding, quotes, letter case, other columns, and empty or repeated rows make no
    /// difference.
    ///
    /// The header may follow up to 99 rows of title. It may say name, host or hostname for agent, and affinity group
    /// for group. If several columns fit, the answer says which was read.
    ///
    /// The file is applied whole or not at all. An unknown agent, an agent in two groups, and a group name that is
    /// not valid or is new and ends in a dot are reported with their lines, up to 100 of them.
    Import(files::Args),
}

/// How a command went that met no error.
#[derive(Debug, Clone, Copy)]
enum Verdict {
    Good,
    /// The cloud needs attention, or what was waited for did not come about.
    Wanting,
}

impl Verdict {
    const fn good_if(is_good: bool) -> Self {
        if is_good { Self::Good } else { Self::Wanting }
    }
}

pub async fn run(command: Command) -> Result<ExitCode> {
    let good = |()| Verdict::Good;
    let verdict = match command {
        Command::Status(api) => status::status(&api).await,
        Command::Servers(args) => lists::servers(&args).await.map(good),
        Command::Agents(args) => lists::agents(&args).await.map(good),
        Command::Label(args) => fleet::relabel(args).await.map(good),
        Command::Pin(args) => fleet::set_pins(&args, true).await.map(good),
        Command::Unpin(args) => fleet::set_pins(&args, false).await.map(good),
        Command::RemoveAgents(args) => fleet::remove(&args).await.map(good),
        Command::GroupRule(args) => fleet::group_rule(args).await.map(good),
        Command::Refused(args) => refused::list(&args).await.map(good),
        Command::Admit(args) => refused::admit(args).await.map(good),
        Command::Groups(args) => lists::groups(&args).await.map(good),
        Command::Checks(args) => lists::checks(&args).await.map(good),
        Command::Alerts(args) => lists::alerts(&args).await.map(good),
        Command::Incidents(args) => lists::incidents(&args).await.map(good),
        Command::Alert(args) => alerts::show(args).await.map(good),
        Command::Acknowledge(args) => args.run(AlertAction::Acknowledge, None).await.map(good),
        Command::Unacknowledge(args) => args.run(AlertAction::Unacknowledge, None).await.map(good),
        Command::Comment(args) => args.run(AlertAction::Comment, None).await.map(good),
        Command::Silence(args) => alerts::silence(args).await.map(good),
        Command::Window(command) => notifications::windows(command).await.map(good),
        Command::Destination(command) => notifications::destinations(command).await,
        Command::Rule(command) => notifications::rules(command).await.map(good),
        Command::Failovers(args) => failovers::run(&args).await.map(good),
        Command::Events(args) => events::run(&args).await.map(good),
        Command::Audit(args) => audit::run(&args).await.map(good),
        Command::Availability(args) => reports::availability(&args).await.map(good),
        Command::IncidentReport(args) => reports::incident_report(&args).await.map(good),
        Command::History(args) => history::run(&args).await.map(good),
        Command::Reachability(args) => lists::reachability(&args).await.map(good),
        Command::Why { agent, api } => status::why(&agent, &api).await.map(good),
        Command::WhatIf(args) => forecast::run(&args).await,
        Command::Maintenance(args) => change::maintenance(args).await.map(good),
        Command::Drain(args) => pacing::drain(args).await,
        Command::RemoveServer(args) => removals::remove_server(&args).await.map(good),
        Command::Rebalance(args) => pacing::rebalance(&args).await,
        Command::Drill(args) => drill::run(args).await,
        Command::Drills(args) => lists::drills(&args).await.map(good),
        Command::Rollout(args) => rollout::run(&args).await,
        Command::Rollouts(args) => rollout::list(&args).await.map(good),
        Command::Versions(args) => rollout::versions(&args).await.map(good),
        Command::Master(args) => status::master(args).await.map(good),
        Command::Settings(args) => settings::settings(args).await.map(good),
        Command::Users(args) => sessions::users(&args).await.map(good),
        Command::Tokens(args) => sessions::tokens(&args).await.map(good),
        Command::RevokeToken(args) => removals::revoke_token(&args).await.map(good),
        Command::DisableUser(args) => removals::set_disabled(&args, true).await.map(good),
        Command::EnableUser(args) => removals::set_disabled(&args, false).await.map(good),
        Command::RemoveUser(args) => removals::remove_user(&args).await.map(good),
        Command::Peer(command) => sites::peers(command).await.map(good),
        Command::Caller(command) => sites::callers(command).await.map(good),
        Command::Session(command) => sessions::run(command).await.map(good),
        Command::Secret(command) => settings::secrets(command).await.map(good),
        Command::AuthorityRotation(command) => authority::run(command).await.map(good),
        Command::Export(api) => files::export(&api).await.map(good),
        Command::Apply(args) => files::apply(&args).await.map(good),
        Command::Import(args) => files::import(&args).await.map(good),
    };
    Ok(match verdict? {
        Verdict::Good => ExitCode::SUCCESS,
        Verdict::Wanting => ExitCode::from(3),
    })
}
