//! Writes what replay is made from: a diff for each revision, and now and then a snapshot.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use roost_model::Time;
use roost_state::replay::Diff;
use roost_state::{Commit, State};

use crate::connection::Connection;
use crate::script::{Answer, Script};
use crate::sql::{Sql, record, sql};
use crate::{Result, Store};

/// A snapshot is due once the diffs since the last are as large as the fleet, and at least this. So a seek
/// replays little, and snapshots take about as much room as diffs.
const LEAST_BETWEEN_SNAPSHOTS: usize = 4_000;
/// What it costs to read a diff at all, in the unit of [`Diff::size`].
const COST_OF_A_ROW: usize = 3;
const SIGHTINGS_KEPT: usize = 256;

record! {
    pub struct DiffRow in "diffs" by "revision" {
        pub revision: i64,
        pub at: Time,
        pub total_size: usize,
        pub untimed_from: Option<Time>,
        pub down_since: Option<Time>,
        pub diff: Option<String>,
    }
}

record! {
    pub struct SnapshotRow in "snapshots" by "revision" {
        pub revision: i64,
        pub at: Time,
        pub total_size: usize,
        pub diff: String,
    }
}

/// A diff's or a snapshot's place in the history.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Position {
    revision: i64,
    at: Time,
    total_size: usize,
}

impl Position {
    /// Asks for that of the diff of the present revision, or else of the last before it.
    pub fn of_last_diff() -> Sql {
        sql("SELECT revision, at, total_size FROM diffs \
             WHERE revision <= (SELECT revision FROM cloud) ORDER BY revision DESC LIMIT 1")
    }

    pub fn read(answer: &Answer) -> Result<Option<Self>> {
        Ok(answer.first()?.map(|(revision, at, total_size)| Self { revision, at, total_size }))
    }
}

/// The latest revisions that this process has seen the database at, each with the last time that it did. They
/// narrow down when a commit was made that left no diff.
#[derive(Debug, Default)]
pub struct Sightings(Mutex<VecDeque<(i64, Time)>>);

impl Sightings {
    pub fn note(&self, revision: i64, at: Time) {
        let mut seen = self.0.lock();
        seen.retain(|(earlier, _)| *earlier < revision);
        if seen.len() == SIGHTINGS_KEPT {
            seen.pop_front();
        }
        seen.push_back((revision, at));
    }

    /// The last time at which nothing after `revision` had been committed.
    fn last_at(&self, revision: i64) -> Option<Time> {
        self.0.lock().iter().rev().find(|(seen, _)| *seen <= revision).map(|(_, at)| *at)
    }
}

/// The last row of `diffs` or of `snapshots`, up to a revision.
async fn last_of(
    connection: &mut Connection,
    table: &'static str,
    revision: i64,
) -> Result<Option<Position>> {
    let last = sql("SELECT revision, at, total_size FROM ").push(table).push(" WHERE revision <= ");
    let last =
        last.bind(&revision).push(" ORDER BY revision DESC LIMIT 1").first(connection).await?;
    Ok(last.map(|(revision, at, total_size)| Position { revision, at, total_size }))
}

/// Writes the diff of a commit after the `last` one, in that commit's transaction.
pub(crate) fn log(
    script: &mut Script,
    sightings: &Sightings,
    last: Option<Position>,
    Commit { at, before, after, .. }: &Commit,
) -> Result<Position> {
    let last = catch_up(script, sightings, last, before, *at)?;
    append(script, last, after, *at, &Diff::between(before, after), None)
}

/// Brings the diffs up to a state, under the revision lock. They lag only after a commit by a server of an
/// earlier release, or if there are none yet.
pub(crate) fn catch_up(
    script: &mut Script,
    sightings: &Sightings,
    last: Option<Position>,
    state: &State,
    now: Time,
) -> Result<Position> {
    match last {
        Some(last) if last.revision == state.cloud.revision => Ok(last),
        Some(last) => {
            let from = sightings.last_at(last.revision).map_or(last.at, |seen| seen.max(last.at));
            let diff = Diff::since(last.revision, state);
            append(script, last, state, now, &diff, Some(from))
        }
        None => {
            let start = Position { revision: state.cloud.revision, at: now, total_size: 0 };
            let first = append(script, start, state, now, &Diff::default(), None)?;
            put_snapshot(script, first, serde_json::to_string(&Diff::snapshot(state))?);
            Ok(first)
        }
    }
}

fn append(
    script: &mut Script,
    last: Position,
    state: &State,
    at: Time,
    diff: &Diff,
    untimed_from: Option<Time>,
) -> Result<Position> {
    let (revision, at, size) = (state.cloud.revision, at.max(last.at), diff.size());
    let total_size = last.total_size + size + if size == 0 { 1 } else { COST_OF_A_ROW };
    let row = DiffRow {
        revision,
        at,
        total_size,
        untimed_from,
        down_since: diff.down_since(),
        diff: (size > 0).then(|| serde_json::to_string(diff)).transpose()?,
    };
    script.put::<DiffRow>(&[row]);
    Ok(Position { revision, at, total_size })
}

fn put_snapshot(script: &mut Script, of: Position, diff: String) {
    let Position { revision, at, total_size } = of;
    script.put::<SnapshotRow>(&[SnapshotRow { revision, at, total_size, diff }]);
}

/// What the history lacks of a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    Nothing,
    /// See [`crate::Transaction::log_untimed`].
    Diff,
    Snapshot,
}

/// A snapshot is also due if the last is older than `longest` and the topology has changed since, because only
/// what comes before a snapshot can be purged.
pub async fn due(store: &Store, state: &State, longest: Duration) -> Result<Due> {
    let (connection, revision) = (&mut store.connection().await?, state.cloud.revision);
    if last_of(connection, "diffs", i64::MAX).await?.is_none_or(|it| it.revision < revision) {
        return Ok(Due::Diff);
    }
    let diff = last_of(connection, "diffs", revision).await?.filter(|it| it.revision == revision);
    let (Some(diff), Some(snapshot)) = (diff, last_of(connection, "snapshots", i64::MAX).await?)
    else {
        return Ok(Due::Nothing);
    };
    let size = diff.total_size.saturating_sub(snapshot.total_size);
    let mut is_due = size >= state.agents.len().max(LEAST_BETWEEN_SNAPSHOTS);
    if !is_due && size > 0 && store.now().since(snapshot.at) > longest {
        let changes = sql("SELECT COUNT(*) FROM diffs WHERE diff IS NOT NULL AND revision > ");
        is_due = changes.bind(&snapshot.revision).value(connection).await?;
    }
    Ok(if is_due { Due::Snapshot } else { Due::Nothing })
}

/// Stores the snapshot of a revision that has a diff of its own. It takes no revision lock.
pub async fn store_snapshot(store: &Store, revision: i64, snapshot: &Diff) -> Result<()> {
    let (json, connection) = (serde_json::to_string(snapshot)?, &mut store.connection().await?);
    store.backend.begin_write(connection).await?;
    let last = last_of(connection, "diffs", revision).await?;
    let mut script = Script::on(connection);
    if let Some(diff) = last.filter(|it| it.revision == revision) {
        put_snapshot(&mut script, diff, json);
    }
    script.commit().await
}
