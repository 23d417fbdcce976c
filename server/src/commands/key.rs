//! `roost key`

use std::path::PathBuf;

use anyhow::Result;
use roost_federation::Key;

use crate::process::print;

#[derive(Debug, clap::Subcommand)]
pub enum KeyCommand {
    /// Write a new private key, and print the public key that sites are to trust
    Create {
        /// A file that does not exist yet
        file: PathBuf,
    },
    /// Print the public key of a private one
    Show {
        /// A file from `roost key create`
        file: PathBuf,
    },
}

pub fn run(command: &KeyCommand) -> Result<()> {
    let key = match command {
        KeyCommand::Create { file } => Key::create(file)?,
        KeyCommand::Show { file } => Key::read(file)?,
    };
    print(key.public())
}
