//! What a result takes on PostgreSQL, with its indexes and TOAST.

use std::time::{Duration, Instant};

use roost_testkit::Database;
use sqlx::{AnyConnection, Connection};

use crate::fleet::wait;
use crate::table::Goal::{AtMost, None};
use crate::table::Table;

const FRESH: &str = "SELECT COUNT(*) FROM fresh_results";

/// For a fleet that has just ended its check. Results pack the better the more an agent makes at once, so only
/// those of real agents at their real pace will do.
pub async fn weigh(database: &Database, table: Table) {
    let fresh = bytes_of(database, "fresh_results").await / 1_048_576.0;
    table.figure("the table of fresh results", None, fresh, "MiB");
    let ended = Instant::now();
    all_are_packed(database).await;
    table.figure(
        "the last result is packed after",
        AtMost(60.0),
        ended.elapsed().as_secs_f64(),
        "s",
    );
    let each = bytes_of(database, "packed_results").await / database.count_results().await as f64;
    table.figure("a packed result, with its indexes", AtMost(64.0), each, "bytes");
}

pub async fn all_are_packed(database: &Database) {
    let mut session = database.session().await;
    let are_packed = async || session.count(FRESH).await.unwrap() == 0;
    wait("all results are packed", Duration::from_secs(1), are_packed).await;
}

async fn bytes_of(database: &Database, table: &'static str) -> f64 {
    // A table without partitions is not in its own tree.
    let size = "SELECT SUM(pg_total_relation_size(oid))::BIGINT FROM pg_class \
                WHERE oid = to_regclass($1) OR oid IN (SELECT relid FROM pg_partition_tree(to_regclass($1)))";
    let mut connection = AnyConnection::connect(&database.url).await.unwrap();
    let bytes: i64 = sqlx::query_scalar(size).bind(table).fetch_one(&mut connection).await.unwrap();
    bytes as f64
}
