//! `roost audit`

use anyhow::{Context, Result};
use roost_model::Event;

use super::output::with_query;
use crate::flags::times::Range;
use crate::flags::values::Remote;
use crate::process::print_if_read;

/// Each request has a deadline, so a long trail is asked for in parts of this many events.
const PART: usize = 1_000;
const FROM: &str = "Where to begin, such as 03:12 or \"2h ago\" [default: the oldest event]";

#[derive(Debug, clap::Args)]
#[command(mut_arg("from", |from| from.help(FROM)))]
pub struct Args {
    /// Text and filters, such as actor:admin kind:signed_in
    search: Vec<String>,
    /// Only events with a greater id; give the last that you have, to go on from there
    ///
    /// Ids rise in the order of commits, so this misses nothing and repeats nothing, unless the database is restored
    /// to an earlier state.
    #[arg(long, value_name = "ID", default_value_t = 0)]
    after: u64,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: &Args) -> Result<()> {
    let (client, mut after) = (args.remote.client()?, args.after);
    let [from, to] = args.range.read_given(&args.range.reader(&client).await?)?;
    loop {
        let parameters = [
            ("q", Some(args.search.join(" "))),
            ("since", from.clone()),
            ("until", to.clone()),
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
