//! Whether the servers store results, and keep up. Each judges its own, and tells the others in its heartbeat.

use std::fmt::Display;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_engine::storage::{Commit, Meter, Verdict};
use roost_model::words::{list, one_line};
use roost_model::{CheckStatus, Finding, ServerName, Severity};
use roost_store::{Error, ResultRow, StorageTrouble, Store};

use crate::Cloud;
use crate::membership::CONTACT_LOST;

/// The master's round must keep failing for this long before that is trouble.
const ALERTING_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Storage {
    origin: Instant,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    results: Meter,
    /// Since when the master's round has failed, and why.
    alerting: Option<(Instant, String)>,
    purging: Option<String>,
}

impl Default for Storage {
    fn default() -> Self {
        Self { origin: Instant::now(), state: Mutex::default() }
    }
}

impl Storage {
    pub(super) fn begin(&self) {
        self.state.lock().results.begin(self.origin.elapsed());
    }

    /// A database that cannot even be read is away, which is told in its own words.
    pub(super) fn finish(&self, outcome: &roost_store::Result<Commit>, can_read: bool) {
        let (meter, now) = (&mut self.state.lock().results, self.origin.elapsed());
        match outcome {
            Ok(commit) => meter.succeed(now, *commit),
            Err(error) if can_read => meter.fail(now, error.to_string(), error.is_refusal()),
            Err(_) => *meter = Meter::default(),
        }
    }

    /// Notes how the master's round that `began` then has ended.
    pub fn note_alerting(&self, began: Instant, failure: Option<String>) {
        let known = &mut self.state.lock().alerting;
        let since = known.as_ref().map_or(began, |(since, _)| *since);
        *known = failure.map(|cause| (since, cause));
    }

    pub fn note_purging(&self, trouble: Option<String>) {
        self.state.lock().purging = trouble;
    }

    fn trouble(&self) -> Option<StorageTrouble> {
        let state = self.state.lock();
        let alerting =
            state.alerting.as_ref().filter(|(since, _)| since.elapsed() >= ALERTING_PATIENCE);
        let (is_failing, cause) = match (state.results.verdict(self.origin.elapsed()), alerting) {
            (Some(Verdict::Failing(cause)), _) => (true, cannot_store(&cause)),
            (_, Some((_, cause))) => (true, format!("Alerts cannot be kept up to date: {cause}")),
            (Some(Verdict::Behind(how)), None) => (false, format!("Results pile up, as {how}.")),
            (None, None) => (false, state.purging.clone()?),
        };
        Some(StorageTrouble { is_failing, cause: one_line(&cause, 300) })
    }
}

pub fn cannot_store(cause: &impl Display) -> String {
    format!("Results cannot be stored: {cause}.")
}

/// Writes a result to every table that a real one goes to, and takes it back.
pub async fn try_storing(store: &Store) -> roost_store::Result<()> {
    let name = format!("try-{}", store.incarnation());
    let unfit = |_| Error::Unfit("the name of a trial result is not valid");
    let trial = ResultRow {
        agent: name.parse().map_err(unfit)?,
        check_name: name.parse().map_err(unfit)?,
        stream: -1,
        seq: 1,
        at: store.now(),
        status: CheckStatus::Ok,
        output: String::new(),
        metrics: Vec::new(),
        stored_at: store.now(),
    };
    store.try_storing(&[trial]).await
}

/// One finding for the whole cloud, since a full disk is every server's trouble.
pub fn storage_finding<'a>(
    troubles: impl Iterator<Item = (&'a ServerName, StorageTrouble)>,
) -> Option<Finding> {
    let mut troubles: Vec<_> = troubles.collect();
    let is_failing = troubles.iter().any(|(_, trouble)| trouble.is_failing);
    troubles.retain(|(_, trouble)| trouble.is_failing == is_failing);
    let (first, StorageTrouble { cause, .. }) = troubles.first()?;
    let (severity, state) = if is_failing {
        (Severity::Critical, "failing")
    } else {
        (Severity::Warning, "falling behind")
    };
    let servers = list(troubles.iter().map(|(server, _)| server));
    let text = format!("Storage is {state} on {servers}. {cause}");
    Some(Finding { severity, text, link: Some(format!("/servers/{first}")) })
}

impl Cloud {
    pub(super) fn can_read_database(&self) -> bool {
        self.ledger.age() <= CONTACT_LOST
    }

    pub(crate) fn own_storage_trouble(&self) -> Option<StorageTrouble> {
        self.storage.trouble().filter(|_| self.can_read_database())
    }

    /// What is wrong with a live server's storing, as far as this one knows.
    pub(crate) fn storage_trouble(&self, server: &ServerName) -> Option<StorageTrouble> {
        if server == self.name() {
            return self.own_storage_trouble();
        }
        let view = self.view();
        self.pulses.row(view.servers.get(server).filter(|it| it.is_alive())?)?.storage_trouble
    }

    pub fn is_storage_failing(&self, server: &ServerName) -> bool {
        self.storage_trouble(server).is_some_and(|trouble| trouble.is_failing)
    }

    pub fn is_storage_behind(&self, server: &ServerName) -> bool {
        self.storage_trouble(server).is_some_and(|trouble| !trouble.is_failing)
    }

    pub(crate) fn storage_finding(&self) -> Option<Finding> {
        let view = self.view();
        storage_finding(view.servers.keys().filter_map(|it| Some((it, self.storage_trouble(it)?))))
    }
}
