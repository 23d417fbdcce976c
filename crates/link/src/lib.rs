//! The frames between an agent and a server: JSON text over one WebSocket that the agent opens.
//!
//! The agent speaks first, with [`Enrol`] or [`Hello`]. Either side ignores frames and fields that it
//! does not know, so the protocol grows by adding them.
//!
//! A hello carries a boot id for the process and a rising link number. A process's later link always wins. Another
//! process takes the identity only when the one that holds it has ended, which `roost_engine::claim` decides. Any
//! frame counts as a sign of life, so beats are sent only on a link that has been quiet.

mod checks;
mod delivery;
mod fault;
pub mod websocket;

pub use roost_model::{
    AGENT_BEAT, AGENT_SILENCE, Arrival, LONGEST_LIST, Report, SERVER_BEAT, SERVER_SILENCE,
};
use roost_model::{
    AgentName, Endpoint, Fingerprint, HostFacts, Instruction, Labels, MoveCause, Observation,
    Secret, ServerName, Slowdown,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use self::checks::{Assigned, Packed};
pub use self::delivery::*;
pub use self::fault::Fault;

/// The version of the protocol, which rises only for a change that cannot be ignored.
pub const PROTOCOL: u32 = 1;
/// Where a server takes agents' links.
pub const PATH: &str = "/link";
/// The largest frame that either side accepts, in bytes.
pub const LARGEST_FRAME: usize = 256 * 1024;
/// Only this many servers of a list come with their second endpoints, so that the longest list fits a frame.
pub const MOST_SECOND_ENDPOINTS: usize = 100;
/// An agent's buffers stay this small unless a frame needs more; a swarm holds thousands of them.
pub const BUFFER: usize = 1024;

/// What an agent sends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AgentFrame {
    Enrol(Box<Enrol>),
    Hello(Box<Hello>),
    Beat,
    Report(Report),
    Delivery(Delivery),
    /// The answer to a command, sent again if the command is.
    Reply {
        command: Uuid,
        observation: Observation,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        facts: Option<Box<HostFacts>>,
    },
    /// It has connected to another server, and is about to close this link.
    Moved,
    /// Its process is stopping cleanly.
    Stopping,
    #[serde(other)]
    Unknown,
}

/// What a server sends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ServerFrame {
    /// The answer to an enrolment or a hello that is accepted.
    Welcome(Welcome),
    Refused(Refused),
    Beat {
        /// Whether the server has its database.
        healthy: bool,
    },
    /// From this frame on, the link has this slowdown in place of the welcome's.
    Beats {
        slowdown: Slowdown,
    },
    /// The agent's failover list has changed.
    List {
        list: Vec<ListEntry>,
    },
    /// Some of the checks that the agent is to run. They take effect with the next `Checks`.
    SomeChecks {
        checks: Vec<Assigned>,
    },
    /// The rest of the checks that the agent is to run; sent on each new link, and when they change.
    Checks {
        checks: Vec<Assigned>,
    },
    Receipt(Receipt),
    /// The commit of this delivery failed, and the server no longer holds it.
    Unstored {
        number: u64,
    },
    /// Do this once. It may come again, over another link, for `life_ms` more.
    Command {
        id: Uuid,
        instruction: Instruction,
        life_ms: u64,
    },
    /// Test the way to each of these, and report what has changed.
    Prove {
        servers: Vec<ServerName>,
    },
    /// Trust these certificate authorities in place of any others of the cloud's, and report them once they
    /// are saved. A cloud that has ever begun a rotation sends this on each new link, and when they change.
    Authorities {
        current: Fingerprint,
        next: Option<Fingerprint>,
    },
    /// Connect to the first of these that answers, and only then leave this link.
    Move {
        to: Vec<ServerName>,
        cause: MoveCause,
    },
    #[serde(other)]
    Unknown,
}

/// A request to join the cloud. Sending it twice is harmless, as the secret is the agent's own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Enrol {
    pub protocol: u32,
    pub token: Secret,
    pub agent: AgentName,
    pub secret: Secret,
    pub version: String,
    pub labels: Labels,
}

/// The first frame from an enrolled agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub agent: AgentName,
    pub secret: Secret,
    /// The cloud that it enrolled in.
    pub cloud: Uuid,
    /// If set, any other server refuses: an endpoint can be mistyped into another server's.
    pub server: Option<ServerName>,
    /// Drawn at each start of the process.
    pub boot: Uuid,
    /// Rises with each dial of one boot, so that the later link always wins.
    pub number: u64,
    pub purpose: Purpose,
    pub version: String,
    pub labels: Labels,
    pub report: Report,
    #[serde(default)]
    pub facts: Option<HostFacts>,
    /// Names the data directory that the process has locked, within one boot of its host. A copy of the
    /// directory has another name, so an earlier process in the same place has certainly ended.
    #[serde(default)]
    pub place: Option<String>,
    /// This process has been refused as a clone, and has had no link since.
    #[serde(default)]
    pub is_clone: bool,
    /// It understands [`ServerFrame::SomeChecks`].
    #[serde(default)]
    pub takes_parts: bool,
    /// It understands [`Welcome::slowdown`] and [`ServerFrame::Beats`].
    #[serde(default)]
    pub takes_slowdown: bool,
}

/// Why an agent dials.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Purpose {
    Attach(Arrival),
    /// Only to test the way; the server answers and closes.
    Test,
    /// To be removed from the cloud for good. A welcome says that it has been.
    Leave,
}

