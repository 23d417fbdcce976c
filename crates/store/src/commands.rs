//! Reads commands and their replies. A command is written with a change, and a reply by the intake.

use roost_model::{AgentName, CheckStatus, Page, Paging, Time};
use uuid::Uuid;

use crate::connection::Connection;
use crate::sql::{BATCH, Sql, select, sorted_page, sql};
use crate::{CommandRow, ReplyRow, Result, Store, Transaction};

/// A command as a list shows it: its first batch, and sums over all of them.
#[derive(Debug)]
pub struct CommandTotals {
    pub first: CommandRow,
    pub asked: usize,
    pub awaited: usize,
    pub expires_at: Time,
    pub answered: Vec<(CheckStatus, usize)>,
}

/// The commands, newest first.
pub async fn list(store: &Store, paging: Paging) -> Result<Page<CommandTotals>> {
    let connection = &mut store.connection().await?;
    let firsts = |all: Sql| all.push(" WHERE is_first = 1");
    // An instruction's JSON begins with its action.
    let keys = [
        ("at", "rev"),
        ("action", "instruction"),
        ("to", "LOWER(audience)"),
        ("by", "LOWER(sender)"),
        ("answered", "(SELECT COUNT(*) FROM replies WHERE replies.command = commands.command)"),
    ];
    let Page { items, total } = sorted_page(connection, firsts, &keys, "rev DESC", paging).await?;
    let mut listed = Page { items: Vec::new(), total };
    for first in items {
        listed.items.push(totals(connection, first).await?);
    }
    Ok(listed)
}

/// A command's batches, in the order that they came.
pub async fn batches(store: &Store, command: Uuid) -> Result<Vec<CommandRow>> {
    of(select::<CommandRow>(), command)
        .push(" ORDER BY rev")
        .all(&mut store.connection().await?)
        .await
}

pub async fn replies(store: &Store, command: Uuid) -> Result<Vec<ReplyRow>> {
    of(select::<ReplyRow>(), command).all(&mut store.connection().await?).await
}

/// The replies of these agents only, so that following a command reads no reply twice.
pub async fn replies_of(
    store: &Store,
    command: Uuid,
    agents: &[AgentName],
) -> Result<Vec<ReplyRow>> {
    let (connection, mut replies) = (&mut store.connection().await?, Vec::new());
    for some in agents.chunks(BATCH) {
        let select = of(select::<ReplyRow>(), command).push(" AND responder IN (");
        let select = select.bind_each(some.iter().cloned()).push(")");
        replies.extend(select.all::<ReplyRow>(connection).await?);
    }
    Ok(replies)
}

impl Transaction {
    /// This batch of a command if it is on record, and otherwise any other of the same command.
    pub async fn nearest_batch(
        &mut self,
        command: Uuid,
        number: u32,
    ) -> Result<Option<CommandRow>> {
        let nearest =
            of(select::<CommandRow>(), command).push(" ORDER BY number <> ").bind(&number);
        nearest.push(" LIMIT 1").first(&mut self.connection).await
    }
}

async fn totals(connection: &mut Connection, first: CommandRow) -> Result<CommandTotals> {
    let sums = sql("SELECT CAST(SUM(asked) AS BIGINT), CAST(SUM(awaited) AS BIGINT), \
                    MAX(expires_at) FROM commands");
    let (asked, awaited, expires_at) = of(sums, first.command).one(connection).await?;
    let statuses = of(sql("SELECT status, COUNT(*) FROM replies"), first.command);
    let answered = statuses.push(" GROUP BY status").all(connection).await?;
    Ok(CommandTotals { first, asked, awaited, expires_at, answered })
}

fn of(rows: Sql, command: Uuid) -> Sql {
    rows.push(" WHERE command = ").bind(&command)
}
