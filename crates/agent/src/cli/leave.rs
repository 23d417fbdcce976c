//! `roost leave` and `roost-agent leave`

use std::path::PathBuf;

use anyhow::{Context, Result};
use roost_model::Secret;
use roost_process::{print, secret};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The agent's data directory
    #[arg(long, value_name = "DIR", default_value = "data")]
    data_dir: PathBuf,
    /// The agent's proxy, which is needed only if the agent is stopped
    #[arg(long, value_name = "URL", value_parser = secret)]
    proxy: Option<Secret>,
}

pub async fn run(Args { data_dir, proxy }: Args) -> Result<()> {
    roost_probe::proxy::configure(proxy.as_ref()).context("--proxy")?;
    let name = crate::control::leave(&data_dir).await?;
    print(format!("{name} has left its cloud for good."))
}
