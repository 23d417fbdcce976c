//! The thread that writes the spool's file, and opens it anew after a failure.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redb::WriteTransaction;
use roost_model::{AgentName, CheckResult};
use tokio::sync::oneshot;

use super::contents::Contents;
use super::file::SpoolFile;
use super::tables::Partition;
use super::tally::{self, Tally};

const BATCH: usize = 1_000;
/// After a commit for several agents, the next one gathers for this long.
const GATHER: Duration = Duration::from_millis(50);
/// A file that cannot be written is left alone for this long. Each failure closes it, and on a full disk
/// it must stay open for its backlog to be delivered.
const REST: Duration = Duration::from_secs(2);

/// What the thread shares with those that read.
#[derive(Debug)]
pub struct Shared {
    pub dir: PathBuf,
    pub file: SpoolFile,
    /// Every agent's contents, whether or not the file could take them.
    pub tally: Mutex<Tally>,
    /// The file was damaged, and no tally says what it held.
    pub is_loss_unknown: bool,
}

impl Shared {
    pub fn save_tally(&self) {
        if let Err(error) = tally::write(&self.dir, &self.tally.lock()) {
            tracing::debug!("cannot save the spool's tally: {error}");
        }
    }
}

/// One agent's change to its spool.
#[derive(Debug)]
pub struct Write {
    pub agent: AgentName,
    /// As they are before `results` are counted in.
    pub contents: Contents,
    pub results: Vec<CheckResult>,
    /// Results up to this number are no longer needed.
    pub release: u64,
    pub cap: u64,
}

/// The contents after a write. If it failed, they count its results as lost.
#[derive(Debug)]
pub struct Written {
    pub contents: Contents,
    pub failure: Option<String>,
}

#[derive(Debug)]
pub enum Job {
    Write(Write, oneshot::Sender<Written>),
    /// A read that began at this time has failed, so the file is to be checked.
    Reopen(Instant),
}

impl Write {
    fn apply(&self, transaction: &WriteTransaction) -> Result<Written, redb::Error> {
        let mut partition = Partition::open(transaction, &self.agent)?;
        let mut contents = self.contents.clone();
        self.results.iter().try_for_each(|result| partition.put(result))?;
        contents.extend(self.results.len() as u64);
        if let Some(seq) = partition.trim(self.release, self.cap)? {
            contents.remove_through(seq);
        }
        Ok(Written { contents: partition.close(contents)?, failure: None })
    }

    pub fn failed(&self, why: &str) -> Written {
        let mut contents = self.contents.clone();
        if !self.results.is_empty() {
            contents.extend_lost(self.results.len() as u64);
        }
        Written { contents, failure: Some(why.to_owned()) }
    }
}

#[derive(Debug)]
pub struct Writer {
    shared: Arc<Shared>,
    opened_at: Instant,
    /// When the file last failed for good, and why.
    failed: Option<(Instant, String)>,
}

impl Writer {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, opened_at: Instant::now(), failed: None }
    }

    /// Commits all the writes that are waiting together, so a swarm's agents share one sync.
    pub fn serve(mut self, queue: &Receiver<Job>, tally_pause: Duration) {
        let mut unsaved_since: Option<Instant> = None;
        loop {
            let first =
                match queue.recv_timeout(unsaved_since.map_or(Duration::MAX, |_| tally_pause)) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    first => first.ok(),
                };
            self.failed.take_if(|(at, _)| at.elapsed() >= REST);
            let (mut writes, mut waiting, mut is_suspect) = (Vec::new(), Vec::new(), false);
            for job in first.into_iter().chain(queue.try_iter().take(BATCH)) {
                match job {
                    Job::Write(write, done) => {
                        writes.push(write);
                        waiting.push(done);
                    }
                    // Reads also fail while the file is being opened.
                    Job::Reopen(at) => is_suspect |= at > self.opened_at,
                }
            }
            if is_suspect && self.failed.is_none() {
                self.reopen();
            }

            let outcomes = match self.commit(&writes) {
                Ok(outcomes) => outcomes,
                Err(why) => writes.iter().map(|write| write.failed(&why)).collect(),
            };
            let accounts = writes.iter().zip(&outcomes);
            let accounts = accounts.map(|(write, now)| (write.agent.clone(), now.contents.clone()));
            self.shared.tally.lock().extend(accounts);
            if unsaved_since.get_or_insert_with(Instant::now).elapsed() >= tally_pause {
                self.shared.save_tally();
                unsaved_since = None;
            }
            waiting.into_iter().zip(outcomes).for_each(|(done, outcome)| drop(done.send(outcome)));
            if (2..BATCH).contains(&writes.len()) {
                std::thread::sleep(GATHER);
            }
        }
    }

    /// A second try succeeds if the file was damaged and has been replaced, or was closed and now opens.
    fn commit(&mut self, writes: &[Write]) -> Result<Vec<Written>, String> {
        let mut is_retry = false;
        while !writes.is_empty() {
            if let Some((_, why)) = &self.failed {
                return Err(format!("cannot write {}: {why}", self.shared.file.path.display()));
            }
            let committed = self.shared.file.with(|database| {
                let transaction = database.begin_write()?;
                let written = writes.iter().map(|write| write.apply(&transaction));
                let written = written.collect::<Result<_, _>>()?;
                transaction.commit()?;
                Ok(written)
            });
            let error = match committed {
                Ok(written) => return Ok(written),
                Err(error) => error,
            };
            self.reopen();
            if std::mem::replace(&mut is_retry, true) {
                self.failed = Some((Instant::now(), error.to_string()));
            }
        }
        Ok(Vec::new())
    }

    fn reopen(&mut self) {
        let tally = self.shared.tally.lock().clone();
        if let Err(error) = self.shared.file.open(&tally).outcome {
            self.failed = Some((Instant::now(), error.to_string()));
        }
        self.opened_at = Instant::now();
    }
}
