//! Brings the schema up to date, once, however many servers start together.

use uuid::Uuid;

use crate::backend::Backend;
use crate::connection::Connection;
use crate::sql::{put, sql};
use crate::{CloudRow, Error, Result};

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
];

/// The oldest version of the schema whose servers can work on with the newest. Migrations only add, so this
/// rises only when one adds what older servers would leave inconsistent, and never past the release before.
const OLDEST_COMPATIBLE: i64 = 7;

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

pub async fn run(backend: &Backend, connection: &mut Connection, schema: Schema) -> Result<()> {
    backend.begin_migration(connection).await?;
    let table =
        "CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY, needs BIGINT NOT NULL)";
    connection.script(table).await?;
    let versions = sql("SELECT COALESCE(MAX(version), 0), COALESCE(MAX(needs), 0) FROM migrations");
    let ((found, needed), known) = (versions.one(connection).await?, MIGRATIONS.len() as i64);
    if needed > known {
        return Err(Error::SchemaTooNew { found, needed, known });
    }

    match schema {
        Schema::Upgrade => {}
        _ if found == 0 => return Err(Error::Unfit("it holds no cloud")),
        Schema::Current if found < known => return Err(Error::SchemaTooOld { found, known }),
        Schema::Current | Schema::Any => return connection.roll_back().await,
    }

    for (version, script) in (1_i64..).zip(MIGRATIONS).filter(|(version, _)| *version > found) {
        connection.script(script).await?;
        sql("INSERT INTO migrations VALUES (")
            .bind_each([version, OLDEST_COMPATIBLE.min(known)])
            .push(")")
            .run(connection)
            .await?;
    }
    if found == 0 {
        put::<CloudRow>(connection, &[CloudRow { id: Uuid::new_v4(), revision: 0, last_event: 0 }])
            .await?;
    }
    connection.commit().await
}
