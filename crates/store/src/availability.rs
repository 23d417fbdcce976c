//! The records that availability is worked out from: outages, blackouts and the runs of maintenance windows.

use std::ops::Range;
use std::time::Duration;

use roost_model::{AgentName, Blackout, Time, millis};
use roost_state::availability::Records;

use crate::liveness::SHORTEST_BLACKOUT;
use crate::sql::{Record, Sql, insert, put, select, sql};
use crate::{
    AlertRow, Fenced, FormerAgentRow, MonitorChangeRow, MoveRow, Result, SeverityChangeRow, Store,
    Transaction, WindowRunRow, moves,
};

/// Since when the history is complete: the cloud's creation, or the end of what has been purged.
pub async fn complete_since(store: &Store) -> Result<Time> {
    let both = sql(
        "SELECT complete_since, (SELECT COALESCE(MIN(at), 0) FROM mode_changes) FROM history_marks",
    );
    let (purged, created): (Time, Time) = both.one(&mut store.connection().await?).await?;
    Ok(purged.max(created))
}

/// The rows with a `began_at` and an `ended_at` that overlap a range, oldest first.
pub(crate) fn overlapping<R: Record>(from: Time, to: Time) -> Sql {
    let ended_later = select::<R>().push(" WHERE ended_at > ").bind(&from);
    ended_later.push(" AND began_at < ").bind(&to).push(" ORDER BY began_at")
}

/// What bears on servers and on the agents, or on one `agent`.
pub async fn records(
    store: &Store,
    range: &Range<Time>,
    agent: Option<&AgentName>,
) -> Result<Records> {
    let mode_changes = moves::mode_changes(store, range.start).await?;
    let connection = &mut store.connection().await?;
    let moves = select::<MoveRow>().push(" WHERE at > ").bind(&range.start);
    let moves = agent.into_iter().fold(moves, |sql, agent| sql.push(" AND agent = ").bind(agent));
    let moves =
        moves.push(" AND (from_server IS NULL OR gap_ms > 0 AND at - gap_ms - unknown_ms < ");
    Ok(Records {
        moves: moves.bind(&range.end).push(") ORDER BY rev").all(connection).await?,
        blackouts: overlapping::<Blackout>(range.start, range.end).all(connection).await?,
        window_runs: overlapping::<WindowRunRow>(range.start, range.end).all(connection).await?,
        mode_changes,
        ..Records::default()
    })
}

/// The alerts that were open at some time in a range, oldest first.
pub async fn alerts(store: &Store, range: &Range<Time>) -> Result<Vec<AlertRow>> {
    let open = select::<AlertRow>()
        .push(" WHERE (resolved_at IS NULL OR resolved_at > ")
        .bind(&range.start);
    let open = open.push(") AND opened_at < ").bind(&range.end).push(" ORDER BY opened_at, id");
    open.all(&mut store.connection().await?).await
}

/// The changes of severity after a range began, oldest first. Those after its end tell what held in it.
pub async fn severity_changes(
    store: &Store,
    range: &Range<Time>,
) -> Result<Vec<SeverityChangeRow>> {
    let later = select::<SeverityChangeRow>().push(" WHERE at > ").bind(&range.start);
    later.push(" ORDER BY rev").all(&mut store.connection().await?).await
}

/// The agents that were enrolled at some time in a range and have since been removed, in the order of removal.
pub async fn former_agents(store: &Store, range: &Range<Time>) -> Result<Vec<FormerAgentRow>> {
    let later = select::<FormerAgentRow>().push(" WHERE removed_at > ").bind(&range.start);
    let mut rows: Vec<FormerAgentRow> =
        later.push(" ORDER BY removed_at").all(&mut store.connection().await?).await?;
    rows.retain(|row| row.agent.enrolled_at < range.end);
    rows.iter_mut().for_each(|row| row.agent.merge_labels());
    Ok(rows)
}

