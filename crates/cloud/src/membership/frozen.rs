//! Keeps a frozen command, or a server that froze as it joined, from holding up every change.

use std::sync::Arc;
use std::time::Duration;

use crate::Cloud;

const INTERVAL: Duration = Duration::from_secs(1);

impl Cloud {
    /// Every server does this from before it joins, since joining is itself a change.
    pub(super) async fn keep_ending_frozen_backends(self: Arc<Self>) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            // While heartbeats fail, another's silence proves nothing.
            if self.vitals.run().is_none() {
                continue;
            }
            let watched = Vec::from_iter(self.view().live_servers().map(|it| it.incarnation));
            match self.ledger.store().end_frozen_backends(&watched).await {
                Ok(0) => {}
                Ok(_) => {
                    tracing::warn!("ended the transaction of a frozen process that held others up")
                }
                Err(error) => tracing::debug!("cannot look for frozen processes: {error}"),
            }
        }
    }
}
