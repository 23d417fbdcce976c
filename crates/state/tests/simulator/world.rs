//! One run: a minute of faults, a minute to heal, and the promises that are checked.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use roost_model::Time;
use roost_state::groups::rebalance;
use roost_state::reports::count_agents;
use roost_state::rows::Incarnation;

use crate::agent::Agent;
use crate::bugs::Bug;
use crate::chance::Chance;
use crate::database::{Database, SERVERS, server_name};
use crate::network::{Lane, Link, ToAgent, ToServer};
use crate::server::Server;
use crate::sites::{SITES, Sites};
use crate::steps::Step;

const TICK: Duration = Duration::from_millis(50);
const FAULTS_END: Duration = Duration::from_secs(60);
const RESULTS_END: Duration = Duration::from_secs(110);
const END: Duration = Duration::from_secs(120);

/// A broken promise.
#[derive(Debug, PartialEq, Eq)]
pub enum Breach {
    TwoMasters {
        epochs: [i64; 2],
    },
    /// A server was judged dead that no fault of its own had touched.
    InnocentCondemned {
        server: usize,
    },
    AcknowledgedUnstored {
        agent: usize,
        mark: u64,
    },
    /// A result was stored twice, or one before it was skipped.
    StoredOutOfTurn {
        agent: usize,
        seq: u64,
    },
    EditLost {
        site: usize,
    },
    Unconverged(String),
}

/// How often each defence was called on.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub processes_gone: u32,
    pub leases_expired: u32,
    pub writes_fenced: u32,
    pub repeats_dropped: u32,
    pub rewinds: u32,
    pub clock_steps: u32,
    pub orders: u32,
    pub own_records: u32,
    pub operations: u32,
}

/// What lies between the processes.
pub struct Shared {
    pub now: Duration,
    pub chance: Chance,
    pub bug: Option<Bug>,
    pub database: Database,
    /// The way to each server, and the way from it.
    pub inbound: Vec<Lane<ToServer>>,
    pub outbound: Vec<Lane<ToAgent>>,
    pub incarnations: i64,
    /// Who has written as master in each epoch.
    pub writers: BTreeMap<i64, Incarnation>,
    pub story: Vec<String>,
    pub tally: Tally,
}

impl Shared {
    pub fn send_to_server(&mut self, link: Link, frame: ToServer) {
        self.inbound[link.server].send(self.now, &mut self.chance, link, frame);
    }

    pub fn send_to_agent(&mut self, link: Link, frame: ToAgent) {
        self.outbound[link.server].send(self.now, &mut self.chance, link, frame);
    }

    pub fn tell(&mut self, what: String) {
        self.story.push(format!("{:>7.2} s  {what}", self.now.as_secs_f64()));
    }
}

pub struct World {
    pub shared: Shared,
    pub servers: Vec<Option<Server>>,
    pub restart_at: Vec<Duration>,
    pub agents: Vec<Agent>,
    pub sites: Sites,
    /// How many agents got a new primary from the plan that ended the run.
    pub last_moves: usize,
}

impl World {
    pub fn new(seed: u64, bug: Option<Bug>) -> Self {
        let mut chance = Chance(seed);
        let (servers, agents) = (2 + chance.below(4), 4 + chance.below(12));
        let mut shared = Shared {
            now: Duration::ZERO,
            database: Database::default(),
            inbound: (0..servers).map(|_| Lane::default()).collect(),
            outbound: (0..servers).map(|_| Lane::default()).collect(),
            incarnations: 0,

            writers: BTreeMap::new(),
            story: Vec::new(),
            tally: Tally::default(),
            chance,
            bug,
        };
        (0..servers).for_each(|server| shared.database.add_server(server));
        Self {
            servers: (0..servers).map(|_| None).collect(),
            restart_at: vec![Duration::ZERO; servers],
            agents: (0..agents).map(|_| Agent::enrolled(&mut shared)).collect(),
            sites: Sites::default(),
            last_moves: 0,
            shared,
        }
    }

