//! The record of drills, and what their receipts are made from.

use roost_model::{AgentName, Drill, Page, Paging, ServerName};

use crate::sql::{page, record, select, sql};
use crate::{DrillRow, Result, Store, StreamRow};

record! {
    /// A drill without its agents, of which there can be thousands.
    pub struct ReceiptRow in "drills" by "id" {
        pub receipt: Drill,
    }
}

/// The drills, newest first.
pub async fn list(store: &Store, paging: Paging) -> Result<Page<Drill>> {
    let connection = &mut store.connection().await?;
    let rows = page::<ReceiptRow>(connection, |all| all, "id DESC", paging).await?;
    Ok(rows.map(|row| row.receipt))
}

pub async fn read(store: &Store, id: i64) -> Result<Option<DrillRow>> {
    select::<DrillRow>().push(" WHERE id = ").bind(&id).first(&mut store.connection().await?).await
}

/// The longest gap of each agent that has left a server since a revision.
pub async fn gaps(store: &Store, from: &ServerName, since: i64) -> Result<Vec<(AgentName, u64)>> {
    let gaps = sql("SELECT agent, MAX(gap_ms) FROM moves WHERE from_server = ").bind(from);
    let gaps = gaps.push(" AND rev > ").bind(&since).push(" GROUP BY agent");
    gaps.all(&mut store.connection().await?).await
}

/// Every agent's streams, each agent's together.
pub async fn all_streams(store: &Store) -> Result<Vec<StreamRow>> {
    select::<StreamRow>().push(" ORDER BY agent").all(&mut store.connection().await?).await
}
