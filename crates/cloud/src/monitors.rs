//! Probes the monitors that this server owns, and announces each change of status behind its epoch.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use roost_engine::trend::Recent;
use roost_model::words::count;
use roost_model::{CheckName, CheckStatus, Observation};
use roost_probe::Probe;
use roost_state::monitors::{MonitorEpoch, announce, monitor_in};
use roost_state::rows::Targets;
use roost_state::secrets::{hide_secrets_of, runnable};
use roost_state::{State, StoredCheck};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep, timeout_at};
use uuid::Uuid;

use crate::inbox::Inbox;
use crate::journal::next_revision;
use crate::node::Node;
use crate::supervisor::{Job, Round, Work, finished, worker};

const RETRY: Duration = Duration::from_millis(250);

/// The last probe of each monitor that this server owns. Only changes of status reach the database.
#[derive(Debug, Default)]
pub struct Observations(Mutex<HashMap<MonitorEpoch, Observation>>);

impl Observations {
    /// With the name of each one's check.
    pub fn named(&self, state: &State) -> Vec<(CheckName, Observation)> {
        let named = |(epoch, observation): (&MonitorEpoch, &Observation)| {
            let check = monitor_in(state, *epoch).and(state.checks.get(&epoch.0))?;
            Some((check.fields.name.clone(), observation.clone()))
        };
        self.0.lock().iter().filter_map(named).collect()
    }
}

worker! {
    /// Keeps one task for each monitor that this server owns.
    MonitorRunner { node: Node, inbox: Inbox, observations: Observations }
}

#[derive(Debug, Default)]
pub struct Probing {
    tasks: JoinSet<()>,
    /// Each with the last revision of its secrets, as a new value starts its probing again.
    running: BTreeMap<(MonitorEpoch, i64), AbortHandle>,
    revisions: Option<watch::Receiver<Arc<State>>>,
}

impl Work for MonitorRunner {
    const JOB: Job = Job::new("monitors", "probe its monitors", Duration::from_secs(1));
    type Memory = Probing;

    async fn round(&self, Probing { tasks, running, revisions }: &mut Probing) -> Round {
        finished(tasks);
        let state = Arc::clone(&revisions.insert(self.node.journal.subscribe()).borrow());
        let own = state.monitors.values().filter(|it| it.owner.as_ref() == Some(self.node.name()));
        let owned = BTreeMap::from_iter(own.filter_map(|row| {
            let check = state.checks.get(&row.check_id)?;
            let secrets = check.secrets.iter().filter_map(|name| state.secrets.get(name));
            Some((((row.check_id, row.epoch), secrets.map(|it| it.rev).max().unwrap_or(0)), check))
        }));
        running
            .extract_if(.., |key, _| !owned.contains_key(key))
            .for_each(|(_, task)| task.abort());
        self.observations.0.lock().retain(|epoch, _| monitor_in(&state, *epoch).is_some());
        for (key @ (epoch, _), check) in owned {
            running
                .entry(key)
                .or_insert_with(|| tasks.spawn(self.clone().keep_probing(epoch, check.clone())));
        }
        Ok(Some(format!("It probes {}.", count(running.len(), "monitor"))))
    }

    async fn wait(&self, memory: &mut Probing) {
        next_revision(memory.revisions.as_mut(), Duration::from_secs(1)).await;
    }
}

impl MonitorRunner {
    async fn keep_probing(self, epoch: MonitorEpoch, check: StoredCheck) {
        let interval = check.fields.spec.interval();
        let mut probe = runnable(&self.node.state(), &check.fields.spec)
            .map(|spec| Probe::new(spec, Arc::default()));
        let flapping = monitor_in(&self.node.state(), epoch)
            .filter(|row| row.flapping)
            .and_then(|row| row.worst);
        let mut recent = flapping.map(Recent::flapping).unwrap_or_default();
        let mut revisions = self.node.journal.subscribe();
        let (mut due, mut obeyed) = (Instant::now(), 0);
        loop {
            let is_asked = |state: &Arc<State>| !commands_for(state, epoch, obeyed).is_empty();
            let _asked_or_due = timeout_at(due, revisions.wait_for(is_asked)).await.map(drop);
            // Past its lease this server may have been judged dead, and a successor may be probing.
            let state = self.node.state();
            if !(self.node.is_renewed() && monitor_in(&state, epoch).is_some()) {
                sleep(RETRY).await;
                continue;
            }
            let commands = commands_for(&state, epoch, obeyed);
            obeyed = state.cloud.revision;
            let is_scheduled = due <= Instant::now();

            let mut observation = match &mut probe {
                Ok(probe) => probe.run().await,
                Err(problem) => Observation::new(CheckStatus::Unknown, format!("its {problem}")),
            };
            hide_secrets_of(&state, Some(&check), &mut observation);
            let trend = recent.record(observation.status);
            if is_scheduled {
                due = (due + interval).max(Instant::now());
            }
            for command in commands {
                self.inbox.take_reply(
                    command,
                    self.node.name().as_str(),
                    observation.clone(),
                    None,
                );
            }
            self.observations.0.lock().insert(epoch, observation.clone());
            while self
                .node
                .converge(|draft| announce(draft, epoch, &observation, trend))
                .await
                .is_err()
                && Instant::now() < due
            {
                sleep(RETRY).await;
            }
        }
    }
}

/// The commands for this epoch that came after the revision `obeyed`.
fn commands_for(state: &State, (check_id, epoch): MonitorEpoch, obeyed: i64) -> Vec<Uuid> {
    let new = state.commands.iter().filter(|command| command.rev > obeyed);
    new.filter(|command| command.targets == Targets::Monitor { check_id, epoch })
        .map(|row| row.command)
        .collect()
}
