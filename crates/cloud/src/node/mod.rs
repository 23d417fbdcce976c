//! This server as a member of its cloud: its settings, its journal, and whether it is fit to act.

mod load;
mod own_heartbeats;
mod settings;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use roost_model::{Address, Problem, ServerName, Time};
use roost_state::membership::Expelled;
use roost_state::rows::ServerRow;
use roost_state::{Draft, State};
use roost_store::{Result, Store};

use crate::journal::Journal;
use crate::resilience::RecentResilience;
use crate::supervisor::Supervisor;

pub use self::load::Load;
pub use self::own_heartbeats::{CONTACT_LOST, OwnHeartbeats};
pub use self::settings::{Settings, SignInSettings, Timing};

/// How long a read may take that something else can do without.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct Node {
    pub settings: Settings,
    pub journal: Journal,
    pub supervisor: Supervisor,
    pub load: Load,
    pub(crate) own_heartbeats: OwnHeartbeats,
    pub(crate) resilience: RecentResilience,
    /// How many connections the database allows all its clients together.
    pub(crate) connection_limit: Option<u32>,
}

impl Node {
    pub(crate) async fn new(store: Store, settings: Settings) -> roost_store::Result<Self> {
        Ok(Self {
            connection_limit: store.connection_limit().await?,
            journal: Journal::load(store).await?,
            supervisor: Supervisor::default(),
            load: Load::default(),
            own_heartbeats: OwnHeartbeats::new(),
            resilience: RecentResilience::default(),
            settings,
        })
    }

    pub fn name(&self) -> &ServerName {
        &self.settings.server.name
    }

    pub fn state(&self) -> Arc<State> {
        self.journal.state()
    }

    /// The time on the database's clock.
    pub fn now(&self) -> Time {
        self.journal.now()
    }

    pub(crate) fn store(&self) -> &Store {
        self.journal.store()
    }

    /// This server's row, unless it has been removed or replaced.
    pub(crate) fn own_row<'a>(&self, state: &'a State) -> Option<&'a ServerRow> {
        state.incarnation(self.store().incarnation())
    }

    /// Makes a change in this server's own name.
    pub(crate) async fn decide<T>(
        &self,
        use_case: impl FnOnce(&mut Draft) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.journal.decide(self.name().as_str(), use_case).await
    }

    /// See [`Journal::converge`].
    pub(crate) async fn converge(
        &self,
        use_case: impl Fn(&mut Draft) -> Result<(), Problem>,
    ) -> Result<Option<String>, Problem> {
        self.journal.converge(self.name().as_str(), use_case).await
    }

    /// The same, only within this epoch. A takeover needs the lock under which that is checked.
    pub(crate) async fn converge_as_master(
        &self,
        epoch: i64,
        use_case: impl Fn(&mut Draft) -> Result<(), Problem>,
    ) -> Result<Option<String>, Problem> {
        self.converge(|draft| match draft.state().lease() {
            Some(term) if term.epoch == epoch => use_case(draft),
            _ => Ok(()),
        })
        .await
    }

    /// When this server last had the use of its database, if it does not have it now.
    pub fn database_lost_at(&self) -> Option<Time> {
        let silence = self.own_heartbeats.since(|run| run.committed).max(self.journal.age());
        (silence > CONTACT_LOST).then(|| self.journal.now() - silence)
    }

    pub fn is_healthy(&self) -> bool {
        self.database_lost_at().is_none()
    }

    /// Whether no other server can yet have found this one's lease expired. Only the fences in the
    /// database are safe; this is what keeps a server that cannot renew from trying.
    pub fn is_renewed(&self) -> bool {
        self.own_heartbeats.since(|run| run.sent).max(self.journal.age())
            < self.settings.server.lease.length()
    }

    /// The epoch, if this server holds the lease and has renewed it in time.
    pub fn acting_epoch(&self) -> Option<i64> {
        let (renewed, state) = (self.is_renewed(), self.state());
        let own = state.incarnation(self.store().incarnation())?;
        (renewed && state.master() == Some(&own.name)).then(|| state.epoch())
    }

    pub(crate) fn can_read_database(&self) -> bool {
        self.journal.age() <= CONTACT_LOST
    }

    /// Reads the database for an answer that must come even without it, and so does not wait long.
    pub(crate) async fn if_at_hand<T>(
        &self,
        read: impl Future<Output = roost_store::Result<Vec<T>>>,
    ) -> Vec<T> {
        if !self.is_healthy() {
            return Vec::new();
        }
        // Some of these read a row for each agent, and to give up on those is to call every check unknown.
        let patience = PATIENCE + Duration::from_micros(50 * self.state().agents.len() as u64);
        tokio::time::timeout(patience, read).await.ok().and_then(Result::ok).unwrap_or_default()
    }

    /// Waits until this server has been removed or replaced.
    pub async fn expulsion(&self) -> Expelled {
        let mut states = self.journal.subscribe();
        let _the_sender_outlives_this =
            states.wait_for(|state| self.own_row(state).is_none()).await.map(drop);
        Expelled::by_removal(&self.state(), self.name())
            .unwrap_or(Expelled::Replaced(self.name().clone()))
    }

    /// The names that lead to this server, which its own certificate lists.
    pub fn own_names(&self) -> Vec<String> {
        let edited = self.state().servers.get(self.name()).map(|own| own.endpoint.address.clone());
        let given = self
            .settings
            .console_hosts
            .iter()
            .chain([&self.settings.server.endpoint.address])
            .chain(self.settings.server.second_endpoint.iter().map(|it| &it.address))
            .cloned();
        let names = given.chain(edited).chain(self.settings.server.host.parse::<Address>());
        let mut names: Vec<_> = names
            .map(|name| name.to_string())
            .chain(["localhost", "127.0.0.1"].map(Into::into))
            .collect();
        names.sort();
        names.dedup();
        names
    }

    /// Whether a browser may reach this server as `host`. Anyone can point a name of their own at it; nobody
    /// can do that with an IP address.
    pub fn answers_to(&self, host: &Address) -> bool {
        host.as_str().parse::<IpAddr>().is_ok()
            || self.own_names().iter().any(|name| name == host.as_str())
            || self.state().endpoints().any(|(_, endpoint)| endpoint.address == *host)
    }
}

/// A read that gives up long before a statement's deadline, as its table may be locked.
pub async fn promptly<T>(
    read: impl Future<Output = roost_store::Result<T>>,
) -> roost_store::Result<T> {
    tokio::time::timeout(PATIENCE, read).await?
}
