//! When each user, token and session was last used. No state holds these rows, so a use is never a revision.

use roost_model::Time;
use uuid::Uuid;

use crate::sql::{BATCH, insert, record, select};
use crate::{Result, Store};

record! {
    pub struct LastUseRow in "last_uses" by "id" {
        pub id: Uuid,
        pub first_at: Time,
        pub at: Time,
        pub address: String,
        pub client: Option<String>,
    }
}

/// The rows of those of `ids` that have one.
pub async fn read(store: &Store, ids: &[Uuid]) -> Result<Vec<LastUseRow>> {
    let (connection, mut rows) = (&mut store.connection().await?, Vec::new());
    for batch in ids.chunks(BATCH) {
        let wanted = select::<LastUseRow>().push(" WHERE id IN (");
        let wanted = wanted.bind_each(batch.iter().copied()).push(")");
        rows.extend(wanted.all::<LastUseRow>(connection).await?);
    }
    Ok(rows)
}

/// Stores these rows, which must be sorted by id, unless another server has stored a later use.
pub async fn note(store: &Store, rows: &[LastUseRow]) -> Result<()> {
    let connection = &mut store.connection().await?;
    for batch in rows.chunks(BATCH) {
        store.backend.begin_write(connection).await?;
        let renew = insert::<LastUseRow>(connection, batch).push(
            "DO UPDATE SET at = excluded.at, address = excluded.address, client = excluded.client \
             WHERE excluded.at >= last_uses.at",
        );
        renew.run(connection).await?;
        connection.commit().await?;
    }
    Ok(())
}
