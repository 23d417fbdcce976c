//! SQLite: one file that several processes on one host share.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use roost_model::Time;
use rustix::fs::{Timespec, Timestamps, UTIME_NOW};
use sqlx::{AnyConnection, Connection as _, Executor, Row};
use tokio::time::{Instant, sleep};
use url::Url;

use super::file::{Paths, SHORTEST, private_file};
use super::lock::Lock;
use super::room::Room;
use crate::connection::{Connection, DEADLINE};
use crate::progress::Progress;
use crate::sql::sql;
use crate::{Error, Incarnation, Result};

/// What makes an empty file a database that can give the space of purged rows back to the disk.
pub const FORMAT: &str = "PRAGMA auto_vacuum = INCREMENTAL; VACUUM";

const EMPTY: Error = Error::Damaged("has been emptied or cut short");

#[derive(Debug)]
pub struct Sqlite {
    paths: Paths,
    /// Tells the file from another that is put in its place.
    inode: u64,
    /// Touched to ask the file system for the time.
    clock: File,
    room: Room,
}

impl Sqlite {
    /// It does not open the database: closing any handle of that would drop this process's locks on it.
    pub fn at(paths: Paths) -> Result<Self> {
        let inode = fs::metadata(&paths.file)?.ino();
        fs::create_dir_all(&paths.presence)?;
        let (clock, room) = (private_file(&paths.presence.join("clock"))?, Room::beside(&paths)?);
        Ok(Self { paths, inode, clock, room })
    }

    /// Opens the file of a cloud. One that is not whole is refused, and left as it is.
    pub async fn open(paths: Paths) -> Result<Self> {
        if fs::metadata(&paths.file)?.len() < SHORTEST {
            return Err(EMPTY);
        }
        let sqlite = Self::at(paths)?;
        sqlite.room.adjust()?;
        sqlite.examine().await?;
        sqlite.enter_wal_mode().await?;
        // An overlay file system may give a file another inode when it is first opened for writing.
        Self::at(sqlite.paths)
    }

    pub fn url(&self) -> Result<Url> {
        let file = Url::from_file_path(&self.paths.file).map_err(|()| Error::NoFile)?;
        format!("sqlite://{}", file.path()).parse().map_err(Error::BadUrl)
    }

    /// SQLite's own waiting backs off, and would lose to a busy writer for seconds; see [`Self::begin_write`].
    pub fn settings(&self) -> String {
        format!("PRAGMA busy_timeout = 20; PRAGMA synchronous = FULL; {}", self.room.settings())
    }

    async fn examine(&self) -> Result<()> {
        // A connection that may write would, as it closes, pour the log into a damaged file.
        let mode = if self.paths.log("-wal").is_some() { "ro" } else { "rw" };
        let mut connection =
            AnyConnection::connect(&format!("{}?mode={mode}", self.url()?)).await?;
        let facts = "SELECT (SELECT COUNT(*) FROM sqlite_master WHERE name = 'cloud'), \
                     page_count * page_size FROM pragma_page_count, pragma_page_size";
        let facts = connection.fetch_one(facts).await?;
        if facts.try_get::<i64, _>(0)? == 0 {
            return Err(Error::Damaged("holds no cloud"));
        }
        // After a crash the pages past the file's end are in the log. Only reading them all shows that they are.
        let is_short = self.length()? < facts.try_get::<i64, _>(1)?.unsigned_abs();
        if is_short && !self.paths.has_running_server()? {
            let check = connection.fetch_one("PRAGMA quick_check(1)");
            let verdict = Progress::new("checking the database").during(check).await?;
            if verdict.try_get::<String, _>(0)? != "ok" {
                return Err(Error::Damaged("is damaged or cut short"));
            }
        }
        Ok(connection.close().await?)
    }

    /// Lets readers and a writer work at once. The mode is kept in the file.
    async fn enter_wal_mode(&self) -> Result<()> {
        let mut connection = AnyConnection::connect(self.url()?.as_str()).await?;
        let started = Instant::now();
        while let Err(error) = connection.execute("PRAGMA journal_mode = WAL").await {
            wait_if_busy(error.into(), started).await?;
        }
        Ok(connection.close().await?)
    }

