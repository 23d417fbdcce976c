//! The keys of the cloud's own certificate authorities: the current one's, and during a rotation the next one's.
//!
//! The state has only the authorities' certificates, in one row that exists from the first rotation on. The keys
//! are never in the state or the change log. A new key is stored before the commit that names it, and each commit
//! of that row deletes every key that it does not name. Steering tells each agent the fingerprints, and the agent
//! reports them once they are on its disk.

use roost_state::rows::AuthoritiesRow;

use crate::sql::{Sql, insert, record, select, sql};
use crate::{Result, Store};

record! {
    pub struct AuthorityRow in "authority" by "id" {
        pub id: i64,
        pub certificate: String,
        pub private_key: String,
    }
}

/// Oldest first.
pub async fn read(store: &Store) -> Result<Vec<AuthorityRow>> {
    select::<AuthorityRow>().push(" ORDER BY id").all(&mut store.connection().await?).await
}

/// Stores an authority unless another process has just used that id, and returns the one that counts.
pub async fn found(
    store: &Store,
    id: i64,
    certificate: String,
    private_key: String,
) -> Result<AuthorityRow> {
    let (connection, row) =
        (&mut store.connection().await?, AuthorityRow { id, certificate, private_key });
    store.backend.begin_write(connection).await?;
    insert::<AuthorityRow>(connection, &[row]).push("DO NOTHING").run(connection).await?;
    connection.commit().await?;
    select::<AuthorityRow>().push(" WHERE id = ").bind(&id).one(connection).await
}

/// Runs in the commit that stores `row`, so that a key ends together with its authority.
pub(crate) fn delete_other_keys(row: &AuthoritiesRow) -> Sql {
    let mut kept = vec![row.current.certificate.clone()];
    kept.extend(row.next.as_ref().map(|next| next.certificate.clone()));
    sql("DELETE FROM authority WHERE certificate NOT IN (").bind_each(kept).push(")")
}
