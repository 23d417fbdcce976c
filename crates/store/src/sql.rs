//! Statements and the rows that they return. Text is always a literal of ours; values are bound, or quoted by `literal`.
//!
//! Rows are mapped here because sqlx's `Any` driver decodes only plain types, and cannot insert in bulk.

use std::borrow::Borrow;
use std::fmt::Write;

use postgres_protocol::escape::escape_literal;
use roost_model::{Order, Page, Paging};
use sqlx::AssertSqlSafe;
use sqlx::any::AnyRow;

use crate::Result;
use crate::column::{Column, Value};
use crate::connection::{Connection, Statement};
use crate::encrypted_columns::{PlainRows, Table};
use crate::secret_keys::SecretKeys;

/// Rows in one INSERT: few enough that SQLite's write lock is soon free for a heartbeat.
pub const BATCH: usize = 200;
/// Rows that one transaction of a purge deletes from each table.
pub const PURGE_BATCH: u32 = 500;

/// A statement, built from left to right: `sql("SELECT … WHERE id = ").bind(&id)`.
#[derive(Debug, Clone, Default)]
pub struct Sql {
    text: String,
    values: Vec<Value>,
    /// The first value that could not be written, reported when the statement runs.
    flaw: Option<String>,
    /// Rows that are encrypted when the statement runs, and which of the values they then become.
    plain: Option<Box<(PlainRows, usize)>>,
}

pub fn sql(text: &'static str) -> Sql {
    Sql::default().push(text)
}

impl Sql {
    pub fn push(mut self, text: &'static str) -> Self {
        self.text.push_str(text);
        self
    }

    /// Appends the name of a table or a column that was read from the database itself.
    pub fn name(mut self, name: &str) -> Self {
        let _infallible = write!(self.text, "\"{}\"", name.replace('"', "\"\""));
        self
    }

    /// Puts the text of `head`, which has no values, in front.
    pub fn after(mut self, head: &Self) -> Self {
        self.text.insert_str(0, &head.text);
        self
    }

    /// Appends a placeholder, and the value for it.
    pub fn bind(self, value: &impl Column) -> Self {
        self.bind_written(value.write())
    }

    /// Appends `a, b, c` as placeholders.
    pub fn bind_each<T: Column>(self, values: impl IntoIterator<Item = T>) -> Self {
        self.separated(values, ", ", |sql, value| sql.bind(&value))
    }

    /// Appends a part for each item, with `separator` between them.
    pub fn separated<T>(
        self,
        items: impl IntoIterator<Item = T>,
        separator: &'static str,
        mut part: impl FnMut(Self, T) -> Self,
    ) -> Self {
        let between = |place| if place == 0 { "" } else { separator };
        items
            .into_iter()
            .enumerate()
            .fold(self, |sql, (place, item)| part(sql.push(between(place)), item))
    }

    pub fn bind_written(mut self, value: Result<Value>) -> Self {
        match value {
            Ok(value) => self.values.push(value),
            Err(error) => self.flaw = Some(error.to_string()),
        }
        let _infallible = write!(self.text, "${}", self.values.len());
        self
    }

    /// Appends a placeholder for records, as one JSON value.
    fn bind_rows<R: Record>(mut self, rows: Result<Vec<Vec<Value>>>) -> Self {
        match (Table::named(R::TABLE), rows) {
            (Some(table), Ok(rows)) => {
                let rows = PlainRows { table, columns: R::COLUMNS, rows };
                self.plain = Some(Box::new((rows, self.values.len())));
                self.bind_written(Ok(Value::Text(None)))
            }
            (_, rows) => self.bind_written(rows.and_then(|rows| as_json(&rows))),
        }
    }

    /// Whether it writes a table that has encrypted columns.
    pub fn has_secrets(&self) -> bool {
        self.plain.is_some()
    }

    /// Its text for PostgreSQL, with each value in the place of its placeholder.
    pub fn into_text(self) -> Result<String> {
        if let Some(flaw) = self.flaw {
            return Err(unwritable(&flaw));
        }
        // Only our own text is searched, so nothing in a value can pass for a placeholder.
        let (mut text, mut rest) = (String::new(), self.text.as_str());
        for (number, value) in (1_usize..).zip(&self.values) {
            let parts = rest.split_once(&format!("${number}"));
            let (before, after) = parts.ok_or_else(|| unwritable("a value has no placeholder"))?;
            let _infallible =
                write!(text, "{before}CAST({} AS {})", literal(value)?, value.type_name());
            rest = after;
        }
        Ok(text + rest)
    }

    pub async fn encrypted(mut self, connection: &mut Connection) -> Result<Statement> {
        if let Some((rows, place)) = self.plain.take().map(|plain| *plain) {
            self.values[place] = as_json(&Box::pin(rows.encrypt(connection)).await?)?;
        }
        self.into_query()
    }

    pub fn into_query(self) -> Result<Statement> {
        if let Some(flaw) = self.flaw {
            return Err(unwritable(&flaw));
        }
        let query = sqlx::query(AssertSqlSafe(self.text));
        Ok(self.values.into_iter().fold(query, |query, value| match value {
            Value::Integer(number) => query.bind(number),
            Value::Text(text) => query.bind(text),
            Value::Bytes(bytes) => query.bind(bytes),
        }))
    }

