//! Wires a server together: its shared parts, and the workers that use them.

use std::sync::Arc;

use roost_model::{Caller, ChangeOptions, Problem, Proposed, Time};
use roost_state::membership::check_admissible;
use roost_state::{Draft, State};
use roost_store::{Result, Store, urgent};

use crate::access::{LastUseRecorder, LastUses, Tries};
use crate::alerting::{
    Alerter, DeadManPinger, Dispatcher, EmergencyNotifier, EmergencyRecorder, UnstoredAlert,
};
use crate::archive::Archiver;
use crate::drills::DrillRunner;
use crate::encryption::Encrypter;
use crate::fleet::{EphemeralRemover, RuleFollower};
use crate::housekeeping::{Purger, RebalanceCloser};
use crate::inbox::Inbox;
use crate::intake::{ResultPacker, ResultWriter};
use crate::journal::Journal;
use crate::links::{Enroller, LinkRecorder, Links, Prover, RefusalRecorder, Steering};
use crate::membership::{
    Follower, FrozenBackends, Heartbeat, LostCommitReporter, OwnRecord, Presence, PrimaryFinder,
    Watch, hand_everything_over, join_cloud, record_stop,
};
use crate::monitors::{MonitorRunner, Observations};
use crate::node::{Node, Settings};
use crate::oidc::ProviderChecker;
use crate::overload::LagMeter;
use crate::recorders::{BlackoutRecorder, OutageRecorder, WindowRecorder};
use crate::rollouts::RolloutRunner;
use crate::sites::{Contacts, PeerPuller};
use crate::storage::StorageHealth;
use crate::workers::WorkerReporter;

/// The parts of one server that its workers and its API share.
#[derive(Debug)]
pub struct Cloud {
    pub node: Arc<Node>,
    pub links: Arc<Links>,
    pub storage: Arc<StorageHealth>,
    pub contacts: Arc<Contacts>,
    pub observations: Arc<Observations>,
    pub unstored_alert: Arc<UnstoredAlert>,
    pub sign_in_tries: Tries,
    pub last_uses: Arc<LastUses>,
}

/// A server that has joined, and what it found.
#[derive(Debug)]
pub struct Joined {
    pub cloud: Arc<Cloud>,
    /// It is the first server that this database has had.
    pub created: bool,
    /// How many servers the cloud has, with this one.
    pub size: usize,
}

impl Cloud {
    /// Joins the cloud in `store`, and starts the workers. They run until [`Cloud::stop`].
    pub async fn join(store: Store, settings: Settings) -> Result<Joined, Problem> {
        let node = Arc::new(Node::new(store, settings).await?);
        check_admissible(&node.state(), &node.settings.server)?;
        let inbox = Arc::new(Inbox::new(Arc::clone(&node)));
        let cloud = Arc::new(Self {
            links: Arc::new(Links::new(&node, &inbox)),
            storage: Arc::new(StorageHealth::new(Arc::clone(&node))),
            contacts: Arc::default(),
            observations: Arc::default(),
            unstored_alert: Arc::default(),
            sign_in_tries: Tries::default(),
            last_uses: Arc::default(),
            node,
        });
        let created = cloud.start(&inbox).await.inspect_err(|_| cloud.halt())?;
        Ok(Joined { size: cloud.state().servers.len(), created, cloud })
    }

