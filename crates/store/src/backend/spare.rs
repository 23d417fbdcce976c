//! Keeps room on PostgreSQL's disk, whose free space a client cannot see.
//!
//! A table of nothing holds a megabyte back. A server empties it as it starts, which is room enough to join
//! and to purge, and the master fills it again.

use crate::connection::Connection;
use crate::sql::sql;
use crate::{Error, Result};

const SIZE: u64 = 1 << 20;

/// It does not wait for a `pg_dump` that is reading the table.
pub async fn release(connection: &mut Connection) -> Result<()> {
    let release = "DO $$ BEGIN LOCK TABLE spare_room NOWAIT; TRUNCATE spare_room; \
                   EXCEPTION WHEN undefined_table OR lock_not_available THEN END $$";
    connection.script(release).await
}

/// Takes back as much as the disk has.
pub async fn refill(connection: &mut Connection) -> Result<()> {
    // With no text column and no index, emptying it needs no new page. Its rows are spread thinly.
    let table = "CREATE TABLE IF NOT EXISTS spare_room (filler NAME) WITH (fillfactor = 10)";
    connection.script(table).await?;
    while sql("SELECT pg_relation_size('spare_room')").value::<u64>(connection).await? < SIZE {
        connection.script("INSERT INTO spare_room SELECT '' FROM generate_series(1, 128)").await?;
    }
    Ok(())
}

/// Lets new results take the place of purged ones now. Autovacuum waits until a fifth of a table is dead.
pub async fn vacuum(connection: &mut Connection) -> Result<()> {
    const VACUUM: &str = "VACUUM (SKIP_LOCKED) results, fresh_results, packed_results, latest_results, events, moves, heartbeats";
    connection.script("SET statement_timeout = 0").await?;
    match connection.script(VACUUM).await {
        // Its maps of the free space need a few pages.
        Err(Error::DiskFull) => {
            release(connection).await?;
            connection.script(VACUUM).await
        }
        done => done,
    }
}
