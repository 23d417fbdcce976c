//! One agent's spool: results go to the disk first, and leave it a minute after a server has stored them.

mod contents;
mod entry;
mod file;
mod salvage;
mod store;
mod tables;
mod tally;
#[cfg(test)]
mod tests;
mod uploader;
mod writer;

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_engine::trend::Trend;
use roost_model::{AgentName, CheckName, CheckResult, Observation, Time};
use tokio::sync::{Notify, mpsc, watch};
use uuid::Uuid;

use self::contents::Contents;
pub(crate) use self::file::FILE;
pub use self::store::SpoolStore;
pub(crate) use self::uploader::Uploader;
use self::writer::{Write, Written};

/// How long stored results are kept, in case a database replica that lacks them is promoted.
const AFTERLIFE: Duration = Duration::from_mins(1);

/// A run of a check, before it has a number.
#[derive(Debug)]
pub(crate) struct Run {
    pub check: CheckName,
    pub id: Option<Uuid>,
    pub at: Time,
    pub observation: Observation,
    pub course: Course,
}

/// What a run says together with the runs before it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Course {
    pub began: Instant,
    /// When a run last ended with another status than the one before it.
    pub changed_at: Option<Instant>,
    pub trend: Trend,
}

#[derive(Debug)]
pub(crate) struct Spool {
    store: SpoolStore,
    agent: AgentName,
    cap: u64,
    state: watch::Sender<State>,
    progress: Mutex<Progress>,
    /// [`Progress::own_from`] has changed, and should not wait for the next result to be written.
    ownership: Notify,
}

#[derive(Debug, Default)]
struct State {
    contents: Contents,
    /// The newest result of each check in this run of the process.
    latest: BTreeMap<CheckName, CheckResult>,
    /// For the run behind each of those: its check's id, and its course.
    trends: BTreeMap<CheckName, (Option<Uuid>, Course)>,
}

#[derive(Debug, Default)]
struct Progress {
    /// When a server had stored everything up to each number.
    receipts: VecDeque<(Instant, u64)>,
    /// Everything up to here was stored long enough ago.
    settled: u64,
    /// What [`Contents::own_from`] is to be.
    own_from: Option<u64>,
}

impl Spool {
    pub fn open(store: SpoolStore, agent: AgentName, cap: u64) -> Self {
        let contents = store.contents(&agent);
        let own_from = contents.own_from.or(Some(contents.last() + 1));
        let progress = Mutex::new(Progress { own_from, ..Progress::default() });
        let state = watch::Sender::new(State { contents, ..State::default() });
        Self { store, agent, cap, state, progress, ownership: Notify::new() }
    }

    /// Waits until a server has stored every result that is in the spool now.
    pub async fn until_stored(&self) {
        let last = self.state.borrow().contents.last();
        while !self.is_stored(last) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    fn is_stored(&self, up_to: u64) -> bool {
        let progress = self.progress.lock();
        progress.receipts.back().map_or(progress.settled, |(_, seq)| *seq) >= up_to
    }

    /// Numbers and writes each run, until there are no more. A disk that fails costs results, which are
    /// counted, and stops neither the checks nor the reporting of their current state.
    pub async fn keep_filling(&self, mut runs: mpsc::Receiver<Run>) {
        let (mut batch, mut is_first, mut is_failing) = (Vec::new(), true, false);
        loop {
            tokio::select! {
                biased;
                () = self.ownership.notified() => {}
                count = runs.recv_many(&mut batch, 256) => if count == 0 { return },
            }
            let mut before = self.state.borrow().contents.clone();
            if batch.is_empty() && before.own_from == self.progress.lock().own_from {
                continue;
            }
            if !batch.is_empty() && std::mem::take(&mut is_first) {
                before.begin_stream();
            }
            let trends =
                Vec::from_iter(batch.iter().map(|it| (it.check.clone(), (it.id, it.course))));
            let numbered = |(Run { check, at, observation, .. }, seq): (Run, u64)| CheckResult {
                observation: observation.bounded(),
                seq,
                check,
                at,
            };
            let results: Vec<_> = batch.drain(..).zip(before.last() + 1..).map(numbered).collect();

            let Written { contents, failure } = self.write(before, results.clone()).await;
            match (&failure, std::mem::replace(&mut is_failing, failure.is_some())) {
                (Some(failure), false) => tracing::error!("results are being lost: {failure}"),
                (None, true) => tracing::info!("results are being spooled again"),
                _ => {}
            }
            self.state.send_modify(|state| {
                state.contents = contents;
                state.trends.extend(trends);
                state.latest.extend(results.into_iter().map(|it| (it.check.clone(), it)));
            });
        }
    }

    async fn write(&self, mut contents: Contents, results: Vec<CheckResult>) -> Written {
        let release = self.progress.lock().advance();
        contents.own_from = self.progress.lock().own_from;
        contents.forget_streams(release);
        let agent = self.agent.clone();
        self.store.write(Write { agent, contents, results, release, cap: self.cap }).await
    }

    /// This process holds the identity, so all that is spooled is that agent's, also in any copy.
    pub fn note_welcome(&self) {
        self.progress.lock().own_from = None;
        self.ownership.notify_one();
    }

    /// Another process holds the identity, so what no server has stored yet goes with this one to a new name.
    pub fn note_refusal(&self) {
        let mut progress = self.progress.lock();
        let stored = progress.receipts.back().map_or(progress.settled, |(_, seq)| *seq);
        progress.own_from.get_or_insert(stored + 1);
        self.ownership.notify_one();
    }

    fn note_stored(&self, up_to: u64) {
        let receipts = &mut self.progress.lock().receipts;
        // A mark that has gone back takes back the receipts past it.
        receipts.retain(|(_, seq)| *seq <= up_to);
        if receipts.back().is_none_or(|(_, seq)| *seq < up_to) {
            receipts.push_back((Instant::now(), up_to));
        }
    }
}

impl Progress {
    /// A receipt settles only when another has come a minute after it. With no word from a server, the
    /// database may be failing over, and that is just when stored results are needed again.
    fn advance(&mut self) -> u64 {
        let newest = self.receipts.back().map(|(at, _)| *at);
        while let Some((_, seq)) =
            self.receipts.pop_front_if(|(at, _)| newest.is_some_and(|n| n - *at >= AFTERLIFE))
        {
            self.settled = seq;
        }
        self.settled
    }
}
