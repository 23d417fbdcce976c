//! Pings an outside service for as long as Roost stores results and can notify. That service raises the
//! alarm when the pings stop, and so covers all that Roost cannot tell of itself.

use std::sync::Arc;
use std::time::Duration;

use roost_model::Setting;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::send::{DEADLINE, Fault};
use crate::Cloud;
use crate::trouble::Trouble;

const LOOK: Duration = Duration::from_millis(100);

impl Cloud {
    pub(crate) async fn keep_pinging(self: Arc<Self>) {
        let mut trouble = Trouble::with("ping the dead-man service");
        let mut pinged_at: Option<Instant> = None;
        loop {
            sleep(LOOK).await;
            let view = self.view();
            let interval = view.setting(Setting::DeadManInterval);
            if pinged_at.is_none_or(|at| at.elapsed() >= interval)
                && let Some((url, epoch)) = view.dead_man_url().zip(self.acting_epoch())
            {
                trouble.note(
                    timeout(DEADLINE, self.ping(&url, epoch)).await.map_err(Fault::from).flatten(),
                );
                pinged_at = Some(Instant::now());
            }
        }
    }

    async fn ping(&self, url: &Url, epoch: i64) -> Result<(), Fault> {
        let view = self.view();
        if view.servers.keys().any(|server| self.is_storage_failing(server)) {
            return Err("storage is failing".into());
        }
        let failing = view.failing_destinations();
        if !failing.is_empty() && view.routes().iter().all(|it| failing.contains(&it.lane_name)) {
            return Err("no destination takes notifications".into());
        }
        self.ledger.store().as_master(epoch).await?.commit().await?;
        match roost_probe::fetch(url, &[], None).await?.status {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered HTTP {status}").into()),
        }
    }
}
