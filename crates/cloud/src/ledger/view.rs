//! The cloud at one revision.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use roost_link::ListEntry;
use roost_model::{
    AgentName, Endpoint, GroupName, Mode, PeerName, Problem, SecretName, ServerName,
};
use roost_store::{
    AgentRow, AlertRow, CloudRow, CommandRow, CredentialRow, Delta, DrillRow, GroupRow,
    Incarnation, Link, MonitorRow, PeerRow, RebalanceRow, RevokedAgentRow, SecretHash, SecretRow,
    ServerRow, SettingRow, TermRow,
};
use uuid::Uuid;

use super::Object;
use crate::work::StoredCheck;

/// An immutable snapshot. The large maps are shared between revisions until one changes them.
#[derive(Debug, Clone, Default)]
pub struct View {
    pub(crate) cloud: CloudRow,
    pub(crate) groups: BTreeMap<Uuid, GroupRow>,
    pub(crate) servers: BTreeMap<ServerName, ServerRow>,
    pub(crate) removed_servers: BTreeMap<ServerName, ServerRow>,
    /// The latest term, which may have ended.
    pub(crate) term: Option<TermRow>,
    /// The rebalance and the drill that are under way.
    pub(crate) rebalance: Option<Arc<RebalanceRow>>,
    pub(crate) drill: Option<Arc<DrillRow>>,
    /// These change all the time, so revisions share all but the changed branches.
    pub(crate) agents: imbl::OrdMap<AgentName, Arc<AgentRow>>,
    pub(crate) revoked_agents: Arc<HashMap<SecretHash, RevokedAgentRow>>,
    pub(crate) credentials: Arc<HashMap<SecretHash, CredentialRow>>,
    pub(crate) authored: Arc<BTreeMap<Uuid, Arc<Object>>>,
    /// Who this process is when it writes an object; new with each whole load.
    pub(crate) writer: Uuid,
    /// The last revision in which each writer stored an object.
    pub(crate) writers: Arc<HashMap<Uuid, i64>>,
    pub(crate) peers: Arc<BTreeMap<PeerName, PeerRow>>,
    /// The authored objects that are checks, and the last revision that could change whom they pick.
    pub(crate) checks: Arc<BTreeMap<Uuid, StoredCheck>>,
    pub(crate) checks_rev: i64,
    pub(crate) monitors: Arc<BTreeMap<Uuid, MonitorRow>>,
    /// Those that had not expired when the last was sent.
    pub(crate) commands: Vec<Arc<CommandRow>>,
    /// Those that are open, or whose end some rule has yet to be told.
    pub(crate) alerts: Arc<BTreeMap<Uuid, AlertRow>>,
    pub(crate) settings: Arc<BTreeMap<String, SettingRow>>,
    pub(crate) secrets: Arc<BTreeMap<SecretName, SecretRow>>,
}

impl View {
    pub(super) fn after(self: &Arc<Self>, Delta { cloud, whole, rows }: Delta) -> Arc<Self> {
        if !whole && cloud == self.cloud {
            return Arc::clone(self);
        }
        let mut view = if whole {
            Self { writer: Uuid::new_v4(), ..Self::default() }
        } else {
            Self::clone(self)
        };
        view.cloud = cloud;
        rows.groups.into_iter().for_each(|row| view.put_group(row));
        rows.servers.into_iter().for_each(|row| view.put_server(row));
        rows.terms.into_iter().for_each(|row| view.term = Some(row));
        rows.rebalances.into_iter().for_each(|row| view.put_rebalance(row));
        rows.drills.into_iter().for_each(|row| view.put_drill(row));
        rows.revoked_agents.into_iter().for_each(|row| view.put_revoked_agent(row));
        rows.agents.into_iter().for_each(|row| _ = view.put_agent(Arc::unwrap_or_clone(row)));
        rows.credentials.into_iter().for_each(|row| view.put_credential(row));
        view.put_authored(rows.authored);
        rows.writers
            .into_iter()
            .for_each(|row| _ = Arc::make_mut(&mut view.writers).insert(row.id, row.rev));
        rows.peers.into_iter().for_each(|row| view.put_peer(row));
        rows.monitors.into_iter().for_each(|row| view.put_monitor(row));
        rows.commands.into_iter().for_each(|row| view.put_command(row));
        rows.alerts.into_iter().for_each(|row| view.put_alert(row));
        rows.settings.into_iter().for_each(|row| view.put_setting(row));
        rows.secrets.into_iter().for_each(|row| view.put_secret(row));
        Arc::new(view)
    }

