//! The history of where agents went, and of which mode each server was in.

use std::time::Duration;

use roost_model::{Arrivals, Move, MoveQuery, Page, Paging, Time};

use crate::sql::{Sql, select, sorted_page, sql};
use crate::{FailoverRow, ModeChangeRow, MoveRow, Result, Store};

/// An agent last heard from its server up to this long before the server's last heartbeat.
const LAST_HEARD: Duration = Duration::from_secs(2);

/// Appends the condition that a move belongs to a failover. Each agent has at most one such move.
fn of_failover(
    sql: Sql,
    FailoverRow { server, generation, moves_since, at, .. }: &FailoverRow,
) -> Sql {
    let left = |sql: Sql| {
        sql.push("from_server = ").bind(server).push(" AND from_stint = ").bind(generation)
    };
    let sql = left(sql).push(" AND at >= ").bind(moves_since);
    // An agent that was gone beforehand did not lose this server by it, nor did one that was back by then.
    let sql = sql.push(" AND at - gap_ms >= ").bind(&(*moves_since - LAST_HEARD));
    let sql = sql.push(" AND (to_server <> from_server OR at > ").bind(at).push(")");
    let later = sql.push(" AND NOT EXISTS (SELECT 1 FROM moves later WHERE agent = moves.agent AND rev > moves.rev AND ");
    left(later).push(")")
}

/// The moves that match and are not from before `since`, newest first.
pub async fn list(
    store: &Store,
    query: &MoveQuery,
    since: Time,
    paging: Paging,
) -> Result<Page<Move>> {
    let connection = &mut store.connection().await?;
    let failover = match query.failover {
        Some(id) => {
            match select::<FailoverRow>().push(" WHERE id = ").bind(&id).first(connection).await? {
                None => return Ok(Page { items: Vec::new(), total: 0 }),
                found => found,
            }
        }
        None => None,
    };
    let filter = |all: Sql| {
        let mut sql = all.push(" WHERE at >= ").bind(&since);
        if let Some(agent) = &query.agent {
            sql = sql.push(" AND agent = ").bind(agent);
        }
        if let Some(server) = &query.server {
            sql = sql.push(" AND ").bind(server).push(" IN (from_server, to_server)");
        }
        if let Some(failover) = &failover {
            sql = of_failover(sql.push(" AND "), failover);
        }
        sql
    };
    let keys = [
        ("at", "rev"),
        ("agent", "LOWER(agent)"),
        ("to", "LOWER(to_server)"),
        ("choice", "choice"),
        ("cause", "cause"),
        ("gap_ms", "gap_ms"),
    ];
    let rows = sorted_page::<MoveRow>(connection, filter, &keys, "rev DESC, agent DESC", paging);
    Ok(rows.await?.map(Move::from))
}

/// Where the agents of a failover went.
pub async fn arrivals(store: &Store, failover: &FailoverRow) -> Result<Vec<Arrivals>> {
    let counts = of_failover(
        sql(
            "SELECT to_server, COUNT(*), MAX(gap_ms), COUNT(CASE WHEN cause = 'started' THEN 1 END), MAX(at) \
             FROM moves WHERE ",
        ),
        failover,
    );
    let rows = counts
        .push(" GROUP BY to_server ORDER BY to_server")
        .all(&mut store.connection().await?)
        .await?;
    let arrivals = |(server, agent_count, longest_gap_ms, restarted_count, last_at)| Arrivals {
        server,
        agent_count,
        longest_gap_ms,
        restarted_count,
        last_at,
    };
    Ok(rows.into_iter().map(arrivals).collect())
}

/// Each server's changes of mode after `from` and the last one before it, oldest first.
pub async fn mode_changes(store: &Store, from: Time) -> Result<Vec<ModeChangeRow>> {
    let changes = select::<ModeChangeRow>()
        .push(" WHERE at > ")
        .bind(&from)
        .push(" OR (server, rev) IN (SELECT server, MAX(rev) FROM mode_changes WHERE at <= ")
        .bind(&from)
        .push(" GROUP BY server) ORDER BY rev");
    changes.all(&mut store.connection().await?).await
}
