//! One agent's spool: results go to the disk first, and leave it a minute after a server has stored them.

mod contents;
mod courier;
#[cfg(test)]
mod tests;
mod vault;

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_engine::trend::Trend;
use roost_model::{AgentName, CheckName, CheckResult, Observation, Time};
use tokio::sync::{mpsc, watch};

use self::contents::Contents;
pub(crate) use self::courier::Courier;
pub use self::vault::Vault;
use self::vault::Write;
use crate::Error;

/// How long stored results are kept, in case a database replica that lacks them is promoted.
const AFTERLIFE: Duration = Duration::from_mins(1);

/// A run of a check, before it has a number.
#[derive(Debug)]
pub(crate) struct Run {
    pub check: CheckName,
    pub at: Time,
    pub observation: Observation,
    pub began: Instant,
    pub trend: Trend,
}

#[derive(Debug)]
pub(crate) struct Spool {
    vault: Vault,
    agent: AgentName,
    cap: u64,
    state: watch::Sender<State>,
    progress: Mutex<Progress>,
}

#[derive(Debug, Default)]
struct State {
    contents: Contents,
    /// The newest result of each check in this run of the process.
    latest: BTreeMap<CheckName, CheckResult>,
    /// When the run behind each of those began, and what it says together with the runs before.
    trends: BTreeMap<CheckName, (Instant, Trend)>,
}

#[derive(Debug, Default)]
struct Progress {
    /// When a server had stored everything up to each number.
    receipts: VecDeque<(Instant, u64)>,
    /// Everything up to here was stored long enough ago.
    settled: u64,
    /// Everything up to here is to be dropped unsent.
    disowned: u64,
}

impl Spool {
    pub fn open(vault: Vault, agent: AgentName, cap: u64) -> Result<Self, Error> {
        let state =
            watch::Sender::new(State { contents: vault.contents(&agent)?, ..State::default() });
        Ok(Self { vault, agent, cap, state, progress: Mutex::default() })
    }

    /// Numbers and writes each run, until there are no more. A disk that fails costs results, which are
    /// counted, and stops neither the checks nor the reporting of their current state.
    pub async fn keep_filling(&self, mut runs: mpsc::Receiver<Run>) {
        let (mut batch, mut is_first, mut is_failing) = (Vec::new(), true, false);
        while runs.recv_many(&mut batch, 256).await > 0 {
            let mut before = self.state.borrow().contents.clone();
            if std::mem::take(&mut is_first) {
                before.begin_stream();
            }
            let trends =
                Vec::from_iter(batch.iter().map(|it| (it.check.clone(), (it.began, it.trend))));
            let numbered = |(Run { check, at, observation, .. }, seq)| CheckResult {
                seq,
                check,
                at,
                observation,
            };
            let results: Vec<_> = batch.drain(..).zip(before.last() + 1..).map(numbered).collect();

            let written = self.write(before.clone(), results.clone()).await;
            if let (Err(failure), false) =
                (&written, std::mem::replace(&mut is_failing, written.is_err()))
            {
                tracing::error!("results are being lost: {failure}");
            }
            let contents = written.unwrap_or_else(|_| {
                before.extend_lost(results.len() as u64);
                before
            });
            self.state.send_modify(|state| {
                state.contents = contents;
                state.trends.extend(trends);
                state.latest.extend(results.into_iter().map(|it| (it.check.clone(), it)));
            });
        }
    }

    async fn write(
        &self,
        mut contents: Contents,
        results: Vec<CheckResult>,
    ) -> Result<Contents, String> {
        let (settled, disowned) = self.progress.lock().advance();
        contents.extend(results.len() as u64);
        contents.forget_streams(settled);
        let (agent, release) = (self.agent.clone(), settled.max(disowned));
        self.vault.write(Write { agent, contents, results, release, cap: self.cap }).await
    }

    /// Gives up all that is spooled, which will be counted as dropped. A process that is turned away as a
    /// clone does so, or its results would later be mixed with the other's.
    pub fn disown(&self) {
        self.progress.lock().disowned = self.state.borrow().contents.last();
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
    fn advance(&mut self) -> (u64, u64) {
        let newest = self.receipts.back().map(|(at, _)| *at);
        while let Some((_, seq)) =
            self.receipts.pop_front_if(|(at, _)| newest.is_some_and(|n| n - *at >= AFTERLIFE))
        {
            self.settled = seq;
        }
        (self.settled, self.disowned)
    }
}
