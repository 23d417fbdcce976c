//! One agent's results, newest first, wherever they are kept.
//!
//! One look at the directories, in a snapshot, tells where each result is. Packed chunks and single rows never
//! move, so those that are wanted can be fetched later, a batch at a time.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use futures::Stream;
use futures::stream::try_unfold;
use roost_model::{AgentName, CheckName, CheckResult, Page, Paging, Time};
use roost_state::rows::ResultRow;

use super::bytes::Damaged;
use super::format;
use super::span::Span;
use super::tables::{FRESH, PACKED, Table};
use crate::connection::Connection;
use crate::sql::{Sql, select, sql};
use crate::{Result, Store};

/// About how many results are fetched at once.
const BATCH: usize = 1_000;
/// The most chunks that are fetched for them. Each may have just one result of a check that seldom runs.
const MOST_CHUNKS: usize = 200;

/// Which results to list.
#[derive(Debug, Clone)]
pub struct Wanted {
    pub agent: AgentName,
    pub check: Option<CheckName>,
    /// Those that were stored earlier are left out.
    pub since: Time,
}

/// The results that there were at one moment. It holds no connection.
#[derive(Debug)]
pub struct Listing {
    store: Store,
    wanted: Wanted,
    /// Newest first.
    pieces: VecDeque<Piece>,
}

/// A range of a stream's numbers, which are all in one place. So no two pieces overlap.
#[derive(Debug)]
struct Piece {
    stream: i64,
    first_seq: u64,
    last_seq: u64,
    /// How many of its results are wanted.
    count: usize,
    place: Place,
}

#[derive(Debug)]
enum Place {
    /// In the packed chunk of this time.
    Packed(Time),
    /// In the table that has a row for each result.
    Rows,
    Read(Box<ResultRow>),
}

impl Listing {
    pub async fn of(store: &Store, wanted: Wanted) -> Result<Self> {
        let connection = &mut store.connection().await?;
        store.backend.begin_snapshot(connection).await?;
        let mut pieces = wanted.find_rows(connection).await?;
        pieces.extend(wanted.find_chunks(connection, PACKED, wanted.since).await?);
        // A fresh chunk may be gone a moment later.
        pieces.extend(wanted.find_chunks(connection, FRESH, Time::from_millis(i64::MAX)).await?);
        connection.commit().await?;

        pieces.retain(|piece| piece.count > 0);
        pieces.sort_by_key(|piece| Reverse((piece.stream, piece.last_seq)));
        Ok(Self { store: store.clone(), wanted, pieces: pieces.into() })
    }

    pub fn total(&self) -> usize {
        self.pieces.iter().fold(0_usize, |sum, piece| sum.saturating_add(piece.count))
    }

    pub async fn page(mut self, paging: Paging) -> Result<Page<CheckResult>> {
        let (total, limit) = (self.total(), paging.limit.get() as usize);
        let mut offset = paging.offset as usize;
        while let Some(skipped) = self.pieces.pop_front_if(|piece| piece.count <= offset) {
            offset -= skipped.count;
        }
        let (mut items, end) = (Vec::new(), offset.saturating_add(limit));
        while items.len() < end
            && let Some(batch) = self.next_batch(BATCH.min(end - items.len())).await?
        {
            items.extend(batch);
        }
        Ok(Page { items: items.into_iter().skip(offset).take(limit).collect(), total })
    }

    /// All of them, less any that are purged before their turn.
    pub fn batches(self) -> impl Stream<Item = Result<Vec<CheckResult>>> + Send + 'static {
        try_unfold(self, Self::step)
    }

    async fn step(mut self) -> Result<Option<(Vec<CheckResult>, Self)>> {
        let batch = self.next_batch(BATCH).await?;
        Ok(batch.map(|batch| (batch, self)))
    }

    /// Takes pieces from the front until they have `at_least` results or span many chunks, and reads those.
    async fn next_batch(&mut self, at_least: usize) -> Result<Option<Vec<CheckResult>>> {
        let Some(first) = self.pieces.front() else { return Ok(None) };
        let newest = (first.stream, first.last_seq);
        let (mut oldest, mut count) = (newest, 0_usize);
        let (mut results, mut chunks, mut has_rows) = (Vec::new(), BTreeSet::new(), false);
        while count < at_least
            && chunks.len() < MOST_CHUNKS
            && let Some(piece) = self.pieces.pop_front()
        {
            (oldest, count) = ((piece.stream, piece.first_seq), count.saturating_add(piece.count));
            match piece.place {
                Place::Packed(at) => chunks.extend([at]),
                Place::Rows => has_rows = true,
                Place::Read(result) => results.push(*result),
            }
        }

        if !chunks.is_empty() {
            results.extend(self.wanted.read_packed(&self.store, chunks).await?);
        }
        if has_rows {
            results.extend(self.wanted.read_rows(&self.store, oldest, newest).await?);
        }
        // A chunk may have other pieces too, and a read by time may bring a chunk that was packed since the look.
        results.retain(|it| (oldest..=newest).contains(&(it.stream, it.seq)));
        results.sort_by_key(|it| Reverse((it.stream, it.seq)));
        results.dedup_by_key(|it| (it.stream, it.seq));
        Ok(Some(results.into_iter().map(CheckResult::from).collect()))
    }
}

