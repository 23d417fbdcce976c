//! Brings the schema up to date, once, however many servers start together.
//!
//! sqlx's migrator is not used: it cannot let go of a contended lock, or run beside an older server's schema.

use std::time::Duration;

use sqlx::AnyPool;
use uuid::Uuid;

use crate::backend::Backend;
use crate::connection::Connection;
use crate::progress::Progress;
use crate::sql::{Sql, put, sql};
use crate::{CloudRow, Error, Result, SecretKeys};

/// Version N of the schema is the first N of these. A released migration is never edited.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001_cloud.sql"),
    include_str!("../migrations/0002_checks.sql"),
    include_str!("../migrations/0003_alerts.sql"),
    include_str!("../migrations/0004_sites.sql"),
    include_str!("../migrations/0005_federation.sql"),
    include_str!("../migrations/0006_rehearsals.sql"),
    include_str!("../migrations/0007_authority.sql"),
    include_str!("../migrations/0008_safe_defaults.sql"),
    include_str!("../migrations/0009_change_log.sql"),
    include_str!("../migrations/0010_fleet.sql"),
    include_str!("../migrations/0011_incidents.sql"),
    include_str!("../migrations/0012_history.sql"),
    include_str!("../migrations/0013_rollouts.sql"),
    include_str!("../migrations/0014_replay.sql"),
    include_str!("../migrations/0015_sessions.sql"),
    include_str!("../migrations/0016_single_sign_on.sql"),
    include_str!("../migrations/0017_secret_key.sql"),
    include_str!("../migrations/0018_authority_rotation.sql"),
    include_str!("../migrations/0019_result_chunks.sql"),
    include_str!("../migrations/0020_server_load.sql"),
];

/// The oldest version of the schema whose servers can work on with the newest. Migrations only add, so this
/// rises only when one adds what older servers would leave inconsistent, and never past the release before.
const OLDEST_COMPATIBLE: i64 = 7;

/// The first version of the schema whose servers can read encrypted secrets.
const FIRST_WITH_SECRET_KEY: i64 = 17;

/// What opening a database does about a schema that is not up to date.
#[derive(Debug, Clone, Copy)]
pub enum Schema {
    /// Creates it, or migrates it.
    Upgrade,
    /// Refuses it.
    Current,
    /// Leaves an older one as it is.
    Any,
}

const KNOWN: i64 = MIGRATIONS.len() as i64;

/// How long the servers that run are left in peace after a migration has failed to get a lock.
const PAUSE: Duration = Duration::from_secs(1);

pub async fn run(
    backend: &Backend,
    pool: &AnyPool,
    schema: Schema,
    keys: &SecretKeys,
) -> Result<()> {
    if let Schema::Upgrade = schema {
        return upgrade(backend, pool, keys).await;
    }
    match (version(backend, &mut Connection::shared(pool).await?).await?, schema) {
        (0, _) => Err(Error::Unfit("it holds no cloud")),
        (found @ ..KNOWN, Schema::Current) => Err(Error::SchemaTooOld { found, known: KNOWN }),
        _ => Ok(()),
    }
}

/// Makes the tables of a new database.
pub async fn create(backend: &Backend, pool: &AnyPool) -> Result<()> {
    upgrade(backend, pool, &SecretKeys::default()).await
}

/// It has no deadline. Whoever asks for a lock makes all later comers wait behind it, so when one is not to
/// be had at once, it lets go of everything and begins again.
async fn upgrade(backend: &Backend, pool: &AnyPool, keys: &SecretKeys) -> Result<()> {
    let progress = Progress::new("waiting for another process to finish a migration or a copy");
    let attempts = async {
        loop {
            let connection = Connection::shared(pool).await?.without_deadline();
            match attempt(backend, connection, keys, &progress).await {
                Err(error) if error.is_contention() => progress.announce(
                    "waiting for a lock that another client of the database holds".to_owned(),
                ),
                done => return done,
            }
            tokio::time::sleep(PAUSE).await;
        }
    };
    progress.during(attempts).await
}

async fn attempt(
    backend: &Backend,
    mut connection: Connection,
    keys: &SecretKeys,
    progress: &Progress,
) -> Result<()> {
    let connection = &mut connection;
    backend.begin_migration(connection).await?;
    let found = version(backend, connection).await?;
    // A process that is going to be refused for its key must leave the schema as it is.
    if (FIRST_WITH_SECRET_KEY..KNOWN).contains(&found) {
        demand_key(connection, keys).await?;
    }
    if found == 0 {
        let table = "CREATE TABLE IF NOT EXISTS migrations \
                     (version BIGINT PRIMARY KEY, needs BIGINT NOT NULL)";
        connection.script(table).await?;
    }
    for (version, script) in (1_i64..).zip(MIGRATIONS).filter(|(version, _)| *version > found) {
        match found {
            0 => progress.set("making the database's tables"),
            _ => {
                progress.announce(format!("migrating the database to schema {version} of {KNOWN}"))
            }
        }
        connection.script(script).await?;
        sql("INSERT INTO migrations VALUES (")
            .bind_each([version, OLDEST_COMPATIBLE.min(KNOWN)])
            .push(")")
            .run(connection)
            .await?;
    }
    if found == 0 {
        put::<CloudRow>(connection, &[CloudRow { id: Uuid::new_v4(), revision: 0, last_event: 0 }])
            .await?;
    }
    connection.commit().await?;
    if (1..KNOWN).contains(&found) {
        progress.announce(format!("migrated the database from schema {found} to {KNOWN}"));
    }
    Ok(())
}

/// Has a server of schema 7 refuse the schema as too new, once the secrets are encrypted or a rotation of the
/// authority has begun. It could neither read those secrets nor show the certificates that agents expect.
pub fn bar_earlier_releases() -> Sql {
    let bar = sql("UPDATE migrations SET needs = version \
         WHERE (EXISTS (SELECT 1 FROM secret_key WHERE key_id IS NOT NULL) \
         OR EXISTS (SELECT 1 FROM authority_rotation)) AND version = ");
    bar.bind(&FIRST_WITH_SECRET_KEY.min(KNOWN))
}

/// Fails, and says why, if the database has a key that is not among `keys`.
async fn demand_key(connection: &mut Connection, keys: &SecretKeys) -> Result<()> {
    let key_id: Option<String> = sql("SELECT key_id FROM secret_key").value(connection).await?;
    key_id.map_or(Ok(()), |id| keys.demand(&id))
}

/// The version of the schema, which is 0 if there is none. One that this program cannot use is refused.
async fn version(backend: &Backend, connection: &mut Connection) -> Result<i64> {
    if !backend.has_migrations(connection).await? {
        return Ok(0);
    }
    let versions = sql("SELECT COALESCE(MAX(version), 0), COALESCE(MAX(needs), 0) FROM migrations");
    match versions.one(connection).await? {
        (found, needed) if needed > KNOWN => {
            Err(Error::SchemaTooNew { found, needed, known: KNOWN })
        }
        (found, _) => Ok(found),
    }
}
