//! Federation: the callers that a site trusts, what it tells them, and what they make of that.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::{
    AgentCounts, AgentName, BrokerName, CallerName, CheckStatus, Endpoint, NetworkName, Page,
    Placement, Reply, Role, ServerCounts, ServerName, Severity, Time,
};

/// A caller's Ed25519 public key, as 64 hexadecimal digits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String)]
pub struct PublicKey(String);

/// It does not repeat what was given, which may be the private key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a public key is the 64 hexadecimal digits that `roost key create` prints")]
pub struct BadPublicKey;

impl PublicKey {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for PublicKey {
    type Err = BadPublicKey;

    fn from_str(given: &str) -> Result<Self, BadPublicKey> {
        let digits = given.trim();
        let is_valid = digits.len() == 64 && digits.bytes().all(|b| b.is_ascii_hexdigit());
        is_valid.then(|| Self(digits.to_ascii_lowercase())).ok_or(BadPublicKey)
    }
}

impl TryFrom<String> for PublicKey {
    type Error = BadPublicKey;

    fn try_from(given: String) -> Result<Self, BadPublicKey> {
        given.parse()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Whose signature to trust, and how far.
///
/// A caller signs each request with Ed25519. The signature covers the network, the action, the agents, the user,
/// the reply subject, a nonce and an expiry one minute ahead. A server accepts the request only if the signature is
/// valid, this site trusts the key, the network and the reply subject are those that the broker saw, the request
/// has not expired, and no server of the cloud has seen the nonce.
///
/// A site's clock may be up to one minute ahead of its caller's, or four minutes behind. Sites need not share a
/// certificate authority.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Trust {
    pub public_key: PublicKey,
    /// A viewer may see the site's summary and search its agents. An operator or an admin may also send commands.
    pub role: Role,
}

/// A caller that this site trusts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TrustedCaller {
    pub name: CallerName,
    pub public_key: PublicKey,
    pub role: Role,
    pub trusted_by: String,
    pub trusted_at: Time,
}

/// How the answering server is set up to call other sites.
///
/// A server that is started with `--networks`, `--nats` and `--key` is a caller for its signed-in users. It acts
/// with the lower of the user's role and the role that the other site gave its key. That site records the sender as
/// `USER via CALLER`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Federation {
    /// Empty if it is not.
    pub networks: Vec<NetworkName>,
    /// What those sites must trust.
    pub public_key: Option<PublicKey>,
    /// Whether it has a connection to NATS now.
    pub connected: bool,
}

/// A network, as it has just answered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Network {
    pub name: NetworkName,
    pub brokers: Vec<Broker>,
    /// Null if it did not answer, and `failure` then says why.
    pub site: Option<SiteSummary>,
    /// Through NATS and a broker to a server, and back.
    pub round_trip_ms: Option<u64>,
    pub failure: Option<String>,
}

/// A `roost broker` process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Broker {
    pub name: BrokerName,
    pub version: String,
    /// The server that it speaks to; null while none answers.
    pub server: Option<ServerName>,
}

/// What a site tells a trusted caller of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SiteSummary {
    pub severity: Severity,
    pub headline: String,
    pub servers: ServerCounts,
    pub master: Option<ServerName>,
    pub agents: AgentCounts,
    /// Alerts that are open, and neither acknowledged nor silenced.
    pub alert_count: usize,
    pub served_by: ServerName,
    /// Where that server has the site's own console.
    pub endpoint: Endpoint,
}

/// The agents that a search found in one network.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sightings {
    pub network: NetworkName,
    /// The first 100.
    #[schema(inline)]
    pub agents: Page<Placement>,
    /// Why it could not be searched.
    pub failure: Option<String>,
}

/// Which of a server's networks are meant.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NetworkQuery {
    /// Only this one; all by default.
    pub network: Option<NetworkName>,
}

/// One step of a site's answer. A stream of them ends with `done` or `interrupted`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnswerStep {
    /// The command is on record, for this many agents.
    Accepted(usize),
    /// Up to 200.
    Replies(Vec<Reply>),
    /// Up to 200 agents that did not answer in time.
    Silent(Vec<AgentName>),
    Summary(Box<SiteSummary>),
    Found(#[schema(inline)] Page<Placement>),
    Done,
    /// The answer broke off, for this reason. Asking again is safe.
    Interrupted(String),
    /// There is no news, and the server or the broker still has the request in hand.
    Holding,
    /// From a broker: the site said no, for this reason.
    Refused(String),
}

/// All that came of one command, in every network.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Roundup {
    pub id: Uuid,
    pub networks: Vec<NetworkOutcome>,
    /// Each agent's once, in order of network and name.
    pub replies: Vec<CarriedReply>,
    /// Empty if every network and every agent answered.
    pub missing: Vec<Missing>,
}

impl Roundup {
    /// Whether all answered, and all that they said was ok.
    pub fn is_flawless(&self) -> bool {
        let is_ok = |carried: &CarriedReply| carried.reply.observation.status == CheckStatus::Ok;
        self.missing.is_empty() && self.replies.iter().all(is_ok)
    }
}

/// How a command went in one network.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NetworkOutcome {
    /// Null for a command inside one cloud.
    pub network: Option<NetworkName>,
    pub asked: usize,
    pub answered: usize,
    /// How often a batch had to be sent again.
    pub retries: u32,
    pub elapsed_ms: u64,
    /// Why the network's answer is not whole.
    pub failure: Option<String>,
}

/// A reply, and the way that it came. Inside one cloud it has neither network nor broker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CarriedReply {
    pub network: Option<NetworkName>,
    pub broker: Option<BrokerName>,
    #[serde(flatten)]
    pub reply: Reply,
}

/// An agent that did not answer. Without `agent`, it is a whole network, and without `network`, a name that no
/// network has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Missing {
    pub network: Option<NetworkName>,
    pub agent: Option<AgentName>,
    pub reason: String,
}