    pub(super) fn put_group(&mut self, row: GroupRow) {
        self.checks_rev = self.checks_rev.max(row.rev);
        match row.deleted {
            true => self.groups.remove(&row.id),
            false => self.groups.insert(row.id, row),
        };
    }

    pub(super) fn put_server(&mut self, row: ServerRow) {
        let (into, out_of) = match row.removed {
            Some(_) => (&mut self.removed_servers, &mut self.servers),
            None => (&mut self.servers, &mut self.removed_servers),
        };
        out_of.remove(&row.name);
        into.insert(row.name.clone(), row);
    }

    pub(super) fn put_rebalance(&mut self, row: Arc<RebalanceRow>) {
        self.rebalance = Some(row).filter(|row| !row.agents.is_empty());
    }

    pub(super) fn put_drill(&mut self, row: Arc<DrillRow>) {
        self.drill = Some(row).filter(|row| row.ended_at.is_none());
    }

    /// What a row has in common with others is kept once, so that a pass over the fleet finds it in the
    /// processor's cache: the names of servers, and labels, which tend to be those of the agent before.
    pub(super) fn put_agent(&mut self, mut row: AgentRow) -> Arc<AgentRow> {
        let linked =
            row.link.iter_mut().flat_map(|link| link.reached.iter_mut().chain([&mut link.server]));
        for name in row.failover_list.iter_mut().chain(linked) {
            if let Some(server) = self.servers.get(name) {
                *name = server.name.clone();
            }
        }
        if let Some((_, before)) = self.agents.get_prev(&row.name)
            && before.labels == row.labels
        {
            row.labels = Arc::clone(&before.labels);
        }
        let row = Arc::new(row);
        self.agents.insert(row.name.clone(), Arc::clone(&row));
        row
    }

    pub(super) fn put_revoked_agent(&mut self, row: RevokedAgentRow) {
        if self.enrolled(&row.name, row.secret_hash).is_some() {
            self.agents.remove(&row.name);
        }
        Arc::make_mut(&mut self.revoked_agents).insert(row.secret_hash, row);
    }

    pub(super) fn put_credential(&mut self, row: CredentialRow) {
        let credentials = Arc::make_mut(&mut self.credentials);
        match row.revoked {
            true => credentials.remove(&row.secret_hash),
            false => credentials.insert(row.secret_hash, row),
        };
    }

    pub(super) fn put_peer(&mut self, row: PeerRow) {
        let peers = Arc::make_mut(&mut self.peers);
        match row.way {
            Some(_) => peers.insert(row.name.clone(), row),
            None => peers.remove(&row.name),
        };
    }

    pub(super) fn put_monitor(&mut self, row: MonitorRow) {
        Arc::make_mut(&mut self.monitors).insert(row.check_id, row);
    }

    pub(super) fn put_alert(&mut self, row: AlertRow) {
        let alerts = Arc::make_mut(&mut self.alerts);
        match row.resolved_at.is_some() && row.notified.is_empty() {
            true => alerts.remove(&row.id),
            false => alerts.insert(row.id, row),
        };
    }

    pub(super) fn put_setting(&mut self, row: SettingRow) {
        Arc::make_mut(&mut self.settings).insert(row.name.clone(), row);
    }

