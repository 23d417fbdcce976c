//! A range of time in a table, which is read or deleted from its early end by way of an index.

use std::ops::RangeInclusive;

use roost_model::Time;

use crate::Result;
use crate::connection::Connection;
use crate::sql::{FromRow, Sql};

/// Rows in one read.
const PAGE: usize = 1_000;

#[derive(Debug)]
pub struct Span {
    table: &'static str,
    column: &'static str,
    bucket: Option<i64>,
    /// The milliseconds that are left.
    times: RangeInclusive<i64>,
    is_read: bool,
}

impl Span {
    pub fn of_chunks(table: &'static str, bucket: Option<i64>, times: RangeInclusive<i64>) -> Self {
        Self { table, column: "newest_at", bucket, times, is_read: false }
    }

    /// In the table that has a row for each result.
    pub fn of_rows(times: RangeInclusive<i64>) -> Self {
        Self { table: "results", column: "stored_at", bucket: None, times, is_read: false }
    }

    /// Completes a `SELECT` or `DELETE` of the earliest `rows`, and of any others of the same time as the last.
    ///
    /// With a bound at each end, PostgreSQL takes the index whatever its statistics say.
    pub fn earliest(&self, head: Sql, rows: usize) -> Sql {
        let column = self.column;
        let end = self.up_to(head).push("(SELECT MAX(").push(column).push(") FROM (SELECT ");
        let times = self.up_to(end.push(column)).bind(self.times.end());
        times.push(" ORDER BY ").push(column).push(" LIMIT ").bind(&rows).push(") earliest)")
    }

    /// Reads on, with a `SELECT` of columns among which `time_of` finds the time.
    pub async fn next_page<T: FromRow>(
        &mut self,
        connection: &mut Connection,
        select: Sql,
        time_of: fn(&T) -> Time,
    ) -> Result<Option<Vec<T>>> {
        if self.is_read {
            return Ok(None);
        }
        let rows: Vec<T> = self.earliest(select, PAGE).all(connection).await?;
        match rows.iter().map(time_of).max().and_then(|last| last.millis().checked_add(1)) {
            Some(next) if rows.len() >= PAGE => self.times = next..=*self.times.end(),
            _ => self.is_read = true,
        }
        Ok(Some(rows))
    }

    /// Appends all of `FROM` and `WHERE` but the late end.
    fn up_to(&self, sql: Sql) -> Sql {
        let mut sql = sql.push(" FROM ").push(self.table).push(" WHERE ");
        if let Some(bucket) = &self.bucket {
            sql = sql.push("bucket = ").bind(bucket).push(" AND ");
        }
        sql.push(self.column).push(" BETWEEN ").bind(self.times.start()).push(" AND ")
    }
}
