//! Where a cloud's database is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::Error;
use crate::libpq::Target;

/// An SQLite file or a PostgreSQL database. It is displayed without its password.
#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<Target>),
}

impl Location {
    /// The default: an SQLite file in the data directory.
    pub fn in_directory(data_dir: &Path) -> Self {
        Self::Sqlite(data_dir.join("roost.db"))
    }
}

impl FromStr for Location {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        match url.split_once("://") {
            // Other tools need options such as `?mode=rwc` here; Roost sets its own.
            Some(("sqlite", rest)) => match rest.split_once('?').map_or(rest, |(path, _)| path) {
                "" | ":memory:" => Err(Error::NoFile),
                path => Ok(Self::Sqlite(path.into())),
            },
            Some(("postgres" | "postgresql", rest)) => {
                let target = Target::parse(rest, |variable| std::env::var(variable).ok())?;
                Ok(Self::Postgres(target.into()))
            }
            _ => Err(Error::UnknownScheme),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "sqlite://{}", path.display()),
            Self::Postgres(target) => target.fmt(f),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_never_shown() {
        let location: Location =
            "postgres://roost:hunter2@db:5432/cloud?password=hunter2".parse().unwrap();
        assert_eq!(format!("{location:?}"), "postgres://db:5432/cloud");
    }

    #[test]
    fn only_a_shared_database_will_do() {
        for url in [
            "mysql://db/cloud",
            "roost.db",
            "sqlite://",
            "sqlite://:memory:",
            "postgres://db:port",
            "postgres://u:p@ss/w#rd@db/cloud",
        ] {
            assert!(url.parse::<Location>().is_err(), "{url}");
        }
    }
}
