//! `roost drill`

use std::time::Duration;

use anyhow::Result;
use roost_model::words::{exact_span, measured};
use roost_model::{Drill, DrillState, Landings, NewDrill, ServerName, millis};

use super::Verdict;
use super::follow::{Follower, LOOK_INTERVAL};
use super::output::{Api, or_dash, table};
use crate::flags::values::duration;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The server to fail over
    #[arg(value_name = "SERVER")]
    name: ServerName,
    /// How long it stays in maintenance, from 1s to 1h [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    hold: Option<Duration>,
    /// Even if agents would be stranded, or a server overloaded
    #[arg(long)]
    force: bool,
    /// Do not wait for the receipt; the drill ends by itself either way
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    api: Api,
}

pub async fn run(Args { name, hold, force, detach, api }: Args) -> Result<Verdict> {
    let client = api.client()?;
    let mut follower = Follower::new(&client).await?;
    let mut drill =
        client.begin_drill(&NewDrill { server: name, hold_ms: hold.map(millis), force }).await?;
    let (id, mut said) = (drill.id, None);
    while drill.state.is_running() && !detach {
        if said.replace(drill.state) != Some(drill.state) {
            eprintln!("{}", drill.summary);
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
        drill = follower.ask(async |client| client.drill(id).await).await?;
    }
    api.show(&drill, receipt)?;
    Ok(Verdict::good_if(detach || drill.state == DrillState::Passed))
}

fn receipt(drill: &Drill) -> Vec<String> {
    let Drill { id, server, state, summary, landings, .. } = drill;
    let mut lines = vec![format!("Drill {id} of {server}: {state}. {summary}")];
    if let Some(results) = drill.results {
        let row = |it: &Landings| {
            [or_dash(it.server.as_ref()), it.predicted.to_string(), it.actual.to_string()]
        };
        let time = |ms: Option<u64>| or_dash(ms.map(measured));
        lines.extend([
            String::new(),
            table(["landed on", "predicted", "actual"], landings.iter().map(row)),
            String::new(),
            format!(
                "Out for       {}, of {} planned",
                time(drill.out_ms()),
                exact_span(drill.hold_ms)
            ),
            format!(
                "Time to move  median {}, worst {}",
                time(drill.median_move_ms),
                time(drill.worst_move_ms)
            ),
            format!(
                "Results       {} produced, {} stored, {} lost",
                results.produced, results.stored, results.lost
            ),
        ]);
    }
    lines
}
