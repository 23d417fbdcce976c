//! Erases the copies of secrets that outlast their encryption: in old events, in free pages and in the log.

use std::time::Duration;

use roost_model::{FieldChange, Time};

use crate::encrypted_columns::TABLES;
use crate::events::{ChangeRow, without_secrets};
use crate::progress::Progress;
use crate::sql::{BATCH, Sql, select, sql};
use crate::{Result, Store};

/// Erasing can hold up writes and fill a disk, so a try that has failed is not repeated at once.
pub const PAUSE: Duration = Duration::from_mins(10);

/// Says whether it did so, and not if there is nothing to erase or another process has just tried.
pub async fn erase(store: &Store) -> Result<bool> {
    let now = store.now();
    let next_try: Time = now + PAUSE;
    let claim = sql("UPDATE secret_key SET erase_after = ").bind(&next_try);
    if write(store, &[claim.push(" WHERE erase_after <= ").bind(&now)]).await? == 0 {
        return Ok(false);
    }
    for batch in hidings(store).await?.chunks(BATCH) {
        write(store, batch).await?;
    }
    let tables = Vec::from_iter(TABLES.iter().map(|table| table.name));
    let progress = Progress::new("erasing old copies of the secrets");
    progress.during(store.backend.erase_old_rows(&store.pool, &tables)).await?;
    // A change of key meanwhile has asked for another round.
    let done = sql("UPDATE secret_key SET erase_after = NULL WHERE erase_after = ").bind(&next_try);
    write(store, &[done]).await.map(|_| true)
}

/// The events of schema 7 hold each check's whole target. These statements leave only what readers are shown.
async fn hidings(store: &Store) -> Result<Vec<Sql>> {
    let (connection, mut statements) = (&mut store.connection().await?, Vec::new());
    let targets = select::<ChangeRow>().push(" WHERE subject_kind = 'check' AND field = 'target'");
    for row in targets.all::<ChangeRow>(connection).await? {
        let FieldChange { before, after, .. } = row.clone().into();
        if (&before, &after) != (&row.was, &row.became) {
            let update = sql("UPDATE changes SET was = ").bind(&before);
            let update = update.push(", became = ").bind(&after).push(" WHERE event = ");
            statements.push(update.bind(&row.event).push(" AND place = ").bind(&row.place));
        }
    }
    let previews = sql(r#"SELECT id, preview FROM events WHERE preview LIKE '%"target"%'"#);
    for (id, preview) in previews.all::<(i64, Vec<FieldChange>)>(connection).await? {
        let shown = Vec::from_iter(preview.iter().cloned().map(without_secrets));
        if shown != preview {
            let update = sql("UPDATE events SET preview = ").bind(&shown);
            statements.push(update.push(" WHERE id = ").bind(&id));
        }
    }
    Ok(statements)
}

/// Runs statements in one transaction, and says how many rows they changed.
async fn write(store: &Store, statements: &[Sql]) -> Result<u64> {
    let (connection, mut changed) = (&mut store.connection().await?, 0);
    store.backend.begin_write(connection).await?;
    for statement in statements {
        changed += statement.clone().run(connection).await?;
    }
    connection.commit().await.map(|()| changed)
}
