//! `roost db`

use std::fs::{self, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use roost_model::Secret;
use roost_model::words::count;
use roost_store::{FEWEST_CONNECTIONS, Location, Schema, Store};

use crate::flags::values::{Database, secret};
use crate::process::print;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Move a stopped cloud from SQLite to an empty PostgreSQL database; the file stays as it is
    ///
    /// The copy is one transaction. It has no deadline, and logs its progress. Agents keep their credentials, and
    /// the secret key stays the same.
    Copy {
        /// The PostgreSQL database
        #[arg(long, value_name = "URL", value_parser = secret)]
        to: Secret,
        #[command(flatten)]
        database: Database,
    },
    /// Write a copy of an SQLite database, which may be in use
    ///
    /// It has no deadline, and logs its progress. If the secrets are encrypted, it prints the id of the secret key
    /// that a restore needs. For PostgreSQL, use `pg_dump`.
    Backup {
        /// A file that does not exist yet
        file: PathBuf,
        #[command(flatten)]
        database: Database,
    },
}

pub async fn run(command: Command) -> Result<()> {
    let (Command::Copy { database, .. } | Command::Backup { database, .. }) = &command;
    let location = database.existing()?;
    // A backup is what one takes before an upgrade.
    let schema =
        if matches!(command, Command::Backup { .. }) { Schema::Any } else { Schema::Current };
    let store = Store::open_with(&location, FEWEST_CONNECTIONS, schema).await?;
    let done = match command {
        Command::Copy { to, .. } => {
            let to: Location = to.expose().parse().context("--to")?;
            let target = Store::open_with(&to, FEWEST_CONNECTIONS, Schema::Upgrade).await?;
            let rows = roost_store::copy::copy_into(&store, &target).await;
            let rows =
                count(rows.with_context(|| format!("cannot copy {location}"))? as usize, "row");
            format!("Copied {rows} to {to}. Start each server with that as its --database-url.")
        }
        Command::Backup { file, .. } => {
            let cannot = || format!("cannot write {}", file.display());
            OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&file)
                .with_context(cannot)?;
            roost_store::copy::back_up(&store, &file)
                .await
                .inspect_err(|_| drop(fs::remove_file(&file)))
                .with_context(cannot)?;
            let advice = match roost_store::copy::key_needed(&store).await? {
                Some(id) => {
                    format!("Restoring it takes the secret key {id}, which it does not hold.")
                }
                None => "It holds secrets, so keep it private.".to_owned(),
            };
            format!("Wrote {}. {advice}", file.display())
        }
    };
    store.close().await;
    print(done)
}
