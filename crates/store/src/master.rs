//! The fence, and the writes that only the master makes.

use roost_model::{Page, Paging, Time};

use crate::connection::Connection;
use crate::sql::{page, sql};
use crate::{Error, Result, Store, TermRow, events};

/// Rows that one transaction of a purge deletes from each table.
pub(crate) const PURGE_BATCH: u32 = 500;

/// A transaction that commits only within its epoch: the term cannot end until it does.
#[derive(Debug)]
pub struct Fenced {
    pub(crate) connection: Connection,
}

impl Store {
    /// Begins a transaction as the master of `epoch`, or fails with [`Error::Deposed`].
    pub async fn as_master(&self, epoch: i64) -> Result<Fenced> {
        let mut connection = self.connection().await?;
        self.backend.begin_write(&mut connection).await?;
        let fence = sql("SELECT epoch FROM terms WHERE ending IS NULL AND epoch = ")
            .bind(&epoch)
            .push(self.backend.shared_lock());
        match fence.first::<(i64,)>(&mut connection).await? {
            Some(_) => Ok(Fenced { connection }),
            None => Err(Error::Deposed(epoch)),
        }
    }

    /// The terms, newest first.
    pub async fn terms(&self, paging: Paging) -> Result<Page<TermRow>> {
        page(&mut self.connection().await?, |all| all, "epoch DESC", paging).await
    }
}

impl Fenced {
    /// Deletes a batch of the history from before `cutoff`, and says how many rows that was.
    pub async fn purge_history(&mut self, cutoff: Time) -> Result<u64> {
        let connection = &mut self.connection;
        let mut deleted = events::purge_batch(connection, cutoff).await?.rows;
        for (head, tail) in [
            (
                "DELETE FROM moves WHERE (rev, agent) IN (SELECT rev, agent FROM moves WHERE at < ",
                "",
            ),
            ("DELETE FROM failovers WHERE id IN (SELECT id FROM failovers WHERE at < ", ""),
            (
                "DELETE FROM credentials WHERE secret_hash IN \
                 (SELECT secret_hash FROM credentials WHERE expires_at < ",
                "",
            ),
            // A term or a mode still holds until the next begins, so it is the next one's age that counts.
            (
                "DELETE FROM terms WHERE epoch IN (SELECT epoch - 1 FROM terms WHERE began_at < ",
                " ORDER BY epoch",
            ),
            (
                "DELETE FROM mode_changes WHERE (server, rev) IN (SELECT server, rev FROM mode_changes old \
                 WHERE EXISTS (SELECT 1 FROM mode_changes WHERE server = old.server AND rev > old.rev AND at < ",
                ")",
            ),
        ] {
            let batch =
                sql(head).bind(&cutoff).push(tail).push(" LIMIT ").bind(&PURGE_BATCH).push(")");
            deleted += batch.run(connection).await?;
        }
        Ok(deleted)
    }

    pub async fn commit(mut self) -> Result<()> {
        self.connection.commit().await
    }
}
