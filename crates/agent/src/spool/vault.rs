//! The embedded store behind the spools: one file and one writing thread for each process.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::RwLock;
use redb::{
    Database, ReadableDatabase, ReadableTable, TableDefinition, TableError, WriteTransaction,
};
use roost_model::{AgentName, CheckResult};
use tokio::sync::oneshot;

use super::contents::Contents;
use crate::Error;

pub const FILE: &str = "spool.redb";
const LEAST_CACHE: usize = 512 * 1024;
const CACHE_FOR_EACH: usize = 16 * 1024;
const BATCH: usize = 1_000;
/// After a commit for several agents, the next one gathers for this long.
const GATHER: Duration = Duration::from_millis(50);
/// Each agent's [`Contents`], as JSON. Its results are in a table of its own, by number.
const CONTENTS: TableDefinition<&str, &[u8]> = TableDefinition::new("contents");

type Fault = Box<dyn std::error::Error + Send + Sync>;

/// Clones share the file.
#[derive(Debug, Clone)]
pub struct Vault {
    file: Arc<StoreFile>,
    writes: mpsc::Sender<Queued>,
}

#[derive(Debug)]
struct StoreFile {
    path: PathBuf,
    cache: usize,
    /// After a failed write redb must be opened anew, and this is `None` until that works.
    database: RwLock<Option<Database>>,
}

/// One agent's change to its spool.
#[derive(Debug)]
pub struct Write {
    pub agent: AgentName,
    /// As they are with `results` counted in, and before anything is removed.
    pub contents: Contents,
    pub results: Vec<CheckResult>,
    /// Results up to this number are no longer needed.
    pub release: u64,
    pub cap: u64,
}

type Queued = (Write, oneshot::Sender<Result<Contents, String>>);

impl Vault {
    /// Opens the file for this many agents. The caller holds the directory's lock.
    pub fn open(data_dir: &Path, agents: usize) -> Result<Self, Error> {
        let (path, cache) = (data_dir.join(FILE), LEAST_CACHE.max(agents * CACHE_FOR_EACH));
        let database = open(&path, cache)
            .map_err(|cause| Error::Spool { path: path.clone(), cause: cause.to_string() })?;
        let file = Arc::new(StoreFile { path, cache, database: RwLock::new(Some(database)) });
        let (writes, queue) = mpsc::channel();
        let writer = Arc::clone(&file);
        std::thread::Builder::new()
            .name("spool".to_owned())
            .spawn(move || writer.serve(&queue))
            .map_err(Error::at(data_dir))?;
        Ok(Self { file, writes })
    }

    pub(super) fn contents(&self, agent: &AgentName) -> Result<Contents, Error> {
        let read = self.file.with(|database| match database.begin_read()?.open_table(CONTENTS) {
            Err(TableError::TableDoesNotExist(_)) => Ok(None),
            table => Ok(table?
                .get(agent.as_str())?
                .map(|json| serde_json::from_slice(json.value()))
                .transpose()?),
        });
        read.map(Option::unwrap_or_default).map_err(|cause| Error::Spool {
            path: self.file.path.clone(),
            cause: cause.to_string(),
        })
    }

    /// Shows `visit` each result from `from` on, with its size, until it breaks.
    pub(super) fn read(
        &self,
        agent: &AgentName,
        from: u64,
        mut visit: impl FnMut(CheckResult, usize) -> ControlFlow<()>,
    ) -> Result<(), Fault> {
        self.file.with(|database| {
            for entry in database
                .begin_read()?
                .open_table(results_table(&table_name(agent)))?
                .range(from..)?
            {
                let (_, json) = entry?;
                if visit(serde_json::from_slice(json.value())?, json.value().len()).is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Returns the contents once they are on the disk.
    pub(super) async fn write(&self, write: Write) -> Result<Contents, String> {
        let (done, outcome) = oneshot::channel();
        self.writes.send((write, done)).map_err(|error| error.to_string())?;
        outcome.await.map_err(|error| error.to_string())?
    }
}

impl StoreFile {
    fn with<T>(&self, work: impl FnOnce(&Database) -> Result<T, Fault>) -> Result<T, Fault> {
        work(self.database.read().as_ref().ok_or("the spool is closed after a failed write")?)
    }

    /// Commits all the writes that are waiting together, so a swarm's agents share one sync.
    fn serve(&self, queue: &mpsc::Receiver<Queued>) {
        while let Ok(first) = queue.recv() {
            let (writes, waiting): (Vec<_>, Vec<_>) =
                [first].into_iter().chain(queue.try_iter().take(BATCH)).unzip();
            let committed = self.with(|database| {
                let transaction = database.begin_write()?;
                let contents = writes
                    .into_iter()
                    .map(|write| apply(&transaction, write))
                    .collect::<Result<Vec<_>, _>>()?;
                transaction.commit()?;
                Ok(contents)
            });
            let outcomes = match committed {
                Ok(contents) => contents.into_iter().map(Ok).collect(),
                Err(fault) => {
                    let mut database = self.database.write();
                    *database = None;
                    *database = open(&self.path, self.cache).ok();
                    vec![
                        Err(format!("cannot write {}: {fault}", self.path.display()));
                        waiting.len()
                    ]
                }
            };
            let is_crowded = (2..BATCH).contains(&waiting.len());
            waiting.into_iter().zip(outcomes).for_each(|(done, outcome)| drop(done.send(outcome)));
            if is_crowded {
                std::thread::sleep(GATHER);
            }
        }
    }
}

/// redb cannot open a file that a kill left half made, so a new one gets its name only once it is whole.
fn open(path: &Path, cache: usize) -> Result<Database, Fault> {
    let mut builder = Database::builder();
    builder.set_cache_size(cache);
    if path.exists() {
        return Ok(builder.open(path)?);
    }
    let unfinished = path.with_added_extension("new");
    std::fs::File::create(&unfinished)?;
    let database = builder.create(&unfinished)?;
    std::fs::rename(unfinished, path)?;
    Ok(database)
}

fn table_name(agent: &AgentName) -> String {
    format!("results of {agent}")
}

fn results_table(name: &str) -> TableDefinition<'_, u64, &'static [u8]> {
    TableDefinition::new(name)
}

/// What an entry takes of the file. Pages are about half full, and the file grows by doubling.
fn footprint(json: &[u8]) -> u64 {
    4 * (json.len() as u64 + 16)
}

fn apply(transaction: &WriteTransaction, write: Write) -> Result<Contents, Fault> {
    let Write { agent, mut contents, results, release, cap } = write;
    let name = table_name(&agent);
    let mut table = transaction.open_table(results_table(&name))?;
    for result in &results {
        let json = serde_json::to_vec(result)?;
        table.insert(result.seq, json.as_slice())?;
        contents.bytes += footprint(&json);
    }
    loop {
        let Some((seq, size)) =
            table.first()?.map(|(seq, json)| (seq.value(), footprint(json.value())))
        else {
            break;
        };
        if seq > release && contents.bytes <= cap {
            break;
        }
        table.remove(seq)?;
        contents.bytes = contents.bytes.saturating_sub(size);
        contents.let_go(seq);
    }
    transaction
        .open_table(CONTENTS)?
        .insert(agent.as_str(), serde_json::to_vec(&contents)?.as_slice())?;
    Ok(contents)
}
