//! What can go wrong with the database.

use std::path::PathBuf;

use roost_model::Problem;
use sqlx::error::DatabaseError;
use sqlx::sqlite::SqliteError;

use crate::libpq;
use crate::libpq::UrlError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a database URL starts with sqlite:// or postgres://")]
    UnknownScheme,
    #[error("sqlite:// needs the path of a file, which all servers of the cloud share")]
    NoFile,
    #[error("the database URL is malformed: {0}")]
    BadUrl(url::ParseError),
    #[error(transparent)]
    Url(#[from] UrlError),
    #[error("cannot open the database {location}: {cause}")]
    Open { location: String, cause: Box<Error> },
    #[error(
        "its schema is version {found}, which takes a roost that knows version {needed}; this one knows only up to {known}, so upgrade roost"
    )]
    SchemaTooNew { found: i64, needed: i64, known: i64 },
    #[error(
        "its schema is version {found} and this roost's is {known}; start a server of this version on it first"
    )]
    SchemaTooOld { found: i64, known: i64 },
    #[error("no host takes writes ({0})")]
    NoPrimary(String),
    #[error("{0}")]
    Unfit(&'static str),
    #[error("{0}")]
    Unreachable(String),
    #[error(
        "it is a pooler in transaction mode, through which locks mean nothing; give PostgreSQL's own \
         address, or pool in session mode"
    )]
    Pooled,
    #[error(
        "its encoding is {0}, which cannot hold all text; make a database with `createdb --encoding=UTF8 \
         --locale=C --template=template0`, and if this one holds a cloud, move that there with pg_dump \
         and pg_restore"
    )]
    Encoding(String),
    #[error(
        "the file {0}; with every server stopped, restore a backup, or delete the file and its -wal to \
         start a new cloud"
    )]
    Damaged(&'static str),
    #[error(
        "the file is gone, but its log {} is left; put the file back or restore a backup, or delete the log \
         to start a new cloud",
        .0.display()
    )]
    OnlyLogLeft(PathBuf),
    #[error(
        "its secrets are encrypted with the secret key {needed}, and no key was given; give that key with \
         --secret-key or ROOST_SECRET_KEY"
    )]
    NoKey { needed: String },
    #[error(
        "its secrets are encrypted with the secret key {needed}, and --secret-key has the wrong key, {given}; \
         give the key that the other servers have, or for a restored backup the key of its time"
    )]
    WrongKey { needed: String, given: String },
    #[error(
        "a secret key is 64 hex digits, and a file of them is given as @FILE; `roost secret-key create FILE` \
         makes one"
    )]
    MalformedKey,
    #[error("cannot read the secret key from {}: {cause}", .file.display())]
    KeyFile { file: PathBuf, cause: std::io::Error },
    #[error("the database's disk is full; free some space on it, or keep results for less long")]
    DiskFull,
    #[error("the database did not answer in time")]
    Timeout,
    #[error("column {column} holds a value that this roost cannot read: {cause}")]
    Unreadable { column: String, cause: String },
    #[error("this server is no longer the master of epoch {0}")]
    Deposed(i64),
    #[error(transparent)]
    Database(sqlx::Error),
    #[error(transparent)]
    File(#[from] std::io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

/// SQLite's result codes. The low byte of an extended one is its kind.
const SQLITE_BUSY: u32 = 5;
const SQLITE_CORRUPT: u32 = 11;
const SQLITE_FULL: u32 = 13;
const SQLITE_NOTADB: u32 = 26;
const SQLITE_IOERR_SHMSIZE: u32 = 4874;

/// PostgreSQL's error codes.
const DEADLOCK_DETECTED: &str = "40P01";
const DISK_FULL: &str = "53100";
const LOCK_NOT_AVAILABLE: &str = "55P03";

impl Error {
    /// Whether the secret key is at fault, and not the database.
    pub fn is_about_key(&self) -> bool {
        match self {
            Self::Open { cause, .. } => cause.is_about_key(),
            Self::NoKey { .. }
            | Self::WrongKey { .. }
            | Self::MalformedKey
            | Self::KeyFile { .. } => true,
            _ => false,
        }
    }

    /// Whether another client held a lock for longer than the statement would wait.
    pub(crate) fn is_contention(&self) -> bool {
        let Self::Database(sqlx::Error::Database(error)) = self else { return false };
        match sqlite_code(&**error) {
            Some(code) => code & 0xff == SQLITE_BUSY,
            None => {
                error.code().is_some_and(|it| it == LOCK_NOT_AVAILABLE || it == DEADLOCK_DETECTED)
            }
        }
    }

    /// The errors for which there is something better to say than the database's own words.
    fn recognize(error: &dyn DatabaseError) -> Option<Self> {
        match (sqlite_code(error), &*error.code()?) {
            (Some(SQLITE_FULL | SQLITE_IOERR_SHMSIZE), _) | (None, DISK_FULL) => {
                Some(Self::DiskFull)
            }
            (Some(SQLITE_NOTADB), _) => Some(Self::Damaged("is damaged, or is not a database")),
            (Some(code), _) if code & 0xff == SQLITE_CORRUPT => {
                Some(Self::Damaged("is damaged or cut short"))
            }
            (None, code) if libpq::is_unreachable(code) => {
                Some(Self::Unreachable(error.message().to_owned()))
            }
            _ => None,
        }
    }
}

fn sqlite_code(error: &dyn DatabaseError) -> Option<u32> {
    error.try_downcast_ref::<SqliteError>()?.code()?.parse().ok()
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::PoolTimedOut => Self::Timeout,
            error => {
                error.as_database_error().and_then(Self::recognize).unwrap_or(Self::Database(error))
            }
        }
    }
}

impl From<tokio::time::error::Elapsed> for Error {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Timeout
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::unavailable(format!("This server cannot use the database: {error}."))
    }
}
