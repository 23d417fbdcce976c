//! The store behind the spools: one file, one tally and one writing thread for each process.

use std::io::ErrorKind;
use std::ops::{ControlFlow, RangeInclusive};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_model::{AgentName, CheckResult};
use tokio::sync::oneshot;

use super::contents::Contents;
use super::file::{Opened, SpoolFile};
use super::tables::{self, Partition};
use super::tally::{self, Tally};
use super::writer::{Job, Shared, Write, Writer, Written};
use crate::Error;

const LEAST_CACHE: usize = 256 * 1024;
const CACHE_FOR_EACH: usize = 16 * 1024;
/// A lone agent's tally is saved with every commit. A swarm's is large, and is saved once in this time for
/// each thousand agents.
const SWARM_TALLY: Duration = Duration::from_secs(1);

/// Clones share the file.
#[derive(Debug, Clone)]
pub struct SpoolStore {
    shared: Arc<Shared>,
    jobs: mpsc::Sender<Job>,
}

impl SpoolStore {
    /// Opens the file for this many agents. The caller holds the directory's lock.
    pub fn open(data_dir: &Path, agents: usize) -> Result<Self, Error> {
        let file = SpoolFile::closed(data_dir, LEAST_CACHE.max(agents * CACHE_FOR_EACH));
        let mut tally = tally::read(data_dir);
        let Opened { was_damaged, outcome } = file.open(&tally);
        let is_loss_unknown = was_damaged && tally.is_empty();
        match outcome {
            Ok(stored) => merge(&mut tally, stored),
            // Going on would number new results over those in the file, or beside another process.
            Err(cause) if file.path.exists() && (tally.is_empty() || is_not_ours(&cause)) => {
                return Err(Error::Spool { path: file.path, cause: cause.to_string() });
            }
            Err(cause) => tracing::error!("cannot open {} for now: {cause}", file.path.display()),
        }

        let (dir, tally) = (data_dir.to_owned(), Mutex::new(tally));
        let shared = Arc::new(Shared { dir, file, tally, is_loss_unknown });
        let (jobs, queue) = mpsc::channel();
        let pause =
            if agents > 1 { SWARM_TALLY * agents.div_ceil(1_000) as u32 } else { Duration::ZERO };
        let writer = Writer::new(Arc::clone(&shared));
        std::thread::Builder::new()
            .name("spool".to_owned())
            .spawn(move || writer.serve(&queue, pause))
            .map_err(Error::at(data_dir))?;
        Ok(Self { shared, jobs })
    }

    /// A swarm does this as it ends, since its tally is a little behind.
    pub fn save_tally(&self) {
        self.shared.save_tally();
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.shared.dir
    }

    pub(super) fn contents(&self, agent: &AgentName) -> Contents {
        self.shared.tally.lock().get(agent).cloned().unwrap_or_else(|| {
            let mut contents = Contents::default();
            if self.shared.is_loss_unknown {
                // One stands for however many there were, so that the loss shows.
                contents.extend_lost(1);
            }
            contents
        })
    }

    /// Gives an agent that is new to this file the results that were made here under an earlier name and
    /// that nobody else will deliver.
    pub(crate) fn inherit(&self, heir: &AgentName) {
        let mut tally = self.shared.tally.lock();
        if tally.contains_key(heir) {
            return;
        }
        let split = tally.iter_mut().find_map(|(name, rest)| {
            rest.split_off_own().map(|own| (name.clone(), rest.clone(), own))
        });
        let Some((former, rest, own)) = split else { return };
        let moved = self.shared.file.with(|database| {
            let transaction = database.begin_write()?;
            let mut from = Partition::open(&transaction, &former)?;
            let mut to = Partition::open(&transaction, heir)?;
            from.hand_over(own.own_from.unwrap_or_default(), &mut to)?;
            from.close(rest)?;
            to.close(own.clone())?;
            Ok(transaction.commit()?)
        });
        if let Err(error) = moved {
            tracing::error!("the results that were made as {former} are lost: {error}");
        }
        tally.insert(heir.clone(), own);
    }

    /// Shows `visit` each of these results that it has, with its size, until that breaks.
    pub(super) fn read(
        &self,
        agent: &AgentName,
        numbers: RangeInclusive<u64>,
        visit: impl FnMut(CheckResult, usize) -> ControlFlow<()>,
    ) -> Result<(), redb::Error> {
        let began = Instant::now();
        let read = self.shared.file.with(|database| tables::read(database, agent, numbers, visit));
        read.inspect_err(|_| drop(self.jobs.send(Job::Reopen(began))))
    }

    /// Returns once the write is on the disk, or has failed.
    pub(super) async fn write(&self, write: Write) -> Written {
        let (done, written) = oneshot::channel();
        let unwritten = write.failed("the spool's thread has ended");
        let _or_the_answer_is_dropped = self.jobs.send(Job::Write(write, done));
        written.await.unwrap_or(unwritten)
    }
}

/// The tally is behind the file after a power cut, and ahead of it when results have been lost.
fn merge(tally: &mut Tally, stored: Tally) {
    for (agent, contents) in stored {
        if tally.get(&agent).is_none_or(|tallied| tallied.last() <= contents.last()) {
            tally.insert(agent, contents);
        }
    }
}

fn is_not_ours(error: &redb::Error) -> bool {
    match error {
        redb::Error::Io(error) => error.kind() == ErrorKind::PermissionDenied,
        error => matches!(error, redb::Error::DatabaseAlreadyOpen),
    }
}
