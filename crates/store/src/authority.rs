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

impl Store {
    pub async fn authority(&self) -> Result<Option<AuthorityRow>> {
        select::<AuthorityRow>().first(&mut self.connection().await?).await
    }

    /// Stores an authority unless another process has just done so, and returns the one that counts.
    pub async fn found_authority(
        &self,
        certificate: String,
        private_key: String,
    ) -> Result<AuthorityRow> {
        let (connection, row) =
            (&mut self.connection().await?, AuthorityRow { id: 1, certificate, private_key });
        self.backend.begin_write(connection).await?;
        insert::<AuthorityRow>(connection, &[row]).push("DO NOTHING").run(connection).await?;
        connection.commit().await?;
        select::<AuthorityRow>().one(connection).await
    }
}
