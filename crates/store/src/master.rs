//! The fence, and the writes that only the master makes.

use std::time::Duration;

use roost_model::{Page, Paging, Time};

use crate::connection::Connection;
use crate::sql::{Record, Sql, page, sql};
use crate::{
    AlertRow, CommandRow, CredentialRow, DrillRow, Error, FailoverRow, LatestRow, ModeChangeRow,
    MonitorChangeRow, MoveRow, NotificationRow, ReplyRow, Result, ResultRow, Store, TermRow,
    events,
};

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
        let older = |column| sql(column).push(" < ").bind(&cutoff);
        let mut deleted = events::purge_batch(connection, cutoff).await?.rows;
        deleted += purge::<MoveRow>(connection, older("at")).await?;
        deleted += purge::<FailoverRow>(connection, older("at")).await?;
        deleted += purge::<DrillRow>(connection, older("ended_at")).await?;
        deleted += purge::<MonitorChangeRow>(connection, older("at")).await?;
        deleted += purge::<AlertRow>(connection, older("resolved_at")).await?;
        deleted +=
            purge::<NotificationRow>(connection, older("delivery <> 'pending' AND queued_at"))
                .await?;
        deleted += purge::<CredentialRow>(connection, older("expires_at")).await?;
        // A term or a mode still holds until the next begins, so it is the next one's age that counts.
        let ended = older("epoch + 1 IN (SELECT epoch FROM terms WHERE began_at").push(")");
        deleted += purge::<TermRow>(connection, ended).await?;
        let left = older(
            "EXISTS (SELECT 1 FROM mode_changes WHERE server = old.server AND rev > old.rev AND at",
        );
        Ok(deleted + purge::<ModeChangeRow>(connection, left.push(")")).await?)
    }

    /// The same for results and commands, which have a retention of their own.
    pub async fn purge_results(&mut self, cutoff: Time) -> Result<u64> {
        let connection = &mut self.connection;
        let older = |column, cutoff: Time| sql(column).push(" < ").bind(&cutoff);
        let mut deleted = purge::<ResultRow>(connection, older("stored_at", cutoff)).await?;
        // A check may run only once a day, and its latest result is wanted until the next.
        deleted +=
            purge::<LatestRow>(connection, older("stored_at", cutoff - Duration::from_hours(24)))
                .await?;
        deleted += purge::<CommandRow>(connection, older("expires_at", cutoff)).await?;
        deleted += purge::<crate::NonceRow>(connection, older("expires_at", cutoff)).await?;
        Ok(deleted
            + purge::<ReplyRow>(connection, sql("command NOT IN (SELECT command FROM commands)"))
                .await?)
    }

    pub async fn commit(mut self) -> Result<()> {
        self.connection.commit().await
    }
}

/// Deletes a batch of the rows that meet `condition`, in which the table is called `old`.
async fn purge<R: Record>(connection: &mut Connection, condition: Sql) -> Result<u64> {
    let head =
        sql("DELETE FROM ").push(R::TABLE).push(" WHERE (").push(R::KEY).push(") IN (SELECT ");
    let head = head.push(R::KEY).push(" FROM ").push(R::TABLE).push(" old WHERE ");
    condition.after(&head).push(" LIMIT ").bind(&PURGE_BATCH).push(")").run(connection).await
}
