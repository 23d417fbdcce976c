//! Reads every agent's results of a range of time.

use std::ops::RangeInclusive;

use roost_model::Time;
use roost_state::rows::ResultRow;

use super::format;
use super::span::Span;
use super::tables::{Chunk, FRESH, LONGEST_SPAN_MS, PACKED};
use crate::sql::{columns, sql};
use crate::{Result, Store};

/// Shows `visit` each result that was stored in a range, as of one moment and in no order.
pub async fn scan(
    store: &Store,
    stored: RangeInclusive<Time>,
    mut visit: impl FnMut(ResultRow),
) -> Result<()> {
    let (start, end) = (stored.start().millis(), stored.end().millis());
    let connection = &mut store.connection().await?;
    store.backend.begin_snapshot(connection).await?;

    let (mut span, select) = (Span::of_rows(start..=end), columns::<ResultRow>(sql("SELECT ")));
    while let Some(rows) =
        span.next_page::<ResultRow>(connection, select.clone(), |row| row.stored_at).await?
    {
        rows.into_iter().for_each(&mut visit);
    }

    let select = columns::<Chunk>(sql("SELECT "));
    for table in [PACKED, FRESH] {
        let newest = start..=end.saturating_add(LONGEST_SPAN_MS);
        let mut span = Span::of_chunks(table.name, None, newest);
        while let Some(chunks) =
            span.next_page::<Chunk>(connection, select.clone(), |chunk| chunk.newest_at).await?
        {
            for chunk in chunks.iter().filter(|it| it.bucket >= 0 && it.oldest_at <= *stored.end())
            {
                let results = format::decode(&chunk.directory, &chunk.body, None);
                results
                    .unwrap_or_else(format::pass_over)
                    .into_iter()
                    .filter(|it| stored.contains(&it.stored_at))
                    .for_each(&mut visit);
            }
        }
    }
    connection.commit().await
}
