//! Measures the main runtime's lag from outside it, and says which servers are overloaded or full.

use std::sync::Arc;
use std::time::Duration;

use roost_engine::health::{LoadFacts, load_findings};
use roost_engine::overload::INTERVAL;
use roost_model::{AgentCounts, Finding};
use roost_state::rows::ServerLoad;
use roost_state::{Heartbeats, State};
use tokio::runtime::Handle;
use tokio::time::timeout;

use crate::node::Node;
use crate::supervisor::{Job, Round, Work};

/// It must run on another runtime than the one that it measures.
#[derive(Debug, Clone)]
pub struct LagMeter {
    node: Arc<Node>,
    measured: Handle,
}

impl LagMeter {
    /// Measures the caller's runtime.
    pub fn new(node: &Arc<Node>) -> Self {
        // Starts the clock, so that even the first measurement can be overdue.
        node.load.note_lag(Duration::ZERO);
        Self { node: Arc::clone(node), measured: Handle::current() }
    }

    /// The time that the runtime's threads have spent on tasks. Each adds to it after a few dozen tasks.
    fn time_worked(&self) -> Duration {
        let metrics = self.measured.metrics();
        (0..metrics.num_workers()).map(|thread| metrics.worker_total_busy_duration(thread)).sum()
    }
}

impl Work for LagMeter {
    /// The lag is how long a task that is ready waits to run, as the median of the last 15 measurements. From 300
    /// ms, the server refuses CSV exports, what-ifs, and reads of history or of the whole topology, with status 503
    /// and `Retry-After`. Health probes, sign-in, the overview and all changes go on. From 600 ms, it also pauses
    /// between commits of results, which agents keep meanwhile. The overview shows both steps. Links are never
    /// given up, and the lag does not count as an agent's silence. Heartbeats and the watch on other servers have
    /// threads of their own. If a server runs no other task for longer than its lease, it stops its heartbeat,
    /// and the others then judge it dead. In a fleet with slower beats, it goes on for as much longer as its agents wait.
    const JOB: Job = Job::new("measure-lag", "measure its lag", INTERVAL);
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        // A task from outside joins the back of the runtime's shared queue.
        let mut task = self.measured.spawn(async {});
        loop {
            let worked = self.time_worked();
            match timeout(INTERVAL, &mut task).await {
                Ok(outcome) => break outcome?,
                Err(_) if self.time_worked() > worked => self.node.load.note_progress(),
                Err(_) => {}
            }
        }
        // Counted from when this round was due, so that a pause of the whole process shows too.
        let lag = self.node.load.overdue();
        self.node.load.note_lag(lag);
        Ok(Some(format!("A task waited {} ms to run.", lag.as_millis())))
    }
}

pub fn overload_findings(
    state: &State,
    heartbeats: &Heartbeats,
    agents: AgentCounts,
) -> Vec<Finding> {
    let open = state.servers.values().filter(|server| server.accepts_agents());
    let servers = Vec::from_iter(open.map(|server| {
        let ServerLoad { lag_ms, is_full } = heartbeats.load(server);
        let most_agents = server.most_agents.map(|most| most as usize);
        LoadFacts { name: &server.name, lag: Duration::from_millis(lag_ms), most_agents, is_full }
    }));
    load_findings(&servers, agents.home + agents.away + agents.searching)
}
