//! The parsers of the values of an agent's flags.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use roost_model::{Endpoint, LabelKey, Labels};
use url::Url;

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
