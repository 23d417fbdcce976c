//! Reads the timeline from the tables that hold its parts.

mod search;
mod sources;

use std::ops::RangeInclusive;

use roost_model::search::{Search, TimelineField};
use roost_model::{AgentName, Blackout, EntryKind, Event, EventKind, ServerName, Time, millis};
use roost_state::State;
use roost_state::outage_events::lasting_outages;
use sqlx::any::AnyRow;

use self::search::Searched;
pub use self::sources::AFTER_SILENCE;
use self::sources::source;
pub(crate) use self::sources::with_outages;
use crate::availability::overlapping;
use crate::column::Column;
use crate::events::EventRow;
use crate::sql::{FromRow, Sql, select, sql};
use crate::{Result, Store, TermRow, WindowRunRow};

/// Things of one kind and cause within this many milliseconds are counted by the database, and not read singly.
const SLOT_MS: &str = "5000";

/// A range of time with both its ends, and a search.
#[derive(Debug)]
pub struct Selection {
    pub from: Time,
    pub to: Time,
    pub search: Search<TimelineField>,
}

/// A long time without a server that has yet to end. No table holds it, so the caller gives it.
#[derive(Debug)]
pub struct LastingOutage {
    pub agent: AgentName,
    pub server: ServerName,
    pub began_at: Time,
    pub length_ms: u64,
}

impl LastingOutage {
    /// Those that began in a range.
    pub fn within(state: &State, range: RangeInclusive<Time>, now: Time) -> Vec<Self> {
        let within = lasting_outages(state, now).filter(|(_, it)| range.contains(&it.began_at));
        Vec::from_iter(within.map(|(agent, outage)| Self {
            agent: agent.clone(),
            server: outage.server,
            began_at: outage.began_at,
            length_ms: millis(now.since(outage.began_at)),
        }))
    }
}

impl Selection {
    fn within(&self, sql: Sql) -> Sql {
        sql.push(" WHERE at >= ").bind(&self.from).push(" AND at <= ").bind(&self.to)
    }
}

/// One or more moves, alerts, notifications or windows. Of several, each text is the least.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tally {
    pub id: String,
    pub cause: String,
    /// The term of a search that narrows the cause down, such as `from:east-1`. It may be empty.
    pub scope: String,
    /// It tells the moves of one failover from those of the same server's next.
    pub generation: i64,
    pub at: Time,
    pub until: Time,
    pub count: usize,
    /// The name of the agent, the rule or the window.
    pub subject: Option<String>,
    pub origin: Option<String>,
    /// The least and the greatest name of the servers that were moved to.
    pub targets: [Option<String>; 2],
    pub summary: Option<String>,
    pub detail: Option<String>,
    pub actor: Option<String>,
    /// The longest time without a server in milliseconds, or 1 if any alert is critical.
    pub worst: u64,
}

impl FromRow for Tally {
    fn from_row(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: Column::read(row, 0)?,
            cause: Column::read(row, 1)?,
            scope: Column::read(row, 2)?,
            generation: Column::read(row, 3)?,
            at: Column::read(row, 4)?,
            until: Column::read(row, 5)?,
            count: Column::read(row, 6)?,
            subject: Column::read(row, 7)?,
            origin: Column::read(row, 8)?,
            targets: [Column::read(row, 9)?, Column::read(row, 10)?],
            summary: Column::read(row, 11)?,
            detail: Column::read(row, 12)?,
            actor: Column::read(row, 13)?,
            worst: Column::read(row, 14)?,
        })
    }
}

/// The newest tallies of one kind, newest first. With `each`, every tally is of one thing.
pub async fn tallies(
    store: &Store,
    kind: EntryKind,
    selection: &Selection,
    lasting: &[LastingOutage],
    each: bool,
    most: usize,
) -> Result<Vec<Tally>> {
    let connection = &mut store.connection().await?;
    let mut columns = sql(
        "SELECT MIN(id), cause, scope, generation, MIN(at), MAX(at), COUNT(*), MIN(subject), \
         MIN(origin), MIN(target), MAX(target), MIN(summary), MIN(detail), MIN(actor), MAX(worst) FROM (",
    );
    if kind == EntryKind::LinkLost {
        columns = with_outages(columns, connection, lasting)?;
    }
    let rows = selection.within(source(columns, kind, store.kind()).push(") entries"));
    let rows = Searched::Others(kind).narrow(rows, &selection.search, store.kind());
    let rows = rows.push(" GROUP BY cause, scope, generation, ");
    let rows = if each { rows.push("id") } else { rows.push("at / ").push(SLOT_MS) };
    let rows = rows.push(" ORDER BY MIN(at) DESC, MIN(id) LIMIT ").bind(&most);
    rows.all(connection).await
}

/// The newest events, newest first.
pub async fn events(store: &Store, selection: &Selection, most: usize) -> Result<Vec<Event>> {
    read_events(store, matching_events(store, selection).push(" ORDER BY id DESC"), most).await
}

/// The events that began a failover, that are of one of `kinds`, or that are people's changes. The first come first.
pub async fn marked_events(
    store: &Store,
    selection: &Selection,
    kinds: &[EventKind],
    most: usize,
) -> Result<Vec<Event>> {
    let marked = matching_events(store, selection)
        .push(" AND kind NOT IN (")
        .bind_each([EventKind::SignedIn, EventKind::SignedOut])
        .push(") AND (failover = id OR actor NOT IN (SELECT name FROM servers) OR kind IN (")
        .bind_each(kinds.iter().copied())
        .push(")) ORDER BY CASE WHEN failover = id THEN 0 ELSE 1 END, id DESC");
    read_events(store, marked, most).await
}

fn matching_events(store: &Store, selection: &Selection) -> Sql {
    Searched::Events.narrow(selection.within(select::<EventRow>()), &selection.search, store.kind())
}

async fn read_events(store: &Store, rows: Sql, most: usize) -> Result<Vec<Event>> {
    let rows = rows.push(" LIMIT ").bind(&most);
    let rows: Vec<EventRow> = rows.all(&mut store.connection().await?).await?;
    Ok(rows.into_iter().map(Event::from).collect())
}

/// The terms that may overlap a range, oldest first.
pub async fn terms(store: &Store, from: Time, to: Time) -> Result<Vec<TermRow>> {
    let terms = select::<TermRow>().push(" WHERE began_at <= ").bind(&to);
    let terms =
        terms.push(" AND epoch >= (SELECT COALESCE(MAX(epoch), 0) FROM terms WHERE began_at <= ");
    terms.bind(&from).push(") ORDER BY epoch").all(&mut store.connection().await?).await
}

/// The blackouts that overlap a range, oldest first.
pub async fn blackouts(store: &Store, from: Time, to: Time) -> Result<Vec<Blackout>> {
    overlapping::<Blackout>(from, to).all(&mut store.connection().await?).await
}

/// The same for the runs of maintenance windows.
pub async fn window_runs(store: &Store, from: Time, to: Time) -> Result<Vec<WindowRunRow>> {
    overlapping::<WindowRunRow>(from, to).all(&mut store.connection().await?).await
}

/// The time of the oldest record that the timeline shows.
pub async fn oldest(store: &Store) -> Result<Option<Time>> {
    let oldest = sql("SELECT MIN(at) FROM (SELECT MIN(at) AS at FROM events \
         UNION ALL SELECT MIN(at) FROM mode_changes UNION ALL SELECT MIN(at) FROM snapshots) oldest");
    oldest.value(&mut store.connection().await?).await
}
