//! Pings an outside service for as long as Roost stores results and can notify. That service raises the
//! alarm when the pings stop, and so covers all that Roost cannot tell of itself.

use std::time::{Duration, Instant};

use roost_model::Setting;
use roost_state::alerting::{failing_destinations, rule_routes};
use roost_state::settings::dead_man_url;
use roost_store::Result;
use tokio::time::timeout;
use url::Url;

use super::send::DEADLINE;
use crate::node::Node;
use crate::storage::StorageHealth;
use crate::supervisor::{Failure, Job, Round, Work, worker};

worker! {
    DeadManPinger { node: Node, storage: StorageHealth }
}

impl Work for DeadManPinger {
    /// Before each ping, the master confirms in the database that it is still the master. It stops pinging while
    /// storage is failing on any server, and while every destination is failing.
    const JOB: Job = Job::new("dead-man", "ping the dead-man service", Duration::from_millis(100));
    /// When it last tried, and why that failed.
    type Memory = Option<(Instant, Option<String>)>;

    async fn round(&self, last: &mut Self::Memory) -> Round {
        let state = self.node.state();
        let Some((url, epoch)) = dead_man_url(&state).zip(self.node.acting_epoch()) else {
            return Ok(None);
        };
        if last
            .as_ref()
            .is_none_or(|(at, _)| at.elapsed() >= state.setting(Setting::DeadManInterval))
        {
            let pinged =
                timeout(DEADLINE, self.ping(&url, epoch)).await.map_err(Failure::from).flatten();
            *last = Some((Instant::now(), pinged.err().map(|error| error.to_string())));
        }
        match last {
            Some((_, Some(failure))) => Err(failure.as_str().into()),
            _ => Ok(Some("Its last ping was answered.".to_owned())),
        }
    }
}

impl DeadManPinger {
    async fn ping(&self, url: &Url, epoch: i64) -> Result<(), Failure> {
        let state = self.node.state();
        if state.servers.keys().any(|server| self.storage.is_failing(server)) {
            return Err("storage is failing".into());
        }
        let failing = failing_destinations(&state);
        if !failing.is_empty()
            && rule_routes(&state).iter().all(|it| failing.contains(&it.lane_name))
        {
            return Err("no destination takes notifications".into());
        }
        self.node.store().as_master(epoch).await?.commit().await?;
        match roost_probe::fetch(url, &[], None).await?.status {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered HTTP {status}").into()),
        }
    }
}
