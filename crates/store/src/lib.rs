//! Every SQL statement and migration, for SQLite and PostgreSQL.
//!
//! There is one set of queries. What differs between the two databases is in [`backend`].

pub mod access_events;

pub mod audit_trail;
pub mod authority;
pub mod availability;
mod backend;
pub mod callers;
pub mod change_log;
pub mod chunks;
mod clock;
mod column;
pub mod commands;
mod connection;
pub mod copy;
pub mod diffs;
pub mod drills;
mod encrypted_columns;
pub mod encryption;
mod error;
pub mod events;
pub mod failovers;
pub mod frozen;
pub mod incident_report;
pub mod incidents;
pub mod last_uses;
mod libpq;
pub mod liveness;
mod location;
mod master;
mod migrate;
pub mod moves;
mod news;
pub mod old_copies;
pub mod outbox;
pub mod password_tries;
mod progress;
pub mod purge;
pub mod refused;
pub mod replay;
pub mod results;
mod revision;

pub mod rollouts;
mod script;
mod secret_keys;
pub mod sign_in_codes;
pub mod size;
mod sql;
mod tables;
pub mod timeline;
pub mod urgent;
pub mod workers;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::future::BoxFuture;
use roost_model::{DatabaseKind, Time};
use roost_state::rows::*;
use sqlx::AnyPool;

pub use self::authority::AuthorityRow;
use self::backend::Backend;
pub use self::backend::Lock;
pub use self::callers::{CallerRow, NonceRow};
use self::clock::Clock;
pub use self::commands::CommandTotals;
use self::connection::Connection;
pub use self::error::{Error, Result};

pub use self::liveness::{Beat, HeartbeatConnection, Look, PresenceLock, WatchConnection};
pub use self::location::Location;
pub use self::master::Fenced;
pub use self::migrate::Schema;
pub use self::outbox::{Backlog, Outbox};
pub use self::progress::PROGRESS;

pub use self::results::Intake;
pub use self::revision::Transaction;
pub use self::secret_keys::SecretKeys;
pub use self::workers::WorkerReportRow;

/// The connections that a server keeps apart from its pool: for its heartbeat, its presence lock and its
/// watch on the others, and one that a judge opens to prove that the database takes new clients.
const RESERVED: u32 = 4;
/// The smallest cap on connections that leaves one to write with and one to read with.
pub const FEWEST_CONNECTIONS: u32 = RESERVED + 2;

/// One process's way to the cloud's database. Clones share their connections.
#[derive(Debug, Clone)]
pub struct Store {
    backend: Arc<Backend>,
    pool: AnyPool,
    reserve: AnyPool,
    clock: Arc<Clock>,
    sightings: Arc<diffs::Sightings>,
    incarnation: Incarnation,
    keys: SecretKeys,
    /// A statement has found the disk full since space was last reclaimed.
    met_full_disk: Arc<AtomicBool>,
}

impl Store {
    /// Opens the database with at most `cap` connections, and brings its schema up to date. One that is
    /// encrypted is refused.
    pub async fn open(location: &Location, cap: u32) -> Result<Self> {
        Self::open_with_keys(location, cap, Schema::Upgrade, SecretKeys::default()).await
    }

    /// Opens the database for a process that reads its secrets. If they are encrypted, `keys` must have their key.
    pub async fn open_with_keys(
        location: &Location,
        cap: u32,
        schema: Schema,
        keys: SecretKeys,
    ) -> Result<Self> {
        let store = Self::connect(location, cap, schema, keys).await?;
        match encryption::admit(&store, schema).await {
            Ok(()) => Ok(store),
            Err(cause) => {
                Err(Error::Open { location: location.to_string(), cause: Box::new(cause) })
            }
        }
    }

    /// Opens the database for a command that copies it as it is, and so needs no secret key.
    pub async fn open_with(location: &Location, cap: u32, schema: Schema) -> Result<Self> {
        Self::connect(location, cap, schema, SecretKeys::default()).await
    }

    async fn connect(
        location: &Location,
        cap: u32,
        schema: Schema,
        keys: SecretKeys,
    ) -> Result<Self> {
        let opened = async {
            let incarnation = Incarnation::draw();
            if let (Location::Sqlite(path), Schema::Upgrade) = (location, schema) {
                Backend::create_file(path, migrate::create).await?;
            }
            let backend = Arc::new(Backend::reach(location).await?);
            backend.check_fitness().await?;
            let shared = cap.max(FEWEST_CONNECTIONS) - RESERVED;
            let store = Self {
                pool: backend.pool(shared, connection::DEADLINE, incarnation)?,
                reserve: backend.pool(RESERVED, liveness::DEADLINE, incarnation)?,
                clock: Arc::default(),
                sightings: Arc::default(),
                met_full_disk: Arc::default(),
                keys,
                backend,
                incarnation,
            };

            if let Schema::Upgrade = schema {
                store.backend.make_room_to_start(&store.pool).await;
            }
            migrate::run(&store.backend, &store.pool, schema, &store.keys).await?;
            store.clock.read(&store.backend, &mut store.connection().await?).await?;
            Ok(store)
        };
        opened
            .await
            .map_err(|cause| Error::Open { location: location.to_string(), cause: Box::new(cause) })
    }

    /// Whether a pooler in transaction mode stands at `location`. Nothing else works through one, so this is
    /// asked without opening the database.
    pub async fn is_pooled(location: &Location) -> Result<bool> {
        Backend::reach(location).await?.is_pooled().await
    }

    /// Looks for the host that takes writes. If that is now another, it turns to it and returns its name.
    pub async fn follow_primary(&self) -> Result<Option<String>> {
        let host = self.backend.new_primary().await?;
        for pool in [&self.pool, &self.reserve].into_iter().filter(|_| host.is_some()) {
            pool.set_connect_options(self.backend.connect_options(self.incarnation)?);
        }
        Ok(host)
    }

    pub fn kind(&self) -> DatabaseKind {
        self.backend.kind()
    }

    pub fn keys(&self) -> &SecretKeys {
        &self.keys
    }

    /// What tells this process from every other, and from its own earlier starts.
    pub fn incarnation(&self) -> Incarnation {
        self.incarnation
    }

    /// The time on the database's clock, which stamps all that is stored.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// How many connections the database allows all its clients together, if it has a limit.
    pub async fn connection_limit(&self) -> Result<Option<u32>> {
        self.backend.connection_limit(&mut self.connection().await?).await
    }

    /// Makes the space of purged rows useful again, and sets some aside for a day when the disk is full.
    pub async fn reclaim_space(&self) -> Result<()> {
        let was_full = self.met_full_disk.swap(false, Ordering::Relaxed);
        self.backend.reclaim_space(&self.pool, was_full).await
    }

    /// Closes the pool's connections in good order.
    pub async fn close(&self) {
        self.pool.close().await;
    }

    fn connection(&self) -> BoxFuture<'_, Result<Connection>> {
        Box::pin(async {
            let connection = Connection::shared(&self.pool).await?.with_keys(&self.keys);
            Ok(connection.noting_full_disk(&self.met_full_disk))
        })
    }

    async fn fresh_connection(&self) -> Result<Connection> {
        Connection::exclusive(&self.reserve).await
    }
}
