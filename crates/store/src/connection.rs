//! A connection that never goes back to its pool in an unknown state.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::TryStreamExt;
use futures::future::BoxFuture;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool, AssertSqlSafe};
use tokio::time::timeout;

use crate::secret_keys::SecretKeys;
use crate::{Error, Result};

/// The longest that any statement may take. sqlx has no deadline of its own, and a connection whose
/// packets are dropped would wait for ever.
pub const DEADLINE: Duration = Duration::from_secs(10);

pub type Statement = sqlx::query::Query<'static, Any, AnyArguments>;

/// Its futures are boxed, so that the code of sqlx is compiled once and not for each statement.
#[derive(Debug)]
pub struct Connection {
    /// Only `drop` takes it.
    inner: Option<PoolConnection<Any>>,
    deadline: Duration,
    exclusive: bool,
    in_statement: bool,
    in_transaction: bool,
    met_full_disk: Option<Arc<AtomicBool>>,
    keys: SecretKeys,
}

impl Connection {
    /// Borrows one of the pool's connections.
    pub async fn shared(pool: &AnyPool) -> Result<Self> {
        let inner = Some(pool.acquire().await?);
        Ok(Self {
            inner,
            deadline: DEADLINE,
            exclusive: false,
            in_statement: false,
            in_transaction: false,
            met_full_disk: None,
            keys: SecretKeys::default(),
        })
    }

    /// Opens a connection that is closed when dropped. If `pool` lends no others, it is always new.
    pub async fn exclusive(pool: &AnyPool) -> Result<Self> {
        let mut connection = Self::shared(pool).await?;
        connection.exclusive = true;
        Ok(connection)
    }

    pub fn with_deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// For work that takes as long as the database is large.
    pub fn without_deadline(self) -> Self {
        self.with_deadline(Duration::MAX)
    }

    /// Has it raise `flag` when a statement finds the disk full.
    pub fn noting_full_disk(mut self, flag: &Arc<AtomicBool>) -> Self {
        self.met_full_disk = Some(Arc::clone(flag));
        self
    }

    /// Lets it read and write encrypted columns.
    pub fn with_keys(mut self, keys: &SecretKeys) -> Self {
        self.keys = keys.clone();
        self
    }

    pub fn keys(&self) -> &SecretKeys {
        &self.keys
    }

    /// The name of the driver, such as `SQLite`.
    pub fn driver(&self) -> Option<&str> {
        self.inner.as_ref().map(|inner| inner.backend_name())
    }

    pub fn is_sqlite(&self) -> bool {
        self.driver() == Some(<sqlx::Sqlite as sqlx::Database>::NAME)
    }

    pub fn fetch(&mut self, query: Statement) -> BoxFuture<'_, Result<Vec<AnyRow>>> {
        Box::pin(async {
            let answer = timeout(self.deadline, query.fetch_all(self.start()?)).await?;
            self.finish(answer)
        })
    }

    /// Runs a statement, and says how many rows it changed.
    pub fn execute(&mut self, query: Statement) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async {
            let answer = timeout(self.deadline, query.execute(self.start()?)).await?;
            Ok(self.finish(answer)?.rows_affected())
        })
    }

    /// Runs statements that have no parameters.
    pub fn script(&mut self, script: &str) -> BoxFuture<'_, Result<()>> {
        let query = sqlx::raw_sql(AssertSqlSafe(script.to_owned()));
        Box::pin(async {
            let answer = timeout(self.deadline, query.execute(self.start()?)).await?;
            self.finish(answer).map(drop)
        })
    }

    /// The same, and returns the rows of each statement.
    pub fn fetch_each(&mut self, script: String) -> BoxFuture<'_, Result<Vec<Vec<AnyRow>>>> {
        let query = sqlx::raw_sql(AssertSqlSafe(script));
        Box::pin(async {
            let deadline = self.deadline;
            let parts = query.fetch_many(self.start()?).try_collect::<Vec<_>>();
            let parts = timeout(deadline, parts).await?;
            let (mut answers, mut rows) = (Vec::new(), Vec::new());
            for part in self.finish(parts)? {
                match part.right() {
                    Some(row) => rows.push(row),
                    None => answers.push(std::mem::take(&mut rows)),
                }
            }
            Ok(answers)
        })
    }

    /// For a caller that sends `BEGIN` or `COMMIT` among other statements.
    pub fn note_transaction(&mut self, is_open: bool) {
        self.in_transaction = is_open;
    }

    pub async fn begin(&mut self, statement: &str) -> Result<()> {
        self.in_transaction = true;
        self.script(statement).await
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.end("COMMIT").await
    }

    pub async fn roll_back(&mut self) -> Result<()> {
        self.end("ROLLBACK").await
    }

    async fn end(&mut self, statement: &str) -> Result<()> {
        self.script(statement).await?;
        self.in_transaction = false;
        Ok(())
    }

    fn start(&mut self) -> Result<&mut sqlx::AnyConnection> {
        self.in_statement = true;
        Ok(self.inner.as_deref_mut().ok_or(sqlx::Error::PoolClosed)?)
    }

    fn finish<T>(&mut self, answer: sqlx::Result<T>) -> Result<T> {
        // A host that has turned read-only is left, as one that has gone would be.
        let code = answer.as_ref().err().and_then(|error| error.as_database_error()?.code());
        self.in_statement = code.is_some_and(|code| code == "25006");
        let answer = answer.map_err(Error::from);
        if let (Err(Error::DiskFull), Some(flag)) = (&answer, &self.met_full_disk) {
            flag.store(true, Ordering::Relaxed);
        }
        answer
    }
}

impl Drop for Connection {
    /// Closing the socket rolls a transaction back and frees its locks without waiting for an answer.
    fn drop(&mut self) {
        if self.exclusive || self.in_statement || self.in_transaction {
            drop(self.inner.take().map(PoolConnection::detach));
        }
    }
}
