//! `roost leave`

use std::path::PathBuf;

use anyhow::Result;

use crate::process::print;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The agent's data directory
    #[arg(long, value_name = "DIR", default_value = "data")]
    data_dir: PathBuf,
}

pub async fn run(Args { data_dir }: Args) -> Result<()> {
    let name = roost_agent::control::leave(&data_dir).await?;
    print(format!("{name} has left its cloud for good."))
}