    /// Says whether joining created the cloud.
    async fn start(&self, inbox: &Arc<Inbox>) -> Result<bool, Problem> {
        let Self { node, links, storage, contacts, observations, unstored_alert, .. } = self;
        let (workers, hub) = (&node.supervisor, &links.hub);

        // Joining is itself a change, and may have to wait for a verdict on this server's last process.
        self.start_urgent(inbox).await?;
        workers.spawn(Follower::new(node));
        workers.spawn(PrimaryFinder::new(node));
        workers.spawn(FrozenBackends::new(node));
        workers.spawn(LostCommitReporter::new(node));
        workers.spawn(BlackoutRecorder::new(node));
        let created = join_cloud(node).await?;

        workers.spawn(OwnRecord::new(node, hub));
        workers.spawn(Enroller::new(node, &links.enrolments));
        workers.spawn(Steering::new(node, hub));
        workers.spawn(LinkRecorder::new(node, hub));
        workers.spawn(Prover::new(node, hub));
        workers.spawn(RefusalRecorder::new(node, &links.refusals));
        workers.spawn(ResultWriter::new(node, inbox, hub, storage));
        workers.spawn(ResultPacker::new(node));
        workers.spawn(MonitorRunner::new(node, inbox, observations));
        workers.spawn(PeerPuller::new(node, contacts));
        workers.spawn(WorkerReporter::new(node));
        workers.spawn(LastUseRecorder::new(node, &self.last_uses));
        workers.spawn(Archiver::new(node));
        workers.spawn(Encrypter::begin(node).await);
        if let Some(provider) = &node.settings.sign_in.provider {
            workers.spawn(ProviderChecker::new(provider));
        }

        // These have nothing to do unless this server is the master, or was the last.
        workers.spawn(Purger::new(node, storage));
        workers.spawn(RebalanceCloser::new(node));
        workers.spawn(RuleFollower::new(node));
        workers.spawn(EphemeralRemover::new(node));
        workers.spawn(DrillRunner::new(node));
        workers.spawn(OutageRecorder::new(node));
        workers.spawn(WindowRecorder::new(node));
        workers.spawn(RolloutRunner::new(node));
        workers.spawn(Alerter::new(node, storage, contacts, unstored_alert));
        workers.spawn(Dispatcher::new(node));
        let told = &Arc::default();
        workers.spawn(EmergencyNotifier::new(node, storage, unstored_alert, told));
        workers.spawn(EmergencyRecorder::new(node, storage, told));
        workers.spawn(DeadManPinger::new(node, storage));
        Ok(created)
    }

    /// Starts the workers that must not wait behind links. Their connections are opened on their own runtime.
    async fn start_urgent(&self, inbox: &Arc<Inbox>) -> roost_store::Result<()> {
        let (node, inbox, storage) =
            (Arc::clone(&self.node), Arc::clone(inbox), Arc::clone(&self.storage));
        let (workers, runtime) = (&self.node.supervisor, urgent::runtime()?);
        let opening = runtime.spawn(async move {
            let presence = Presence::acquire(&node).await?;
            roost_store::Result::<_>::Ok((
                presence,
                Heartbeat::first(&node, &inbox, &storage).await?,
            ))
        });
        let (presence, heartbeat) = opening.await.map_err(std::io::Error::from)??;
        workers.spawn_on(runtime, presence);
        workers.spawn_on(runtime, heartbeat);
        workers.spawn_on(runtime, Watch::new(&self.node));
        workers.spawn_on(runtime, LagMeter::new(&self.node));
        Ok(())
    }

    pub fn journal(&self) -> &Journal {
        &self.node.journal
    }

    /// Runs a use case in a caller's name, and commits what it changes.
    pub async fn decide<T>(
        &self,
        caller: &Caller,
        use_case: impl FnOnce(&mut Draft) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.journal().decide(caller, use_case).await
    }

    /// The same for one that can move agents. It may plan, and with `dry_run` is only previewed.
    pub async fn propose<T>(
        &self,
        caller: &Caller,
        options: &ChangeOptions,
        use_case: impl Fn(&mut Draft) -> Result<T, Problem>,
    ) -> Result<Proposed<T>, Problem> {
        self.journal().propose(caller, options, use_case).await
    }

    pub fn state(&self) -> Arc<State> {
        self.node.state()
    }

    pub fn now(&self) -> Time {
        self.node.now()
    }

    /// Hands over whatever this server holds, and ends its workers.
    pub async fn stop(&self) -> Result<(), Problem> {
        let handed_over = hand_everything_over(&self.node, &self.links.hub).await;
        self.halt();
        handed_over?;
        record_stop(&self.node).await
    }

    /// Drops every link and ends the workers, with no word to anyone.
    pub fn halt(&self) {
        self.node.supervisor.halt();
        self.links.hub.drop_all();
    }
}
