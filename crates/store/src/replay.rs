//! Reads what a moment of the past is rebuilt from.

use std::time::Duration;

use roost_model::{AgentName, Blackout, ServerName, Time};
use roost_state::replay::{Past, Scene, Sequel};

use crate::availability::overlapping;
use crate::connection::Connection;
use crate::sql::sql;
use crate::timeline::{LastingOutage, with_outages};
use crate::{Result, Store};

/// A server notices within this long that an agent has gone silent, even with the slowest beats.
pub const UNNOTICED: Duration = Duration::from_mins(2);

/// The records of one moment, still as text, so that the work of reading them can be done on another thread.
#[derive(Debug)]
pub struct Recording {
    at: Time,
    /// A snapshot, and the diffs after it up to the moment.
    diffs: Vec<(String,)>,
    verdicts: Vec<(Time, String)>,
    untimed: Option<(Time, Time)>,
    outages: Vec<(AgentName, ServerName, Time)>,
    blackout: Option<Blackout>,
    /// The times of the last diff before the moment, and of the first after it.
    pub previous: Option<Time>,
    pub next: Option<Time>,
    now: Time,
}

impl Recording {
    pub fn rebuild(self) -> Result<Past> {
        let mut scene = Scene::default();
        for (diff,) in &self.diffs {
            scene.apply(serde_json::from_str(diff)?);
        }
        let verdict = |(at, diff): &(Time, String)| Ok((*at, serde_json::from_str(diff)?));
        let sequel = Sequel {
            verdicts: self.verdicts.iter().map(verdict).collect::<Result<_>>()?,
            untimed: self.untimed,
            outages: self.outages,
            blackout: self.blackout,
            resumed_at: self.next.unwrap_or(self.now),
        };
        Ok(Past::new(scene, self.at, sequel))
    }
}

/// The time of the oldest snapshot.
pub async fn oldest(store: &Store) -> Result<Option<Time>> {
    sql("SELECT MIN(at) FROM snapshots").value(&mut store.connection().await?).await
}

/// `None` if the moment is before the oldest snapshot.
pub async fn read(store: &Store, at: Time, lasting: &[LastingOutage]) -> Result<Option<Recording>> {
    let connection = &mut store.connection().await?;
    // A purge must not come between the snapshot and its diffs.
    store.backend.begin_snapshot(connection).await?;
    let recording = read_in(connection, at, store.now(), lasting).await?;
    connection.commit().await.map(|()| recording)
}

async fn read_in(
    connection: &mut Connection,
    at: Time,
    now: Time,
    lasting: &[LastingOutage],
) -> Result<Option<Recording>> {
    let snapshot = sql("SELECT revision, diff FROM snapshots WHERE at <= ").bind(&at);
    let snapshot =
        snapshot.push(" ORDER BY at DESC, revision DESC LIMIT 1").first(connection).await?;
    let Some((start, snapshot)): Option<(i64, String)> = snapshot else { return Ok(None) };

    let nearest = |side, order| {
        let near =
            sql("SELECT revision, at, untimed_from FROM diffs WHERE diff IS NOT NULL AND at ");
        near.push(side).bind(&at).push(order).push(" LIMIT 1")
    };
    type Neighbour = Option<(i64, Time, Option<Time>)>;
    let newest_first = " ORDER BY at DESC, revision DESC";
    let last: Neighbour = nearest("<= ", newest_first).first(connection).await?;
    let previous: Neighbour = nearest("< ", newest_first).first(connection).await?;
    let next: Neighbour = nearest("> ", " ORDER BY at, revision").first(connection).await?;
    let end = last.map_or(start, |(revision, ..)| revision.max(start));

    let mut diffs = vec![(snapshot,)];
    let later = sql("SELECT diff FROM diffs WHERE diff IS NOT NULL AND revision > ").bind(&start);
    let later = later.push(" AND revision <= ").bind(&end).push(" ORDER BY revision");
    diffs.extend(later.all::<(String,)>(connection).await?);
    let verdicts = sql("SELECT at, diff FROM diffs WHERE down_since IS NOT NULL AND revision > ");
    let verdicts = verdicts.bind(&end).push(" AND down_since <= ").bind(&at);
    let outages = with_outages(sql(""), connection, lasting)?
        .push("SELECT agent, from_server, at FROM outages WHERE at BETWEEN ");
    let outages =
        outages.bind(&(at - UNNOTICED)).push(" AND ").bind(&at).push(" AND at + gap_ms > ");
    Ok(Some(Recording {
        outages: outages.bind(&at).all(connection).await?,
        blackout: overlapping::<Blackout>(at, at).first(connection).await?,
        at,
        diffs,
        verdicts: verdicts.push(" ORDER BY revision").all(connection).await?,
        untimed: next.and_then(|(_, to, from)| Some((from.filter(|from| *from < at)?, to))),
        previous: previous.map(|(_, at, _)| at),
        next: next.map(|(_, at, _)| at),
        now,
    }))
}
