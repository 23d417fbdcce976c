//! Which of PostgreSQL's hosts is the primary. sqlx knows only one host, and nothing of standbys.

use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use sqlx::{AnyConnection, Connection as _, Executor, Row};
use tokio::time::{Instant, timeout};
use url::Url;

use super::postgres::{DEMAND_WRITABLE, application_name};
use crate::location::host_of;
use crate::{Error, Incarnation, Result};

/// How long a host gets to say whether it takes writes. A dead one delays a failover by this much.
const DEADLINE: Duration = Duration::from_secs(3);

pub struct Hosts {
    urls: Vec<Url>,
    /// The place of the one in use, and since when it has been.
    chosen: Mutex<(usize, Instant)>,
}

impl Hosts {
    pub fn new(urls: Vec<Url>) -> Self {
        Self { urls, chosen: Mutex::new((0, Instant::now())) }
    }

    pub fn are_several(&self) -> bool {
        self.urls.len() > 1
    }

    /// The URL in use. It names every backend after the incarnation, so that a judge can find and end them.
    pub fn url(&self, incarnation: Incarnation) -> Result<Url> {
        let mut url = self.urls.get(self.chosen.lock().0).ok_or(Error::UnknownScheme)?.clone();
        url.query_pairs_mut().append_pair("application_name", &application_name(incarnation));
        Ok(url)
    }

    /// A connection that is older than this leads to another host.
    pub fn chosen_for(&self) -> Duration {
        self.chosen.lock().1.elapsed()
    }

    /// Asks every host, and returns the primary's name if that is not the one in use. Should an old primary
    /// come back writable, the later timeline is the one that was promoted.
    pub async fn choose(&self) -> Result<Option<&str>> {
        let answers =
            join_all(self.urls.iter().map(async |url| timeout(DEADLINE, timeline(url)).await?))
                .await;
        let present = self.chosen.lock().0;
        let writable =
            answers.iter().zip(&self.urls).enumerate().filter_map(|(place, (answer, url))| {
                Some((answer.as_ref().ok()?, place == present, std::cmp::Reverse(place), url))
            });
        match writable.max() {
            Some((_, true, ..)) => Ok(None),
            Some((_, _, std::cmp::Reverse(place), url)) => {
                *self.chosen.lock() = (place, Instant::now());
                Ok(Some(host_of(url)))
            }
            None => {
                let causes = answers.iter().zip(&self.urls);
                let causes = causes.filter_map(|(answer, url)| {
                    Some(format!("{}: {}", host_of(url), answer.as_ref().err()?))
                });
                Err(Error::NoPrimary(Vec::from_iter(causes).join("; ")))
            }
        }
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
            for turn in [0, 1, 0] {
                seen.push(
                    clients[turn].fetch_one("SELECT pg_backend_pid()::BIGINT").await?.try_get(0)?,
                );
            }
            Ok(seen[0] == seen[1] || seen[0] != seen[2])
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
        f.debug_list().entries(self.urls.iter().map(host_of)).finish()
    }
}
