//! What an incident report reads of a range of time, and the record of lost results.

use std::ops::Range;
use std::time::Duration;

use roost_model::{AgentName, Page, Paging, Time, millis};
use roost_state::incident_report::{DELAYED, Delays};

use crate::connection::Connection;
use crate::sql::{Sql, page, record, select, sql};
use crate::{FailoverRow, NotificationRow, Result, Store, StreamRow, TermRow};

/// Results from this long around a range show how quickly an agent delivers when all is well.
const SURROUNDINGS: Duration = Duration::from_mins(5);

record! {
    pub struct LossRow in "result_losses" by "agent, stream, total" {
        pub agent: AgentName,
        pub lost: u64,
    }
}

fn between(sql: Sql, column: &'static str, range: &Range<Time>) -> Sql {
    sql.push(" WHERE ")
        .push(column)
        .push(" BETWEEN ")
        .bind(&range.start)
        .push(" AND ")
        .bind(&range.end)
}

/// The failovers that began in a range, oldest first. One may have been noticed only later.
pub async fn failovers(
    store: &Store,
    range: &Range<Time>,
    paging: Paging,
) -> Result<Page<FailoverRow>> {
    let filter = |all: Sql| {
        all.push(" WHERE at >= ").bind(&range.start).push(" AND moves_since <= ").bind(&range.end)
    };
    page(&mut store.connection().await?, filter, "id", paging).await
}

/// The terms that began in a range and the last one before it, oldest first.
pub async fn terms(store: &Store, range: &Range<Time>) -> Result<Vec<TermRow>> {
    let terms = select::<TermRow>().push(" WHERE began_at <= ").bind(&range.end);
    let terms =
        terms.push(" AND epoch >= (SELECT COALESCE(MAX(epoch), 0) FROM terms WHERE began_at <= ");
    terms.bind(&range.start).push(") ORDER BY epoch").all(&mut store.connection().await?).await
}

/// The notifications that were queued in a range, oldest first.
pub async fn notifications(store: &Store, range: &Range<Time>) -> Result<Page<NotificationRow>> {
    let filter = |all| between(all, "queued_at", range);
    page(&mut store.connection().await?, filter, "rev, place", Paging::LONGEST).await
}

/// The delays of the results that were stored in a range.
///
/// A result is dated by its agent's clock, which can be anything. So its delay is how much longer it took than the
/// quickest of that agent's results.
pub async fn delays(store: &Store, range: &Range<Time>) -> Result<Delays> {
    let lags = sql(
        "SELECT COUNT(*), COUNT(DISTINCT agent), COALESCE(MAX(delay), 0) FROM (SELECT agent, stored_at, \
         stored_at - at - MIN(stored_at - at) OVER (PARTITION BY agent) AS delay FROM results",
    );
    let around = range.start - SURROUNDINGS..range.end + SURROUNDINGS;
    let within = between(between(lags, "stored_at", &around).push(") lags"), "stored_at", range);
    let delayed = within.push(" AND delay >= ").bind(&millis(DELAYED));
    let (results, agents, longest_ms) = delayed.one(&mut store.connection().await?).await?;
    Ok(Delays { results, agents, longest_ms })
}

/// How many results each agent was found to have lost in a range, the most first.
pub async fn losses(store: &Store, range: &Range<Time>) -> Result<Vec<(AgentName, u64)>> {
    let sums =
        between(sql("SELECT agent, CAST(SUM(lost) AS BIGINT) FROM result_losses"), "at", range);
    sums.push(" GROUP BY agent ORDER BY 2 DESC, agent").all(&mut store.connection().await?).await
}

/// Records what a stream has dropped beyond what its stored row says.
pub(crate) async fn record_loss(connection: &mut Connection, stream: &StreamRow) -> Result<()> {
    let StreamRow { agent, id, dropped, heard_at, .. } = stream;
    let loss = sql("INSERT INTO result_losses (agent, stream, total, at, lost) SELECT agent, id, ")
        .bind(dropped)
        .push(", ")
        .bind(heard_at)
        .push(", ")
        .bind(dropped)
        .push(" - dropped FROM streams WHERE agent = ")
        .bind(agent)
        .push(" AND id = ")
        .bind(id)
        .push(" AND dropped < ")
        .bind(dropped);
    loss.push(" ON CONFLICT DO NOTHING").run(connection).await.map(drop)
}
