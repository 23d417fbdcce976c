//! Results and replies. They bypass the revision counter: only an agent's own streams are locked.
//!
//! The database indexes the latest results that are not ok, and the overview and alerting read only those. A result
//! that fails to come causes no write, so the master has the database search for overdue ones. `/metrics` reads one
//! row for each check on each agent, since it prints a series for each.

use roost_model::{AgentName, CheckName, CheckStatus, Page, Paging, Time};
use uuid::Uuid;

use crate::connection::Connection;
use crate::sql::{BATCH, Sql, columns, insert, select, sorted_page, sql};
use crate::{
    Error, LatestRow, MonitorChangeRow, ReplyRow, Result, ResultRow, Store, StreamRow, chunks,
    incident_report,
};

/// A transaction that holds the marks of some streams. Dropping it rolls it back.
#[derive(Debug)]
pub struct Intake {
    connection: Connection,
}

/// Locks streams, adding those that are new, and returns them as they are on record. They must be
/// distinct and sorted by key, so that two servers cannot deadlock.
pub async fn begin_intake(
    store: &Store,
    streams: &[StreamRow],
) -> Result<(Intake, Vec<StreamRow>)> {
    let mut connection = store.connection().await?;
    store.backend.begin_intake(&mut connection).await?;
    let mut locked = Vec::new();
    if !streams.is_empty() {
        let lock = insert::<StreamRow>(&connection, streams)
            .push("DO UPDATE SET mark = streams.mark RETURNING ");
        locked = columns::<StreamRow>(lock).all::<StreamRow>(&mut connection).await?;
    }
    Ok((Intake { connection }, locked))
}

/// Writes these results to every table that a delivery does, and rolls that back.
pub async fn try_storing(store: &Store, results: &[ResultRow]) -> Result<()> {
    let Some(first) = results.first() else { return Ok(()) };
    let streams = [StreamRow {
        agent: first.agent.clone(),
        id: first.stream,
        first_seq: 1,
        last_seq: 0,
        mark: 0,
        dropped: 0,
        dropped_at: None,
        heard_at: first.stored_at,
    }];
    let (mut intake, _) = begin_intake(store, &streams).await?;
    intake.write(&[], results, &[LatestRow::new(first.clone())], &[]).await?;
    intake.connection.roll_back().await
}

/// The latest results: of one agent, of one check, or all.
pub async fn latest(
    store: &Store,
    agent: Option<&AgentName>,
    check: Option<&CheckName>,
) -> Result<Vec<LatestRow>> {
    narrow(select::<LatestRow>(), agent, check).all(&mut store.connection().await?).await
}

/// Only the statuses of the latest results and when each was stored, which is far less to read.
pub async fn statuses(
    store: &Store,
    check: Option<&CheckName>,
) -> Result<Vec<(CheckName, AgentName, CheckStatus, Time)>> {
    let statuses =
        narrow(sql("SELECT check_name, agent, status, stored_at FROM latest_results"), None, check);
    statuses.all(&mut store.connection().await?).await
}

/// The latest results that are not ok or that flap. An index holds just these.
pub async fn troubles(store: &Store) -> Result<Vec<LatestRow>> {
    let troubles = select::<LatestRow>().push(" WHERE status <> 'ok' OR flapping = 1");
    troubles.all(&mut store.connection().await?).await
}

/// The latest results that were stored before their check's time in `stale_before`. With no agents to look
/// `among`, the database looks at every row.
pub async fn overdue(
    store: &Store,
    stale_before: &[(CheckName, Time)],
    among: Option<&[AgentName]>,
) -> Result<Vec<LatestRow>> {
    if stale_before.is_empty() || among.is_some_and(<[_]>::is_empty) {
        return Ok(Vec::new());
    }
    let when = |sql: Sql, (check, at): &(CheckName, Time)| {
        sql.push("WHEN ").bind(check).push(" THEN ").bind(at)
    };
    let mut overdue = select::<LatestRow>().push(" WHERE stored_at < CASE check_name ");
    overdue = overdue.separated(stale_before, " ", when).push(" END");
    if let Some(agents) = among.filter(|agents| agents.len() <= BATCH) {
        overdue = overdue.push(" AND agent IN (").bind_each(agents.iter().cloned()).push(")");
    }
    overdue.all(&mut store.connection().await?).await
}

/// An agent's streams. Those of an earlier agent of that name are not among them.
pub async fn streams(store: &Store, agent: &AgentName) -> Result<Vec<StreamRow>> {
    let own = narrow(select::<StreamRow>(), Some(agent), None)
        .push(" AND heard_at >= (SELECT enrolled_at FROM agents WHERE name = agent)");
    own.all(&mut store.connection().await?).await
}

