//! Flags that take times as people type them.

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use roost_client::Client;
use roost_engine::typed_time::{TimeReader, read_zone};

#[derive(Debug, clap::Args)]
pub struct Range {
    /// Where to begin, such as 03:12, "2h ago" or "2027-01-05 03:12 UTC" [default: a day before the end]
    ///
    /// 03:12 or 3:12pm is the last time that the clocks showed it, or for --to the first time after the start. You
    /// can also write "yesterday 03:12", 2027-01-05, "1h 30m" or now, and end with a zone such as +09:00 or
    /// Europe/Berlin. A time that could mean two moments is refused.
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    from: Option<String>,
    /// Where to end [default: now]
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    to: Option<String>,
    /// The zone of the times that you type, and that `roost history` prints, such as UTC or Europe/Berlin [default: this machine's]
    #[arg(long, value_name = "ZONE", value_parser = read_zone)]
    zone: Option<TimeZone>,
}

impl Range {
    /// "2h ago" is counted on the database's clock, like every stored time.
    pub async fn reader(&self, client: &Client) -> Result<TimeReader> {
        let zone = match &self.zone {
            Some(zone) => zone.clone(),
            None => local_zone().context("cannot tell this machine's time zone; give --zone")?,
        };
        Ok(TimeReader { now: client.status().await?.now, zone })
    }

    /// Both ends as they were given, for a command whose range is otherwise open.
    pub fn read_given(&self, reader: &TimeReader) -> Result<[Option<String>; 2]> {
        let (from, to) = reader.read_range(self.from.as_deref(), self.to.as_deref())?;
        Ok([from, to].map(|time| time.map(|time| time.to_string())))
    }

    /// Both ends, as the API takes them. The end is fixed here, so that every page of a list has the same.
    pub fn read(&self, reader: &TimeReader) -> Result<[Option<String>; 2]> {
        let [from, to] = self.read_given(reader)?;
        Ok([from, to.or_else(|| Some(reader.now.to_string()))])
    }
}

/// As the C library finds it. jiff's own search is left out of the build, since with it servers would read a
/// window's zone from their own files.
fn local_zone() -> Option<TimeZone> {
    let from_file = |path: &str| TimeZone::tzif("Local", &std::fs::read(path).ok()?).ok();
    match std::env::var("TZ").as_deref().map(|name| name.trim_start_matches(':')) {
        Err(_) => from_file("/etc/localtime").or(Some(TimeZone::UTC)),
        Ok("") => Some(TimeZone::UTC),
        Ok(name) => {
            TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok().or_else(|| from_file(name))
        }
    }
}
