//! How large the database is, and was.

use std::time::Duration;

use roost_model::{DatabaseSize, Time, millis};

use crate::sql::sql;
use crate::{Fenced, Result, Store};

const REMEMBERED: Duration = Duration::from_hours(24);

pub async fn measure(store: &Store) -> Result<DatabaseSize> {
    let connection = &mut store.connection().await?;
    let (now, bytes) = (store.now(), store.backend.size(connection).await?);
    let oldest = sql("SELECT at, bytes FROM database_sizes WHERE at <= ")
        .bind(&(now - Duration::from_mins(1)));
    let oldest: Option<(Time, i64)> = oldest.push(" ORDER BY at LIMIT 1").first(connection).await?;
    Ok(DatabaseSize {
        bytes,
        growth_bytes: oldest.map(|(_, before)| bytes.cast_signed() - before),
        growth_span_ms: oldest.map(|(at, _)| millis(now.since(at))),
    })
}

impl Fenced {
    pub async fn record_size(&mut self, at: Time, bytes: u64) -> Result<()> {
        let sample = sql("INSERT INTO database_sizes VALUES (").bind(&at).push(", ").bind(&bytes);
        sample.push(") ON CONFLICT DO NOTHING").run(&mut self.connection).await?;
        sql("DELETE FROM database_sizes WHERE at < ")
            .bind(&(at - REMEMBERED))
            .run(&mut self.connection)
            .await
            .map(drop)
    }
}
