//! `roost servers`, `agents`, `groups`, `checks`, `alerts`, `incidents`, `reachability` and `drills`

use anyhow::Result;
use roost_model::words::{count, span};
use roost_model::{Agent, Alert, Check, Drill, Group, Incident, Reachability, RunsOn, Server};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::output::{Api, joined, or_dash, table, with_query};
use crate::process::print;

#[derive(Debug, clap::Args)]
pub struct Listing {
    /// Print every field as CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    pub api: Api,
}

#[derive(Debug, clap::Args)]
pub struct Searching {
    /// Text and filters, as in the console's search box; a search that begins with a minus goes after --
    search: Vec<String>,
    #[command(flatten)]
    listing: Listing,
}

impl Listing {
    pub async fn show<T: Serialize + DeserializeOwned, const N: usize>(
        &self,
        path: &str,
        titles: [&str; N],
        row: fn(&T) -> [String; N],
    ) -> Result<()> {
        let client = self.api.client()?;
        if self.csv {
            return print(client.csv(path).await?.trim_end_matches('\n'));
        }
        self.api
            .show(&client.all::<T>(path).await?, |items| vec![table(titles, items.iter().map(row))])
    }
}

impl Searching {
    fn path(&self, route: &str) -> String {
        with_query(route, [("q", Some(self.search.join(" ")))])
    }
}

pub async fn servers(args: &Listing) -> Result<()> {
    let titles = [
        "name",
        "mode",
        "endpoint",
        "group",
        "weight",
        "capacity",
        "connected",
        "assigned",
        "notes",
    ];
    args.show("servers", titles, |server: &Server| {
        let notes = [
            (server.master, "master"),
            (server.drain.is_some(), "draining"),
            (server.settling, "settling"),
            (server.standby, "spare"),
        ];
        [
            server.name.to_string(),
            server.mode.to_string(),
            server.endpoint.url(),
            or_dash(server.group.as_ref()),
            server.weight.to_string(),
            or_dash(server.capacity),
            server.agent_count.to_string(),
            server.assigned_count.to_string(),
            joined(notes.into_iter().filter_map(|(holds, word)| holds.then_some(word)), ", "),
        ]
    })
    .await
}

pub async fn agents(args: &Searching) -> Result<()> {
    let titles = ["name", "state", "group", "server", "failover list", "labels"];
    let row = |agent: &Agent| {
        [
            agent.name.to_string(),
            agent.state.to_string(),
            or_dash(agent.group.as_ref()) + if agent.is_group_pinned() { " (pinned)" } else { "" },
            or_dash(agent.server.as_ref()),
            joined(&agent.failover_list, " "),
            joined(agent.labels.iter().map(|(key, value)| format!("{key}={value}")), " "),
        ]
    };
    args.listing.show(&args.path("agents"), titles, row).await
}

pub async fn groups(args: &Listing) -> Result<()> {
    args.show("groups", ["name", "agents", "servers", "rule"], |group: &Group| {
        let rule = group.query.as_ref().map(|query| match group.priority {
            0 => query.clone(),
            priority => format!("{query} (priority {priority})"),
        });
        [
            group.name.to_string(),
            group.agent_count.to_string(),
            joined(&group.servers, " "),
            or_dash(rule),
        ]
    })
    .await
}

pub async fn checks(args: &Searching) -> Result<()> {
    let row = |check: &Check| {
        let counts = check.agents;
        let tally = [
            (counts.ok, "ok"),
            (counts.warning, "warning"),
            (counts.critical, "critical"),
            (counts.unknown, "unknown"),
        ];
        let all: usize = tally.iter().map(|(agents, _)| agents).sum();
        let found = tally.iter().filter(|(agents, _)| *agents > 0);
        let results = joined(found.map(|(agents, status)| format!("{agents} {status}")), ", ");
        [
            check.name.to_string(),
            check.status.to_string(),
            check.spec.kind.to_string(),
            span(check.spec.interval()),
            match check.spec.runs_on {
                RunsOn::Agents => count(all, "agent"),
                RunsOn::Cloud => or_dash(check.owner.as_ref()),
            },
            or_dash((all > 0).then_some(results)),
            check.spec.target.clone(),
        ]
    };
    let titles = ["name", "status", "kind", "every", "runs on", "results", "target"];
    args.listing.show(&args.path("checks"), titles, row).await
}

pub async fn alerts(args: &Searching) -> Result<()> {
    let row = |alert: &Alert| {
        [
            alert.opened_at.to_string(),
            or_dash(alert.resolved_at),
            alert.severity.to_string(),
            or_dash(alert.acknowledged.as_ref().map(|it| &it.by)),
            alert.id.to_string(),
            alert.summary.clone(),
        ]
    };
    let titles = ["opened", "resolved", "severity", "acknowledged by", "id", "summary"];
    args.listing.show(&args.path("alerts"), titles, row).await
}

pub async fn incidents(args: &Searching) -> Result<()> {
    let row = |incident: &Incident| {
        [
            incident.began_at.to_string(),
            or_dash(incident.resolved_at),
            incident.severity.to_string(),
            format!("{} of {}", incident.open_count, incident.alert_count),
            incident.id.to_string(),
            incident.summary.clone(),
        ]
    };
    let titles = ["began", "resolved", "severity", "open alerts", "id", "summary"];
    args.listing.show(&args.path("incidents"), titles, row).await
}

pub async fn reachability(args: &Listing) -> Result<()> {
    let titles = ["group", "server", "reached", "failed", "untried", "last error"];
    args.show("reachability", titles, |cell: &Reachability| {
        [
            or_dash(cell.group.as_ref()),
            cell.server.to_string(),
            cell.reached.to_string(),
            cell.failed.to_string(),
            cell.untried.to_string(),
            or_dash(cell.last_error.as_ref()),
        ]
    })
    .await
}

pub async fn drills(args: &Listing) -> Result<()> {
    args.show("drills", ["id", "began", "server", "state", "summary"], |drill: &Drill| {
        [
            drill.id.to_string(),
            drill.began_at.to_string(),
            drill.server.to_string(),
            drill.state.to_string(),
            drill.summary.clone(),
        ]
    })
    .await
}
