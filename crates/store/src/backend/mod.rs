//! The seam: all that differs between SQLite and PostgreSQL.

mod file;
mod hosts;
mod lock;
mod postgres;
mod room;
mod spare;
mod sqlite;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use roost_model::{DatabaseKind, Time};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::{AnyPool, AssertSqlSafe, ConnectOptions, Executor};

use self::file::{NewFile, Paths};
use self::hosts::Hosts;
pub use self::lock::Lock;
pub use self::postgres::incarnation_in;
use self::sqlite::Sqlite;
use crate::connection::{Connection, DEADLINE};
use crate::script::Script;
use crate::sql::select;
use crate::{Error, HeartbeatRow, Incarnation, Location, Result};

/// The longest wait for a connection, whether it has to be opened or given back by another task.
const CONNECT_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub enum Backend {
    Sqlite(Sqlite),
    Postgres(Arc<Hosts>),
}

/// A presence lock that is held for as long as this lives.
#[derive(Debug)]
pub enum Hold {
    File { _locked: std::fs::File },
    Session(Connection),
}

impl Backend {
    /// Makes an SQLite file, unless there is one. It takes its name only once `fill` has put a cloud in it.
    pub async fn create_file(
        path: &Path,
        fill: impl AsyncFnOnce(&Self, &AnyPool) -> Result<()>,
    ) -> Result<()> {
        let Some(new) = NewFile::begin(path).await? else { return Ok(()) };
        sqlx::any::install_default_drivers();
        let backend = Self::Sqlite(Sqlite::at(new.draft.clone())?);
        let pool = backend.pool(1, DEADLINE, Incarnation::draw())?;
        Connection::shared(&pool).await?.script(sqlite::FORMAT).await?;
        fill(&backend, &pool).await?;
        pool.close().await;
        Ok(new.publish()?)
    }

    /// Connects once outside any pool, since a pool retries and then reports only that time ran out.
    pub async fn reach(location: &Location) -> Result<Self> {
        sqlx::any::install_default_drivers();
        Ok(match location {
            Location::Sqlite(path) => Self::Sqlite(Sqlite::open(Paths::of(path)?).await?),
            Location::Postgres(target) => Self::Postgres(Hosts::reach(target).await?.into()),
        })
    }

    /// Refuses a database in which a cloud would go wrong later.
    pub async fn check_fitness(&self) -> Result<()> {
        let Self::Postgres(hosts) = self else { return Ok(()) };
        if hosts.are_pooled().await? {
            return Err(Error::Pooled);
        }
        // SQL_ASCII converts nothing, and so keeps the UTF-8 that it is given.
        match hosts.encoding().await? {
            whole if whole == "UTF8" || whole == "SQL_ASCII" => Ok(()),
            partial => Err(Error::Encoding(partial)),
        }
    }

    pub fn kind(&self) -> DatabaseKind {
        match self {
            Self::Sqlite(_) => DatabaseKind::Sqlite,
            Self::Postgres(_) => DatabaseKind::Postgres,
        }
    }

    /// A pool that opens connections as they are needed, for statements that have this `deadline`.
    pub fn pool(&self, size: u32, deadline: Duration, incarnation: Incarnation) -> Result<AnyPool> {
        let (options, settings) = match self {
            Self::Sqlite(sqlite) => (AnyPoolOptions::new(), sqlite.settings()),
            Self::Postgres(hosts) => {
                let hosts = Arc::clone(hosts);
                let options = AnyPoolOptions::new().test_before_acquire(false).before_acquire(
                    move |connection, known| {
                        let is_current = known.age <= hosts.chosen_for();
                        // Unlike a plain no, an error has the pool drop the socket without waiting for a farewell.
                        Box::pin(async move {
                            (is_current && is_alive(connection).await)
                                .then_some(true)
                                .ok_or(sqlx::Error::PoolClosed)
                        })
                    },
                );
                (options, postgres::settings(deadline))
            }
        };
        Ok(options
            .max_connections(size)
            .acquire_timeout(CONNECT_DEADLINE)
            .after_connect(move |connection, _| {
                let settings = AssertSqlSafe(settings.clone());
                Box::pin(async move { connection.execute(settings).await.map(drop) })
            })
            .connect_lazy_with(self.connect_options(incarnation)?))
    }

