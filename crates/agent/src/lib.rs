//! The agent: its identity, its link, its checks and its spool.
//!
//! It only ever dials out. [`run`] is the whole agent, and [`control`] speaks to one that is running.

mod attached;
pub mod cli;
pub mod control;
mod dial;
mod disk;
mod enrol;
mod error;
mod identity;
mod leave;
mod race;
mod search;
mod server_list;
mod spool;
mod trusted;
mod work;

use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use roost_model::{AgentName, Endpoint, Labels, Secret};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use self::control::Command;
use self::dial::Dialler;
use self::dial::Enrolled;
use self::disk::DataDir;
pub use self::error::Error;
use self::search::Loss;
pub use self::server_list::{Listed, ServerList};
use self::spool::Spool;
pub use self::spool::SpoolStore;
use self::work::{Commands, Executor, Request};

/// How long an agent that is stopping waits for its last results to be acknowledged.
const FAREWELL: Duration = Duration::from_secs(1);
/// An ephemeral agent's disk goes with its host, so it takes nearly all of the 30 s that most supervisors allow.
const EPHEMERAL_FAREWELL: Duration = Duration::from_secs(25);

/// How one agent is set up.
#[derive(Debug, Clone)]
pub struct Config {
    /// The name to enrol under. Once it has enrolled, it keeps that name unless it proves to be a clone.
    pub name: AgentName,
    /// The servers that it enrols through, and its last resort when no server of its list answers.
    pub registration: Arc<[Endpoint]>,
    /// Needed only until it has enrolled.
    pub token: Option<Secret>,
    pub labels: Labels,
    pub data_dir: PathBuf,
    /// The only folders whose plugins it runs.
    pub plugin_dirs: Arc<[PathBuf]>,
    /// The most bytes that its spool takes.
    pub spool_cap: u64,
    /// A swarm's agents share its spool file and its directory's lock, and have no control sockets, which
    /// saves three open files each.
    pub swarm: Option<SpoolStore>,
}

/// A running agent.
struct Agent {
    dialler: Arc<Dialler>,
    server_list: watch::Sender<ServerList>,
    orders: mpsc::Receiver<Command>,
    checks: mpsc::UnboundedSender<Request>,
    commands: Commands,
    spool: Arc<Spool>,
    /// Cancelled once the checks have stopped and their last results are spooled.
    stop: CancellationToken,
    /// Cancelled some time after that, when it must end even with results undelivered.
    out_of_time: CancellationToken,
    /// Cancelling it stops the agent in good order, and starts it again with the identity on disk.
    end_of_identity: CancellationToken,
}

/// Runs an agent until `stop` is cancelled, or until it leaves or the cloud refuses it for good.
pub async fn run(config: Config, stop: CancellationToken) -> Result<(), Error> {
    let dir = DataDir::create(&config.data_dir)?;
    let _lock = config.swarm.is_none().then(|| dir.lock()).transpose()?;
    dir.tidy();
    let store = config.swarm.clone().map_or_else(|| SpoolStore::open(&config.data_dir, 1), Ok)?;
    while let Some(enrolled) = stop.run_until_cancelled(Enrolled::obtain(&dir, &config)).await {
        let place = identity::place(store.directory());
        let dialler = Dialler::new(config.clone(), dir.clone(), enrolled?, place);
        run_as(Arc::new(dialler), &store, stop.child_token()).await?;
    }
    Ok(())
}

/// Runs an agent under one identity.
async fn run_as(
    dialler: Arc<Dialler>,
    store: &SpoolStore,
    stop: CancellationToken,
) -> Result<(), Error> {
    let Dialler { config, dir, enrolled, .. } = &*dialler;
    let is_alone = config.swarm.is_none();
    if is_alone {
        store.inherit(&enrolled.name);
    }
    let spool = Arc::new(Spool::open(store.clone(), enrolled.name.clone(), config.spool_cap));

    let (server_list, saved) = watch::channel(ServerList { current: None, ..dir.server_list() });
    let (sender, orders) = mpsc::channel(4);
    let socket = is_alone.then(|| control::Socket::bind(dir)).and_then(|bound| {
        bound.inspect_err(|error| tracing::warn!("`roost failover` will not work: {error}")).ok()
    });
    let controlled = control::serve(
        socket,
        Arc::clone(&dialler),
        Arc::clone(&spool),
        saved.clone(),
        sender.clone(),
    );

    let (checks, requests) = mpsc::unbounded_channel();
    let (runs, unspooled) = mpsc::channel(256);
    let (spooled, out_of_time) = (CancellationToken::new(), CancellationToken::new());
    let executor = Executor {
        checks: checks.clone(),
        orders: sender,
        dialler: Arc::clone(&dialler),
        server_list: saved.clone(),
    };
    let agent = Agent {
        dialler: Arc::clone(&dialler),
        server_list,
        orders,
        checks: checks.clone(),
        commands: Commands::new(executor),
        spool: Arc::clone(&spool),
        stop: spooled.clone(),
        out_of_time: out_of_time.clone(),
        end_of_identity: stop.clone(),
    };
    // In a task of its own, a server's beat wakes nothing else.
    let linked = AbortOnDropHandle::new(tokio::spawn(agent.live().in_current_span()));
    let living = async { tokio::join!(linked, dir.keep_saved(saved, is_alone)).0 };
    let working = async {
        let stopping = async {
            stop.cancelled().await;
            checks.send(Request::Stop)
        };
        let checking = work::keep_checking(dir, Arc::clone(&config.plugin_dirs), requests, runs);
        let _ = tokio::join!(stopping, checking, spool.keep_filling(unspooled));
        spooled.cancel();
        let is_ephemeral = dialler.is_ephemeral.load(Ordering::Relaxed);
        tokio::time::sleep(if is_ephemeral { EPHEMERAL_FAREWELL } else { FAREWELL }).await;
        out_of_time.cancel();
        std::future::pending().await
    };
    tokio::select! {
        outcome = living => outcome.unwrap_or_else(|fault| resume_unwind(fault.into_panic())),
        never = working => never,
        () = controlled => Err(Error::Left),
    }
}

/// Keeps other processes out of a folder of agents for as long as the returned file is open.
pub fn lock_directory(path: &std::path::Path) -> Result<std::fs::File, Error> {
    DataDir::create(path)?.lock()
}

impl Agent {
    async fn live(mut self) -> Result<(), Error> {
        let mut loss = Loss::at_start();
        loop {
            // An ephemeral agent has no next start at which to deliver its spool, so it looks for a server to the last.
            let is_ephemeral = self.dialler.is_ephemeral.load(Ordering::Relaxed);
            let stop = if is_ephemeral { self.out_of_time.clone() } else { self.stop.clone() };
            let Some(link) = stop.run_until_cancelled(self.search(&loss)).await else {
                return Ok(());
            };
            match self.stay(link?).await {
                Some(next) => loss = next,
                None => return Ok(()),
            }
        }
    }
}
