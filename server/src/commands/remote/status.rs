//! `roost status`, `why` and `master`

use anyhow::{Context, Result};
use roost_model::words::{count, one_line};
use roost_model::{
    AgentCounts, AgentName, Handover, Master, Overview, PassedOver, ServerCounts, ServerName,
    Severity, Standby, Status,
};
use serde::Serialize;

use super::Verdict;
use super::output::{Api, joined, or_dash, table};

#[derive(Debug, clap::Args)]
// A --server before `handover` would otherwise be ignored.
#[command(args_conflicts_with_subcommands = true)]
pub struct MasterArgs {
    #[command(subcommand)]
    command: Option<MasterCommand>,
    #[command(flatten)]
    api: Api,
}

#[derive(Debug, clap::Subcommand)]
enum MasterCommand {
    /// Show who holds the lease, and who could; this is the default
    Show(Api),
    /// Hand the lease to another server
    Handover {
        /// The next master [default: the first standby that is ready]
        #[arg(value_name = "SERVER")]
        to: Option<ServerName>,
        /// Why, for the record
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        api: Api,
    },
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    overview: Overview,
    #[serde(flatten)]
    status: Status,
}

pub async fn status(api: &Api) -> Result<Verdict> {
    let client = api.client()?;
    let report = Report { overview: client.overview().await?, status: client.status().await? };
    api.show(&report, |Report { overview, status }| {
        let ServerCounts { normal, maintenance, down } = overview.servers;
        let AgentCounts { home, away, searching, down: lost } = overview.agents;
        let resilience = &overview.resilience;
        let worst =
            resilience.worst_loss.as_ref().map(|loss| format!("{}. {}", loss.server, loss.summary));

        let mut lines = vec![overview.headline.clone()];
        lines.extend(
            overview
                .findings
                .iter()
                .map(|it| format!("  {}: {}", it.severity, one_line(&it.text, 500))),
        );
        lines.extend([
            String::new(),
            format!("Servers     {normal} normal, {maintenance} in maintenance, {down} down"),
            format!("Agents      {home} home, {away} away, {searching} searching, {lost} down"),
            format!("Master      {}, epoch {}", or_dash(status.master.as_ref()), status.epoch),
            format!(
                "Alerts      {} open, not counting those acknowledged or silenced",
                status.alert_count
            ),
            format!(
                "Can fail    {} of {}. {}",
                resilience.can_fail,
                count(resilience.servers, "server"),
                resilience.limit
            ),
            format!("Worst loss  {}", or_dash(worst)),
            format!("Detection   {}", overview.detection),
        ]);
        lines
    })?;
    Ok(Verdict::good_if(matches!(report.overview.severity, Severity::Ok | Severity::Note)))
}

pub async fn why(agent: &AgentName, api: &Api) -> Result<()> {
    api.show(&api.client()?.whereabouts(agent.as_str()).await?, |it| {
        let passed = |PassedOver { server, reason }: &PassedOver| format!("  {server} {reason}.");
        let mut lines = vec![it.summary.clone(), it.group_reason.clone(), it.list_reason.clone()];
        lines.push(format!("Its list is {}.", joined(&it.failover_list, ", ")));
        lines.extend(it.passed_over.iter().map(passed));
        lines
    })
}

pub async fn master(MasterArgs { command, api }: MasterArgs) -> Result<()> {
    let (api, master) = match command.unwrap_or(MasterCommand::Show(api)) {
        MasterCommand::Show(api) => {
            let master = api.client()?.master().await?;
            (api, master)
        }
        MasterCommand::Handover { to, reason, api } => {
            let client = api.client()?;
            let ready = client.master().await?.standbys.into_iter().find(|standby| standby.ready);
            let to = to
                .or(ready.map(|standby| standby.name))
                .context("no standby is ready for the lease")?;
            (api, client.hand_over(&Handover { to, reason }).await?)
        }
    };
    api.show(&master, |Master { name, epoch, standbys, .. }| {
        let row = |it: &Standby| {
            [
                it.name.to_string(),
                it.mode.to_string(),
                it.obstacle.clone().unwrap_or("ready".to_owned()),
            ]
        };
        let holder = name.as_ref().map_or("No server", ServerName::as_str);
        vec![
            format!("{holder} is master, in epoch {epoch}.\n"),
            table(["standby", "mode", "readiness"], standbys.iter().map(row)),
        ]
    })
}