    pub fn run(&mut self) -> Result<(), Breach> {
        let ticks_to_a_fault = 20 + self.shared.chance.below(80);
        while self.shared.now < FAULTS_END {
            if self.shared.chance.one_in(ticks_to_a_fault) {
                self.strike();
            }
            if self.shared.chance.one_in(120) {
                self.operate();
            }
            if self.shared.chance.one_in(60) {
                self.sites.edit(self.shared.chance.below(SITES));
            }
            self.tick()?;
        }
        for server in &SERVERS[..self.servers.len()] {
            self.shared
                .database
                .commit(self.shared.now, None, |draft| Step::Return(server).run(draft))
                .unwrap();
        }
        while self.shared.now < END {
            self.tick()?;
        }
        self.check_converged()
    }

    fn tick(&mut self) -> Result<(), Breach> {
        let shared = &mut self.shared;
        shared.now += TICK;
        // Whoever goes first after a stall has the advantage, so it is not always the same server.
        let (count, first) = (self.servers.len(), shared.chance.below(self.servers.len()));
        for id in (0..count).map(|turn| (first + turn) % count) {
            let undisturbed = self.servers.iter().flatten().filter(|server| !server.disturbed);
            let at_large: Vec<_> = undisturbed.map(|server| server.incarnation).collect();
            match &mut self.servers[id] {
                Some(server) => server.tick(shared, &at_large)?,
                none if shared.now >= self.restart_at[id] => {
                    *none = Some(Server::start(id, shared))
                }
                None => {
                    for (link, _) in shared.inbound[id].arrivals(shared.now) {
                        shared.send_to_agent(link, ToAgent::Closed);
                    }
                }
            }
            for (link, frame) in shared.outbound[id].arrivals(shared.now) {
                self.agents[link.agent].hear(shared, link, frame)?;
            }
        }
        let produces = shared.now < RESULTS_END;
        self.agents.iter_mut().for_each(|agent| agent.tick(shared, produces));
        if shared.chance.one_in(6) {
            self.sites.pull(shared);
        }
        Ok(())
    }

    fn check_converged(&mut self) -> Result<(), Breach> {
        let (now, state) = (self.shared.now, Arc::clone(&self.shared.database.state));
        let allowed_moves = usize::from(self.shared.database.may_be_uneven);
        self.shared.database.commit(now, None, rebalance).unwrap();
        let database @ Database { state: replanned, streams, last_written_in, .. } =
            &self.shared.database;
        let demand =
            |holds: bool, what: String| holds.then_some(()).ok_or(Breach::Unconverged(what));
        for (id, (server, row)) in self.servers.iter().zip(state.servers.values()).enumerate() {
            let is_own = server.as_ref().is_some_and(|s| s.incarnation == row.incarnation);
            demand(row.accepts_agents() && is_own, format!("server {id} is not back"))?;
        }
        let is_ruled = state.master().is_some() && *last_written_in == state.epoch();
        demand(is_ruled, "no master writes".to_owned())?;

        let home = count_agents(&state, Time::default() + now).home;
        demand(home == self.agents.len(), format!("only {home} agents are on record as home"))?;
        for (id, (agent, stream)) in self.agents.iter().zip(streams).enumerate() {
            let has_list =
                agent.list == database.list(&state, id) && agent.list.len() == self.servers.len();
            demand(has_list, format!("agent {id} does not have its list"))?;
            self.last_moves += usize::from(agent.list[0] != database.list(replanned, id)[0]);
            demand(self.last_moves <= allowed_moves, format!("a new plan would move agent {id}"))?;
            let on = agent.link.map(|link| server_name(link.server));
            demand(on.as_ref() == agent.list.first(), format!("agent {id} is not home"))?;
            let is_stored = stream.stored.len() as u64 == agent.produced;
            demand(is_stored, format!("results of agent {id} are missing"))?;
        }
        self.sites.check_converged()
    }
}
