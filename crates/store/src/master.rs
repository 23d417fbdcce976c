//! The fence behind which the master writes.
//!
//! Safety does not depend on any timing. A write as master begins with [`Store::as_master`], which checks the epoch
//! and holds a shared lock on the term's row until the commit. Ending the term needs that row, so the write either
//! commits before the takeover or not at all.

use roost_model::{Page, Paging};

use crate::connection::Connection;
use crate::sql::{page, sql};
use crate::{Error, Result, Store, TermRow};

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
    pub async fn commit(mut self) -> Result<()> {
        self.connection.commit().await
    }
}
