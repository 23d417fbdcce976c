//! The two tables of chunks: which results share a row, and how rows are added and purged.

use std::collections::BTreeMap;

use roost_model::{AgentName, Time};
use roost_state::rows::ResultRow;
use uuid::Uuid;

use super::format;
use super::span::Span;
use crate::Result;
use crate::connection::Connection;
use crate::sql::{PURGE_BATCH, columns, json_elements, record, sql};

/// Few, so that a commit writes few rows however many agents it is for.
pub const FRESH_BUCKETS: usize = 16;

pub const FRESH: Table = Table { name: "fresh_results", buckets: FRESH_BUCKETS as u64 };
/// With more buckets a chunk has too few results to pay for its row. With fewer, a read of one agent's results
/// fetches too many of the others'. It is a multiple of the fresh ones, so each is packed from just one of those.
pub const PACKED: Table = Table { name: "packed_results", buckets: 1024 };

/// No chunk spans a multiple of this, so one can be found, and is purged, by its newest result alone.
pub const LONGEST_SPAN_MS: i64 = 10 * 60 * 1_000;

/// Rows that one statement purges on PostgreSQL, where it holds up no other writer and may be far away.
const LARGE_PURGE_BATCH: usize = 5_000;

record! {
    pub struct Chunk in "packed_results" by "bucket, newest_at, id" {
        /// Negative in a damaged chunk that has been set aside.
        pub bucket: i64,
        pub newest_at: Time,
        /// Random.
        pub id: i64,
        pub oldest_at: Time,
        pub result_count: usize,
        pub directory: Vec<u8>,
        pub body: Vec<u8>,
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Table {
    pub name: &'static str,
    buckets: u64,
}

impl Table {
    /// FNV-1a, folded. Stored chunks are found by it, so it can never change.
    pub fn bucket_of(self, agent: &AgentName) -> i64 {
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        let hash = agent.as_str().bytes().fold(0xcbf2_9ce4_8422_2325, step);
        ((hash ^ (hash >> 32)) % self.buckets).cast_signed()
    }

    /// Divides results into this table's chunks, with plain bodies.
    pub fn chunks_of(self, results: &[ResultRow]) -> Vec<Chunk> {
        let mut shares = BTreeMap::<(i64, i64), Vec<&ResultRow>>::new();
        for result in results {
            let period = result.stored_at.millis().div_euclid(LONGEST_SPAN_MS);
            shares.entry((self.bucket_of(&result.agent), period)).or_default().push(result);
        }
        let id = Uuid::new_v4().as_u64_pair().1.cast_signed();
        let mut chunks = Vec::new();
        for ((bucket, _), mut share) in shares {
            share.sort_by(|a, b| (&a.agent, a.stream, a.seq).cmp(&(&b.agent, b.stream, b.seq)));
            let times = share.iter().map(|result| result.stored_at);
            let (directory, body) = format::encode(&share);
            chunks.push(Chunk {
                bucket,
                newest_at: times.clone().max().unwrap_or_default(),
                id,
                oldest_at: times.min().unwrap_or_default(),
                result_count: share.len(),
                directory,
                body,
            });
        }
        chunks
    }

    /// All their bytes travel as one value, which the database cuts up. So any number of chunks are the same
    /// prepared statement.
    pub async fn add(self, connection: &mut Connection, chunks: &[Chunk]) -> Result<()> {
        if chunks.is_empty() {
            return Ok(());
        }
        let mut bytes = Vec::<u8>::new();
        let mut append = |part: &[u8]| {
            let start = bytes.len() + 1;
            bytes.extend(part);
            [start, part.len()]
        };
        let rows = Vec::from_iter(chunks.iter().map(|chunk| {
            let Chunk { bucket, newest_at, id, oldest_at, result_count, directory, body } = chunk;
            let ([a, b], [c, d]) = (append(directory), append(body));
            (*bucket, newest_at.millis(), *id, oldest_at.millis(), *result_count, a, b, c, d)
        }));
        let [elements, end] = json_elements(connection);
        let insert = columns::<Chunk>(sql("INSERT INTO ").push(self.name).push(" ("))
            .push(
                ") SELECT CAST(value ->> 0 AS BIGINT), CAST(value ->> 1 AS BIGINT), \
                 CAST(value ->> 2 AS BIGINT), CAST(value ->> 3 AS BIGINT), CAST(value ->> 4 AS BIGINT), substr(",
            )
            .bind(&bytes)
            .push(
                ", CAST(value ->> 5 AS INTEGER), CAST(value ->> 6 AS INTEGER)), \
                 substr($1, CAST(value ->> 7 AS INTEGER), CAST(value ->> 8 AS INTEGER)) FROM ",
            );
        let insert = insert.push(elements).bind(&serde_json::to_string(&rows)?).push(end);
        insert.run(connection).await.map(drop)
    }
}

/// Stores results in the caller's transaction, with one statement.
pub async fn add_fresh(connection: &mut Connection, results: &[ResultRow]) -> Result<()> {
    FRESH.add(connection, &FRESH.chunks_of(results)).await
}

/// Deletes a batch of the rows that have no result from `cutoff` on, and says how many. Fresh chunks are soon
/// packed, and only packing deletes them.
pub async fn purge_batch(connection: &mut Connection, cutoff: Time) -> Result<u64> {
    let rows = if connection.is_sqlite() { PURGE_BATCH as usize } else { LARGE_PURGE_BATCH };
    let expired = i64::MIN..=cutoff.millis().saturating_sub(1);
    let mut deleted = 0;
    for span in [Span::of_chunks(PACKED.name, None, expired.clone()), Span::of_rows(expired)] {
        deleted += span.earliest(sql("DELETE"), rows).run(connection).await?;
    }
    Ok(deleted)
}

/// A time before which none of the results that are kept was stored, if any are.
pub async fn none_before(connection: &mut Connection) -> Result<Option<Time>> {
    // One statement, so that it cannot miss a result that is being packed.
    let earliest = sql("SELECT MIN(at) FROM (SELECT MIN(stored_at) AS at FROM results \
         UNION ALL SELECT MIN(oldest_at) FROM fresh_results UNION ALL SELECT MIN(newest_at) - ");
    earliest.bind(&LONGEST_SPAN_MS).push(" FROM packed_results) earliest").value(connection).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_s_buckets_never_change() {
        let agent: AgentName = "web-1".parse().unwrap();
        assert_eq!([FRESH, PACKED].map(|table| table.bucket_of(&agent)), [1, 49]);
    }
}
