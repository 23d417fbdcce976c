//! `roost completions`

use anyhow::Result;
use clap_complete::Shell;

use crate::process::print;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell that is to read the script
    shell: Shell,
}

pub fn run(Args { shell }: &Args, mut command: clap::Command) -> Result<()> {
    // Written straight to a pipe that closes early, it would panic.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut command, "roost", &mut script);
    print(String::from_utf8(script)?)
}
