//! Purging partition events.

use std::time::Duration;

use roost_model::action::Action;
use roost_model::words::count;
use roost_model::{Caller, EventKind, Outcome, Problem, Purge};

use crate::Cloud;

impl Cloud {
    /// Deletes events, which no list depends on, and leaves one that says who did.
    pub async fn purge_events(
        &self,
        caller: &Caller,
        Purge { before }: Purge,
    ) -> Result<Outcome, Problem> {
        Action::PurgeEvents.allow(caller.role)?;
        // Each server's reading of the database's clock is off by a few milliseconds.
        let everything = self.ledger.now() + Duration::from_millis(100);
        let purged = self
            .ledger
            .store()
            .purge_events(before.map_or(everything, |before| before.min(everything)))
            .await?;
        if purged == 0 {
            return Ok(super::unchanged("There were no such events to purge."));
        }
        let summary = format!("Purged {}.", count(purged as usize, "event"));
        self.change_for(caller, |draft| Ok(draft.outcome(EventKind::EventsPurged, summary))).await
    }
}
