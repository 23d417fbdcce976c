//! Tells someone when the cloud itself cannot: a notice from memory, and a ping that stops.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use roost_engine::alerting::retry_after;
use roost_model::{AlertKind, CheckStatus, Notice};
use roost_store::Reach;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::send;
use crate::Cloud;
use crate::trouble::Trouble;

const LOOK: Duration = Duration::from_millis(500);

impl Cloud {
    /// The last master sends one notice for each outage, to every destination that a rule uses.
    pub(crate) async fn keep_vigil_over_database(self: Arc<Self>) {
        // Counted from when this loop saw the loss, so that a master which was only frozen says nothing.
        let mut lost_since: Option<Instant> = None;
        let mut sending: Option<JoinSet<()>> = None;
        loop {
            sleep(LOOK).await;
            let view = self.view();
            let Some(lost_at) =
                self.database_lost_at().filter(|_| view.master() == Some(self.name()))
            else {
                (lost_since, sending) = (None, None);
                continue;
            };
            if sending.is_none()
                && lost_since.get_or_insert_with(Instant::now).elapsed()
                    >= self.settings.timing.outage_notice
            {
                let summary = format!(
                    "{}, the last master, has had no database since {}. If no other server has, no alert can be raised.",
                    self.name(),
                    lost_at.time_of_day()
                );
                tracing::error!("{summary}");
                let notice = send::lone_notice(
                    AlertKind::DatabaseLost,
                    CheckStatus::Critical,
                    summary,
                    lost_at,
                );
                let lanes: BTreeSet<_> =
                    view.routes().into_iter().map(|route| route.lane).collect();
                let reaches = lanes.into_iter().filter_map(|lane| view.reach(lane));
                sending = Some(reaches.map(|reach| insist(reach, notice.clone())).collect());
            }
        }
    }

    /// Pings an outside service, each time only after this server has committed as master.
    pub(crate) async fn keep_pinging(self: Arc<Self>, url: Url) {
        let mut trouble = Trouble::with("ping the dead-man service");
        loop {
            let Some(epoch) = self.acting_epoch() else {
                sleep(LOOK).await;
                continue;
            };
            let ping = async {
                let fenced = self
                    .ledger
                    .store()
                    .as_master(epoch)
                    .await
                    .map_err(|error| error.to_string())?;
                fenced.commit().await.map_err(|error| error.to_string())?;
                let status = roost_probe::fetch(&url, &[], None).await?.status;
                if status.is_success() { Ok(()) } else { Err(format!("it answered HTTP {status}")) }
            };
            trouble.note(
                timeout(Duration::from_secs(10), ping)
                    .await
                    .unwrap_or_else(|late| Err(late.to_string())),
            );
            sleep(self.settings.timing.dead_man_interval).await;
        }
    }
}

async fn insist(reach: Reach, notice: Notice) {
    let began = Instant::now();
    for attempts in 1.. {
        let setback = send::send(&reach, &[&notice]).await.setback;
        let Some(wait) =
            setback.and_then(|setback| retry_after(attempts, began.elapsed(), setback))
        else {
            return;
        };
        sleep(wait).await;
    }
}
