//! Reads the events that make up the audit trail.

use roost_model::search::{EventField, Search};
use roost_model::{Event, FieldChange, Time};

use crate::events::{ChangeRow, EventRow, IS_AUDITED, condition};
use crate::sql::{select, sql};
use crate::{Result, Store};

/// One event can change every agent, so a batch ends once it holds this many changes.
const ENOUGH_CHANGES: usize = 10_000;

/// Up to `most` of the events that match and have an id above `after`, oldest first, each with all its
/// changes. Only an empty answer means that there are no more.
pub async fn read(
    store: &Store,
    search: &Search<EventField>,
    (since, until): (Option<Time>, Option<Time>),
    after: i64,
    most: u32,
) -> Result<Vec<Event>> {
    let connection = &mut store.connection().await?;
    let later =
        select::<EventRow>().push(" WHERE ").push(IS_AUDITED).push(" AND id > ").bind(&after);
    let recent = later.push(" AND at >= ").bind(&since.unwrap_or_default());
    let within = until.iter().fold(recent, |sql, until| sql.push(" AND at < ").bind(until));
    let found = search.terms.iter().fold(within, condition).push(" ORDER BY id LIMIT ").bind(&most);
    let rows = found.all::<EventRow>(connection).await?;

    let (mut events, mut changes) = (Vec::new(), 0);
    for row in rows {
        let mut event = Event::from(row);
        if event.change_count > event.changes.len() {
            let all = select::<ChangeRow>().push(" WHERE event = ").bind(&event.id);
            let all = all.push(" ORDER BY place").all::<ChangeRow>(connection).await?;
            event.changes = all.into_iter().map(FieldChange::from).collect();
        }
        changes += event.changes.len();
        events.push(event);
        if changes >= ENOUGH_CHANGES {
            break;
        }
    }
    Ok(events)
}

/// How many of its events are from before `cutoff`.
pub async fn count_before(store: &Store, cutoff: Time) -> Result<usize> {
    let count = sql("SELECT COUNT(*) FROM events WHERE ").push(IS_AUDITED);
    count.push(" AND at < ").bind(&cutoff).value(&mut store.connection().await?).await
}
