//! `roost what-if`, and how a forecast reads on a terminal.

use anyhow::Result;
use roost_model::{Forecast, GroupName, Load, Relocation, ServerName};

use super::Verdict;
use super::output::{Api, joined, or_dash, table};

const MOVES_SHOWN: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The servers that fail
    #[arg(value_name = "SERVER", required_unless_present = "groups")]
    servers: Vec<ServerName>,
    /// The affinity groups whose servers all fail
    #[arg(long, value_name = "GROUP,…", value_delimiter = ',')]
    groups: Vec<GroupName>,
    #[command(flatten)]
    api: Api,
}

pub async fn run(Args { servers, groups, api }: &Args) -> Result<Verdict> {
    let forecast = api.client()?.what_if(&joined(servers, ","), &joined(groups, ",")).await?;
    api.show(&forecast, lines)?;
    Ok(Verdict::good_if(forecast.is_bearable()))
}

pub fn lines(Forecast { summary, loads, moves, .. }: &Forecast) -> Vec<String> {
    let load = |it: &Load| {
        [it.server.to_string(), it.before.to_string(), it.after.to_string(), or_dash(it.limit())]
    };
    let relocation = |it: &Relocation| {
        [it.agent.to_string(), or_dash(it.from.as_ref()), or_dash(it.to.as_ref())]
    };

    let mut lines = vec![summary.clone()];
    if loads.iter().any(|load| load.before != load.after) {
        lines.extend([
            String::new(),
            table(["server", "before", "after", "capacity"], loads.iter().map(load)),
        ]);
    }
    if !moves.is_empty() {
        let shown = moves.iter().take(MOVES_SHOWN).map(relocation);
        lines.extend([String::new(), table(["agent", "from", "to"], shown)]);
    }
    if let rest @ 1.. = moves.len().saturating_sub(MOVES_SHOWN) {
        lines.push(format!("and {rest} more; --json names them all"));
    }
    lines
}
