//! The cloud at one revision.
//!
//! A state shares with the one before it all that a revision left alone, so the cost of a change depends on its own
//! size and not on the fleet's. Servers, groups and the overview get their numbers from the counts in `Fleet`. What
//! needs the whole fleet, such as how many servers can fail, is worked out when it is first asked for, and kept
//! until a change bears on it.
//!
//! History is only ever appended and purged, and no failover list depends on it.

mod apply;
mod census;
mod checks;
mod fleet;
mod group_rules;
mod kinds;
mod objects;
mod pool;
mod shared;
mod vanished;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use imbl::OrdMap;
use roost_engine::planner::Census;
use roost_model::{
    AgentName, Endpoint, GroupName, Mode, PeerName, Problem, Resilience, SecretName, ServerName,
    Setting, Time,
};
use uuid::Uuid;

use crate::rows::{
    AgentRow, AlertRow, AuthoritiesRow, CloudRow, CommandRow, CredentialRow, DrillRow, GroupRow,
    Incarnation, IncidentRow, LabelSearchesRow, Link, MonitorRow, PeerRow, PlanningRow,
    RebalanceRow, RevokedAgentRow, RolloutRow, SecretHash, SecretRow, ServerRow, SettingRow,
    TermRow,
};

pub use self::census::{census_of, server_slots};
pub use self::checks::{StoredCheck, is_beyond_agents};
pub use self::fleet::{Cohort, CohortLink, Fleet, Selection};
pub use self::group_rules::{Belonging, GroupRules};
pub use self::kinds::Kind;
pub use self::objects::{NAME, Object};
pub use self::vanished::Vanished;

/// An immutable snapshot. A revision shares with the one before it all that it left alone.
#[derive(Debug, Clone, Default)]
pub struct State {
    pub cloud: CloudRow,
    pub groups: BTreeMap<Uuid, GroupRow>,
    pub servers: BTreeMap<ServerName, ServerRow>,
    pub removed_servers: BTreeMap<ServerName, ServerRow>,
    /// The latest term, which may have ended.
    pub term: Option<TermRow>,
    pub planning: PlanningRow,
    /// The rebalance, the drill and the rollout that are under way.
    pub rebalance: Option<Arc<RebalanceRow>>,
    pub drill: Option<Arc<DrillRow>>,
    pub rollout: Option<Arc<RolloutRow>>,
    pub agents: Fleet,
    pub label_searches: Arc<LabelSearchesRow>,
    pub authorities: Option<Arc<AuthoritiesRow>>,
    pub revoked_agents: OrdMap<SecretHash, RevokedAgentRow>,
    pub vanished_agents: Vanished,
    pub credentials: OrdMap<SecretHash, CredentialRow>,
    pub authored: OrdMap<Uuid, Arc<Object>>,
    /// Who this process is when it writes an object; new with each whole load.
    pub writer: Uuid,
    /// The last revision in which each writer stored an object.
    pub writers: OrdMap<Uuid, i64>,
    pub peers: Arc<BTreeMap<PeerName, PeerRow>>,
    /// The authored objects that are checks, and the last revision that could change whom they pick.
    pub checks: Arc<BTreeMap<Uuid, StoredCheck>>,
    pub checks_rev: i64,
    pub monitors: OrdMap<Uuid, MonitorRow>,
    /// Those that had not expired when the last was sent.
    pub commands: Vec<Arc<CommandRow>>,
    /// Those that are open, or whose end some rule has yet to be told.
    pub alerts: OrdMap<Uuid, AlertRow>,
    pub incidents: OrdMap<Uuid, IncidentRow>,
    pub settings: Arc<BTreeMap<String, SettingRow>>,
    pub secrets: OrdMap<SecretName, SecretRow>,
    /// The planner's counts of the lists. A change to the servers that lists are made of drops it, and it is
    /// taken anew once, at the end of that commit.
    pub(crate) census: Option<Arc<Census>>,
    /// These two take a pass over the fleet, so each is kept until a change bears on it.
    pub(crate) resilience: Arc<OnceLock<Resilience>>,
    idle_checks: Arc<OnceLock<BTreeSet<Uuid>>>,
    group_rules: Arc<OnceLock<GroupRules>>,
}

impl State {
    /// Every server's endpoint.
    pub fn endpoints(&self) -> impl Iterator<Item = (&ServerName, &Endpoint)> {
        self.servers.values().map(|server| (&server.name, &server.endpoint))
    }

    /// Where a person can reach the console: at a live server, if there is one.
    pub fn console_endpoint(&self) -> Option<&Endpoint> {
        self.live_servers().chain(self.servers.values()).map(|server| &server.endpoint).next()
    }

    pub fn server(&self, name: &ServerName) -> Result<&ServerRow, Problem> {
        self.servers.get(name).ok_or_else(|| Problem::no_such("server", name))
    }

    /// The server that this incarnation is, unless it has been removed or replaced.
    pub fn incarnation(&self, incarnation: Incarnation) -> Option<&ServerRow> {
        self.servers.values().find(|server| server.incarnation == incarnation)
    }

