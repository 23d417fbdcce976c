//! `roost swarm`

use anyhow::{Context, Result};
use roost_agent::cli::AgentFlags;
use roost_agent::{Config, SpoolStore};
use roost_model::AgentName;
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::process;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How many agents
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    agents: u32,
    /// They are named PREFIX-0001, PREFIX-0002 and so on
    #[arg(long)]
    prefix: String,
    #[command(flatten)]
    flags: AgentFlags,
}

/// Runs until all its agents have ended. One that is refused for good is reported, and the rest go on.
pub async fn run(Args { agents, prefix, flags }: Args) -> Result<()> {
    let name =
        |number: u32| format!("{}-{number:04}", prefix.trim_end_matches('-')).parse::<AgentName>();
    let mut template = flags.into_config(name(agents).context("--prefix")?)?;
    let _lock = roost_agent::lock_directory(&template.data_dir)?;
    let store = SpoolStore::open(&template.data_dir, agents as usize)?;
    template.swarm = Some(store.clone());
    let stop = process::stop_signal()?;

    let files = process::open_files();
    if agents as usize >= files {
        tracing::warn!(
            "this process may open only {files} files, and each agent needs one; raise the hard limit \
             of ulimit -n, or run several smaller swarms"
        );
    }

    let mut running = JoinSet::new();
    for number in 1..=agents {
        let name = name(number)?;
        let span = tracing::warn_span!("agent", %name);
        let config =
            Config { data_dir: template.data_dir.join(name.as_str()), name, ..template.clone() };
        running.spawn(roost_agent::run(config, stop.child_token()).instrument(span));
    }

    let mut last_error = None;
    while let Some(ended) = running.join_next().await {
        if let Err(error) = ended? {
            let message = error.to_string();
            if last_error.replace(error).is_none_or(|last| last.to_string() != message)
                && !running.is_empty()
            {
                tracing::warn!("an agent has stopped: {message}");
            }
        }
    }
    store.save_tally();
    last_error
        .filter(|_| !stop.is_cancelled())
        .map_or(Ok(()), |error| Err(error).context("every agent has stopped"))
}
