//! Agents, their links and their moves.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{
    AgentName, Fingerprint, HostFacts, LabelKey, LabelSource, Labels, Move, MoveCause,
    RefusalReason, Secret, ServerName, Time, Unreachable,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::access::SecretHash;
use super::server::Removal;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentRow {
    pub name: AgentName,
    pub secret_hash: SecretHash,
    /// The next three together. It is derived from them, and never stored.
    #[serde(skip)]
    pub labels: Arc<Labels>,
    pub host_labels: Arc<Labels>,
    pub token_labels: Arc<Labels>,
    pub operator_labels: Arc<Labels>,
    pub group_id: Option<Uuid>,
    pub membership: Membership,
    /// It is removed once it has been gone this long.
    pub ephemeral_ms: Option<u64>,
    pub failover_list: Arc<[ServerName]>,
    pub version: String,
    pub enrolled_at: Time,
    /// Its latest link; null until it first connects.
    pub link: Option<Link>,
    /// The last boot ids that were superseded. One that is heard from again is a clone.
    pub past_boots: Vec<Uuid>,
    pub clash: Option<Box<Clash>>,
    pub facts: Option<HostFacts>,
    pub rev: i64,
}

/// How an agent came to be in its group, or in none. `enrolled_in` is where it goes if no rule matches it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Membership {
    /// It is where it enrolled, or where a server of release 0.1.0 has put it.
    Enrolled,
    Rule {
        enrolled_in: Option<Uuid>,
    },
    Pinned {
        enrolled_in: Option<Uuid>,
    },
}

impl Membership {
    pub fn is_pinned(self) -> bool {
        matches!(self, Self::Pinned { .. })
    }
}

impl AgentRow {
    /// Derives `labels` anew.
    pub fn merge_labels(&mut self) {
        self.labels = match self.token_labels.is_empty() && self.operator_labels.is_empty() {
            true => Arc::clone(&self.host_labels),
            false => Arc::new(self.central_labels().over(&self.host_labels)),
        };
    }

    /// The labels that its host cannot choose.
    pub fn central_labels(&self) -> Labels {
        self.operator_labels.over(&self.token_labels)
    }

    pub fn label_source(&self, key: &LabelKey) -> LabelSource {
        match (self.operator_labels.has(key), self.token_labels.has(key)) {
            (true, _) => LabelSource::Operator,
            (false, true) => LabelSource::Token,
            (false, false) => LabelSource::Host,
        }
    }

    pub fn enrolled_in(&self) -> Option<Uuid> {
        match self.membership {
            Membership::Enrolled => self.group_id,
            Membership::Rule { enrolled_in } | Membership::Pinned { enrolled_in } => enrolled_in,
        }
    }

    /// Whether its last link ended with its saying that it was stopping.
    pub fn has_stopped(&self) -> bool {
        self.link.as_ref().and_then(|link| link.end).is_some_and(|end| end.stopped)
    }

    /// An ephemeral agent that has stopped is not expected back.
    pub fn is_finished(&self) -> bool {
        self.ephemeral_ms.is_some() && self.has_stopped()
    }

    /// The clash, unless the clone has been silent for a minute; one that still runs dials every few seconds.
    pub fn clash_at(&self, now: Time) -> Option<&Clash> {
        self.clash.as_deref().filter(|clash| now.since(clash.heard_at) < Duration::from_mins(1))
    }
}

/// An agent's link to a server. It is over once it has an end, or its server is no longer normal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub server: ServerName,
    pub boot: Uuid,
    pub number: u64,
    pub address: String,
    pub since: Time,
    /// The server and generation that it lost, if it came here by failing over.
    pub fled: Option<(ServerName, i64)>,
    pub pinned: bool,
    pub unreachable: Vec<Unreachable>,
    /// The servers that answered at its last try.
    #[serde(default)]
    pub reached: Vec<ServerName>,
    /// When it was first told to move on, if it has yet to.
    pub ordered_at: Option<Time>,
    pub end: Option<LinkEnd>,
    /// The directory that its process runs in, as its hello named it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub challenge: Option<Challenge>,
    /// The certificate authorities that it has learned from the cloud, and saved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub authorities: Vec<Fingerprint>,
}

impl Link {
    /// What tells it from every other link of its agent.
    pub fn id(&self) -> (Uuid, u64) {
        (self.boot, self.number)
    }
}

/// Another process claims the identity, so the link's server is to find out whether this one still runs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Challenge {
    pub at: Time,
    pub answered: bool,
}

/// How a link ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LinkEnd {
    /// When it was put on record, from which the agent's grace runs.
    pub at: Time,
    /// When its server closed it, or saw it close.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closed_at: Option<Time>,
    /// The agent said that it was stopping.
    pub stopped: bool,
    /// Its server's generation at the time.
    #[serde(rename = "stint")]
    pub generation: i64,
    /// Set if the link was given up because the agent had long been silent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub silence: Option<Silence>,
}

/// The bounds of the moment at which an agent fell silent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Silence {
    pub heard_at: Time,
    /// When its next beat should have come.
    pub due_at: Time,
}

/// The last sign of a second process with this agent's identity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Clash {
    pub heard_at: Time,
    pub address: String,
    #[serde(default)]
    pub boot: Option<Uuid>,
}

/// What is kept of a removed agent, so that it can be told why it is refused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RevokedAgentRow {
    pub secret_hash: SecretHash,
    pub name: AgentName,
    pub removal: Removal,
    /// Set for an ephemeral agent that was gone for too long. Its secret is not revoked, so if it was only cut
    /// off, it enrols again with its token.
    pub expiry: Option<Expiry>,
    pub rev: i64,
}

/// How an ephemeral agent went.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Expiry {
    pub gone_since: Time,
    pub stopped: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct MoveRow {
    pub rev: i64,
    pub agent: AgentName,
    pub at: Time,
    pub from_server: Option<ServerName>,
    /// The generation of `from_server`, if the agent had no choice but to leave it.
    pub from_generation: Option<i64>,
    pub to_server: ServerName,
    pub cause: MoveCause,
    pub gap_ms: u64,
    pub unknown_ms: u64,
    pub choice: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RefusedAgentRow {
    pub id: Uuid,
    pub name: AgentName,
    pub secret_hash: SecretHash,
    pub reason: RefusalReason,
    pub detail: String,
    pub address: String,
    pub server: ServerName,
    pub labels: Arc<Labels>,
    pub version: String,
    pub first_at: Time,
    pub last_at: Time,
}

impl RefusedAgentRow {
    /// An id is a digest of name and secret, so nobody can put another secret behind one that was shown.
    pub fn id_of(name: &AgentName, secret: &Secret) -> Uuid {
        let digest = Sha256::digest(format!("{name} {}", secret.expose()));
        Uuid::from_bytes(std::array::from_fn(|place| digest[place]))
    }
}

impl From<MoveRow> for Move {
    fn from(row: MoveRow) -> Self {
        let MoveRow { rev, agent, at, cause, gap_ms, unknown_ms, choice, .. } = row;
        let (from, to) = (row.from_server, row.to_server);
        Self { revision: rev, at, agent, from, to, cause, gap_ms, unknown_ms, choice }
    }
}
