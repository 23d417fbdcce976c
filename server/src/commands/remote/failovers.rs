//! `roost failovers`

use anyhow::Result;
use roost_model::{Failover, FailoverCause, FailoverReport};

use super::lists::Listing;
use super::output::or_dash;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Explain this one
    #[arg(conflicts_with = "csv")]
    id: Option<i64>,
    #[command(flatten)]
    listing: Listing,
}

pub async fn run(Args { id, listing }: &Args) -> Result<()> {
    let titles = ["id", "at", "server", "cause", "by", "agents", "new master"];
    match id {
        Some(id) => listing.api.show(&listing.api.client()?.failover(*id).await?, explain),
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