    /// The file's length. SQLite itself would go on writing to one that has been emptied or deleted.
    fn length(&self) -> Result<u64> {
        match fs::metadata(&self.paths.file) {
            Ok(now) if now.ino() != self.inode => Err(Error::Unfit(
                "its file has been replaced under a running server; stop every server, and restore the backup again",
            )),
            Ok(now) if now.len() < SHORTEST => Err(EMPTY),
            Ok(now) => Ok(now.len()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(Error::Damaged("has been deleted or moved"))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Takes the write lock, trying again every millisecond so that each process soon gets a turn.
    pub async fn begin_write(&self, connection: &mut Connection) -> Result<()> {
        self.length()?;
        self.room.adjust()?;
        // The pragma lifts the limit that an intake has left on this connection.
        let (begin, started) =
            ("BEGIN IMMEDIATE; PRAGMA max_page_count = 4294967294", Instant::now());
        while let Err(error) = connection.begin(begin).await {
            wait_if_busy(error, started).await?;
        }
        Ok(())
    }

    /// Past its limit a transaction fails as on a full disk, but it can still fill the pages of purged rows.
    pub async fn begin_intake(&self, connection: &mut Connection) -> Result<()> {
        self.begin_write(connection).await?;
        let pages = self.room.pages_for_results(self.length()?, self.room.adjust()?);
        connection.script(&format!("PRAGMA max_page_count = {pages}")).await
    }

    /// Gives unused pages back to the disk, if it is short of room or they are a large part of the file.
    pub async fn shrink(&self, connection: &mut Connection) -> Result<()> {
        // A file in another format keeps its unused pages for new rows.
        let pages = "SELECT freelist_count * (auto_vacuum = 2), page_count \
                     FROM pragma_freelist_count, pragma_auto_vacuum, pragma_page_count";
        let (unused, all): (u64, u64) = sql(pages).one(connection).await?;
        if unused == 0 || (unused < all / 4 && !self.room.is_short(self.room.adjust()?)) {
            return Ok(());
        }
        const STEP: u64 = 32;
        for _ in 0..unused.div_ceil(STEP) {
            self.begin_write(connection).await?;
            connection.script(&format!("PRAGMA incremental_vacuum({STEP})")).await?;
            connection.commit().await?;
            // This is when others get their turn to write.
            sleep(Duration::from_millis(2)).await;
        }
        connection.script("PRAGMA wal_checkpoint(PASSIVE)").await
    }

    /// Empties a log that has grown. It starts over by itself only at a moment with no reader, which a busy cloud
    /// may never have. Each try keeps writers out while it waits for readers, for the busy timeout at most.
    pub async fn trim_log(&self, connection: &mut Connection) -> Result<()> {
        const TRIES: usize = 10;
        for _ in 0..TRIES {
            let log = self.paths.log("-wal").and_then(|log| fs::metadata(log).ok());
            if log.is_none_or(|log| log.len() < self.room.longest_log()) {
                break;
            }
            // The first copies nearly all of it, and keeps nobody out.
            connection
                .script("PRAGMA wal_checkpoint(PASSIVE); PRAGMA wal_checkpoint(TRUNCATE)")
                .await?;
            sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    }

    /// Writes the file anew from its rows, and empties the log. Until then both hold bytes of old rows.
    pub async fn rewrite(&self, connection: &mut Connection) -> Result<()> {
        self.length()?;
        let started = Instant::now();
        while let Err(error) = connection.script("PRAGMA max_page_count = 4294967294; VACUUM").await
        {
            wait_if_busy(error, started).await?;
        }
        // It answers whether a reader, a writer or another process's checkpoint was in its way.
        let started = Instant::now();
        while sql("PRAGMA wal_checkpoint(TRUNCATE)").value::<bool>(connection).await? {
            if started.elapsed() > 6 * DEADLINE {
                return Err(Error::Unfit("another process keeps its write-ahead log in use"));
            }
            sleep(Duration::from_millis(20)).await;
        }
        Ok(())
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
        self.room.create_spare()?;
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
        for path in self.paths.locks()? {
            if !wanted.iter().any(|live| self.lock_path(*live) == path) {
                let file = File::open(&path)?;
                if file.try_lock_shared().is_ok() {
                    fs::remove_file(&path)?;
                }
            }
        }
        Ok(())
    }

    fn lock_path(&self, of: Incarnation) -> PathBuf {
        self.paths.presence.join(format!("{of}.lock"))
    }
}

async fn wait_if_busy(error: Error, started: Instant) -> Result<()> {
    if !error.is_contention() || started.elapsed() > DEADLINE {
        return Err(error);
    }
    sleep(Duration::from_millis(1)).await;
    Ok(())
}
