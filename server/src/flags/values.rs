//! Parsers and flags that several commands share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::{Span, SpanRelativeTo};
use roost_client::Client;
use roost_model::{Endpoint, LabelKey, Labels, Secret};
use roost_store::Location;
use url::Url;

/// Where the cloud's database is.
#[derive(Debug, clap::Args)]
pub struct Database {
    /// The cloud's database: sqlite://PATH or postgres://… [default: roost.db in the data directory]
    #[arg(long, value_name = "URL", value_parser = secret)]
    database_url: Option<Secret>,
    /// Where the SQLite file is kept, if no database URL is given
    #[arg(long, value_name = "DIR", default_value = "data")]
    data_dir: PathBuf,
}

impl Database {
    pub fn location(&self) -> Result<Location> {
        location(self.database_url.as_ref(), &self.data_dir)
    }

    /// The location, for a command that has no business making a new database.
    pub fn existing(&self) -> Result<Location> {
        match self.location()? {
            Location::Sqlite(path) if !path.exists() => bail!(
                "there is no database at {}; give --database-url or --data-dir",
                path.display()
            ),
            location => Ok(location),
        }
    }
}

/// The server that a command speaks to, and as whom.
#[derive(Debug, clap::Args)]
pub struct Remote {
    /// Any server of the cloud
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7080")]
    server: String,
    /// An API token, from `roost token create`
    #[arg(long, value_parser = secret)]
    token: Option<Secret>,
}

impl Remote {
    pub fn client(&self) -> Result<Client> {
        let token = self.token.clone().context("give a token, with --token or ROOST_TOKEN")?;
        Client::new(&self.server, token).context("--server")
    }
}

/// The URL is parsed here and not by clap, whose errors repeat the value, password and all.
pub fn location(url: Option<&Secret>, data_dir: &std::path::Path) -> Result<Location> {
    url.map_or_else(
        || Ok(Location::in_directory(data_dir)),
        |url| url.expose().parse().context("--database-url"),
    )
}

/// A secret, or `@FILE` for one that is kept out of the list of processes.
pub fn secret(given: &str) -> Result<Secret> {
    let Some(path) = given.strip_prefix('@') else { return Ok(given.trim().into()) };
    let bytes =
        std::fs::read(path).map_err(|cause| anyhow::anyhow!("cannot read {path}: {cause}"))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let secret = text.trim();
    ensure!(!secret.is_empty(), "{path} is empty");
    Ok(secret.into())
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

/// "64MiB", "500kB".
pub fn size(given: &str) -> Result<u64> {
    let bytes =
        parse_size::parse_size(given).ok().context("give a size with a unit, such as 64MiB")?;
    ensure!(bytes >= 16 * 1024, "it must be at least 16KiB");
    Ok(bytes)
}

pub fn folder(given: &str) -> Result<PathBuf> {
    let path = std::path::absolute(given)?;
    ensure!(path.is_dir(), "there is no such folder");
    Ok(path)
}

/// A server's URL, as the endpoint that an agent dials.
pub fn server_url(given: &str) -> Result<Endpoint> {
    let url = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let Some((host, port)) =
        url.as_ref().and_then(|url| url.host_str().zip(url.port_or_known_default()))
    else {
        bail!("give a server's URL, such as https://east-1.example.com:7443");
    };
    let secure_port =
        if url.as_ref().is_some_and(|url| url.scheme() == "https") { port } else { 0 };
    Ok(Endpoint { address: host.parse()?, port: i64::from(port).try_into()?, secure_port })
}

pub fn label(given: &str) -> Result<(LabelKey, String)> {
    let (key, value) = given.split_once('=').context("a label is KEY=VALUE")?;
    Ok((key.trim().parse()?, value.trim().to_owned()))
}

pub fn labels(given: Vec<(LabelKey, String)>) -> Result<Labels> {
    let mut labels = BTreeMap::new();
    for (key, value) in given {
        ensure!(
            labels.insert(key.clone(), value.clone()).is_none_or(|other| other == value),
            "the label {key} has two values"
        );
    }
    Ok(labels.try_into()?)
}
