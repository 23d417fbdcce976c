//! Follows the database through a failover of its own.

use std::sync::Arc;
use std::time::Duration;

use roost_model::EventKind;

use crate::Cloud;
use crate::trouble::Trouble;

const INTERVAL: Duration = Duration::from_millis(250);

impl Cloud {
    /// While heartbeats commit, the host is the right one, and no connection is spent on asking.
    pub(super) async fn keep_to_primary(self: Arc<Self>) {
        let mut trouble = Trouble::with("find the database's primary");
        loop {
            tokio::time::sleep(INTERVAL).await;
            if (self.vitals.run().is_none() || !self.is_healthy())
                && let Some(Some(host)) = trouble.note(self.ledger.store().follow_primary().await)
            {
                tracing::info!("the database's primary is now {host}");
                self.ledger.distrust();
            }
        }
    }

    /// Every server notices that commits were lost, and the master puts it on record.
    pub(super) async fn keep_reporting_relapses(self: Arc<Self>) {
        let (mut trouble, mut known) = (Trouble::with("record that the database went back"), None);
        loop {
            tokio::time::sleep(INTERVAL).await;
            let Some(relapse) =
                self.ledger.relapse().filter(|it| Some(*it) != known && self.is_healthy())
            else {
                continue;
            };
            let recorded = self.change(|draft| {
                if draft.view.master().is_none_or(|master| master == self.name()) {
                    draft.event(EventKind::DatabaseWentBack, relapse.to_string());
                }
                Ok(())
            });
            known = trouble.note(recorded.await).map(|()| relapse);
        }
    }
}