/// The agents that have dropped results since a time, in order of name.
pub async fn dropping_agents(store: &Store, since: Time) -> Result<Vec<AgentName>> {
    let dropping_agents =
        sql("SELECT DISTINCT agent FROM streams WHERE dropped_at > ").bind(&since).push(
            " AND dropped_at >= (SELECT enrolled_at FROM agents WHERE name = agent) ORDER BY agent",
        );
    let rows = dropping_agents.all(&mut store.connection().await?).await?;
    Ok(rows.into_iter().map(|(agent,)| agent).collect())
}

/// A monitor's changes, newest first.
pub async fn monitor_changes(
    store: &Store,
    check: Uuid,
    paging: Paging,
) -> Result<Page<MonitorChangeRow>> {
    let severity =
        "CASE status WHEN 'ok' THEN 0 WHEN 'unknown' THEN 1 WHEN 'warning' THEN 2 ELSE 3 END";
    let keys = [
        ("at", "rev"),
        ("status", severity),
        ("owner", "LOWER(owner)"),
        ("epoch", "epoch"),
        ("output", "LOWER(output)"),
    ];
    sorted_page(
        &mut store.connection().await?,
        |all| all.push(" WHERE check_id = ").bind(&check),
        &keys,
        "rev DESC",
        paging,
    )
    .await
}

fn narrow(all: Sql, agent: Option<&AgentName>, check: Option<&CheckName>) -> Sql {
    let sql = agent
        .into_iter()
        .fold(all.push(" WHERE TRUE"), |sql, agent| sql.push(" AND agent = ").bind(agent));
    check.into_iter().fold(sql, |sql, check| sql.push(" AND check_name = ").bind(check))
}

impl Intake {
    /// Stores results in the same commit that moves their marks, which is what makes a repeat harmless.
    pub async fn commit(
        mut self,
        streams: &[StreamRow],
        results: &[ResultRow],
        latest: &[LatestRow],
        replies: &[ReplyRow],
    ) -> Result<()> {
        self.write(streams, results, latest, replies).await?;
        self.connection.commit().await
    }

    /// One statement for each table, however large the batch, since the database may be far away.
    async fn write(
        &mut self,
        streams: &[StreamRow],
        results: &[ResultRow],
        latest: &[LatestRow],
        replies: &[ReplyRow],
    ) -> Result<()> {
        let connection = &mut self.connection;
        incident_report::record_losses(connection, streams).await?;
        if !streams.is_empty() {
            // Whatever the clock does, `heard_at` is no earlier than any of the stream's results. The purge needs that.
            let marks = insert::<StreamRow>(connection, streams).push(
                "DO UPDATE SET last_seq = excluded.last_seq, mark = excluded.mark, \
                 dropped = excluded.dropped, dropped_at = excluded.dropped_at, \
                 heard_at = CASE WHEN excluded.heard_at > streams.heard_at THEN excluded.heard_at \
                            ELSE streams.heard_at END",
            );
            marks.run(connection).await?;
        }
        chunks::add_fresh(connection, results).await?;
        if !latest.is_empty() {
            // A delivery over an old link can be committed after one over the new. A status that is as before may have
            // changed and changed back since the last result that was heard of, and then the agent says when.
            let newer = insert::<LatestRow>(connection, latest).push(
                "DO UPDATE SET stream = excluded.stream, seq = excluded.seq, at = excluded.at, \
                     status = excluded.status, output = excluded.output, metrics = excluded.metrics, \
                     stored_at = excluded.stored_at, failures = excluded.failures, \
                     worst = excluded.worst, flapping = excluded.flapping, \
                     since = CASE WHEN latest_results.status <> excluded.status \
                                    OR latest_results.stored_at < excluded.since AND excluded.since < excluded.stored_at \
                             THEN excluded.since ELSE latest_results.since END \
                 WHERE latest_results.stream <> excluded.stream OR latest_results.seq < excluded.seq",
            );
            newer.run(connection).await?;
        }
        if !replies.is_empty() {
            insert::<ReplyRow>(connection, replies).push("DO NOTHING").run(connection).await?;
        }
        Ok(())
    }
}

impl Error {
    /// Whether the database answered with an error, rather than not at all.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Database(sqlx::Error::Database(_)))
    }

    /// Whether it refused a value, rather than having trouble of its own such as a full disk.
    pub fn is_about_data(&self) -> bool {
        let Self::Database(sqlx::Error::Database(error)) = self else { return false };
        let code = error.code().unwrap_or_default();
        match code.parse::<u16>() {
            // SQLite's TOOBIG and CONSTRAINT, with any extension.
            Ok(number) if code.len() < 5 => matches!(number & 0xff, 18 | 19),
            // PostgreSQL's bad data, broken constraint, exceeded limit, and exception from a trigger.
            _ => ["22", "23", "54", "P0"].iter().any(|class| code.starts_with(class)),
        }
    }
}
