//! The record of failovers, with what later became known of each.

use std::time::Duration;

use roost_model::{FailoverCause, Page, Paging};

use crate::connection::Connection;
use crate::sql::{select, sorted_page, sql};
use crate::{FailoverFacts, FailoverRow, Result, Store, TermRow};

/// The failovers, newest first, with repeats counted over `window`.
pub async fn list(store: &Store, window: Duration, paging: Paging) -> Result<Page<FailoverFacts>> {
    let connection = &mut store.connection().await?;
    let agent_count = match connection.driver() {
        Some(<sqlx::Sqlite as sqlx::Database>::NAME) => "evidence ->> 'agent_count'",
        _ => "CAST(CAST(evidence AS json) ->> 'agent_count' AS BIGINT)",
    };
    let keys = [
        ("at", "id"),
        ("server", "LOWER(server)"),
        ("cause", "cause"),
        ("actor", "LOWER(actor)"),
        ("succession.epoch", "epoch"),
        ("evidence.agent_count", agent_count),
    ];
    let Page { items, total } =
        sorted_page(connection, |all| all, &keys, "id DESC", paging).await?;
    Ok(Page { items: facts_of(connection, items, window).await?, total })
}

pub async fn read(store: &Store, id: i64, window: Duration) -> Result<Option<FailoverFacts>> {
    let connection = &mut store.connection().await?;
    let rows = select::<FailoverRow>().push(" WHERE id = ").bind(&id).all(connection).await?;
    Ok(facts_of(connection, rows, window).await?.pop())
}

async fn facts_of(
    connection: &mut Connection,
    rows: Vec<FailoverRow>,
    window: Duration,
) -> Result<Vec<FailoverFacts>> {
    let ids = || rows.iter().map(|row| row.id);
    let (Some(newest), Some(oldest)) = (ids().max(), ids().min()) else { return Ok(Vec::new()) };

    let epochs = || rows.iter().filter_map(|row| row.epoch);
    let terms = select::<TermRow>().push(" WHERE epoch BETWEEN ").bind(&epochs().min());
    let terms: Vec<TermRow> =
        terms.push(" AND ").bind(&epochs().max().map(|e| e + 1)).all(connection).await?;
    let term = |epoch: Option<i64>| terms.iter().find(|term| Some(term.epoch) == epoch).cloned();

    let repeats = sql("SELECT this.id, COUNT(*) FROM failovers this JOIN failovers other \
                       ON other.id <= this.id AND other.at > this.at - ")
    .bind(&roost_model::millis(window))
    .push(" AND (other.server = this.server OR this.epoch IS NOT NULL AND other.epoch IS NOT NULL)")
    .push(" WHERE other.cause IN (")
    .bind_each(FailoverCause::ALL.iter().copied().filter(|cause| !cause.is_planned()))
    .push(") AND this.id BETWEEN ")
    .bind(&oldest)
    .push(" AND ")
    .bind(&newest)
    .push(" GROUP BY this.id");
    let repeats: Vec<(i64, u32)> = repeats.all(connection).await?;

    let facts = |row: FailoverRow| FailoverFacts {
        ended: term(row.epoch),
        followed: term(row.epoch.map(|epoch| epoch + 1)),
        repeats: repeats.iter().find(|(id, _)| *id == row.id).map_or(0, |(_, repeats)| *repeats),
        row,
    };
    Ok(rows.into_iter().map(facts).collect())
}
