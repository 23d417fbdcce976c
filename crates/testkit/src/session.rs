//! A test's own way into a database.

use sqlx::{AnyConnection, Connection};

/// Its locks go with it when it is dropped.
#[derive(Debug)]
pub struct Session(pub(crate) AnyConnection);

impl Session {
    pub async fn open(url: &str) -> Self {
        Self(AnyConnection::connect(url).await.unwrap())
    }

    pub async fn run(&mut self, script: &'static str) {
        sqlx::raw_sql(script).execute(&mut self.0).await.unwrap();
    }

    /// The answer to a `SELECT COUNT(*)`.
    pub async fn count(&mut self, query: &'static str) -> sqlx::Result<i64> {
        sqlx::query_scalar(query).fetch_one(&mut self.0).await
    }
}
