//! The changes that take a state from one revision to the next.

use std::sync::Arc;

use roost_model::{AgentName, HostFacts, Labels, ServerName, Time};
use serde::{Deserialize, Serialize, Serializer};
use uuid::Uuid;

use crate::rows::{
    AgentRow, AlertRow, AuthoredRow, AuthoritiesRow, Clash, CloudRow, CommandRow, CredentialRow,
    DrillRow, GroupRow, IncidentRow, LabelSearchesRow, Link, Membership, MonitorRow, PeerRow,
    PlanningRow, RebalanceRow, RevokedAgentRow, RolloutRow, SecretRow, ServerRow, SettingRow,
    TermRow, WriterRow, remember,
};

/// The only way in which a state changes.
///
/// A variant that is skipped can hold a secret or be very large, so the change log leaves it out. A server
/// that follows such a commit reads its rows from their tables.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Group(Box<GroupRow>),
    Server(Box<ServerRow>),
    Term(Box<TermRow>),
    /// An agent that has just enrolled, or one that was read from its table.
    WholeAgent(Box<AgentRow>),
    Agent(AgentName, AgentChange),
    AgentRemoved(Box<RevokedAgentRow>),
    /// The agents that were removed before this time are past the retention.
    RemovalsForgotten(Time),
    Monitor(Box<MonitorRow>),
    Alert(Box<AlertRow>),
    Incident(Box<IncidentRow>),
    Planning(Box<PlanningRow>),
    Rollout(Box<RolloutRow>),
    /// Storing it deletes the key of every authority that is neither its current nor its next.
    Authorities(Box<AuthoritiesRow>),
    #[serde(serialize_with = "skip_if_large")]
    Rebalance(Arc<RebalanceRow>),
    #[serde(skip)]
    Drill(Arc<DrillRow>),
    #[serde(skip)]
    LabelSearches(Arc<LabelSearchesRow>),
    #[serde(skip)]
    Command(Arc<CommandRow>),
    #[serde(skip)]
    Credential(Box<CredentialRow>),
    /// Objects come together, because each can change the name by which another is known.
    #[serde(skip)]
    Objects(Vec<AuthoredRow>),
    #[serde(skip)]
    Writer(Box<WriterRow>),
    #[serde(skip)]
    Peer(Box<PeerRow>),
    #[serde(skip)]
    Setting(Box<SettingRow>),
    #[serde(skip)]
    Secret(Box<SecretRow>),
}

/// Most drags begin a small rebalance, and following the tables would cost each of them more round trips.
fn skip_if_large<S: Serializer>(row: &RebalanceRow, to: S) -> Result<S::Ok, S::Error> {
    const MOST_AGENTS: usize = 1_000;
    if row.agents.len() > MOST_AGENTS {
        return Err(serde::ser::Error::custom("the rebalance is too large to log"));
    }
    row.serialize(to)
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentChange {
    Group(Option<Uuid>, Membership),
    OperatorLabels(Arc<Labels>),
    FailoverList(Vec<ServerName>),
    /// It has a new link, or something has happened to the one that it had.
    Link(Box<Link>),
    /// What it says of itself.
    Description {
        labels: Arc<Labels>,
        facts: Option<Box<HostFacts>>,
        version: String,
    },
    Clash(Box<Clash>),
}

/// What takes a state to the database's present revision.
#[derive(Debug)]
pub struct Delta {
    pub cloud: CloudRow,
    /// The changes build the whole state from nothing.
    pub whole: bool,
    /// Each with its revision, oldest first.
    pub commits: Vec<(i64, Vec<Change>)>,
}

macro_rules! changes_of_one_row {
    ($($variant:ident($row:ident)),+ $(,)?) => {
        $(impl From<$row> for Change {
            fn from(row: $row) -> Self {
                Self::$variant(row.into())
            }
        })+
    };
}

changes_of_one_row! {
    Group(GroupRow), Server(ServerRow), Term(TermRow), WholeAgent(AgentRow),
    AgentRemoved(RevokedAgentRow), Monitor(MonitorRow), Alert(AlertRow), Planning(PlanningRow),
    Rebalance(RebalanceRow), Drill(DrillRow), Command(CommandRow), Credential(CredentialRow),
    Writer(WriterRow), Peer(PeerRow), Setting(SettingRow), Secret(SecretRow),
    Incident(IncidentRow), Authorities(AuthoritiesRow),
    Rollout(RolloutRow), LabelSearches(LabelSearchesRow),
}

impl Change {
    /// Marks its rows as written in `revision`.
    pub(crate) fn stamp(&mut self, revision: i64) {
        let rev = match self {
            Self::Group(row) => &mut row.rev,
            Self::Server(row) => &mut row.rev,
            Self::Term(row) => &mut row.rev,
            Self::WholeAgent(row) => &mut row.rev,
            Self::AgentRemoved(row) => &mut row.rev,
            Self::Monitor(row) => &mut row.rev,
            Self::Alert(row) => &mut row.rev,
            Self::Incident(row) => &mut row.rev,
            Self::Planning(row) => &mut row.rev,
            Self::Rollout(row) => &mut row.rev,
            Self::Authorities(row) => &mut row.rev,
            Self::Rebalance(row) => &mut Arc::make_mut(row).rev,
            Self::Drill(row) => &mut Arc::make_mut(row).rev,
            Self::LabelSearches(row) => &mut Arc::make_mut(row).rev,
            Self::Command(row) => &mut Arc::make_mut(row).rev,
            Self::Credential(row) => &mut row.rev,
            Self::Writer(row) => &mut row.rev,
            Self::Peer(row) => &mut row.rev,
            Self::Setting(row) => &mut row.rev,
            Self::Secret(row) => &mut row.rev,
            Self::Objects(rows) => return rows.iter_mut().for_each(|row| row.rev = revision),
            Self::Agent(..) | Self::RemovalsForgotten(_) => return,
        };
        *rev = revision;
    }
}

impl AgentChange {
    pub(crate) fn apply_to(&self, agent: &mut AgentRow) {
        match self {
            Self::Group(id, membership) => (agent.group_id, agent.membership) = (*id, *membership),
            Self::OperatorLabels(labels) => {
                agent.operator_labels = Arc::clone(labels);
                agent.merge_labels();
            }
            Self::FailoverList(list) => agent.failover_list = list[..].into(),
            Self::Link(link) => {
                let before = agent.link.replace(Link::clone(link));
                if let Some(superseded) = before.filter(|before| before.boot != link.boot) {
                    agent.past_boots.retain(|boot| *boot != link.boot);
                    remember(&mut agent.past_boots, superseded.boot);
                }
            }
            Self::Description { labels, facts, version } => {
                (agent.host_labels, agent.facts) = (Arc::clone(labels), facts.as_deref().cloned());
                agent.version.clone_from(version);
                agent.merge_labels();
            }
            Self::Clash(clash) => agent.clash = Some(clash.clone()),
        }
    }
}
