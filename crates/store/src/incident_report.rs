//! What an incident report reads of a range of time, and the record of lost results.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::Duration;

use roost_model::{AgentName, CheckStatus, Page, Paging, Time, millis};
use roost_state::incident_report::{DELAYED, OwnResults, ResultFigures};
use tokio::time::timeout;

use crate::connection::{Connection, DEADLINE};
use crate::sql::{Sql, json_elements, page, record, select, sql};
use crate::{FailoverRow, NotificationRow, Result, ResultRow, Store, StreamRow, TermRow, chunks};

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

/// The figures of a report's `own` results among those that were stored in a range.
///
/// A result is dated by its agent's clock, which can be anything. So its delay is how much longer it took than the
/// quickest of that agent's results.
pub async fn result_figures(
    store: &Store,
    range: &Range<Time>,
    own: &OwnResults<'_>,
) -> Result<ResultFigures> {
    timeout(DEADLINE, scan_results(store, range, own)).await?
}

async fn scan_results(
    store: &Store,
    range: &Range<Time>,
    own: &OwnResults<'_>,
) -> Result<ResultFigures> {
    let mut quickest = HashMap::<AgentName, i64>::new();
    let around = range.start - SURROUNDINGS..=range.end + SURROUNDINGS;
    chunks::scan(store, around, |result| {
        let lag = lag_ms(&result);
        quickest.entry(result.agent).and_modify(|least| *least = lag.min(*least)).or_insert(lag);
    })
    .await?;

    let ends = HashMap::<_, _>::from_iter(own.alerts.iter().filter_map(|it| {
        Some((it.subject.agent.as_ref().zip(it.subject.check.as_ref())?, it.resolved_at?))
    }));
    let (mut figures, mut agents) = (ResultFigures::default(), HashSet::new());
    chunks::scan(store, range.start..=range.end, |result| {
        let lag = lag_ms(&result);
        let delay = quickest.get(&result.agent).map_or(0, |least| lag.max(*least).abs_diff(*least));
        let ran_at = result.stored_at - Duration::from_millis(delay);
        if !own.ran.contains(&ran_at) {
            return;
        }
        if result.status != CheckStatus::Ok
            && ends.get(&(&result.agent, &result.check_name)).is_some_and(|end| ran_at <= *end)
        {
            figures.last_bad_at = figures.last_bad_at.max(Some(ran_at));
        }
        if delay >= millis(DELAYED) {
            figures.delayed += 1;
            figures.longest_delay_ms = figures.longest_delay_ms.max(delay);
            agents.insert(result.agent);
        }
    })
    .await?;
    Ok(ResultFigures { delayed_agents: agents.len(), ..figures })
}

fn lag_ms(result: &ResultRow) -> i64 {
    result.stored_at.millis().saturating_sub(result.at.millis())
}

/// How many results each agent was found to have lost in a range, the most first.
pub async fn losses(store: &Store, range: &Range<Time>) -> Result<Vec<(AgentName, u64)>> {
    let sums =
        between(sql("SELECT agent, CAST(SUM(lost) AS BIGINT) FROM result_losses"), "at", range);
    sums.push(" GROUP BY agent ORDER BY 2 DESC, agent").all(&mut store.connection().await?).await
}

/// Records what streams have just dropped, beyond what their stored rows say.
pub(crate) async fn record_losses(
    connection: &mut Connection,
    streams: &[StreamRow],
) -> Result<()> {
    let dropping = Vec::from_iter(streams.iter().filter_map(|it| {
        let told = (it.agent.as_str(), it.id, it.dropped, it.heard_at.millis());
        (it.dropped_at == Some(it.heard_at)).then_some(told)
    }));
    if dropping.is_empty() {
        return Ok(());
    }
    let [elements, end] = json_elements(connection);
    let losses = sql("INSERT INTO result_losses (agent, stream, total, at, lost) \
         SELECT agent, id, total, at, total - dropped FROM (SELECT value ->> 0 AS name, \
         CAST(value ->> 1 AS BIGINT) AS stream, CAST(value ->> 2 AS BIGINT) AS total, \
         CAST(value ->> 3 AS BIGINT) AS at FROM ");
    let losses = losses.push(elements).bind(&serde_json::to_string(&dropping)?).push(end).push(
        ") told JOIN streams ON agent = name AND id = stream WHERE dropped < total ON CONFLICT DO NOTHING",
    );
    losses.run(connection).await.map(drop)
}
