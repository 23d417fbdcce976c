//! The cloud's own certificate authority: one row, written once.

use crate::sql::{insert, record, select};
use crate::{Result, Store};

record! {
    pub struct AuthorityRow in "authority" by "id" {
        pub id: i64,
        pub certificate: String,
        pub private_key: String,
    }
}

pub async fn read(store: &Store) -> Result<Option<AuthorityRow>> {
    select::<AuthorityRow>().first(&mut store.connection().await?).await
}

/// Stores an authority unless another process has just done so, and returns the one that counts.
pub async fn found(
    store: &Store,
    certificate: String,
    private_key: String,
) -> Result<AuthorityRow> {
    let (connection, row) =
        (&mut store.connection().await?, AuthorityRow { id: 1, certificate, private_key });
    store.backend.begin_write(connection).await?;
    insert::<AuthorityRow>(connection, &[row]).push("DO NOTHING").run(connection).await?;
    connection.commit().await?;
    select::<AuthorityRow>().one(connection).await
}
