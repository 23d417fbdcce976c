//! `roost history`

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use roost_model::words::one_line;
use roost_model::{TimelineBands, TimelineEntry};

use super::output::{Api, with_query};
use crate::flags::times::Range;
use crate::process::{print, print_if_read};

/// How far `--at` looks to each side.
const AROUND: Duration = Duration::from_mins(5);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Text and filters, such as server:east-1 type:move
    search: Vec<String>,
    #[command(flatten)]
    range: Range,
    /// Print the five minutes before and after this time
    #[arg(long, value_name = "WHEN", conflicts_with_all = ["from", "to"], allow_hyphen_values = true)]
    at: Option<String>,
    /// Print each move, alert and notification on its own line, instead of one line for a burst
    #[arg(long)]
    each: bool,
    /// Print every field as CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    api: Api,
}

/// Oldest first and one a line, also as JSON.
pub async fn run(args: &Args) -> Result<()> {
    let client = args.api.client()?;
    let reader = args.range.reader(&client).await?;
    let [from, to] = match args.at.as_deref().map(|at| reader.read(at)).transpose()? {
        Some(at) => [at - AROUND, at + AROUND].map(|time| Some(time.to_string())),
        None => args.range.read(&reader)?,
    };
    let bands = with_query("timeline/bands", [("from", from.clone()), ("to", to.clone())]);
    // The event of a blackout is at its end, which the range may not reach.
    let TimelineBands { blackouts, to: end, .. } = client.get(&bands).await?;
    for blackout in blackouts.iter().filter(|it| it.ended_at > end) {
        eprintln!("{blackout}");
    }
    let path = with_query(
        "timeline",
        [
            ("q", Some(args.search.join(" "))),
            ("from", from),
            ("to", to),
            ("each", Some(args.each.to_string())),
            ("sort", Some("at".to_owned())),
        ],
    );
    if args.csv {
        return print(client.csv(&path).await?.trim_end_matches('\n'));
    }
    let entries: Vec<TimelineEntry> = client.all(&path).await?;
    if entries.is_empty() {
        eprintln!("Nothing is on record for that range and search.");
    }
    for entry in &entries {
        let line =
            if args.api.json { serde_json::to_string(entry)? } else { line(entry, &reader.zone) };
        if !print_if_read(line)? {
            break;
        }
    }
    Ok(())
}

fn line(
    entry @ TimelineEntry { at, kind, actor, summary, .. }: &TimelineEntry,
    zone: &TimeZone,
) -> String {
    let at = Timestamp::from(*at).to_zoned_datetime(zone.clone());
    let (at, actor) = (
        at.strftime("%F %T%:z"),
        actor.as_ref().map_or("-".to_owned(), |name| format!("by {name}")),
    );
    let detail = entry.remarks().map(|detail| format!(" ({detail})")).unwrap_or_default();
    one_line(&format!("{at}  {kind:<21}  {actor:<15}  {summary}{detail}"), 2_000)
}