    pub fn live_servers(&self) -> impl Iterator<Item = &ServerRow> {
        self.servers.values().filter(|server| server.is_alive())
    }

    pub fn agent(&self, name: &AgentName) -> Result<&Arc<AgentRow>, Problem> {
        self.agents.get(name).ok_or_else(|| Problem::no_such("agent", name))
    }

    /// The agent of that name, if the secret is its own.
    pub fn enrolled(&self, name: &AgentName, secret: SecretHash) -> Option<&Arc<AgentRow>> {
        self.agents.get(name).filter(|agent| agent.secret_hash == secret)
    }

    pub fn group(&self, name: &GroupName) -> Result<&GroupRow, Problem> {
        self.groups
            .values()
            .find(|group| group.name == *name)
            .ok_or_else(|| Problem::no_such("group", name))
    }

    pub fn group_name(&self, id: Option<Uuid>) -> Option<&GroupName> {
        self.groups.get(&id?).map(|group| &group.name)
    }

    pub(crate) fn group_rules(&self) -> &GroupRules {
        self.group_rules.get_or_init(|| GroupRules::of(self.groups.values()))
    }

    /// Where an agent belongs if it is not pinned.
    pub(crate) fn unpinned_place(&self, agent: &AgentRow) -> Belonging {
        let enrolled_in = agent.enrolled_in().filter(|id| self.groups.contains_key(id));
        self.group_rules().place(agent, enrolled_in)
    }

    /// The term that is running.
    pub fn lease(&self) -> Option<&TermRow> {
        self.term.as_ref().filter(|term| term.ending.is_none())
    }

    pub fn master(&self) -> Option<&ServerName> {
        self.lease().map(|term| &term.server)
    }

    pub fn epoch(&self) -> i64 {
        self.term.as_ref().map_or(0, |term| term.epoch)
    }

    /// An agent's link, if it is connected now. A server that stops being normal loses all its agents
    /// at a stroke, with no write to any of them.
    pub fn connection<'a>(&self, agent: &'a AgentRow) -> Option<&'a Link> {
        let is_normal =
            |name| self.servers.get(name).is_some_and(|server| server.mode() == Mode::Normal);
        agent.link.as_ref().filter(|link| link.end.is_none() && is_normal(&link.server))
    }

    /// Each agent that has ever connected, with its latest link.
    pub fn links(&self) -> impl Iterator<Item = (&AgentRow, &Link)> {
        self.agents.values().filter_map(|agent| Some((&**agent, agent.link.as_ref()?)))
    }

    /// When it was put on record that an agent has its server, or has lost its last one. Graces run from then.
    pub fn connection_changed_at(&self, agent: &AgentRow) -> Time {
        match (&agent.link, self.connection(agent)) {
            (_, Some(link)) => link.since,
            (Some(Link { end: Some(end), .. }), None) => end.at,
            (Some(link), None) => {
                self.servers.get(&link.server).map_or(link.since, |server| server.since)
            }
            (None, None) => agent.enrolled_at,
        }
    }

    /// A cohort's link, if its agents are connected now.
    pub(crate) fn connection_of<'a>(&self, cohort: &'a Cohort) -> Option<&'a CohortLink> {
        cohort.link.as_ref().filter(|link| self.is_normal(&link.server))
    }

    fn is_normal(&self, server: &ServerName) -> bool {
        self.servers.get(server).is_some_and(|server| server.mode() == Mode::Normal)
    }

    /// The agents that have no server now.
    pub fn unconnected(&self) -> impl Iterator<Item = &AgentRow> {
        let servers = self.servers.keys().chain(self.removed_servers.keys());
        let lost = servers.filter(|name| !self.is_normal(name)).cloned().map(Selection::LinkedTo);
        lost.chain([Selection::Unlinked]).flat_map(|selection| self.agents.select(&selection))
    }

    /// How many links to a server have no recorded end.
    pub(crate) fn open_links(&self, server: &ServerRow) -> usize {
        self.agents.count(&Selection::LinkedTo(server.name.clone()))
    }

    pub fn open_alerts(&self) -> impl Iterator<Item = &AlertRow> {
        self.alerts.values().filter(|alert| alert.resolved_at.is_none())
    }

    pub fn setting(&self, setting: Setting) -> Duration {
        Duration::from_millis(self.stored_setting(setting).unwrap_or(setting.default_ms()))
    }

    /// How long an agent may be without a server before it is called down. Slower beats keep agents longer on a
    /// server that has been judged dead, and that time is not theirs to answer for.
    pub fn agent_grace(&self) -> Duration {
        self.setting(Setting::AgentGrace) + self.agents.slowdown().delay()
    }

    /// Whether a person or a flag has set it.
    pub fn is_set(&self, setting: Setting) -> bool {
        self.stored_setting(setting).is_some()
    }

    pub(crate) fn stored_setting(&self, setting: Setting) -> Option<u64> {
        self.settings.get(setting.field())?.value.expose().parse().ok()
    }
}
