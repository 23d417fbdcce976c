//! `roost events`

use std::collections::BTreeMap;

use anyhow::Result;
use roost_client::Client;
use roost_model::words::one_line;
use roost_model::{Event, Limit, Page};

use super::follow::{Follower, LOOK_INTERVAL};
use super::output::{Api, with_query};
use crate::process::{print_if_read, stop_signal};

/// While following, how many events are asked for at once.
const BATCH: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Text and filters, such as kind:server_down server:east-1
    search: Vec<String>,
    /// How many of the latest to print
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(Limit::MAX)))]
    limit: u32,
    /// Go on to print each new one, until interrupted
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    api: Api,
}

/// Oldest first and one a line, also as JSON, so that a script reads a stream as it reads a list.
pub async fn run(args: &Args) -> Result<()> {
    let (client, stop) = (args.api.client()?, stop_signal()?);
    let path = with_query("events", [("q", Some(args.search.join(" ")))]);
    let mut follower = Follower::new(&client).await?;
    let latest: Page<Event> = client.get(&format!("{path}&limit={}", args.limit)).await?;
    let (mut news, mut last) = (Vec::from_iter(latest.items.into_iter().rev()), 0);
    let printing = async {
        loop {
            for event in news {
                let line =
                    if args.api.json { serde_json::to_string(&event)? } else { line(&event) };
                if !print_if_read(line)? {
                    return Ok(());
                }
                last = event.id;
            }
            if !args.follow {
                return Ok(());
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
            news = follower.ask(async |client| after(client, &path, last).await).await?;
        }
    };
    stop.run_until_cancelled(printing).await.unwrap_or(Ok(()))
}

/// Ids rise in the order of commits, which times from several servers need not.
async fn after(client: &Client, path: &str, last: i64) -> roost_client::Result<Vec<Event>> {
    let mut news = BTreeMap::new();
    for offset in (0..).step_by(BATCH) {
        let page: Page<Event> =
            client.get(&format!("{path}&limit={BATCH}&offset={offset}")).await?;
        let is_enough = page.items.len() < BATCH || page.items.iter().any(|event| event.id <= last);
        news.extend(page.items.into_iter().filter(|it| it.id > last).map(|it| (it.id, it)));
        if is_enough {
            break;
        }
    }
    Ok(news.into_values().collect())
}

fn line(Event { at, kind, actor, summary, reason, .. }: &Event) -> String {
    let why = reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let at = jiff::Timestamp::from(*at);
    one_line(&format!("{at:.0}  {:<21}  {actor:<12}  {summary}{why}", kind.as_str()), 2_000)
}
