//! Which of PostgreSQL's hosts is the primary. sqlx knows only one host, and nothing of standbys.

use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use sqlx::{AnyConnection, Connection as _, Executor, Row};
use tokio::time::{Instant, timeout};
use url::Url;

use super::postgres::{DEMAND_WRITABLE, application_name};
use crate::libpq::{Relay, Target};
use crate::{Error, Incarnation, Result};

/// How long a host gets to say whether it takes writes. A dead one delays a failover by this much.
const DEADLINE: Duration = Duration::from_secs(3);

pub struct Hosts {
    relay: Relay,
    /// The place of the one in use, and since when it has been.
    chosen: Mutex<(usize, Instant)>,
}

impl Hosts {
    /// Finds the primary. A host that is slow to wake gets as long as the URL allows.
    pub async fn reach(target: &Target) -> Result<Self> {
        let relay = Relay::start(target.clone()).await?;
        let hosts = Self { relay, chosen: Mutex::new((0, Instant::now())) };
        hosts.choose(target.connect_timeout.unwrap_or(DEADLINE)).await?;
        Ok(hosts)
    }

    /// Looks for the primary again, and returns its name if that is not the one in use.
    pub async fn follow(&self) -> Result<Option<String>> {
        self.choose(self.relay.target().connect_timeout.unwrap_or(DEADLINE).min(DEADLINE)).await
    }

    pub fn are_several(&self) -> bool {
        self.relay.target().hosts.len() > 1
    }

    /// What leads to the host in use.
    pub fn url(&self, incarnation: Incarnation) -> Result<Url> {
        let place = self.chosen.lock().0;
        self.url_of(place, incarnation)
    }

    fn url_of(&self, place: usize, incarnation: Incarnation) -> Result<Url> {
        let name = application_name(self.relay.target().application_name.as_deref(), incarnation);
        self.relay.url(place, &name).map_err(Error::BadUrl)
    }

    /// A connection that is older than this leads to another host.
    pub fn chosen_for(&self) -> Duration {
        self.chosen.lock().1.elapsed()
    }

    /// Asks every host. Should an old primary come back writable, the later timeline is the one that was
    /// promoted.
    async fn choose(&self, deadline: Duration) -> Result<Option<String>> {
        let hosts = &self.relay.target().hosts;
        let ask = async |place| {
            let url = self.url_of(place, Incarnation::draw())?;
            timeout(deadline, timeline(&url)).await?
        };
        let answers = join_all((0..hosts.len()).map(ask)).await;
        let present = self.chosen.lock().0;
        let writable = answers.iter().enumerate().filter_map(|(place, answer)| {
            Some((answer.as_ref().ok()?, place == present, std::cmp::Reverse(place)))
        });
        match writable.max() {
            Some((_, true, _)) => Ok(None),
            Some((_, _, std::cmp::Reverse(place))) => {
                *self.chosen.lock() = (place, Instant::now());
                Ok(hosts.get(place).map(ToString::to_string))
            }
            None if !self.are_several() => {
                answers.into_iter().try_for_each(|it| it.map(drop)).map(|()| None)
            }
            None => {
                let causes = answers.iter().zip(hosts);
                let causes = causes.filter_map(|(answer, host)| {
                    Some(format!("{host}: {}", answer.as_ref().err()?))
                });
                Err(Error::NoPrimary(Vec::from_iter(causes).join("; ")))
            }
        }
    }

    pub async fn encoding(&self) -> Result<String> {
        let url = self.url(Incarnation::draw())?;
        let ask = async {
            let mut client = AnyConnection::connect(url.as_str()).await?;
            let encoding = client.fetch_one("SHOW server_encoding").await?.try_get(0)?;
            client.close().await?;
            Ok(encoding)
        };
        timeout(2 * DEADLINE, ask).await?
    }

    /// Whether a pooler lends one backend to several clients in turn. Two clients that are both connected
    /// then see the same process, or one client sees two.
    pub async fn are_pooled(&self) -> Result<bool> {
        let url = self.url(Incarnation::draw())?;
        let ask = async {
            let mut clients = [
                AnyConnection::connect(url.as_str()).await?,
                AnyConnection::connect(url.as_str()).await?,
            ];
            let mut seen = Vec::<i64>::new();
            for turn in [0, 1, 1, 0] {
                seen.push(
                    clients[turn].fetch_one("SELECT pg_backend_pid()::BIGINT").await?.try_get(0)?,
                );
            }
            for client in clients {
                client.close().await?;
            }
            Ok(seen[0] == seen[1] || seen[1] != seen[2] || seen[0] != seen[3])
        };
        timeout(2 * DEADLINE, ask).await?
    }
}

/// The timeline of a host that takes writes, in hexadecimal of a fixed width.
async fn timeline(url: &Url) -> Result<String> {
    let mut connection = AnyConnection::connect(url.as_str()).await?;
    connection.execute(DEMAND_WRITABLE).await?;
    let timeline =
        connection.fetch_one("SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)").await;
    connection.close().await?;
    // Some hosted databases do not tell.
    Ok(timeline.and_then(|row| row.try_get(0)).unwrap_or_default())
}

impl std::fmt::Debug for Hosts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.relay.target())
    }
}