/// Each monitor's changes in a range and the last one before it, oldest first.
pub async fn monitor_changes(store: &Store, range: &Range<Time>) -> Result<Vec<MonitorChangeRow>> {
    let changes = select::<MonitorChangeRow>()
        .push(" WHERE at < ")
        .bind(&range.end)
        .push(" AND (at > ")
        .bind(&range.start)
        .push(" OR (check_id, rev) IN (SELECT check_id, MAX(rev) FROM monitor_changes WHERE at <= ")
        .bind(&range.start)
        .push(" GROUP BY check_id)) ORDER BY rev");
    changes.all(&mut store.connection().await?).await
}

/// The runs of windows that began before this are on record, or past the retention.
pub async fn windows_recorded_until(store: &Store) -> Result<Time> {
    let latest = sql("SELECT COALESCE(MAX(began_at), 0) FROM window_runs");
    let latest: Time = latest.value(&mut store.connection().await?).await?;
    Ok(latest.max(complete_since(store).await?))
}

/// When a revision was committed or, if the change log lacks it, the first that it has after it.
pub async fn committed_by(store: &Store, revision: i64) -> Result<Option<Time>> {
    let first = sql("SELECT at FROM commits WHERE revision >= ").bind(&revision);
    let first = first.push(" ORDER BY revision LIMIT 1");
    Ok(first.first(&mut store.connection().await?).await?.map(|(at,)| at))
}

/// Appends the condition that a move ended an outage of at least this `length`, of which no event has told.
fn untold(sql: Sql, length: Duration) -> Sql {
    let long = sql.push(" WHERE from_server IS NOT NULL AND gap_ms >= ").bind(&millis(length));
    long.push(" AND rev > (SELECT outages_told FROM history_marks)")
}

/// When the first and the last of the untold outages ended, if any has ended after a revision.
pub async fn untold_outages(
    store: &Store,
    length: Duration,
    after: i64,
) -> Result<Option<(Time, Time)>> {
    let ends = untold(
        sql("SELECT COUNT(*), COALESCE(MIN(at), 0), COALESCE(MAX(at), 0) FROM moves"),
        length,
    );
    let ends = ends.push(" AND rev > ").bind(&after);
    let (count, first, last): (u64, Time, Time) = ends.one(&mut store.connection().await?).await?;
    Ok((count > 0).then_some((first, last)))
}

impl Transaction {
    /// The moves that ended the untold outages. They count as told once this commits.
    pub async fn take_untold_outages(&mut self, length: Duration) -> Result<Vec<MoveRow>> {
        let arrivals = untold(select::<MoveRow>(), length).all(&mut self.connection).await?;
        let mark = sql("UPDATE history_marks SET outages_told = (SELECT revision FROM cloud)");
        mark.run(&mut self.connection).await.map(|_| arrivals)
    }

    /// The last blackout within a range. A short range has none, which spares a quick verdict the query.
    pub async fn last_blackout(
        &mut self,
        Range { start, end }: Range<Time>,
    ) -> Result<Option<Blackout>> {
        if end.since(start) < SHORTEST_BLACKOUT {
            return Ok(None);
        }
        Ok(overlapping::<Blackout>(start, end).all(&mut self.connection).await?.pop())
    }

    /// Says whether the blackout is news: several servers can notice the same.
    pub async fn add_blackout(&mut self, blackout: Blackout) -> Result<bool> {
        let add = insert::<Blackout>(&self.connection, &[blackout]).push("DO NOTHING");
        Ok(add.run(&mut self.connection).await? > 0)
    }
}

impl Fenced {
    /// Ends the runs that are on record as lasting beyond `now`, and adds these.
    pub async fn replace_window_runs(&mut self, runs: &[WindowRunRow], now: Time) -> Result<()> {
        let end = sql("UPDATE window_runs SET ended_at = ").bind(&now).push(" WHERE ended_at > ");
        end.bind(&now).run(&mut self.connection).await?;
        put::<WindowRunRow>(&mut self.connection, runs).await
    }
}
