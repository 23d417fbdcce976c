//! Whether the servers store results, and keep up. Each judges its own, and tells the others in its heartbeat.
//!
//! A heartbeat is an update in place, and so still works on a full disk.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_engine::storage::{Commit, Meter, Verdict};
use roost_model::words::{list, one_line};
use roost_model::{CheckStatus, Finding, ServerName, Severity};
use roost_state::rows::{ResultRow, StorageTrouble};
use roost_store::{Error, Result, Store, results};

use crate::node::Node;

/// The master's round must keep failing for this long before that is trouble.
const ALERTING_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct StorageHealth {
    node: Arc<Node>,
    origin: Instant,
    state: Mutex<Meters>,
}

#[derive(Debug, Default)]
pub struct Meters {
    results: Meter,
    /// Since when the master's round has failed, and why.
    alerting: Option<(Instant, String)>,
    purging: Option<String>,
}

impl StorageHealth {
    pub(crate) fn new(node: Arc<Node>) -> Self {
        Self { node, origin: Instant::now(), state: Mutex::default() }
    }

    pub fn begin(&self) {
        self.state.lock().results.begin(self.origin.elapsed());
    }

    /// A database that cannot even be read is away, which is told in its own words.
    pub fn finish(&self, outcome: Result<Commit, &Error>) {
        let (meter, now) = (&mut self.state.lock().results, self.origin.elapsed());
        match outcome {
            Ok(commit) => meter.succeed(now, commit),
            Err(error) if self.node.can_read_database() => {
                meter.fail(now, error.to_string(), error.is_refusal())
            }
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

    pub fn own_trouble(&self) -> Option<StorageTrouble> {
        self.trouble().filter(|_| self.node.can_read_database())
    }

    /// What is wrong with a live server's storing, as far as this one knows.
    pub fn trouble_of(&self, server: &ServerName) -> Option<StorageTrouble> {
        if server == self.node.name() {
            return self.own_trouble();
        }
        let state = self.node.state();
        self.node.journal.heartbeats().row(state.servers.get(server)?)?.storage_trouble.clone()
    }

    pub fn is_failing(&self, server: &ServerName) -> bool {
        self.trouble_of(server).is_some_and(|trouble| trouble.is_failing)
    }

    pub fn is_behind(&self, server: &ServerName) -> bool {
        self.trouble_of(server).is_some_and(|trouble| !trouble.is_failing)
    }

    pub fn finding(&self) -> Option<Finding> {
        let state = self.node.state();
        storage_finding(state.servers.keys().filter_map(|it| Some((it, self.trouble_of(it)?))))
    }

    /// The same, if some server's storage is failing and not merely behind.
    pub fn failure(&self) -> Option<Finding> {
        self.finding().filter(|it| it.severity == Severity::Critical)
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
    results::try_storing(store, &[trial]).await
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