impl Wanted {
    /// Whether it has this one of the agent's results.
    fn has(&self, result: &ResultRow) -> bool {
        result.stored_at >= self.since
            && self.check.as_ref().is_none_or(|check| *check == result.check_name)
    }

    /// A chunk that has results from before `read_before` is read at once, and not only its directory.
    async fn find_chunks(
        &self,
        connection: &mut Connection,
        table: Table,
        read_before: Time,
    ) -> Result<Vec<Piece>> {
        type Row = (Time, Vec<u8>, Option<Vec<u8>>);
        let select = sql("SELECT newest_at, directory, CASE WHEN oldest_at < ").bind(&read_before);
        let select = select.push(" THEN body END");
        let bucket = Some(table.bucket_of(&self.agent));
        let mut span = Span::of_chunks(table.name, bucket, self.since.millis()..=i64::MAX);
        let mut pieces = Vec::new();
        while let Some(rows) =
            span.next_page::<Row>(connection, select.clone(), |row| row.0).await?
        {
            for (at, directory, body) in rows {
                let found = self.pieces_of(at, &directory, body.as_deref());
                pieces.extend(found.unwrap_or_else(format::pass_over));
            }
        }
        Ok(pieces)
    }

    fn pieces_of(
        &self,
        at: Time,
        directory: &[u8],
        body: Option<&[u8]>,
    ) -> Result<Vec<Piece>, Damaged> {
        let mut runs = format::runs(directory)?;
        runs.retain(|run| run.agent == self.agent.as_str());
        if let Some(body) = body.filter(|_| !runs.is_empty()) {
            let piece = |result: ResultRow| Piece {
                stream: result.stream,
                first_seq: result.seq,
                last_seq: result.seq,
                count: self.has(&result).into(),
                place: Place::Read(Box::new(result)),
            };
            let results = format::decode(directory, body, Some(&self.agent))?;
            return Ok(results.into_iter().map(piece).collect());
        }
        let pieces = runs.iter().map(|run| Piece {
            stream: run.stream,
            first_seq: run.first_seq,
            last_seq: run.last_seq(),
            count: run.count(self.check.as_ref().map(CheckName::as_str)) as usize,
            place: Place::Packed(at),
        });
        Ok(pieces.collect())
    }

    /// Rows whose numbers have no gap are as far from their rank as each other.
    async fn find_rows(&self, connection: &mut Connection) -> Result<Vec<Piece>> {
        let head = sql("SELECT stream, MIN(seq), MAX(seq), COUNT(CASE WHEN TRUE");
        let ranked = self.and_check(head).push(
            " THEN 1 END) FROM (SELECT stream, seq, check_name, \
             seq - ROW_NUMBER() OVER (PARTITION BY stream ORDER BY seq) AS gaps FROM results",
        );
        let pieces = self.where_own(ranked).push(") ranked GROUP BY stream, gaps, seq / ");
        let pieces: Vec<(i64, u64, u64, usize)> = pieces.bind(&BATCH).all(connection).await?;
        let pieces = pieces.into_iter().map(|(stream, first_seq, last_seq, count)| Piece {
            stream,
            first_seq,
            last_seq,
            count,
            place: Place::Rows,
        });
        Ok(pieces.collect())
    }

    async fn read_packed(&self, store: &Store, times: BTreeSet<Time>) -> Result<Vec<ResultRow>> {
        let select = sql("SELECT directory, body FROM packed_results WHERE bucket = ");
        let select = select.bind(&PACKED.bucket_of(&self.agent)).push(" AND newest_at IN (");
        let select = select.bind_each(times).push(")");
        let chunks: Vec<(Vec<u8>, Vec<u8>)> = select.all(&mut store.connection().await?).await?;
        let mut results = Vec::new();
        for (directory, body) in chunks {
            let own = format::decode(&directory, &body, Some(&self.agent));
            results.extend(
                own.unwrap_or_else(format::pass_over).into_iter().filter(|it| self.has(it)),
            );
        }
        Ok(results)
    }

    async fn read_rows(
        &self,
        store: &Store,
        oldest: (i64, u64),
        newest: (i64, u64),
    ) -> Result<Vec<ResultRow>> {
        let mut rows = self.and_check(self.where_own(select::<ResultRow>()));
        for (comparison, (stream, seq)) in [(">= (", oldest), ("<= (", newest)] {
            rows = rows.push(" AND (stream, seq) ").push(comparison);
            rows = rows.bind(&stream).push(", ").bind(&seq).push(")");
        }
        rows.all(&mut store.connection().await?).await
    }

    fn where_own(&self, sql: Sql) -> Sql {
        sql.push(" WHERE agent = ").bind(&self.agent).push(" AND stored_at >= ").bind(&self.since)
    }

    fn and_check(&self, sql: Sql) -> Sql {
        self.check.iter().fold(sql, |sql, check| sql.push(" AND check_name = ").bind(check))
    }
}
