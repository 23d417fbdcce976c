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
    ///
    /// A key is 64 hex digits, so `openssl rand -hex 32` also makes one. Roost names a key by an id of 16 digits,
    /// which is not secret.
    ///
    /// In a cloud that already runs, restart the servers with the key one at a time. Secrets stay in plain text until
    /// every running server has the key, and the overview names the servers that lack it. One transaction then
    /// encrypts all that was stored before, and an event says so. From then on a server of version 0.1.0 refuses to
    /// start, so finish an upgrade first.
    ///
    /// A server then erases the old copies. On SQLite, it rewrites the file and empties its write-ahead log. That
    /// holds up all writes for about as long as a backup takes, while agents spool, and needs free space of up to
    /// twice the file's size. On PostgreSQL, it runs VACUUM FULL on the few small tables that hold secrets. If
    /// erasing fails, a server tries again every 10 minutes, and `roost doctor` reports it.
    ///
    /// Roost cannot erase older backups, blocks that the file system has freed, PostgreSQL's write-ahead log and its
    /// archives, or rows that an open transaction can still see. If someone may have those, change the secrets
    /// themselves.
    ///
    /// Events of version 0.1.0 held each check's whole target, and erasing reduces those to what a viewer sees. That
    /// version also stored a plugin's output unchanged, so a password that a plugin printed stays until the retention
    /// ends.
    Create {
        /// A file that does not exist yet
        file: PathBuf,
    },
    /// Encrypt every secret again with the last key in --secret-key, while the cloud runs
    ///
    /// First add the new key as the last line of every server's key file, which each server reads again every second.
    /// If a running server lacks the key, this command names that server and changes nothing. Otherwise it encrypts
    /// in one transaction, and erases the old copies as `roost secret-key create --help` describes.
    ///
    /// A server that has its key in a variable or a flag takes both keys with a comma between them. It needs a
    /// restart to add the new key, and another to drop the old one.
    ///
    /// A server that is cut off or frozen does not hold up a rotation. If it lacks the new key, it cannot rejoin
    /// until you add that key to its file, or restart it with that key.
    ///
    /// A running server remembers each key that it has read. If its file loses the database's key, it keeps working,
    /// and the overview warns that it could not start again.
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
