//! The database: the real state, changed by the real decisions in whole transactions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use roost_model::{AgentName, Problem, ServerName, Time};
use roost_state::agents::enrol;
use roost_state::membership::{finish_stop, join};
use roost_state::rows::{HeartbeatRow, Incarnation};
use roost_state::{Context, Draft, Heartbeats, Plans, State, Undecided, decide};
use uuid::Uuid;

use crate::steps::{applicant, joining, name};

pub const SERVERS: [&str; 5] = ["0", "1", "2", "3", "4"];

/// What shows that one process lives.
#[derive(Debug, Clone, Copy, Default)]
pub struct Signs {
    pub counter: i64,
    pub locked: bool,
}

#[derive(Debug, Default)]
pub struct Stream {
    pub mark: u64,
    /// Each stored result's number, and when it was committed.
    pub stored: Vec<(u64, Duration)>,
    /// The highest mark ever committed, which a lagging replica does not take back.
    pub high_water: u64,
}

#[derive(Debug, Default)]
pub struct Database {
    pub state: Arc<State>,
    pub signs: BTreeMap<Incarnation, Signs>,
    pub streams: Vec<Stream>,
    pub agent_names: Vec<AgentName>,
    plans: Plans,
    /// An agent has enrolled among servers of unequal weights since the last plan. That moves no other agent, and
    /// so may leave the next plan one to move, as the planner's limits explain.
    pub may_be_uneven: bool,
    /// The epoch of the last write that a master committed.
    pub last_written_in: i64,
    /// Rises with each restart, which breaks every connection.
    pub restarts: u32,
    pub down_until: Duration,
    pub stalled_until: Duration,
}

pub fn server_name(server: usize) -> ServerName {
    name(SERVERS[server])
}

pub fn server_number(name: &ServerName) -> usize {
    name.as_str().parse().unwrap()
}

impl Database {
    /// Commits what a use case decides, and says whether that was anything. A plan is made when it is asked for.
    pub fn commit<T>(
        &mut self,
        now: Duration,
        by: Option<Incarnation>,
        use_case: impl Fn(&mut Draft) -> Result<T, Problem>,
    ) -> Result<bool, Problem> {
        let overdue = self.signs.iter().filter(|(_, signs)| !signs.locked).map(|(it, _)| *it);
        let context = Context {
            now: Time::default() + now,
            actor: "simulator".to_owned(),
            origin: None,
            caller: None,
            heartbeats: Heartbeats { own: by, overdue: overdue.collect(), ..Heartbeats::default() },
            plans: self.plans.clone(),
            seed: Uuid::from_u128(self.state.cloud.revision as u128),
        };
        loop {
            match decide(Arc::clone(&self.state), context.clone(), &use_case) {
                Ok((_, commit)) => {
                    self.may_be_uneven &= !commit.is_planned;
                    if commit.is_empty() {
                        return Ok(false);
                    }
                    self.state = commit.after;
                    return Ok(true);
                }
                Err(Undecided::Refused(problem)) => return Err(problem),
                Err(Undecided::NeedsPlan(request)) => self.plans.make(request),
            }
        }
    }

    pub fn heartbeat(&self, incarnation: Incarnation) -> Option<HeartbeatRow> {
        let counter = self.signs.get(&incarnation)?.counter;
        let (
            at,
            latency_us,
            clock_offset_ms,
            connections,
            recent_results,
            storage_trouble,
            worker_trouble,
        ) = Default::default();
        Some(HeartbeatRow {
            incarnation,
            counter,
            at,
            latency_us,
            clock_offset_ms,
            connections,
            recent_results,
            storage_trouble,
            worker_trouble,
            load: None,
        })
    }

    /// Adds a server that has run once and stopped.
    pub fn add_server(&mut self, server: usize) {
        let first = Incarnation(-1 - server as i64);
        self.commit(Duration::ZERO, Some(first), |draft| {
            join(draft, &joining(SERVERS[server]), first)
        })
        .unwrap();
        self.commit(Duration::ZERO, Some(first), |draft| finish_stop(draft, None)).unwrap();
    }

    /// Returns the newcomer's number.
    pub fn enrol(&mut self, now: Duration) -> usize {
        let newcomer = [applicant(&format!("agent-{}", self.streams.len()), 0)];
        self.commit(now, None, |draft| enrol(draft, &newcomer)).unwrap();
        let weights = BTreeSet::from_iter(self.state.servers.values().map(|it| it.weight));
        self.may_be_uneven = weights.len() > 1;
        self.agent_names.push(newcomer[0].name.clone());
        self.streams.push(Stream::default());
        self.streams.len() - 1
    }

    /// An agent's failover list in a state, which may be too old to have one.
    pub fn list<'a>(&self, state: &'a State, agent: usize) -> &'a [ServerName] {
        state.agents.get(&self.agent_names[agent]).map_or(&[], |agent| &agent.failover_list)
    }

    pub fn crash(&mut self, until: Duration) {
        (self.restarts, self.down_until) = (self.restarts + 1, until);
        self.signs.values_mut().for_each(|signs| signs.locked = false);
    }

    /// Forgets the results since a moment, as a promoted replica that lagged does.
    pub fn lose_results_since(&mut self, moment: Duration) {
        for stream in &mut self.streams {
            stream.stored.retain(|(_, at)| *at < moment);
            stream.mark = stream.stored.last().map_or(0, |(seq, _)| *seq);
        }
    }
}
