//! The agent: its identity, its failover list and its link.
//!
//! It only ever dials out. [`run`] is the whole agent, and [`control`] speaks to one that is running.

mod attached;
pub mod control;
mod dial;
mod disk;
mod error;
mod search;
mod standing;

use std::path::PathBuf;
use std::sync::Arc;

use roost_model::{AgentName, Endpoint, Labels, Secret};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use self::control::Command;
use self::dial::Dialler;
use self::disk::DataDir;
pub use self::error::Error;
use self::search::Loss;
pub use self::standing::{Listed, Standing};

/// How one agent is set up.
#[derive(Debug, Clone)]
pub struct Config {
    pub name: AgentName,
    /// Where it enrols, and its last resort when no server of its list answers.
    pub registration: Option<Endpoint>,
    /// Needed only until it has enrolled.
    pub token: Option<Secret>,
    pub labels: Labels,
    pub data_dir: PathBuf,
    /// Whether it has a data directory's lock and control socket of its own. A swarm's agents do not,
    /// which saves two open files each.
    pub standalone: bool,
}

/// A running agent.
struct Agent {
    dialler: Arc<Dialler>,
    standing: watch::Sender<Standing>,
    commands: mpsc::Receiver<Command>,
    stop: CancellationToken,
}

/// Runs an agent until `stop` is cancelled, or until the cloud refuses it for good.
pub async fn run(config: Config, stop: CancellationToken) -> Result<(), Error> {
    let dir = DataDir::create(&config.data_dir)?;
    let _lock = config.standalone.then(|| dir.lock()).transpose()?;
    let Some(dialler) = stop.run_until_cancelled(Dialler::enrolled(&dir, &config)).await else {
        return Ok(());
    };
    let dialler = Arc::new(dialler?);

    let (standing, saved) = watch::channel(Standing { current: None, ..dir.standing() });
    let (sender, commands) = mpsc::channel(4);
    let socket = config.standalone.then(|| control::Socket::bind(&dir)).transpose()?;
    let controlled = control::serve(socket, Arc::clone(&dialler), saved.clone(), sender);

    let agent = Agent { dialler, standing, commands, stop };
    let living = async { tokio::join!(agent.live(), dir.keep_saved(saved)).0 };
    tokio::select! {
        outcome = living => outcome,
        never = controlled => match never {},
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
            let stop = self.stop.clone();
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
