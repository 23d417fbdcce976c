//! The cloud's own certificate authority, and its rotation.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::words::count;
use crate::{AgentName, Fingerprint, Time};

/// An authority's certificate, without its private key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AuthorityCertificate {
    pub fingerprint: Fingerprint,
    /// The certificate, in PEM form.
    pub certificate: String,
    /// When it became the current or the next authority. Null for the cloud's first.
    pub since: Option<Time>,
}

/// An authority whose key has been deleted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RetiredAuthority {
    pub fingerprint: Fingerprint,
    /// The certificate, in PEM form.
    pub certificate: String,
    /// The certificate that it signed for its successor. Servers show it, so that a client which knows only
    /// this authority can still verify them.
    pub endorsement: String,
    pub retired_at: Time,
}

/// The cloud's authorities, and how many agents and tokens have yet to follow a rotation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Authorities {
    /// It signs the servers' certificates, and new tokens name it.
    pub current: AuthorityCertificate,
    /// It takes over when the current one is retired. Null unless a rotation is under way.
    pub next: Option<AuthorityCertificate>,
    /// The retired authorities that have not been forgotten, newest first.
    pub retired: Vec<RetiredAuthority>,
    /// How many agents have not said that they know the newest authority.
    pub agents_behind: usize,
    /// How many unexpired tokens name an earlier authority than the current one.
    pub tokens_behind: usize,
}

impl Authorities {
    /// The certificates that a browser or a proxy should trust, as one PEM file.
    pub fn bundle(&self) -> String {
        let next = self.next.as_ref().map_or("", |next| next.certificate.as_str());
        format!("{}{next}", self.current.certificate)
    }

    /// How the rotation stands, in a sentence or two.
    pub fn summary(&self) -> String {
        let (agents, tokens) =
            (count(self.agents_behind, "agent"), count(self.tokens_behind, "token"));
        let is_anyone_behind = self.agents_behind + self.tokens_behind > 0;
        match (self.next.is_some(), self.retired.is_empty()) {
            (true, _) if self.agents_behind == 0 => {
                "A rotation is under way, and every agent has learned the new authority.".to_owned()
            }
            (true, _) => {
                format!("A rotation is under way, with {agents} yet to learn the new authority.")
            }
            (false, false) if is_anyone_behind => format!(
                "The old authority is retired. {agents} and {tokens} still depend on its endorsement."
            ),
            (false, false) => {
                "The old authority is retired, and no agent or token depends on it.".to_owned()
            }
            (false, true) if is_anyone_behind => format!(
                "The old authority is forgotten. {agents} and {tokens} may know no other, and then \
                 cannot verify the servers."
            ),
            (false, true) => "No rotation is under way.".to_owned(),
        }
    }
}

/// An agent that has not said that it knows the newest authority.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AgentBehind {
    pub name: AgentName,
    pub version: String,
    pub connected: bool,
    /// When it connected or disconnected.
    pub since: Time,
    /// How it can learn the authority.
    pub remedy: String,
}
