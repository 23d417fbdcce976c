//! The beats on an agent's link, and how soon each side notices that the other has gone silent.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::millis;

/// A server beats on a link on which it has sent nothing for this long.
pub const SERVER_BEAT: Duration = Duration::from_secs(1);
/// An agent leaves a server that has been silent this long.
pub const SERVER_SILENCE: Duration = Duration::from_secs(3);
/// How often an agent beats.
pub const AGENT_BEAT: Duration = Duration::from_secs(5);
/// A server drops an agent that has been silent this long.
pub const AGENT_SILENCE: Duration = Duration::from_secs(15);

/// The factor by which a link of a large fleet lengthens all four of those times.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slowdown(pub u8);

impl Slowdown {
    pub const NONE: Self = Self(1);

    pub fn of(self, usual: Duration) -> Duration {
        usual * u32::from(self.0.max(1))
    }

    /// How much longer than usual an agent stays on a server that has gone silent.
    pub fn delay(self) -> Duration {
        self.of(SERVER_SILENCE) - SERVER_SILENCE
    }
}

impl Default for Slowdown {
    fn default() -> Self {
        Self::NONE
    }
}

/// How long silence on a link lasts before it is acted on. Both times grow in a fleet of over 11,000 agents.
/// A link that closes, as when a process is killed, is noticed at once.
///
/// A fleet that shrinks gets the faster times back at 60,000, 30,000, 20,000 and 10,000 agents. A link to an agent
/// or a server of release 0.1 always keeps the fastest times.
///
/// When `silent_server_ms` grows, the agent grace grows by the same amount, so agents that still wait on a silent
/// server raise no alert. The wait for an overdue result grows with `silent_agent_ms` in the same way, so a silent
/// agent is one alert and not one for each check.
///
/// A server beats three times within `silent_server_ms`, but only twice in a fleet of over 5,000 agents. There, a
/// server that pauses for half of that time can lose agents to the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Detection {
    /// An agent leaves a server that has been silent this long.
    pub silent_server_ms: u64,
    /// A server drops an agent that has been silent this long.
    pub silent_agent_ms: u64,
}

impl From<Slowdown> for Detection {
    fn from(slowdown: Slowdown) -> Self {
        Self {
            silent_server_ms: millis(slowdown.of(SERVER_SILENCE)),
            silent_agent_ms: millis(slowdown.of(AGENT_SILENCE)),
        }
    }
}

impl Default for Detection {
    fn default() -> Self {
        Slowdown::NONE.into()
    }
}

impl std::fmt::Display for Detection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [server, agent] = [self.silent_server_ms, self.silent_agent_ms].map(|ms| ms / 1_000);
        write!(f, "A silent server is noticed in {server} s, and a silent agent in {agent} s.")
    }
}
