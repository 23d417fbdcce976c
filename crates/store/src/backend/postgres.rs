//! PostgreSQL: a database that servers on many hosts share.

use std::time::Duration;

use roost_model::Time;

use super::lock::Lock;
use crate::connection::Connection;
use crate::script::{Answer, Script};
use crate::sql::{Sql, sql};
use crate::{Incarnation, Result};

pub const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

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

/// Lifts the last limits that [`lock_schema`] leaves on its transaction.
pub const WAIT_FOR_ANYTHING: &str =
    "SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0";

/// Every backend's name ends in its process's incarnation, so that a judge can find and end it. The name
/// that the URL `gives` comes first, as far as it fits in PostgreSQL's 63 letters of ASCII.
pub fn application_name(gives: Option<&str>, incarnation: Incarnation) -> String {
    let own = format!("roost {incarnation}");
    let Some(given) = gives else { return own };
    let letters = given.chars().map(|it| if it.is_ascii_graphic() || it == ' ' { it } else { '?' });
    format!("{} {own}", String::from_iter(letters.take(62 - own.len())))
}

/// The reverse of [`application_name`].
pub fn incarnation_in(application_name: &str) -> Option<Incarnation> {
    let (_, digits) = application_name.rsplit_once("roost ").filter(|(_, it)| it.len() == 16)?;
    i64::from_str_radix(digits, 16).ok().map(Incarnation)
}

/// Waits for its turn for as long as it takes. From then on a statement may take any time, but may not wait
/// long for a lock; and the transaction ends soon if its process freezes or dies.
pub async fn lock_schema(connection: &mut Connection) -> Result<()> {
    let patience = "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; \
        SET LOCAL idle_in_transaction_session_timeout = '5s'; \
        SELECT set_config(name, '1s', TRUE) FROM pg_settings \
         WHERE name = 'client_connection_check_interval' AND version() ILIKE '%linux%'";
    connection.script(patience).await?;
    // The two-number form of an advisory lock is a key space apart from that of the presence locks.
    connection.script("SELECT pg_advisory_xact_lock(7080, 1); SET LOCAL lock_timeout = 300").await
}

/// Writes small tables anew without their dead rows, and replaces the samples of them in the planner's statistics.
/// It does not queue for long behind a `pg_dump`, since the servers would queue behind it.
pub async fn rewrite(connection: &mut Connection, tables: &[&str]) -> Result<()> {
    connection.script("SET statement_timeout = 0; SET lock_timeout = 1000").await?;
    for table in tables {
        connection.script(&format!("VACUUM (FULL, ANALYZE) {table}")).await?;
    }
    Ok(())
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
    let lock = sql("SELECT pg_advisory_lock_shared(").bind(&own).push(")");
    Script::on(connection).ask([lock]).await.map(drop)
}

/// The incarnations that hold their presence locks.
const PRESENT: &str = "SELECT (classid::BIGINT << 32) | objid::BIGINT FROM pg_locks \
    WHERE locktype = 'advisory' AND objsubid = 1 AND granted \
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

/// Also returns the answer to `then`, which is asked after the locks were seen.
pub async fn presence(
    connection: &mut Connection,
    of: &[Incarnation],
    then: Sql,
) -> Result<(Vec<Lock>, Answer)> {
    let [held, answer] = Script::on(connection).ask([sql(PRESENT), then]).await?;
    let held: Vec<(Incarnation,)> = held.all()?;
    let lock = |of: &Incarnation| if held.contains(&(*of,)) { Lock::Held } else { Lock::Free };
    Ok((of.iter().map(lock).collect(), answer))
}

/// No timeout frees every state that a frozen client can leave its backend in; this does. With `if_absent` it
/// spares a process that holds its presence lock, and then answers `false`.
pub async fn end_backends(
    connection: &mut Connection,
    dead: Incarnation,
    counter: i64,
    if_absent: bool,
) -> Result<bool> {
    let is_spared = |head: Sql| {
        head.bind(&if_absent).push(" = 1 AND ").bind(&dead).push(" IN (").push(PRESENT).push(")")
    };
    let end = sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE ")
        .bind(&format!("%{}", application_name(None, dead)))
        .push(" AND pg_has_role(usesysid, 'USAGE') AND EXISTS (SELECT 1 FROM heartbeats WHERE incarnation = ")
        .bind(&dead)
        .push(" AND counter = ")
        .bind(&counter);
    let end = is_spared(end.push(") AND NOT (")).push(")");
    let spared = is_spared(sql("SELECT 1::BIGINT WHERE "));
    let [_, spared] = Script::on(connection).ask([end, spared]).await?;
    Ok(spared.first::<(i64,)>()?.is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_incarnation_survives_any_application_name() {
        let own = Incarnation::draw();
        for given in [None, Some("billing"), Some("roost "), Some(&*"é".repeat(99))] {
            let name = application_name(given, own);
            assert!(name.len() <= 63 && name.is_ascii(), "{name}");
            assert_eq!(incarnation_in(&name), Some(own));
        }
        assert_eq!(incarnation_in("psql"), None);
    }
}
