//! `roost failovers`

use std::str::FromStr;

use anyhow::{Context, Result};
use roost_client::Client;
use roost_model::{Failover, FailoverCause, FailoverReport, Page};

use super::lists::Listing;
use super::output::or_dash;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Explain the one with this id, or "latest"
    #[arg(conflicts_with = "csv")]
    id: Option<FailoverId>,
    #[command(flatten)]
    listing: Listing,
}

/// A failover, as it is typed.
#[derive(Debug, Clone, Copy)]
pub enum FailoverId {
    Latest,
    Listed(i64),
}

impl FromStr for FailoverId {
    type Err = &'static str;

    fn from_str(given: &str) -> Result<Self, Self::Err> {
        if given.eq_ignore_ascii_case("latest") {
            return Ok(Self::Latest);
        }
        given.parse().map(Self::Listed).or(Err("give an id from `roost failovers`, or latest"))
    }
}

impl FailoverId {
    pub async fn resolve(self, client: &Client) -> Result<i64> {
        match self {
            Self::Listed(id) => Ok(id),
            Self::Latest => {
                let newest: Page<Failover> = client.get("failovers?limit=1").await?;
                newest.items.first().map(|it| it.id).context("no failover is on record")
            }
        }
    }
}

pub async fn run(Args { id, listing }: &Args) -> Result<()> {
    let titles = ["id", "at", "server", "cause", "by", "agents", "new master"];
    match id {
        Some(id) => {
            let client = listing.api.client()?;
            listing.api.show(&client.failover(id.resolve(&client).await?).await?, explain)
        }
        None => listing.show("failovers", titles, row).await,
    }
}

fn row(failover: &Failover) -> [String; 7] {
    [
        failover.id.to_string(),
        failover.at.to_string(),
        failover.server.to_string(),
        failover.cause.to_string(),
        failover.actor.clone(),
        or_dash(
            (failover.cause != FailoverCause::Handover).then_some(failover.evidence.agent_count),
        ),
        or_dash(failover.succession.as_ref().and_then(|it| it.successor.as_ref())),
    ]
}

fn explain(report: &FailoverReport) -> Vec<String> {
    let mut lines = vec![report.headline.clone(), String::new()];
    lines.extend(report.story.iter().cloned());
    if !report.check_next.is_empty() {
        lines.push("\nWhat to check next:".to_owned());
        lines.extend(report.check_next.iter().map(|step| format!("- {step}")));
    }
    lines
}
