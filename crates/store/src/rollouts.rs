//! The record of rollouts.

use roost_model::{Page, Paging, Rollout};

use crate::sql::{page, select};
use crate::{Result, RolloutRow, Store};

/// The rollouts, newest first.
pub async fn list(store: &Store, paging: Paging) -> Result<Page<Rollout>> {
    let connection = &mut store.connection().await?;
    let rows = page::<RolloutRow>(connection, |all| all, "id DESC", paging).await?;
    Ok(rows.map(|row| row.rollout))
}

pub async fn read(store: &Store, id: i64) -> Result<Option<RolloutRow>> {
    select::<RolloutRow>()
        .push(" WHERE id = ")
        .bind(&id)
        .first(&mut store.connection().await?)
        .await
}
