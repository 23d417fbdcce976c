//! Parsers and flags that several commands share.

use std::path::PathBuf;
use std::sync::Once;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::{Span, SpanRelativeTo};
pub use roost_agent::cli::{label, labels};
use roost_client::Client;
use roost_model::{Role, Secret};
use roost_process::SERVER_CONFIG;
pub use roost_process::secret;
use roost_store::{Location, SecretKeys};

use crate::logins::{DEFAULT_SERVER, Logins};

pub const DATABASE: &str = "Database";
/// The way out for a command that has come to the wrong database.
pub const FIND_DATABASE: &str = "give the server's --config (as packaged, /etc/roost/server.toml), \
    --database-url or --data-dir";
const CONNECTION: &str = "Connection";

/// Where the cloud's database is.
#[derive(Debug, clap::Args)]
pub struct DatabaseFlags {
    /// The cloud's database: sqlite://PATH or postgres://… [default: roost.db in the data directory]
    #[arg(long, value_name = "URL", value_parser = secret, help_heading = DATABASE)]
    database_url: Option<Secret>,
    /// Where the SQLite file is kept, if no database URL is given
    #[arg(long, value_name = "DIR", default_value = "data", help_heading = DATABASE)]
    data_dir: PathBuf,
    /// The key that encrypts the secrets in the database: 64 hex digits, or @FILE; during a rotation, the old and then the new
    #[arg(long, value_name = "KEY", help_heading = DATABASE)]
    secret_key: Option<Secret>,
}

impl DatabaseFlags {
    pub fn location(&self) -> Result<Location> {
        location(self.database_url.as_ref(), &self.data_dir)
    }

    pub fn keys(&self) -> Result<SecretKeys> {
        secret_keys(self.secret_key.as_ref())
    }
}

/// Where a command other than `roost server` finds the cloud's database.
#[derive(Debug, clap::Args)]
pub struct Database {
    #[command(flatten)]
    flags: DatabaseFlags,
    /// A server's settings, such as /etc/roost/server.toml, from which to take the database and the secret key
    #[arg(id = SERVER_CONFIG, long = "config", value_name = "FILE", help_heading = DATABASE)]
    config: Option<PathBuf>,
}

impl Database {
    pub fn location(&self) -> Result<Location> {
        self.flags.location()
    }

    pub fn keys(&self) -> Result<SecretKeys> {
        self.flags.keys()
    }

    /// The location, for a command that has no business making a new database.
    pub fn existing(&self) -> Result<Location> {
        match self.location()? {
            Location::Sqlite(path) if !path.exists() => {
                bail!("there is no database at {}; {FIND_DATABASE}", path.display())
            }
            location => Ok(location),
        }
    }
}

/// The server that a command speaks to, and as whom.
#[derive(Debug, clap::Args)]
pub struct Remote {
    /// Any server of the cloud [default: without a token, that of the last `roost login`; or else http://127.0.0.1:7080]
    #[arg(long, value_name = "URL", help_heading = CONNECTION)]
    server: Option<String>,
    /// An API token, from `roost token create` [default: the session of `roost login`]
    #[arg(long, value_parser = secret, help_heading = CONNECTION)]
    token: Option<Secret>,
}

impl Remote {
    pub fn client(&self) -> Result<Client> {
        let server = self.server.as_deref();
        let client = match self.token.clone() {
            Some(token) => Client::new(server.unwrap_or(DEFAULT_SERVER), token),
            None => {
                let login = Logins::load()?.demand(server)?;
                Client::new(&login.server, login.secret)
            }
        };
        Ok(client.context("--server")?.on_stale(warn_of_stale_answers))
    }
}

fn warn_of_stale_answers(lost_at: &str) {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        eprintln!(
            "This server has had no database since {lost_at}, so ask another if you can. It shows servers and agents \
             as they were then, checks as unknown, and no resolved alerts."
        );
    });
}

/// The URL is parsed here and not by clap, whose errors repeat the value, password and all.
pub fn location(url: Option<&Secret>, data_dir: &std::path::Path) -> Result<Location> {
    url.map_or_else(
        || Ok(Location::in_directory(data_dir)),
        |url| url.expose().parse().context("--database-url"),
    )
}

/// Parsed here for the same reason, and because a server reads the file again while it runs.
pub fn secret_keys(given: Option<&Secret>) -> Result<SecretKeys> {
    let keys = given.map(|given| SecretKeys::read(given.expose())).transpose();
    Ok(keys.context("--secret-key")?.unwrap_or_default())
}

pub fn role(choices: &'static [&'static str]) -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(choices).try_map(|word| word.parse::<Role>())
}

/// "500ms", "5s", "1h 30m", "90d".
pub fn duration(given: &str) -> Result<Duration> {
    let span: Span = given
        .parse()
        .ok()
        .context("give a number with a unit, such as 500ms, 5s, 10m, 1h or 90d")?;
    let length = span
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .ok()
        .context("use no unit longer than weeks")?;
    ensure!(length.is_positive(), "it must be longer than zero");
    Ok(length.unsigned_abs())
}