    pub async fn all<T: FromRow>(self, connection: &mut Connection) -> Result<Vec<T>> {
        let query = self.encrypted(connection).await?;
        let rows = connection.fetch(query).await?;
        rows.iter().map(|row| T::from_encrypted_row(row, connection.keys())).collect()
    }

    pub async fn first<T: FromRow>(self, connection: &mut Connection) -> Result<Option<T>> {
        Ok(self.all(connection).await?.into_iter().next())
    }

    pub async fn one<T: FromRow>(self, connection: &mut Connection) -> Result<T> {
        Ok(self.first(connection).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// The one column of the one row.
    pub async fn value<T: Column>(self, connection: &mut Connection) -> Result<T> {
        self.one::<(T,)>(connection).await.map(|(value,)| value)
    }

    /// Runs the statement, and says how many rows it changed.
    pub async fn run(self, connection: &mut Connection) -> Result<u64> {
        let query = self.encrypted(connection).await?;
        connection.execute(query).await
    }
}

/// A value as PostgreSQL reads it, whatever `standard_conforming_strings` is set to.
fn literal(value: &Value) -> Result<String> {
    match value {
        Value::Integer(None) | Value::Text(None) | Value::Bytes(None) => Ok("NULL".to_owned()),
        Value::Integer(Some(number)) => Ok(number.to_string()),
        // It would end the message, and PostgreSQL's text cannot hold one.
        Value::Text(Some(text)) if text.contains('\0') => Err(unwritable("a text holds a NUL")),
        Value::Text(Some(text)) => Ok(escape_literal(text)),
        Value::Bytes(Some(bytes)) => Ok(escape_literal(&format!("\\x{}", hex::encode(bytes)))),
    }
}

fn unwritable(flaw: &str) -> crate::Error {
    sqlx::Error::Encode(flaw.into()).into()
}

fn as_json(rows: &[Vec<Value>]) -> Result<Value> {
    Ok(Value::Text(Some(serde_json::to_string(rows)?)))
}

/// What a row can be read into.
pub trait FromRow: Sized {
    fn from_row(row: &AnyRow) -> Result<Self>;

    /// The same for a row that may have encrypted columns, which only a record knows of.
    fn from_encrypted_row(row: &AnyRow, _keys: &SecretKeys) -> Result<Self> {
        Self::from_row(row)
    }
}

macro_rules! tuple_from_row {
    ($(($($type:ident $index:literal),+))+) => {$(
        impl<$($type: Column),+> FromRow for ($($type,)+) {
            fn from_row(row: &AnyRow) -> Result<Self> {
                Ok(($($type::read(row, $index)?,)+))
            }
        }
    )+};
}

tuple_from_row!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));

/// A struct that mirrors a table, column for column. Declare one with [`record!`].
pub trait Record: FromRow {
    const TABLE: &'static str;
    const KEY: &'static str;
    const COLUMNS: &'static [&'static str];
    /// Each column's null, which tells its type.
    fn nulls() -> Vec<Value>;

    fn values(&self) -> Vec<Result<Value>>;
}

