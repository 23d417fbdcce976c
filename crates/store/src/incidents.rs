//! Reads the incidents and alerts that are over, which no state holds.

use roost_model::Time;
use uuid::Uuid;

use crate::sql::select;
use crate::{AlertRow, IncidentRow, Result, Store};

pub async fn incident(store: &Store, id: Uuid) -> Result<Option<IncidentRow>> {
    select::<IncidentRow>()
        .push(" WHERE id = ")
        .bind(&id)
        .first(&mut store.connection().await?)
        .await
}

pub async fn alert(store: &Store, id: Uuid) -> Result<Option<AlertRow>> {
    select::<AlertRow>().push(" WHERE id = ").bind(&id).first(&mut store.connection().await?).await
}

/// The last incidents to resolve, newest first. One whose alert went over to another site's id has none left.
pub async fn resolved_incidents(store: &Store, most: u32) -> Result<Vec<IncidentRow>> {
    let resolved = select::<IncidentRow>().push(
        " WHERE resolved_at IS NOT NULL AND alert_count > 0 ORDER BY resolved_at DESC LIMIT ",
    );
    resolved.bind(&most).all(&mut store.connection().await?).await
}

/// The last alerts to resolve, newest first: of one incident, or of any.
pub async fn resolved_alerts(
    store: &Store,
    incident: Option<Uuid>,
    most: u32,
) -> Result<Vec<AlertRow>> {
    let mut resolved = select::<AlertRow>().push(" WHERE resolved_at IS NOT NULL");
    if let Some(id) = &incident {
        resolved = resolved.push(" AND incident = ").bind(id);
    }
    resolved
        .push(" ORDER BY resolved_at DESC LIMIT ")
        .bind(&most)
        .all(&mut store.connection().await?)
        .await
}

/// The alerts that opened at or after `since`, newest first, and the incidents that were open then or later.
pub async fn opened_since(
    store: &Store,
    since: Time,
    most: u32,
) -> Result<(Vec<AlertRow>, Vec<IncidentRow>)> {
    let connection = &mut store.connection().await?;
    let alerts = select::<AlertRow>().push(" WHERE opened_at >= ").bind(&since);
    let alerts = alerts.push(" ORDER BY opened_at DESC LIMIT ").bind(&most).all(connection).await?;
    let incidents =
        select::<IncidentRow>().push(" WHERE resolved_at IS NULL OR resolved_at >= ").bind(&since);
    let incidents =
        incidents.push(" ORDER BY opened_at DESC LIMIT ").bind(&most).all(connection).await?;
    Ok((alerts, incidents))
}
