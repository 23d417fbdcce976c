//! Agents, their links and their moves.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{
    AgentName, HostFacts, Labels, Move, MoveCause, RefusalReason, Secret, ServerName, Time,
    Unreachable,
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
    pub labels: Arc<Labels>,
    pub group_id: Option<Uuid>,
    pub failover_list: Vec<ServerName>,
    pub version: String,
    pub enrolled_at: Time,
    /// Its latest link; null until it first connects.
    pub link: Option<Link>,
    /// The last boot ids that were superseded. One that is heard from again is a clone.
    pub past_boots: Vec<Uuid>,
    pub clash: Option<Clash>,
    pub facts: Option<HostFacts>,
    pub rev: i64,
}

impl AgentRow {
    /// The clash, unless the clone has been silent for a minute; one that still runs dials every few seconds.
    pub fn clash_at(&self, now: Time) -> Option<&Clash> {
        self.clash.as_ref().filter(|clash| now.since(clash.heard_at) < Duration::from_mins(1))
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
    pub at: Time,
    /// The agent said that it was stopping.
    pub stopped: bool,
    /// Its server's generation at the time.
    #[serde(rename = "stint")]
    pub generation: i64,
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
    pub rev: i64,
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
    fn from(
        MoveRow { rev, agent, at, from_server, to_server, cause, gap_ms, choice, .. }: MoveRow,
    ) -> Self {
        Self { revision: rev, at, agent, from: from_server, to: to_server, cause, gap_ms, choice }
    }
}
