//! `roost secret-key`

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use roost_cloud::{Journal, encryption};
use roost_model::words::{list, span};
use roost_state::access::COMMAND_LINE;
use roost_store::{FEWEST_CONNECTIONS, Schema, SecretKeys, Store, old_copies};

use crate::flags::values::Database;
use crate::process::print;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write a new secret key into a file that only you can read
    Create {
        /// A file that does not exist yet
        file: PathBuf,
    },
    /// Encrypt every secret anew with the last key in --secret-key, while the cloud runs
    Rotate(Database),
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Create { file } => create(&file),
        Command::Rotate(database) => rotate(&database).await,
    }
}

fn create(path: &Path) -> Result<()> {
    let (key, cannot) = (SecretKeys::draw()?, || format!("cannot write {}", path.display()));
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
    let mut file = file.with_context(cannot)?;
    writeln!(file, "{}", key.expose())
        .and_then(|()| file.sync_all())
        .inspect_err(|_| drop(fs::remove_file(path)))
        .with_context(cannot)?;
    print(format!(
        "Wrote the secret key {} to {}. Keep a copy apart from the database's backups, which cannot be restored without it.",
        list(SecretKeys::read(key.expose())?.ids()),
        path.display()
    ))
}

async fn rotate(database: &Database) -> Result<()> {
    let (location, keys) = (database.existing()?, database.keys()?);
    let store = Store::open_with_keys(&location, FEWEST_CONNECTIONS, Schema::Current, keys).await?;
    let done = encryption::rotate(&Journal::load(store.clone()).await?, COMMAND_LINE).await?;
    print(format!(
        "{done} Take any other key out of each server's file, and keep it for as long as you keep older backups."
    ))?;
    if let Err(error) = old_copies::erase(&store).await {
        let pause = span(old_copies::PAUSE);
        print(format!("Old copies are not erased yet: {error}. A server tries again in {pause}."))?;
    }
    store.close().await;
    Ok(())
}
