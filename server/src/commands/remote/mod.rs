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
mod output;
mod pacing;
mod refused;
mod reports;
mod rollout;
mod sessions;
mod settings;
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
    Label(fleet::LabelArgs),
    /// Pin the agents that a search finds to their groups, so that no rule moves them
    Pin(fleet::Chosen),
    /// Let the groups' rules place the agents that a search finds
    Unpin(fleet::Chosen),
    /// Remove the agents that a search finds, for good; try it with --dry-run first
    RemoveAgents(fleet::Chosen),
    /// List the agents that were refused, and why
    Refused(Listing),
    /// Let refused agents in
    Admit(refused::AdmitArgs),
    /// List the affinity groups
    Groups(Listing),
    /// Set or remove a group's rule, which finds the agents that belong to it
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
    Silence(alerts::SilenceArgs),
    /// List the failovers, or explain one
    Failovers(failovers::Args),
    /// Print the latest events, or follow them
    Events(events::Args),
    /// Print the audit trail as JSON lines, oldest first
    Audit(audit::Args),
    /// Report how available agents, groups, servers or checks were
    Availability(reports::AvailabilityArgs),
    /// Print the incident report on a failover or a range of time
    IncidentReport(reports::IncidentReportArgs),
    /// Print the timeline of a range of time: events, moves, alerts, notifications and windows
    History(history::Args),
    /// List who can reach which server
    Reachability(Listing),
    /// Say why an agent is on the server that it is
    Why {
        /// The agent's name
        agent: AgentName,
        #[command(flatten)]
        api: Api,
    },
    /// Show where agents would land if servers failed; exits with 3 if that is too much
    WhatIf(forecast::Args),
    /// Put a server into maintenance at once, or bring it back
    Maintenance(change::MaintenanceArgs),
    /// Move a server's agents away at a pace, then enter maintenance
    Drain(pacing::DrainArgs),
    /// Plan every failover list again, or steer the rebalance that is under way
    Rebalance(pacing::Steering),
    /// Fail a server over on purpose and print the receipt; exits with 3 unless it passes
    Drill(drill::Args),
    /// List the drills
    Drills(Listing),
    /// Restart the servers one at a time, or steer the rollout that is under way; exits with 3 unless it gets done
    Rollout(rollout::Args),
    /// List the rollouts
    Rollouts(Listing),
    /// List the versions that servers and agents run
    Versions(Listing),
    /// Show the master, or hand the lease over
    #[command(subcommand)]
    Master(status::MasterCommand),
    /// Show the cloud's settings, or change those that are given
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
    Export(Api),
    /// Make the cloud agree with a file like the one that export prints
    Apply(files::Args),
    /// Move agents into groups, from a CSV file with the columns agent and group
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
        Command::Rebalance(args) => pacing::rebalance(&args).await,
        Command::Drill(args) => drill::run(args).await,
        Command::Drills(args) => lists::drills(&args).await.map(good),
        Command::Rollout(args) => rollout::run(&args).await,
        Command::Rollouts(args) => rollout::list(&args).await.map(good),
        Command::Versions(args) => rollout::versions(&args).await.map(good),
        Command::Master(command) => status::master(command).await.map(good),
        Command::Settings(args) => settings::settings(args).await.map(good),
        Command::Users(args) => sessions::users(&args).await.map(good),
        Command::Tokens(args) => sessions::tokens(&args).await.map(good),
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
