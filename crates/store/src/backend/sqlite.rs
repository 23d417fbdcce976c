//! SQLite: one file that several processes on one host share.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_model::Time;
use rustix::fs::{Timespec, Timestamps, UTIME_NOW};
use sqlx::{AnyConnection, Connection as _, Executor};
use tokio::time::{Instant, sleep};
use url::Url;

use crate::connection::{Connection, DEADLINE};
use crate::{Error, Incarnation, Lock, Result};

/// SQLite's own waiting backs off, and would lose to a busy writer for seconds; see [`begin_write`].
pub const SETTINGS: &str = "PRAGMA busy_timeout = 20; PRAGMA synchronous = FULL";

#[derive(Debug)]
pub struct Sqlite {
    file: PathBuf,
    /// The folder beside the database that has one locked file for each running server.
    presence: PathBuf,
    /// Touched to ask the file system for the time.
    clock: File,
}

impl Sqlite {
    pub fn prepare(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        // Closing any handle of the file would drop the locks of this process's connections to it.
        if !path.exists() {
            private_file(&path)?;
        }
        let file = path.canonicalize()?;
        let presence = file.with_added_extension("presence");
        fs::create_dir_all(&presence)?;
        Ok(Self { clock: private_file(&presence.join("clock"))?, file, presence })
    }

    pub fn url(&self) -> Result<Url> {
        let file = Url::from_file_path(&self.file).map_err(|()| Error::NoFile)?;
        format!("sqlite://{}", file.path()).parse().map_err(Error::BadUrl)
    }

    /// Lets readers and a writer work at once. The mode is kept in the file.
    pub async fn enter_wal_mode(&self) -> Result<()> {
        let mut connection = AnyConnection::connect(self.url()?.as_str()).await?;
        let started = Instant::now();
        while let Err(error) = connection.execute("PRAGMA journal_mode = WAL").await {
            wait_if_busy(error.into(), started).await?;
        }
        Ok(connection.close().await?)
    }

    /// The kernel stamps files with the host's clock, whatever this process believes the time to be.
    pub fn time(&self) -> Result<Time> {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let stamp = Timestamps { last_access: now, last_modification: now };
        rustix::fs::futimens(&self.clock, &stamp).map_err(io::Error::from)?;
        let stat = rustix::fs::fstat(&self.clock).map_err(io::Error::from)?;
        Ok(Time::from_millis(stat.st_mtime * 1_000 + stat.st_mtime_nsec as i64 / 1_000_000))
    }

    pub fn hold_presence(&self, own: Incarnation) -> Result<File> {
        loop {
            let file = private_file(&self.lock_path(own))?;
            file.lock()?;
            // A sweep can remove the file in the moment before it is locked.
            if file.metadata()?.nlink() > 0 {
                return Ok(file);
            }
        }
    }

    pub fn presence(&self, subject: Incarnation) -> Lock {
        match File::open(self.lock_path(subject)).map(|file| file.try_lock_shared()) {
            Ok(Ok(())) => Lock::Released,
            Ok(Err(TryLockError::WouldBlock)) => Lock::Held,
            // A file that someone has deleted proves nothing.
            Ok(Err(TryLockError::Error(_))) | Err(_) => Lock::Free,
        }
    }

    pub fn sweep_presence(&self, wanted: &[Incarnation]) -> Result<()> {
        for entry in fs::read_dir(&self.presence)? {
            let path = entry?.path();
            let is_lock = path.extension().is_some_and(|extension| extension == "lock");
            if is_lock && !wanted.iter().any(|live| self.lock_path(*live) == path) {
                let file = File::open(&path)?;
                if file.try_lock_shared().is_ok() {
                    fs::remove_file(&path)?;
                }
            }
        }
        Ok(())
    }

    fn lock_path(&self, of: Incarnation) -> PathBuf {
        self.presence.join(format!("{of}.lock"))
    }
}

fn private_file(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}

/// Takes the write lock, trying again every millisecond so that each process soon gets a turn.
pub async fn begin_write(connection: &mut Connection) -> Result<()> {
    let started = Instant::now();
    while let Err(error) = connection.begin("BEGIN IMMEDIATE").await {
        wait_if_busy(error, started).await?;
    }
    Ok(())
}

async fn wait_if_busy(error: Error, started: Instant) -> Result<()> {
    const SQLITE_BUSY: u32 = 5;
    let code = match &error {
        Error::Database(sqlx::Error::Database(error)) => {
            error.code().and_then(|code| code.parse::<u32>().ok())
        }
        _ => None,
    };
    // The low byte of an extended result code is its kind.
    if code.is_none_or(|code| code & 0xff != SQLITE_BUSY) || started.elapsed() > DEADLINE {
        return Err(error);
    }
    sleep(Duration::from_millis(1)).await;
    Ok(())
}
