//! PostgreSQL: a database that servers on many hosts share.

use std::time::Duration;

use roost_model::Time;

use crate::connection::Connection;
use crate::sql::sql;
use crate::{Incarnation, Lock, Result};

/// Fails on a standby, and in a database that has been made read-only.
pub const DEMAND_WRITABLE: &str = "DO $$ BEGIN IF current_setting('transaction_read_only') = 'on' \
    THEN RAISE 'it is read-only' USING ERRCODE = 'read_only_sql_transaction'; END IF; END $$";

/// The database gives up on a statement just before its client's `deadline`. It does not notice a client
/// that has hung up, so each try would otherwise leave one more backend waiting, past the cap.
pub fn settings(deadline: Duration) -> String {
    format!(
        "SET statement_timeout = {}; SET idle_in_transaction_session_timeout = '60s'; \
         SET client_min_messages = warning; {DEMAND_WRITABLE}",
        (deadline * 9 / 10).as_millis()
    )
}

pub fn application_name(incarnation: Incarnation) -> String {
    format!("roost {incarnation}")
}

/// The two-number form of an advisory lock is a key space apart from that of the presence locks.
pub async fn lock_schema(connection: &mut Connection) -> Result<()> {
    connection.script("SELECT pg_advisory_xact_lock(7080, 1)").await
}

pub async fn time(connection: &mut Connection) -> Result<Time> {
    sql("SELECT (EXTRACT(EPOCH FROM clock_timestamp()) * 1000)::BIGINT").value(connection).await
}

pub async fn connection_limit(connection: &mut Connection) -> Result<u32> {
    sql("SELECT current_setting('max_connections')::BIGINT \
              - current_setting('superuser_reserved_connections')::BIGINT")
    .value(connection)
    .await
}

/// The lock is shared, so that a backend left over from a broken connection does not block its retaking.
pub async fn hold_presence(connection: &mut Connection, own: Incarnation) -> Result<()> {
    sql("SELECT pg_advisory_lock_shared(").bind(&own).push(")").run(connection).await.map(drop)
}

pub async fn presence(connection: &mut Connection, of: &[Incarnation]) -> Result<Vec<Lock>> {
    let held: Vec<(Incarnation,)> =
        sql("SELECT (classid::BIGINT << 32) | objid::BIGINT FROM pg_locks \
         WHERE locktype = 'advisory' AND objsubid = 1 AND granted \
           AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")
        .all(connection)
        .await?;
    Ok(of
        .iter()
        .map(|subject| if held.contains(&(*subject,)) { Lock::Held } else { Lock::Free })
        .collect())
}

/// No timeout frees every state that a frozen client can leave its backend in; this does.
pub async fn end_backends(
    connection: &mut Connection,
    dead: Incarnation,
    counter: i64,
) -> Result<()> {
    let statement = sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ")
        .bind(&application_name(dead))
        .push(" AND pg_has_role(usesysid, 'USAGE') AND EXISTS (SELECT 1 FROM heartbeats WHERE incarnation = ")
        .bind(&dead)
        .push(" AND counter = ")
        .bind(&counter)
        .push(")");
    statement.run(connection).await.map(drop)
}