    pub(super) fn put_secret(&mut self, row: SecretRow) {
        self.checks_rev = self.checks_rev.max(row.rev);
        let secrets = Arc::make_mut(&mut self.secrets);
        match row.value {
            Some(_) => secrets.insert(row.name.clone(), row),
            None => secrets.remove(&row.name),
        };
    }

    pub(super) fn put_command(&mut self, row: CommandRow) {
        self.commands.retain(|command| command.expires_at > row.at);
        self.commands.push(Arc::new(row));
    }

    /// Every server's endpoint.
    pub fn endpoints(&self) -> impl Iterator<Item = (&ServerName, &Endpoint)> {
        self.servers.values().map(|server| (&server.name, &server.endpoint))
    }

    /// Where a person can reach the console: at a live server, if there is one.
    pub fn console_endpoint(&self) -> Option<&Endpoint> {
        self.live_servers().chain(self.servers.values()).map(|server| &server.endpoint).next()
    }

    pub(crate) fn server(&self, name: &ServerName) -> Result<&ServerRow, Problem> {
        self.servers.get(name).ok_or_else(|| Problem::no_such("server", name))
    }

    /// The server that this incarnation is, unless it has been removed or replaced.
    pub(crate) fn incarnation(&self, incarnation: Incarnation) -> Option<&ServerRow> {
        self.servers.values().find(|server| server.incarnation == incarnation)
    }

    pub(crate) fn live_servers(&self) -> impl Iterator<Item = &ServerRow> {
        self.servers.values().filter(|server| server.is_alive())
    }

    pub(crate) fn agent(&self, name: &AgentName) -> Result<&Arc<AgentRow>, Problem> {
        self.agents.get(name).ok_or_else(|| Problem::no_such("agent", name))
    }

    /// The agent of that name, if the secret is its own.
    pub(crate) fn enrolled(&self, name: &AgentName, secret: SecretHash) -> Option<&Arc<AgentRow>> {
        self.agents.get(name).filter(|agent| agent.secret_hash == secret)
    }

    pub(crate) fn group(&self, name: &GroupName) -> Result<&GroupRow, Problem> {
        self.groups
            .values()
            .find(|group| group.name == *name)
            .ok_or_else(|| Problem::no_such("group", name))
    }

    pub(crate) fn group_name(&self, id: Option<Uuid>) -> Option<&GroupName> {
        self.groups.get(&id?).map(|group| &group.name)
    }

    /// The term that is running.
    pub(crate) fn lease(&self) -> Option<&TermRow> {
        self.term.as_ref().filter(|term| term.ending.is_none())
    }

    pub(crate) fn master(&self) -> Option<&ServerName> {
        self.lease().map(|term| &term.server)
    }

    pub(crate) fn epoch(&self) -> i64 {
        self.term.as_ref().map_or(0, |term| term.epoch)
    }

    /// An agent's link, if it is connected now. A server that stops being normal loses all its agents
    /// at a stroke, with no write to any of them.
    pub(crate) fn connection<'a>(&self, agent: &'a AgentRow) -> Option<&'a Link> {
        let is_normal =
            |name| self.servers.get(name).is_some_and(|server| server.mode() == Mode::Normal);
        agent.link.as_ref().filter(|link| link.end.is_none() && is_normal(&link.server))
    }

    /// Each agent that has ever connected, with its latest link.
    pub(crate) fn links(&self) -> impl Iterator<Item = (&AgentRow, &Link)> {
        self.agents.values().filter_map(|agent| Some((&**agent, agent.link.as_ref()?)))
    }

    /// An agent's failover list as it is sent to the agent.
    pub(crate) fn list_for(&self, agent: &AgentRow) -> Vec<ListEntry> {
        let servers = agent.failover_list.iter().filter_map(|name| self.servers.get(name));
        servers
            .map(|server| ListEntry {
                name: server.name.clone(),
                endpoint: server.endpoint.clone(),
            })
            .collect()
    }
}