    pub fn connect_options(&self, incarnation: Incarnation) -> Result<AnyConnectOptions> {
        let url = match self {
            Self::Sqlite(sqlite) => sqlite.url()?,
            Self::Postgres(hosts) => hosts.url(incarnation)?,
        };
        Ok(AnyConnectOptions::from_url(&url)?.disable_statement_logging())
    }

    /// The host that takes writes, if it is now another.
    pub async fn new_primary(&self) -> Result<Option<String>> {
        match self {
            Self::Postgres(hosts) if hosts.are_several() => hosts.follow().await,
            _ => Ok(None),
        }
    }

    pub async fn is_pooled(&self) -> Result<bool> {
        match self {
            Self::Sqlite(_) => Ok(false),
            Self::Postgres(hosts) => hosts.are_pooled().await,
        }
    }

    /// Begins a transaction that will write.
    pub async fn begin_write(&self, connection: &mut Connection) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.begin_write(connection).await,
            Self::Postgres(_) => connection.begin(postgres::BEGIN_WRITE).await,
        }
    }

    /// The same with no round trip of its own: the transaction begins with this script, at the latest.
    pub async fn write_script<'a>(&self, connection: &'a mut Connection) -> Result<Script<'a>> {
        match self {
            Self::Sqlite(sqlite) => {
                sqlite.begin_write(connection).await?;
                Ok(Script::on(connection))
            }
            Self::Postgres(_) => Ok(Script::beginning(connection, postgres::BEGIN_WRITE)),
        }
    }

    /// Begins a transaction that stores results, which may not take the last of the disk.
    pub async fn begin_intake(&self, connection: &mut Connection) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.begin_intake(connection).await,
            Self::Postgres(_) => self.begin_write(connection).await,
        }
    }

    /// Begins a transaction whose reads all see one moment.
    pub async fn begin_snapshot(&self, connection: &mut Connection) -> Result<()> {
        match self {
            Self::Sqlite(_) => connection.begin("BEGIN").await,
            Self::Postgres(_) => {
                connection.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await
            }
        }
    }

    /// Begins a transaction that no other migration runs beside.
    pub async fn begin_migration(&self, connection: &mut Connection) -> Result<()> {
        self.begin_write(connection).await?;
        match self {
            Self::Sqlite(_) => Ok(()),
            Self::Postgres(_) => postgres::lock_schema(connection).await,
        }
    }

    /// As [`Self::begin_migration`], for a transaction that also waits for another database.
    pub async fn begin_copy(&self, connection: &mut Connection) -> Result<()> {
        self.begin_migration(connection).await?;
        match self {
            Self::Sqlite(_) => Ok(()),
            Self::Postgres(_) => connection.script(postgres::WAIT_FOR_ANYTHING).await,
        }
    }

    pub async fn has_migrations(&self, connection: &mut Connection) -> Result<bool> {
        let tables = match self {
            Self::Sqlite(_) => "SELECT COUNT(*) FROM sqlite_master WHERE name = 'migrations'",
            Self::Postgres(_) => {
                "SELECT COUNT(*) FROM pg_class WHERE relname = 'migrations' AND pg_table_is_visible(oid)"
            }
        };
        Ok(crate::sql::sql(tables).value::<u64>(connection).await? > 0)
    }

    /// Gives up space that was held back, in case the disk is full. If it is not, a failure here does no harm.
    pub async fn make_room_to_start(&self, pool: &AnyPool) {
        // SQLite's is given up before each write that needs it.
        if let Self::Postgres(_) = self {
            let released = async { spare::release(&mut Connection::shared(pool).await?).await };
            if let Err(error) = released.await {
                tracing::debug!("cannot empty the table spare_room: {error}");
            }
        }
    }

    pub async fn reclaim_space(&self, pool: &AnyPool, was_full: bool) -> Result<()> {
        let mut connection = Connection::shared(pool).await?;
        if let Self::Sqlite(sqlite) = self {
            return sqlite.shrink(&mut connection).await;
        }
        match spare::refill(&mut connection).await {
            Ok(()) if !was_full => Ok(()),
            Ok(()) | Err(Error::DiskFull) => {
                drop(connection);
                spare::vacuum(&mut Connection::exclusive(pool).await?.without_deadline()).await
            }
            Err(error) => Err(error),
        }
    }

    /// Frees the space that the short-lived rows of a small table have passed through.
    pub async fn reclaim_churn(&self, connection: &mut Connection, table: &str) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.trim_log(connection).await,
            // Cutting the file short would take a lock that writers wait for.
            Self::Postgres(_) => {
                connection.script(&format!("VACUUM (SKIP_LOCKED, TRUNCATE FALSE) {table}")).await
            }
        }
    }

    /// Erases what the database's files still hold of the deleted and overwritten rows of these tables.
    pub async fn erase_old_rows(&self, pool: &AnyPool, tables: &[&str]) -> Result<()> {
        let mut connection = Connection::exclusive(pool).await?.without_deadline();
        match self {
            Self::Sqlite(sqlite) => sqlite.rewrite(&mut connection).await,
            Self::Postgres(_) => postgres::rewrite(&mut connection, tables).await,
        }
    }

    /// What makes a `SELECT` in a writing transaction keep its rows from changing until the commit.
    pub fn shared_lock(&self) -> &'static str {
        match self {
            // A writing transaction has the whole file to itself.
            Self::Sqlite(_) => "",
            Self::Postgres(_) => " FOR SHARE",
        }
    }

    /// The time on the machine that holds the database.
    pub async fn time(&self, connection: &mut Connection) -> Result<Time> {
        match self {
            Self::Sqlite(sqlite) => sqlite.time(),
            Self::Postgres(_) => postgres::time(connection).await,
        }
    }

    pub async fn connection_limit(&self, connection: &mut Connection) -> Result<Option<u32>> {
        match self {
            Self::Sqlite(_) => Ok(None),
            Self::Postgres(_) => postgres::connection_limit(connection).await.map(Some),
        }
    }

    /// How many bytes the database takes on its disk.
    pub async fn size(&self, connection: &mut Connection) -> Result<u64> {
        let size = match self {
            Self::Sqlite(_) => {
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            }
            Self::Postgres(_) => "SELECT pg_database_size(current_database())",
        };
        crate::sql::sql(size).value(connection).await
    }

    /// Takes this process's presence lock.
    pub async fn hold_presence(&self, reserve: &AnyPool, own: Incarnation) -> Result<Hold> {
        match self {
            Self::Sqlite(sqlite) => Ok(Hold::File { _locked: sqlite.hold_presence(own)? }),
            Self::Postgres(_) => {
                let mut connection = Connection::exclusive(reserve).await?;
                postgres::hold_presence(&mut connection, own).await?;
                Ok(Hold::Session(connection))
            }
        }
    }

    /// The state of each incarnation's presence lock, seen without disturbing it, and all heartbeats. The locks
    /// come first: by the time one is seen free, the last heartbeat of its owner is there to be read.
    pub async fn presence(
        &self,
        connection: &mut Connection,
        of: &[Incarnation],
    ) -> Result<(Vec<Lock>, Vec<HeartbeatRow>)> {
        let heartbeats = select::<HeartbeatRow>();
        match self {
            Self::Sqlite(sqlite) => {
                let locks = of.iter().map(|subject| sqlite.presence(*subject)).collect();
                Ok((locks, heartbeats.all(connection).await?))
            }
            Self::Postgres(_) => {
                let (locks, heartbeats) = postgres::presence(connection, of, heartbeats).await?;
                Ok((locks, heartbeats.all()?))
            }
        }
    }

    /// The part of a verdict that differs between the databases; `liveness::evict` describes it.
    pub async fn evict(
        &self,
        connection: &mut Connection,
        dead: Incarnation,
        counter: i64,
        if_absent: bool,
    ) -> Result<bool> {
        match self {
            // Nothing can take SQLite's write lock from a process that is frozen with it, and no live process
            // loses its presence lock there.
            Self::Sqlite(_) => Ok(true),
            Self::Postgres(_) => postgres::end_backends(connection, dead, counter, if_absent).await,
        }
    }

    /// Removes what is left of the presence locks of processes that are gone, other than `wanted`.
    pub fn sweep_presence(&self, wanted: &[Incarnation]) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.sweep_presence(wanted),
            Self::Postgres(_) => Ok(()),
        }
    }
}

/// A connection whose packets are dropped costs its borrower this wait, and not the whole deadline.
async fn is_alive(connection: &mut sqlx::AnyConnection) -> bool {
    let answer =
        tokio::time::timeout(Duration::from_secs(1), sqlx::Connection::ping(connection)).await;
    matches!(answer, Ok(Ok(())))
}
