//! The events that tell what became of users, tokens and one-time links.

use roost_model::{EventKind, Time};

use crate::sql::sql;
use crate::{Result, Store};

/// The time, actor and summary of each, oldest first.
pub async fn list(store: &Store) -> Result<Vec<(Time, String, String)>> {
    sql("SELECT at, actor, summary FROM events WHERE kind IN (")
        .bind_each([EventKind::AccessChanged, EventKind::Renamed])
        .push(") OR kind = ")
        .bind(&EventKind::Replicated)
        .push(" AND summary LIKE '%(deleted)%' ORDER BY id")
        .all(&mut store.connection().await?)
        .await
}