/// A server's yes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Welcome {
    pub cloud: Uuid,
    pub server: ServerName,
    pub list: Vec<ListEntry>,
    /// The agent is not expected back once it stops, so it takes longer over delivering its spool first.
    #[serde(default)]
    pub ephemeral: bool,
    /// How much both sides lengthen their beats and their patience on this link.
    #[serde(default)]
    pub slowdown: Slowdown,
}

/// One server of a failover list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListEntry {
    pub name: ServerName,
    pub endpoint: Endpoint,
    /// Another way to the same server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_endpoint: Option<Endpoint>,
}

/// A server's no.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    pub refusal: Refusal,
    /// The cause and the way out, for the agent's log.
    pub message: String,
    /// A closed server still tells a known agent its list, which may name servers that are new to it.
    #[serde(default)]
    pub list: Vec<ListEntry>,
}

/// The kinds of no, as far as an agent acts on them differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// In maintenance, draining or stopping.
    Closed,
    /// Busy, or without its database.
    Later,
    /// It holds as many agents as it can, and is unlikely to have room soon.
    Full,
    /// Not the cloud or the server that the agent asked for.
    Misdialled,
    /// The cloud has no record of this agent; it may enrol again.
    UnknownAgent,
    /// Another process may hold this identity, which will be known within seconds.
    Contested,
    /// Another process holds this identity. An agent of release 0.1 drops its spool when it is told `clone`.
    #[serde(rename = "duplicate", alias = "clone")]
    Clone,
    /// An administrator removed this agent.
    Revoked,
    /// The token or the name will not do, and trying again will not help.
    Denied,
    #[serde(other)]
    Other,
}

impl Refusal {
    pub fn because(self, message: impl Into<String>) -> Refused {
        Refused { refusal: self, message: message.into(), list: Vec::new() }
    }
}

/// A frame as it travels.
pub trait Frame: Serialize + for<'de> Deserialize<'de> {
    fn encode(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    fn decode(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    /// The text to send, unless the other side would refuse it.
    fn to_wire(&self) -> Result<String, Fault> {
        let text = self.encode().map_err(|error| Fault::invalid("", &error))?;
        if text.len() > LARGEST_FRAME { Err(Fault::TooLarge(text.len())) } else { Ok(text) }
    }

    fn from_wire(text: &str) -> Result<Self, Fault> {
        Self::decode(text).map_err(|error| Fault::invalid(text, &error))
    }
}

impl Frame for AgentFrame {}
impl Frame for ServerFrame {}

#[cfg(test)]
mod tests {
    use roost_model::Unreachable;

    use super::*;

    #[test]
    fn a_newer_peer_is_understood() {
        let decode = |text| ServerFrame::decode(text).unwrap();
        assert_eq!(decode(r#"{"type":"novelty","x":1}"#), ServerFrame::Unknown);
        assert_eq!(
            decode(r#"{"type":"beat","healthy":true,"x":1}"#),
            ServerFrame::Beat { healthy: true }
        );
        assert_eq!(
            decode(r#"{"type":"refused","refusal":"novelty","message":"no"}"#),
            ServerFrame::Refused(Refusal::Other.because("no"))
        );
    }

    #[test]
    fn a_clone_is_not_told_the_word_that_makes_a_released_agent_drop_its_spool() {
        assert_eq!(serde_json::to_value(Refusal::Clone).unwrap(), "duplicate");
        assert_eq!(serde_json::from_str::<Refusal>(r#""clone""#).unwrap(), Refusal::Clone);
    }

    #[test]
    fn the_largest_of_each_frame_fits() {
        let wide = "🦀".repeat(1_000);
        let server: ServerName = "s".repeat(63).parse().unwrap();
        let address = vec!["a".repeat(62); 4].join(".");
        let endpoint: Endpoint = format!("{address}:65535/65534").parse().unwrap();

        let entry = |place| ListEntry {
            name: server.clone(),
            endpoint: endpoint.clone(),
            second_endpoint: (place < MOST_SECOND_ENDPOINTS).then(|| endpoint.clone()),
        };
        let list = (0..LONGEST_LIST).map(entry).collect();
        let refused = Refused { list, ..Refusal::Closed.because(&wide) };
        ServerFrame::Refused(refused).to_wire().unwrap();

        let failure = Unreachable { server: server.clone(), endpoint, error: wide.clone() };
        let report = Report {
            pinned: true,
            unreachable: vec![failure; 5_000],
            reached: vec![server; 5_000],
            authorities: vec![Fingerprint::from("f".repeat(64)); 5_000],
        };
        let label = |number| (format!("{number:063}"), "🦀".repeat(128));
        let labels: std::collections::BTreeMap<_, _> = (0..32).map(label).collect();
        let hello = serde_json::json!({"type": "hello", "protocol": 1, "agent": "a".repeat(253),
            "secret": "s".repeat(64), "cloud": Uuid::nil(), "boot": Uuid::nil(), "number": 1,
            "purpose": {"type": "test"}, "version": "1", "labels": labels, "report": report.bounded()});
        AgentFrame::from_wire(&hello.to_string()).unwrap().to_wire().unwrap();

        let metric = serde_json::json!({"name": wide, "value": f64::MIN, "unit": wide});
        let observation =
            serde_json::json!({"status": "critical", "output": wide, "metrics": vec![metric; 100]});
        let observation = serde_json::from_value::<Observation>(observation).unwrap().bounded();
        let reply = AgentFrame::Reply { command: Uuid::nil(), observation, facts: None };
        assert!(reply.to_wire().unwrap().len() < LARGEST_RESULT);
        // Each half of a delivery stops at the first result that takes it past its size.
        const { assert!(2 * (DELIVERY_BYTES + LARGEST_RESULT) < LARGEST_FRAME * 3 / 4) };
    }
}
