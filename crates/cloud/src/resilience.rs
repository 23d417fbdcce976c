//! How many servers can fail. That takes a forecast of the whole fleet for each server, and in a large fleet some
//! agent is always coming or going, so there an answer serves for a few seconds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_model::{Resilience, ServerName};
use roost_state::State;
use roost_state::rehearsal::resilience;
use roost_state::rows::ServerRow;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

/// An answer serves one second for each so many agents, and never past a change to a server.
const AGENTS_PER_SECOND: usize = 5_000;

#[derive(Debug, Default)]
pub struct RecentResilience(Mutex<Option<Answer>>);

#[derive(Debug)]
struct Answer {
    at: Instant,
    servers: BTreeMap<ServerName, ServerRow>,
    resilience: Resilience,
}

impl RecentResilience {
    pub async fn of(&self, state: &Arc<State>) -> Resilience {
        let lifetime = Duration::from_secs((state.agents.len() / AGENTS_PER_SECOND) as u64);
        let mut last = self.0.lock().await;
        last.take_if(|it| it.at.elapsed() >= lifetime || it.servers != state.servers);
        if let Some(answer) = &*last {
            return answer.resilience.clone();
        }
        let shared = Arc::clone(state);
        let aside = spawn_blocking(move || resilience(&shared).clone()).await;
        let resilience = aside.unwrap_or_else(|_| resilience(state).clone());
        let (at, servers) = (Instant::now(), state.servers.clone());
        *last = Some(Answer { at, servers, resilience: resilience.clone() });
        resilience
    }
}
