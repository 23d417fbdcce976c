//! The columns that can hold a secret, and how a record's fields pass through the cipher.
//!
//! To encrypt one more text column, add it to [`TABLES`]. Write it only with `insert` or `put`, in a transaction, and
//! read it only into its record, on a connection from `Store::connection`. SQL cannot compare, search or copy it.

use sqlx::any::AnyRow;
use sqlx::{Column as _, Row};

use crate::column::{Column, Value, unreadable};
use crate::connection::Connection;
use crate::secret_keys::{SecretKeys, looks_encrypted};
use crate::{Error, Result};

/// The change log needs no line: it leaves out each kind of change that writes one of these.
pub const TABLES: &[Table] = &[
    // Users, checks, destinations and rules, also as other sites sent them, and both sides of a conflict.
    Table { name: "authored", key: "id", columns: &["replica"] },
    Table { name: "authority", key: "id", columns: &["private_key"] },
    // Whatever a token, a sign-in or a one-time link carries besides its hash.
    Table { name: "credentials", key: "secret_hash", columns: &["grants"] },
    Table { name: "peers", key: "name", columns: &["way"] },
    // A queued notification names its receiver, and so holds no URL or key itself.
    Table { name: "receivers", key: "id", columns: &["destination"] },
    Table { name: "secrets", key: "name", columns: &["value", "previous"] },
    // The dead-man service's URL is one of them.
    Table { name: "settings", key: "name", columns: &["value", "flag"] },
];

#[derive(Debug)]
pub struct Table {
    pub name: &'static str,
    /// An expression that tells its rows apart.
    pub key: &'static str,
    pub columns: &'static [&'static str],
}

impl Table {
    pub fn named(name: &str) -> Option<&'static Self> {
        TABLES.iter().find(|table| table.name == name)
    }

    /// What the cipher binds a column's values to.
    pub fn place(&self, column: &str) -> String {
        format!("{}.{column}", self.name)
    }
}

/// Reads a field of a record. `table` is the record's, if that has any encrypted column.
pub fn read<T: Column>(
    row: &AnyRow,
    index: usize,
    table: Option<&Table>,
    keys: &SecretKeys,
) -> Result<T> {
    let column = || row.column(index).name();
    if let Some(table) = table.filter(|table| table.columns.contains(&column()))
        && let Some(stored) = Option::<String>::read(row, index)?
    {
        let plain = keys.decrypt(&table.place(column()), stored)?;
        return T::from_text(&plain).map_err(|cause| unreadable(row, index, cause));
    }
    T::read(row, index)
}

/// Records on their way into a table that has encrypted columns.
#[derive(Debug, Clone)]
pub struct PlainRows {
    pub table: &'static Table,
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<Value>>,
}

impl PlainRows {
    /// Encrypts them with the database's key, if it has one. That key cannot change until the transaction ends.
    pub async fn encrypt(self, connection: &mut Connection) -> Result<Vec<Vec<Value>>> {
        let Self { table, columns, mut rows } = self;
        let question = match connection.driver() {
            Some(<sqlx::Sqlite as sqlx::Database>::NAME) => "SELECT key_id FROM secret_key",
            _ => "SELECT key_id FROM secret_key FOR SHARE",
        };
        let answer = connection.fetch(sqlx::query(question)).await?;
        let key_id = Option::<String>::read(answer.first().ok_or(sqlx::Error::RowNotFound)?, 0)?;

        let fields = rows.iter_mut().flat_map(|row| row.iter_mut().zip(columns));
        for (value, column) in fields.filter(|(_, column)| table.columns.contains(column)) {
            let Value::Text(Some(text)) = value else { continue };
            match &key_id {
                Some(id) => *text = connection.keys().encrypt(id, &table.place(column), text)?,
                None if looks_encrypted(text) => {
                    return Err(Error::Unfit("a secret cannot begin with a control character"));
                }
                None => {}
            }
        }
        Ok(rows)
    }
}
