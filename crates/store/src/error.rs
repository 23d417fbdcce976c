//! What can go wrong with the database.

use roost_model::Problem;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a database URL starts with sqlite:// or postgres://")]
    UnknownScheme,
    #[error("sqlite:// needs the path of a file, which all servers of the cloud share")]
    NoFile,
    #[error("the database URL is malformed: {0}")]
    BadUrl(url::ParseError),
    #[error("in the database URL, write a password's @ as %40, / as %2F, ? as %3F and # as %23")]
    UnescapedPassword,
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

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::PoolTimedOut => Self::Timeout,
            error => Self::Database(error),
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
