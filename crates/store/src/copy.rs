//! Copies of an SQLite database: into a file as a backup, and into PostgreSQL as a move.

use std::path::Path;

use roost_model::DatabaseKind;
use roost_model::words::tally;
use sqlx::Row;

use crate::column::{Column, Value};
use crate::progress::Progress;
use crate::sql::{BATCH, Sql, select, sql};
use crate::{CloudRow, Error, HeartbeatRow, Lock, Result, Store, migrate};

/// Writes one moment of an SQLite database, which may be in use, into an empty file.
pub async fn back_up(store: &Store, to: &Path) -> Result<()> {
    if store.kind() != DatabaseKind::Sqlite {
        return Err(Error::Unfit("PostgreSQL is backed up with its own tools, such as pg_dump"));
    }
    let copy = sql("VACUUM INTO ").bind(&to.to_string_lossy().into_owned());
    let connection = &mut store.connection().await?.without_deadline();
    Progress::new("writing the backup").during(copy.run(connection)).await.map(drop)
}

/// The id of the secret key that a copy needs, if the database is encrypted. Its schema may be of any version.
pub async fn key_needed(store: &Store) -> Result<Option<String>> {
    let connection = &mut store.connection().await?;
    let tables = sql("SELECT COUNT(*) FROM sqlite_master WHERE name = 'secret_key'");
    match tables.value::<u64>(connection).await? {
        0 => Ok(None),
        _ => sql("SELECT key_id FROM secret_key").value(connection).await,
    }
}

/// Copies every row into an unused database in one transaction, and says how many there were.
pub async fn copy_into(store: &Store, target: &Store) -> Result<u64> {
    if (store.kind(), target.kind()) != (DatabaseKind::Sqlite, DatabaseKind::Postgres) {
        return Err(Error::Unfit("a cloud is copied from sqlite:// to postgres://"));
    }
    let progress = Progress::new("waiting for the target");
    progress.during(copy_rows(store, target, &progress)).await
}

async fn copy_rows(store: &Store, target: &Store, progress: &Progress) -> Result<u64> {
    let from = &mut store.connection().await?.without_deadline();
    let to = &mut target.connection().await?.without_deadline();
    store.backend.begin_write(from).await?;
    let beating = select::<HeartbeatRow>().all::<HeartbeatRow>(from).await?;
    let incarnations = Vec::from_iter(beating.iter().map(|row| row.incarnation));
    let (locks, _) = store.backend.presence(from, &incarnations).await?;
    if locks.contains(&Lock::Held) {
        return Err(Error::Unfit("a server is still running on it; stop every server first"));
    }
    target.backend.begin_copy(to).await?;
    if select::<CloudRow>().one::<CloudRow>(to).await?.revision > 0 {
        return Err(Error::Unfit("the target already holds a cloud; give an empty database"));
    }

    let tables =
        sql("SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'migrations'");
    let mut copied = 0;
    for (table,) in tables.all::<(String,)>(from).await? {
        let columns = sql("SELECT name, type FROM pragma_table_info(").bind(&table).push(")");
        let columns: Vec<(String, String)> = columns.all(from).await?;
        let listed = |sql: Sql| sql.separated(&columns, ", ", |sql, (name, _)| sql.name(name));
        sql("DELETE FROM ").name(&table).run(to).await?;
        let mut last = i64::MIN;
        loop {
            let batch =
                listed(sql("SELECT rowid, ")).push(" FROM ").name(&table).push(" WHERE rowid > ");
            let batch = batch.bind(&last).push(" ORDER BY rowid LIMIT ").bind(&BATCH);
            let rows = from.fetch(batch.into_query()?).await?;
            let Some(end) = rows.last() else { break };
            last = end.try_get(0)?;
            let insert = listed(sql("INSERT INTO ").name(&table).push(" (")).push(") VALUES ");
            let insert = insert.separated(&rows, ", ", |sql, row| {
                let values =
                    columns.iter().zip(1..).map(|((_, kind), place)| match kind.as_str() {
                        "BIGINT" => Column::read(row, place).map(Value::Integer),
                        "BYTEA" => Column::read(row, place).map(Value::Bytes),
                        _ => Column::read(row, place).map(Value::Text),
                    });
                sql.push("(").separated(values, ", ", Sql::bind_written).push(")")
            });
            copied += insert.run(to).await?;
            progress.set(format!("copying {table}, with {} rows done in all", tally(copied)));
        }
    }
    migrate::bar_earlier_releases().run(to).await?;
    to.commit().await.map(|()| copied)
}
