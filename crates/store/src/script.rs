//! Statements that reach PostgreSQL in one message, and so cost one round trip together.
//!
//! Such a message takes no parameters and needs no preparing: its values are quoted in its text. SQLite has no
//! round trips to save, and runs the same statements one by one.
//!
//! A row that can hold a secret is always sent apart, with bound values, because PostgreSQL logs the text of a
//! message that fails.

use std::borrow::Borrow;
use std::mem::take;

use sqlx::any::AnyRow;

use crate::Result;
use crate::connection::Connection;
use crate::sql::{BATCH, FromRow, Record, Sql, overwrite, sql};

/// A message ends once it has this many bytes, since all its statements share one deadline.
const LONG_MESSAGE: usize = 1 << 20;

/// Its statements run in order, and none runs after one that fails. Dropping it sends nothing.
#[derive(Debug)]
#[must_use]
pub struct Script<'a> {
    connection: &'a mut Connection,
    statements: Vec<Sql>,
}

impl<'a> Script<'a> {
    pub fn on(connection: &'a mut Connection) -> Self {
        Self { connection, statements: Vec::new() }
    }

    /// One whose first statement begins a transaction.
    pub fn beginning(connection: &'a mut Connection, begin: &'static str) -> Self {
        connection.note_transaction(true);
        Self { connection, statements: vec![sql(begin)] }
    }

    pub fn push(&mut self, statement: Sql) {
        self.statements.push(statement);
    }

    /// See [`crate::sql::put`].
    pub fn put<R: Record>(&mut self, rows: &[impl Borrow<R>]) {
        for batch in rows.chunks(BATCH) {
            self.statements.push(overwrite::<R>(self.connection, batch));
        }
    }

    /// Runs it with these statements at its end, and returns their answers.
    pub async fn ask<const N: usize>(mut self, questions: [Sql; N]) -> Result<[Answer; N]> {
        let unasked = self.statements.len();
        self.statements.extend(questions);
        let mut answers = self.send().await?.into_iter().skip(unasked);
        Ok(std::array::from_fn(|_| Answer(answers.next().unwrap_or_default())))
    }

    /// Runs it, and commits the connection's transaction.
    pub async fn commit(mut self) -> Result<()> {
        self.push(sql("COMMIT"));
        self.send().await?;
        self.connection.note_transaction(false);
        Ok(())
    }

    async fn send(&mut self) -> Result<Vec<Vec<AnyRow>>> {
        let (mut answers, mut message) = (Vec::new(), String::new());
        for statement in take(&mut self.statements) {
            // PostgreSQL shows a message's text to whoever watches it, and logs that of one that fails.
            let is_bound = self.connection.is_sqlite() || statement.has_secrets();
            if !message.is_empty() && (is_bound || message.len() >= LONG_MESSAGE) {
                answers.extend(self.connection.fetch_each(take(&mut message)).await?);
            }
            if is_bound {
                let query = statement.encrypted(self.connection).await?;
                answers.push(self.connection.fetch(query).await?);
            } else {
                message.push_str(&statement.into_text()?);
                message.push(';');
            }
        }
        if !message.is_empty() {
            answers.extend(self.connection.fetch_each(message).await?);
        }
        Ok(answers)
    }
}

/// The rows that one statement returned. It does not decrypt them.
pub struct Answer(Vec<AnyRow>);

impl Answer {
    pub fn all<T: FromRow>(&self) -> Result<Vec<T>> {
        self.0.iter().map(T::from_row).collect()
    }

    pub fn first<T: FromRow>(&self) -> Result<Option<T>> {
        self.0.first().map(T::from_row).transpose()
    }

    pub fn one<T: FromRow>(&self) -> Result<T> {
        Ok(self.first()?.ok_or(sqlx::Error::RowNotFound)?)
    }
}
