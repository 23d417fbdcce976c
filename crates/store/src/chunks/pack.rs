//! Merges fresh chunks into packed ones.

use roost_model::{DatabaseKind, Time};

use super::format;
use super::tables::{Chunk, FRESH, PACKED};
use crate::sql::{columns, sql};
use crate::{Result, Store};

/// Packs a batch of one fresh bucket's results that were stored by `until`. It says how many, and whether the
/// batch was full.
///
/// It packs what it has deleted, in the same transaction, so servers may do this at the same time.
pub async fn pack(store: &Store, bucket: usize, until: Time) -> Result<(usize, bool)> {
    let batch: usize = match store.kind() {
        // A heartbeat waits for it.
        DatabaseKind::Sqlite => 4_000,
        DatabaseKind::Postgres => 16_000,
    };
    let take = sql("DELETE FROM fresh_results WHERE bucket = ")
        .bind(&bucket)
        .push(
            " AND newest_at <= (SELECT MAX(newest_at) FROM (SELECT newest_at, SUM(result_count) \
             OVER (ORDER BY newest_at ROWS UNBOUNDED PRECEDING) - result_count AS earlier \
             FROM fresh_results WHERE bucket = $1 AND newest_at <= ",
        )
        .bind(&until)
        .push(") due WHERE earlier < ")
        .bind(&batch)
        .push(") RETURNING ");
    let connection = &mut store.connection().await?;
    store.backend.begin_write(connection).await?;
    let fresh: Vec<Chunk> = columns::<Chunk>(take).all(connection).await?;
    let taken: usize = fresh.iter().map(|chunk| chunk.result_count).sum();
    PACKED.add(connection, &merge(fresh)).await?;
    connection.commit().await?;
    Ok((taken, taken >= batch))
}

/// Frees the space that fresh chunks have passed through.
pub async fn tidy(store: &Store) -> Result<()> {
    store.backend.reclaim_churn(&mut store.connection().await?, FRESH.name).await
}

fn merge(fresh: Vec<Chunk>) -> Vec<Chunk> {
    let (mut results, mut packed) = (Vec::new(), Vec::new());
    for chunk in fresh {
        match format::decode(&chunk.directory, &chunk.body, None) {
            Ok(decoded) => results.extend(decoded),
            // Where it is, it would hold up its bucket for ever.
            Err(error) => {
                tracing::error!("{error}; it is set aside in packed_results, in the bucket -1");
                packed.push(Chunk { bucket: -1, id: chunk.id ^ chunk.bucket, ..chunk });
            }
        }
    }
    for mut chunk in PACKED.chunks_of(&results) {
        chunk.body = format::deflate(chunk.body);
        packed.push(chunk);
    }
    packed
}
