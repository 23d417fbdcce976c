//! `roost audit`

use anyhow::{Context, Result};
use roost_model::Event;

use super::output::with_query;
use crate::flags::values::Remote;
use crate::process::print_if_read;

/// Each request has a deadline, so a long trail is asked for in parts of this many events.
const PART: usize = 1_000;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Text and filters, such as actor:ada kind:signed_in
    search: Vec<String>,
    /// Only events with a greater id; give the last that you have, to go on from there
    #[arg(long, value_name = "ID", default_value_t = 0)]
    after: u64,
    /// Only events at or after this time, such as 2027-01-01T00:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<jiff::Timestamp>,
    /// Only events before this time
    #[arg(long, value_name = "TIME")]
    until: Option<jiff::Timestamp>,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: &Args) -> Result<()> {
    let (client, mut after) = (args.remote.client()?, args.after);
    loop {
        let parameters = [
            ("q", Some(args.search.join(" "))),
            ("since", args.since.map(|time| time.to_string())),
            ("until", args.until.map(|time| time.to_string())),
            ("after", Some(after.to_string())),
            ("limit", Some(PART.to_string())),
        ];
        let lines = client.text(&with_query("audit.jsonl", parameters)).await?;
        let Some(last) = lines.lines().next_back() else { return Ok(()) };
        let last: Event = serde_json::from_str(last).context("cannot read the server's answer")?;
        if !print_if_read(lines.trim_end())? || lines.lines().count() < PART {
            return Ok(());
        }
        after = last.id.unsigned_abs();
    }
}
