//! The agents that were refused. Strangers cause these rows, so no state holds them and their number is capped.

use std::time::Duration;

use crate::sql::{BATCH, insert, select, sql};
use crate::{RefusedAgentRow, Result, Store};

const MOST: u32 = 1_000;
/// One that has stopped dialling is listed for this long.
const KEPT: Duration = Duration::from_hours(7 * 24);

/// Those that began to be refused most recently come first.
pub async fn list(store: &Store) -> Result<Vec<RefusedAgentRow>> {
    let recent = select::<RefusedAgentRow>().push(" WHERE last_at > ").bind(&(store.now() - KEPT));
    recent.push(" ORDER BY first_at DESC, name, id").all(&mut store.connection().await?).await
}

/// Adds or renews these rows, which must be sorted by id. Past the cap, the addresses with the most
/// rows lose theirs first, so that a flood from one hides nobody else.
pub async fn note(store: &Store, rows: &[RefusedAgentRow]) -> Result<()> {
    let connection = &mut store.connection().await?;
    store.backend.begin_write(connection).await?;
    for batch in rows.chunks(BATCH) {
        let renew = insert::<RefusedAgentRow>(connection, batch).push(
            "DO UPDATE SET reason = excluded.reason, detail = excluded.detail, \
             address = excluded.address, server = excluded.server, labels = excluded.labels, \
             version = excluded.version, last_at = excluded.last_at",
        );
        renew.run(connection).await?;
    }
    let trim = sql(
        "DELETE FROM refused_agents WHERE id NOT IN (SELECT id FROM refused_agents WHERE last_at > ",
    )
    .bind(&(store.now() - KEPT))
    .push(" ORDER BY ROW_NUMBER() OVER (PARTITION BY address ORDER BY last_at DESC), last_at DESC")
    .push(" LIMIT ")
    .bind(&MOST)
    .push(")");
    trim.run(connection).await?;
    connection.commit().await
}
