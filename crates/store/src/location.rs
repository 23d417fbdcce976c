//! Where a cloud's database is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use url::Url;

use crate::Error;

/// An SQLite file or a PostgreSQL database. It is displayed without its password.
#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    /// One URL for each host that may be the primary; there is at least one.
    Postgres(Vec<Url>),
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
                let (authority, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
                // What follows would be taken for a host, and be shown.
                if tail.split('?').next().is_some_and(|path| path.contains('@')) {
                    return Err(Error::UnescapedPassword);
                }
                let (user, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
                let urls =
                    hosts.split(',').map(|host| format!("postgres://{user}{host}{tail}").parse());
                urls.collect::<Result<_, _>>().map(Self::Postgres).map_err(Error::BadUrl)
            }
            _ => Err(Error::UnknownScheme),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "sqlite://{}", path.display()),
            Self::Postgres(urls) => {
                let hosts = Vec::from_iter(urls.iter().map(host_of)).join(",");
                write!(f, "postgres://{hosts}{}", urls.first().map_or("", Url::path))
            }
        }
    }
}

/// `host:port`, with no user or password.
pub(crate) fn host_of(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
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
    fn each_of_several_hosts_gets_the_user_and_the_options() {
        let location: Location = "postgresql://u:p,w@a:1,[::1]/db?sslmode=require".parse().unwrap();
        assert_eq!(location.to_string(), "postgres://a:1,[::1]/db");
        let Location::Postgres(urls) = location else { panic!() };
        assert_eq!(urls[1].as_str(), "postgres://u:p,w@[::1]/db?sslmode=require");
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
