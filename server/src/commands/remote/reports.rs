//! `roost availability` and `roost incident-report`

use anyhow::Result;
use roost_client::Client;
use roost_model::words::measured;
use roost_model::{Availability, AvailabilityBy, AvailabilityReport, Time};

use super::lists::Listing;
use super::output::{or_dash, with_query};
use crate::flags::times::Zone;
use crate::flags::values::Remote;
use crate::process::print;

#[derive(Debug, clap::Args)]
pub struct Range {
    /// Where to begin, such as 03:12, "2h ago" or "2027-01-05 03:12 UTC" [default: a day before the end]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    from: Option<String>,
    /// Where to end [default: now]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    to: Option<String>,
    #[command(flatten)]
    zone: Zone,
}

impl Range {
    /// Both ends, as the API takes them. The end is fixed here, so that every page of a list has the same.
    async fn read(&self, client: &Client) -> Result<[Option<String>; 2]> {
        let reader = self.zone.reader(client).await?;
        let (from, to) = reader.read_range(self.from.as_deref(), self.to.as_deref())?;
        Ok([from, to.or(Some(reader.now))].map(|time| time.as_ref().map(Time::to_string)))
    }
}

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
    let [from, to] = range.read(&client).await?;
    let parameters =
        [("by", Some(by.to_string())), ("q", Some(search.join(" "))), ("from", from), ("to", to)];
    let path = with_query("availability", parameters);
    let AvailabilityReport { coverage, blackouts, .. } =
        client.get(&format!("{path}&limit=0")).await?;
    for remark in coverage.note.into_iter().chain(blackouts.iter().map(ToString::to_string)) {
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

#[derive(Debug, clap::Args)]
pub struct IncidentReportArgs {
    /// The id of a failover, in place of a range
    #[arg(conflicts_with_all = ["from", "to"])]
    failover: Option<i64>,
    /// Print one HTML page, and not Markdown
    #[arg(long)]
    html: bool,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    remote: Remote,
}

pub async fn incident_report(
    IncidentReportArgs { failover, html, range, remote }: &IncidentReportArgs,
) -> Result<()> {
    let client = remote.client()?;
    let [from, to] = if failover.is_some() { [None, None] } else { range.read(&client).await? };
    let route = if *html { "incident-report.html" } else { "incident-report.md" };
    let path = with_query(
        route,
        [("failover", failover.map(|id| id.to_string())), ("from", from), ("to", to)],
    );
    print(client.text(&path).await?.trim_end())
}
