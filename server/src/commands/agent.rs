//! `roost agent` and `roost swarm`

use std::path::PathBuf;

use anyhow::{Context, Result};
use roost_agent::{Config, SpoolStore};
use roost_model::{AgentName, Endpoint, LabelKey, Secret};
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::flags::values::{folder, label, labels, secret, server_url, size};
use crate::process;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The unique name to enrol under; once enrolled, it keeps that name
    #[arg(long)]
    name: AgentName,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, clap::Args)]
pub struct SwarmArgs {
    /// How many agents
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    agents: u32,
    /// They are named PREFIX-0001, PREFIX-0002 and so on
    #[arg(long)]
    prefix: String,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, clap::Args)]
struct Common {
    /// The server to enrol through, such as http://east-1:7080; after that, the failover list decides
    #[arg(long, value_name = "URL", value_parser = server_url)]
    server: Option<Endpoint>,
    /// An agent token; needed only to enrol
    #[arg(long, value_parser = secret)]
    token: Option<Secret>,
    /// Where identity and failover list are kept
    #[arg(long, value_name = "DIR", default_value = "data")]
    data_dir: PathBuf,
    /// A label; repeat the flag for more
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
    labels: Vec<(LabelKey, String)>,
    /// A folder whose plugins it may run; repeat the flag for more [default: none]
    #[arg(long = "plugin-dir", value_name = "DIR", value_parser = folder)]
    plugin_dirs: Vec<PathBuf>,
    /// The most that its spool of results may take; past it the oldest go
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = size)]
    spool_size: u64,
    /// A TOML file whose keys are these flags
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Common {
    fn into_config(self, name: AgentName) -> Result<Config> {
        let Self { server, token, data_dir, .. } = self;
        Ok(Config {
            name,
            registration: server,
            token,
            labels: labels(self.labels)?,
            data_dir,
            plugin_dirs: self.plugin_dirs.into(),
            spool_cap: self.spool_size,
            swarm: None,
        })
    }
}

pub async fn run(Args { name, common }: Args) -> Result<()> {
    Ok(roost_agent::run(common.into_config(name)?, process::stop_signal()?).await?)
}

/// Runs until all its agents have ended. One that is refused for good is reported, and the rest go on.
pub async fn swarm(SwarmArgs { agents, prefix, common }: SwarmArgs) -> Result<()> {
    let name =
        |number: u32| format!("{}-{number:04}", prefix.trim_end_matches('-')).parse::<AgentName>();
    let mut template = common.into_config(name(agents).context("--prefix")?)?;
    let _lock = roost_agent::lock_directory(&template.data_dir)?;
    let store = SpoolStore::open(&template.data_dir, agents as usize)?;
    template.swarm = Some(store.clone());
    let stop = process::stop_signal()?;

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