/// Maps a struct's fields to the columns of a table, with `field = "column"` where the names differ. A field
/// after a semicolon is derived, and has no column. The second form also declares the struct.
macro_rules! record {
    ($name:ident in $table:literal by $key:literal: $($field:ident $(= $column:literal)?)+ $(; $derived:ident)?) => {
        impl $crate::sql::FromRow for $name {
            fn from_row(row: &sqlx::any::AnyRow) -> $crate::Result<Self> {
                Self::from_encrypted_row(row, &Default::default())
            }

            fn from_encrypted_row(
                row: &sqlx::any::AnyRow,
                keys: &$crate::secret_keys::SecretKeys,
            ) -> $crate::Result<Self> {
                let table = $crate::encrypted_columns::Table::named($table);
                let mut columns = 0..;
                let mut next = || columns.next().unwrap_or_default();
                Ok(Self { $($field: $crate::encrypted_columns::read(row, next(), table, keys)?,)+ $($derived: Default::default(),)? })
            }
        }

        impl $crate::sql::Record for $name {
            const TABLE: &'static str = $table;
            const KEY: &'static str = $key;
            const COLUMNS: &'static [&'static str] = &[$([$($column,)? stringify!($field)][0]),+];

            fn nulls() -> Vec<$crate::column::Value> {
                vec![$($crate::column::null_of(|row: &Self| &row.$field)),+]
            }

            fn values(&self) -> Vec<$crate::Result<$crate::column::Value>> {
                vec![$($crate::column::Column::write(&self.$field)),+]
            }
        }
    };
    (
        $(#[$meta:meta])*
        pub struct $name:ident in $table:literal by $key:literal {
            $($(#[$doc:meta])* pub $field:ident: $type:ty,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)+
        }

        $crate::sql::record!($name in $table by $key: $($field)+);
    };
}
pub(crate) use record;

/// Appends the names of its columns.
pub fn columns<R: Record>(sql: Sql) -> Sql {
    sql.separated(R::COLUMNS, ", ", |sql, column| sql.push(column))
}

/// `SELECT` its columns `FROM` its table.
pub fn select<R: Record>() -> Sql {
    columns::<R>(sql("SELECT ")).push(" FROM ").push(R::TABLE)
}

/// One page of the rows that pass `filter`, which appends a `WHERE` clause or nothing.
pub async fn page<R: Record>(
    connection: &mut Connection,
    filter: impl Fn(Sql) -> Sql,
    order: &'static str,
    paging: Paging,
) -> Result<Page<R>> {
    sorted_page(connection, filter, &[], order, paging).await
}

/// A [`page`] in the order that `paging` asks for. `keys` gives the expression for each key that the list
/// can be sorted by, and ties stay in the `usual` order.
pub async fn sorted_page<R: Record>(
    connection: &mut Connection,
    filter: impl Fn(Sql) -> Sql,
    keys: &[(&str, &'static str)],
    usual: &'static str,
    paging: Paging,
) -> Result<Page<R>> {
    let total = filter(sql("SELECT COUNT(*) FROM ").push(R::TABLE)).value(connection).await?;
    let mut rows = filter(select::<R>()).push(" ORDER BY ");
    if let Some(Order { key, descending }) = paging.order
        && let Some((_, expression)) = keys.iter().find(|(known, _)| *known == key)
    {
        rows = rows.push(expression).push(if descending { " DESC" } else { "" });
        rows = rows.push(" NULLS LAST, ");
    }
    let rows = rows.push(usual);
    let rows = rows.push(" LIMIT ").bind(&paging.limit.get()).push(" OFFSET ").bind(&paging.offset);
    Ok(Page { items: rows.all(connection).await?, total })
}

/// What stands before and after a JSON array to make it a table, with each element as a `value`.
pub fn json_elements(connection: &Connection) -> [&'static str; 2] {
    match connection.is_sqlite() {
        true => ["json_each(", ")"],
        false => ["jsonb_array_elements(CAST(", " AS jsonb))"],
    }
}

/// `INSERT` these rows, up to `ON CONFLICT (key)`; the caller says what to do then.
///
/// They travel as one JSON value, so a batch of any size is the same prepared statement.
pub fn insert<R: Record>(connection: &Connection, batch: &[impl Borrow<R>]) -> Sql {
    let rows = batch.iter().map(|row| row.borrow().values().into_iter().collect());
    let rows = rows.collect::<Result<Vec<Vec<_>>>>();
    let [elements, end] = json_elements(connection);
    columns::<R>(sql("INSERT INTO ").push(R::TABLE).push(" ("))
        .push(") SELECT ")
        .separated(R::nulls().iter().enumerate(), ", ", |mut sql, (place, null)| {
            let _infallible = write!(sql.text, "CAST(value ->> {place} AS {})", null.type_name());
            sql
        })
        .push(" FROM ")
        .push(elements)
        .bind_rows::<R>(rows)
        .push(end)
        // Without a WHERE, SQLite takes the ON for that of a join.
        .push(" WHERE TRUE ON CONFLICT (")
        .push(R::KEY)
        .push(") ")
}

/// Inserts the rows, or overwrites those with the same key. Columns of a newer schema keep their values.
pub async fn put<R: Record>(connection: &mut Connection, rows: &[impl Borrow<R>]) -> Result<()> {
    for batch in rows.chunks(BATCH) {
        overwrite::<R>(connection, batch).run(connection).await?;
    }
    Ok(())
}

/// The statement that [`put`] runs for one batch.
pub fn overwrite<R: Record>(connection: &Connection, batch: &[impl Borrow<R>]) -> Sql {
    let set = |sql: Sql, column: &&'static str| sql.push(column).push(" = excluded.").push(column);
    insert::<R>(connection, batch).push("DO UPDATE SET ").separated(R::COLUMNS, ", ", set)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quoted(text: &str) -> Result<String> {
        sql("").bind(&text.to_owned()).push(", ").bind(&-7_i64).into_text()
    }

    #[test]
    fn no_text_leaves_its_quotes_or_passes_for_a_placeholder() {
        for (text, literal) in
            [("", "''"), ("it's; --", "'it''s; --'"), (r"\'", r" E'\\'''"), ("$2 é\n", "'$2 é\n'")]
        {
            let expected = format!("CAST({literal} AS TEXT), CAST(-7 AS BIGINT)");
            assert_eq!(quoted(text).unwrap(), expected);
        }
        assert!(quoted("a\0b").is_err());
    }

    #[test]
    fn each_of_many_values_takes_its_own_place() {
        let text = sql("").bind_each((1..12_i64).map(Some).chain([None])).into_text().unwrap();
        assert!(text.starts_with("CAST(1 AS BIGINT), CAST(2 AS BIGINT), "), "{text}");
        assert!(text.ends_with(", CAST(11 AS BIGINT), CAST(NULL AS BIGINT)"), "{text}");
    }
}
