//! `roost availability` and `roost incident-report`

use std::str::FromStr;

use anyhow::Result;
use roost_model::words::measured;
use roost_model::{Availability, AvailabilityBy, AvailabilityReport};
use uuid::Uuid;

use super::failovers::FailoverId;
use super::lists::Listing;
use super::output::{or_dash, with_query};
use crate::flags::times::Range;
use crate::flags::values::Remote;
use crate::process::print;

#[derive(Debug, clap::Args)]
pub struct AvailabilityArgs {
    /// Count only the agents that this search finds, such as env=prod
    search: Vec<String>,
    /// What the rows are: agent, group, server or check
    #[arg(long, value_name = "KIND", default_value = "agent")]
    by: AvailabilityBy,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    listing: Listing,
}

pub async fn availability(
    AvailabilityArgs { search, by, range, listing }: &AvailabilityArgs,
) -> Result<()> {
    let client = listing.api.client()?;
    let [from, to] = range.read(&range.reader(&client).await?)?;
    let parameters =
        [("by", Some(by.to_string())), ("q", Some(search.join(" "))), ("from", from), ("to", to)];
    let path = with_query("availability", parameters);
    let AvailabilityReport { coverage, blackouts, .. } =
        client.get(&format!("{path}&limit=0")).await?;
    let remarks = coverage.note.into_iter().chain(blackouts.iter().map(ToString::to_string));
    for remark in remarks.chain(by.remark().map(str::to_owned)) {
        eprintln!("{remark}");
    }
    let titles = [by.as_str(), "available", "down", "planned", "unknown", "outages", "longest"];
    listing.show(&path, titles, row).await
}

fn row(it: &Availability) -> [String; 7] {
    let length = |ms: u64| or_dash((ms > 0).then(|| measured(ms)));
    [
        it.name.clone(),
        or_dash(it.percent_in_words()),
        length(it.down_ms),
        length(it.planned_ms),
        length(it.unknown_ms),
        it.outage_count.to_string(),
        length(it.longest_outage_ms),
    ]
}

/// What a report is about, as it is typed.
#[derive(Debug, Clone, Copy)]
enum ReportId {
    Incident(Uuid),
    Failover(FailoverId),
}

impl FromStr for ReportId {
    type Err = &'static str;

    fn from_str(given: &str) -> Result<Self, Self::Err> {
        let id = given.parse().map(Self::Incident).or_else(|_| given.parse().map(Self::Failover));
        id.or(Err("give an id from `roost incidents` or `roost failovers`, or latest"))
    }
}

#[derive(Debug, clap::Args)]
pub struct IncidentReportArgs {
    /// The id of an incident or of a failover, or "latest" for the last failover, in place of a range
    #[arg(conflicts_with_all = ["from", "to"])]
    id: Option<ReportId>,
    /// Print one HTML page, and not Markdown
    #[arg(long)]
    html: bool,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    remote: Remote,
}

pub async fn incident_report(
    IncidentReportArgs { id, html, range, remote }: &IncidentReportArgs,
) -> Result<()> {
    let client = remote.client()?;
    let route = if *html { "incident-report.html" } else { "incident-report.md" };
    let path = match id {
        Some(ReportId::Incident(id)) => format!("{route}?incident={id}"),
        Some(ReportId::Failover(id)) => format!("{route}?failover={}", id.resolve(&client).await?),
        None => {
            let [from, to] = range.read(&range.reader(&client).await?)?;
            with_query(route, [("from", from), ("to", to)])
        }
    };
    print(client.text(&path).await?.trim_end())
}
