//! `roost destination`, `rule` and `window`

use std::time::Duration;

use anyhow::Result;
use roost_model::words::one_line;
use roost_model::{
    Destination, DestinationKind, DestinationName, DestinationSpec, MaintenanceWindow, Rule,
    RuleName, RuleSpec, Secret, ServerName, TestAnswer, WindowName, WindowSpec, millis,
};

use super::Verdict;
use super::lists::Listing;
use super::named::Named;
use super::output::{joined, or_dash};
use crate::flags::values::{duration, secret};

#[derive(Debug, clap::Subcommand)]
pub enum DestinationCommand {
    /// List the destinations, without their secrets
    List(Listing),
    /// Create or replace a destination
    ///
    /// Its URL and its secret are never shown again, and it keeps them if you leave them out. It also keeps any
    /// further headers, which the console and the API set.
    Set {
        /// How it is reached: pagerduty, alertmanager, webhook, slack or email
        #[arg(long)]
        kind: DestinationKind,
        /// Its URL, or @FILE; for email, the mail server, such as smtps://USER:PASSWORD@HOST
        #[arg(long, value_parser = secret)]
        url: Option<Secret>,
        /// The routing key for pagerduty, or the signing key of a webhook, or @FILE [default: a new webhook gets one]
        #[arg(long, value_name = "KEY", value_parser = secret)]
        secret: Option<Secret>,
        /// For email: the sender
        #[arg(long, value_name = "ADDRESS")]
        from: Option<String>,
        /// For email: the recipients
        #[arg(long, value_name = "ADDRESS,…", value_delimiter = ',')]
        to: Vec<String>,
        #[command(flatten)]
        named: Named<DestinationName>,
    },
    /// Send a test; exits with 3 unless it is delivered
    Test(Named<DestinationName>),
    /// Delete a destination that no rule uses
    Delete(Named<DestinationName>),
}

#[derive(Debug, clap::Subcommand)]
pub enum RuleCommand {
    /// List the rules
    List(Listing),
    /// Create or replace a rule
    Set {
        /// Where its notifications go
        #[arg(long, value_name = "NAME")]
        destination: DestinationName,
        /// The alerts to send [default: all]
        #[arg(long, value_name = "SEARCH", allow_hyphen_values = true)]
        query: Option<String>,
        /// Send a reminder this often, while an alert is neither acknowledged nor silenced
        #[arg(long, value_name = "TIME", value_parser = duration)]
        remind: Option<Duration>,
        /// A link to send with each notification; {check} and {kind} in it stand for the alert's
        #[arg(long, value_name = "URL")]
        runbook_url: Option<String>,
        #[command(flatten)]
        named: Named<RuleName>,
    },
    /// Delete a rule
    Delete(Named<RuleName>),
}

#[derive(Debug, clap::Subcommand)]
pub enum WindowCommand {
    /// List the windows and silences
    List(Listing),
    /// Create or replace a window
    Set {
        /// Why, for the record
        #[arg(long, value_name = "TEXT")]
        reason: String,
        /// The alerts to silence
        #[arg(long, value_name = "SEARCH", allow_hyphen_values = true)]
        query: Option<String>,
        /// A server to put into maintenance meanwhile, whose alerts are silenced
        #[arg(long, value_name = "SERVER")]
        maintain: Option<ServerName>,
        /// When it begins, such as 2027-01-05T02:00 [default: now]
        #[arg(long, value_name = "WHEN")]
        start: Option<String>,
        /// The zone of --start, such as Europe/Berlin [default: UTC]
        #[arg(long, value_name = "ZONE")]
        time_zone: Option<String>,
        /// How long, up to a week
        #[arg(long = "for", value_name = "TIME", value_parser = duration, default_value = "1h")]
        length: Duration,
        /// Repeat it each week at the same local time
        #[arg(long)]
        weekly: bool,
        #[command(flatten)]
        named: Named<WindowName>,
    },
    /// Delete a window or a silence, which ends it
    Delete(Named<WindowName>),
}

pub async fn destinations(command: DestinationCommand) -> Result<Verdict> {
    let done = match command {
        DestinationCommand::List(listing) => {
            let row = |it: &Destination| {
                let to = joined(&it.to, " ");
                [it.name.to_string(), it.kind.to_string(), it.host.clone(), it.owner.clone(), to]
            };
            listing.show("destinations", ["name", "kind", "host", "owner", "to"], row).await
        }
        DestinationCommand::Set { kind, url, secret, from, to, named } => {
            let spec = DestinationSpec { kind, url, secret, headers: None, from, to };
            let say = |it: &Destination| match &it.secret {
                Some(key) => format!(
                    "Saved the destination {}. It signs with this key, which is shown once: {}",
                    it.name,
                    key.expose()
                ),
                None => format!("Saved the destination {}.", it.name),
            };
            named.set(&spec, say).await
        }
        DestinationCommand::Test(named) => return send_test(&named).await,
        DestinationCommand::Delete(named) => named.delete().await,
    };
    done.map(|()| Verdict::Good)
}

async fn send_test(named: &Named<DestinationName>) -> Result<Verdict> {
    let test: TestAnswer = named.api.client()?.post(&format!("{}/test", named.path()), &()).await?;
    let fate = if test.delivered { "delivered" } else { "not delivered" };
    // The receiver's answer must not steer the terminal.
    named
        .api
        .show(&test, |it| vec![format!("The test was {fate}: {}", one_line(&it.answer, 500))])?;
    Ok(Verdict::good_if(test.delivered))
}

pub async fn rules(command: RuleCommand) -> Result<()> {
    match command {
        RuleCommand::List(listing) => {
            let row = |it: &Rule| {
                [
                    it.name.to_string(),
                    it.destination.as_ref().map_or_else(|| it.host.clone(), ToString::to_string),
                    or_dash(it.query.as_ref().or(it.search_query.as_ref())),
                    it.broken.clone().unwrap_or_default(),
                ]
            };
            listing.show("rules", ["name", "destination", "query", "notes"], row).await
        }
        RuleCommand::Set { destination, query, remind, runbook_url, named } => {
            let spec = RuleSpec {
                query,
                destination: Some(destination),
                remind_ms: remind.map(millis),
                runbook_url,
                ..RuleSpec::default()
            };
            named.set(&spec, |it: &Rule| format!("Saved the rule {}.", it.name)).await
        }
        RuleCommand::Delete(named) => named.delete().await,
    }
}

pub async fn windows(command: WindowCommand) -> Result<()> {
    match command {
        WindowCommand::List(listing) => {
            let row = |it: &MaintenanceWindow| {
                [
                    it.name.to_string(),
                    or_dash(it.begins_at),
                    or_dash(it.ends_at),
                    or_dash(it.weekly.then_some("weekly")),
                    or_dash(it.server.as_ref()),
                    or_dash(it.query.as_ref()),
                    it.reason.clone(),
                ]
            };
            let titles = ["name", "begins", "ends", "repeats", "server", "query", "reason"];
            listing.show("windows", titles, row).await
        }
        WindowCommand::Set { reason, query, maintain, start, time_zone, length, weekly, named } => {
            let (server, duration_ms) = (maintain, millis(length));
            let spec = WindowSpec { reason, query, server, start, time_zone, duration_ms, weekly };
            let say = |it: &MaintenanceWindow| match it.begins_at.zip(it.ends_at) {
                Some((from, to)) => format!("Saved the window {}, from {from} to {to}.", it.name),
                None => format!("Saved the window {}, which is already over.", it.name),
            };
            named.set(&spec, say).await
        }
        WindowCommand::Delete(named) => named.delete().await,
    }
}
