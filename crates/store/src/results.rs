//! Results and replies. They bypass the revision counter: only an agent's own streams are locked.

use roost_model::{AgentName, CheckName, CheckResult, CheckStatus, Page, Paging, Time};
use uuid::Uuid;

use crate::connection::Connection;
use crate::sql::{BATCH, Record, Sql, insert, page, put, select, sql};
use crate::{LatestRow, MonitorChangeRow, ReplyRow, Result, ResultRow, Store, StreamRow};

/// A transaction that holds the marks of some streams. Dropping it rolls it back.
#[derive(Debug)]
pub struct Intake {
    connection: Connection,
}

impl Store {
    /// Locks streams, adding those that are new, and returns them as they are on record. They must be
    /// distinct and sorted by key, so that two servers cannot deadlock.
    pub async fn begin_intake(&self, streams: &[StreamRow]) -> Result<(Intake, Vec<StreamRow>)> {
        let mut connection = self.connection().await?;
        self.backend.begin_write(&mut connection).await?;
        let mut locked = Vec::new();
        for batch in streams.chunks(BATCH) {
            let lock = insert::<StreamRow>(&connection, batch)
                .push("DO UPDATE SET mark = streams.mark RETURNING ");
            let lock = lock.separated(StreamRow::COLUMNS, ", ", |sql, column| sql.push(column));
            locked.extend(lock.all::<StreamRow>(&mut connection).await?);
        }
        Ok((Intake { connection }, locked))
    }

    /// An agent's results, newest first.
    pub async fn results(
        &self,
        agent: &AgentName,
        check: Option<&CheckName>,
        paging: Paging,
    ) -> Result<Page<CheckResult>> {
        let filter = |all: Sql| narrow(all, Some(agent), check);
        let rows = page::<ResultRow>(
            &mut self.connection().await?,
            filter,
            "stream DESC, seq DESC",
            paging,
        )
        .await?;
        Ok(rows.map(CheckResult::from))
    }

    /// The latest results: of one agent, of one check, or all.
    pub async fn latest(
        &self,
        agent: Option<&AgentName>,
        check: Option<&CheckName>,
    ) -> Result<Vec<LatestRow>> {
        narrow(select::<LatestRow>(), agent, check).all(&mut self.connection().await?).await
    }

    /// Only the statuses of the latest results, which is far less to read.
    pub async fn statuses(
        &self,
        check: Option<&CheckName>,
    ) -> Result<Vec<(CheckName, AgentName, CheckStatus)>> {
        let statuses =
            narrow(sql("SELECT check_name, agent, status FROM latest_results"), None, check);
        statuses.all(&mut self.connection().await?).await
    }

    pub async fn streams(&self, agent: &AgentName) -> Result<Vec<StreamRow>> {
        narrow(select::<StreamRow>(), Some(agent), None).all(&mut self.connection().await?).await
    }

    /// The agents that have dropped results since a time, in order of name.
    pub async fn droppers(&self, since: Time) -> Result<Vec<AgentName>> {
        let droppers = sql("SELECT DISTINCT agent FROM streams WHERE dropped_at > ")
            .bind(&since)
            .push(" ORDER BY agent");
        let rows = droppers.all(&mut self.connection().await?).await?;
        Ok(rows.into_iter().map(|(agent,)| agent).collect())
    }

    /// A monitor's changes, newest first.
    pub async fn monitor_changes(
        &self,
        check: Uuid,
        paging: Paging,
    ) -> Result<Page<MonitorChangeRow>> {
        page(
            &mut self.connection().await?,
            |all| all.push(" WHERE check_id = ").bind(&check),
            "rev DESC",
            paging,
        )
        .await
    }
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
        let connection = &mut self.connection;
        put::<StreamRow>(connection, streams).await?;
        put::<ResultRow>(connection, results).await?;
        for batch in latest.chunks(BATCH) {
            // A delivery over an old link can be committed after one over the new.
            let newer = insert::<LatestRow>(connection, batch).push(
                "DO UPDATE SET stream = excluded.stream, seq = excluded.seq, at = excluded.at, \
                     status = excluded.status, output = excluded.output, metrics = excluded.metrics, \
                     stored_at = excluded.stored_at, failures = excluded.failures, \
                     since = CASE latest_results.status WHEN excluded.status THEN latest_results.since \
                             ELSE excluded.since END \
                 WHERE latest_results.stream <> excluded.stream OR latest_results.seq < excluded.seq",
            );
            newer.run(connection).await?;
        }
        for batch in replies.chunks(BATCH) {
            insert::<ReplyRow>(connection, batch).push("DO NOTHING").run(connection).await?;
        }
        connection.commit().await
    }
}
