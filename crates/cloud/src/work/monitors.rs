//! Probes the monitors that this server owns, and announces each change of status behind its epoch.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use roost_engine::trend::{Recent, Trend};
use roost_model::{CheckStatus, Observation, Problem};
use roost_probe::Probe;
use roost_store::{MonitorRow, Targets};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::StoredCheck;
use crate::Cloud;
use crate::ledger::View;

const RETRY: Duration = Duration::from_millis(250);

/// A monitor's id, and one epoch of it.
type Tenure = (Uuid, i64);

/// The last probe of each monitor that this server owns. Only changes of status reach the database.
#[derive(Debug, Default)]
pub struct Observations(Mutex<HashMap<Tenure, Observation>>);

impl Observations {
    pub fn of(&self, monitor: &MonitorRow) -> Option<Observation> {
        self.0.lock().get(&(monitor.check_id, monitor.epoch)).cloned()
    }
}

impl Cloud {
    pub(crate) async fn keep_monitoring(self: Arc<Self>) {
        let mut probing: BTreeMap<Tenure, (i64, AbortOnDropHandle<()>)> = BTreeMap::new();
        let mut revisions = self.ledger.subscribe();
        loop {
            let view = Arc::clone(&revisions.borrow_and_update());
            // Each with the last revision of its secrets, as a new value starts its probing again.
            let owned: BTreeMap<Tenure, (i64, &StoredCheck)> = view
                .monitors
                .values()
                .filter(|monitor| monitor.owner.as_ref() == Some(self.name()))
                .filter_map(|row| {
                    let check = view.checks.get(&row.check_id)?;
                    let secrets = check.secrets.iter().filter_map(|name| view.secrets.get(name));
                    Some((
                        (row.check_id, row.epoch),
                        (secrets.map(|it| it.rev).max().unwrap_or(0), check),
                    ))
                })
                .collect();
            probing.retain(|tenure, (rev, _)| owned.get(tenure).is_some_and(|(now, _)| now == rev));
            self.observations.0.lock().retain(|tenure, _| owned.contains_key(tenure));
            for (tenure, (rev, check)) in owned {
                probing.entry(tenure).or_insert_with(|| {
                    let task = Arc::clone(&self).keep_probing(tenure, check.clone());
                    (rev, AbortOnDropHandle::new(tokio::spawn(task)))
                });
            }
            if revisions.changed().await.is_err() {
                return;
            }
        }
    }

    async fn keep_probing(self: Arc<Self>, tenure: Tenure, check: StoredCheck) {
        let (alert_after, interval) =
            (check.fields.spec.alert_after(), check.fields.spec.interval());
        let mut probe =
            self.view().runnable(&check.fields.spec).map(|spec| Probe::new(spec, Arc::default()));
        let flapping =
            self.view().tenure(tenure).filter(|row| row.flapping).and_then(|row| row.worst);
        let mut recent = flapping.map(Recent::flapping).unwrap_or_default();
        let mut revisions = self.ledger.subscribe();
        let (mut due, mut obeyed) = (Instant::now(), 0);
        loop {
            let is_asked = |view: &Arc<View>| !commands_for(view, tenure, obeyed).is_empty();
            let _asked_or_due = timeout_at(due, revisions.wait_for(is_asked)).await.map(drop);
            // Past its lease this server may have been judged dead, and a successor may be probing.
            let view = self.view();
            if !(self.is_renewed() && view.tenure(tenure).is_some()) {
                sleep(RETRY).await;
                continue;
            }
            let commands = commands_for(&view, tenure, obeyed);
            obeyed = view.cloud.revision;
            let is_scheduled = due <= Instant::now();

            let mut observation = match &mut probe {
                Ok(probe) => probe.run().await,
                Err(problem) => Observation::new(CheckStatus::Unknown, format!("its {problem}")),
            };
            view.hide_secrets_of(Some(&check), &mut observation);
            let trend = recent.record(observation.status);
            if is_scheduled {
                due = (due + interval).max(Instant::now());
            }
            for command in commands {
                self.take_reply(command, self.name().as_str(), observation.clone(), None);
            }
            self.observations.0.lock().insert(tenure, observation.clone());
            while self.announce(tenure, &observation, trend, alert_after).await.is_err()
                && Instant::now() < due
            {
                sleep(RETRY).await;
            }
        }
    }

    async fn announce(
        &self,
        tenure: Tenure,
        observation: &Observation,
        Trend { failures, worst, flapping }: Trend,
        alert_after: u32,
    ) -> Result<(), Problem> {
        let (confirmed, worst) = (failures >= alert_after, Some(worst));
        let is_news = |row: &&MonitorRow| {
            (row.status, row.confirmed, row.worst, row.flapping)
                != (observation.status, confirmed, worst, flapping)
        };
        if self.view().tenure(tenure).filter(is_news).is_none() {
            return Ok(());
        }
        self.change(|draft| {
            // The fence: this is the epoch as it stands under the lock that any change of owner needs.
            if let Some(row) = draft.view.tenure(tenure).filter(is_news).cloned() {
                draft.put_monitor(
                    MonitorRow {
                        status: observation.status,
                        output: observation.output.clone(),
                        confirmed,
                        worst,
                        flapping,
                        ..row
                    },
                    draft.now,
                );
            }
            Ok(())
        })
        .await
    }
}

impl View {
    /// The monitor, if it is still in that epoch.
    fn tenure(&self, (check, epoch): Tenure) -> Option<&MonitorRow> {
        self.monitors.get(&check).filter(|monitor| monitor.epoch == epoch)
    }
}

/// The commands for this tenure that came after the revision `obeyed`.
fn commands_for(view: &View, (check_id, epoch): Tenure, obeyed: i64) -> Vec<Uuid> {
    let new = view.commands.iter().filter(|command| command.rev > obeyed);
    new.filter(|command| command.targets == Targets::Monitor { check_id, epoch })
        .map(|row| row.command)
        .collect()
}
