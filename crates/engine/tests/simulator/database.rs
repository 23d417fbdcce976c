//! The database: what servers share, changed by whole transactions.

use std::rc::Rc;
use std::time::Duration;

use roost_engine::planner;
use roost_engine::succession::{self, Candidate, Fitness};
use roost_model::ServerName;
use roost_model::layout::{AgentSlot, Layout, ServerSlot};

pub type Incarnation = u32;

#[derive(Debug, Clone, Copy, Default)]
pub struct ServerRow {
    pub incarnation: Incarnation,
    pub alive: bool,
    pub maintenance: bool,
    pub counter: i64,
    pub locked: bool,
}

/// What a server follows into its view.
#[derive(Debug, Clone, Default)]
pub struct State {
    pub servers: Vec<ServerRow>,
    pub master: Option<usize>,
    pub epoch: u64,
    pub layout: Rc<Layout>,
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
    pub state: State,
    pub streams: Vec<Stream>,
    /// The epoch of the last write that a master committed.
    pub last_written_in: u64,
    /// Rises with each restart, which breaks every connection.
    pub generation: u32,
    pub down_until: Duration,
    pub stalled_until: Duration,
}

impl State {
    pub fn name(&self, server: usize) -> &ServerName {
        &self.layout.servers[server].name
    }

    pub fn index(&self, name: &ServerName) -> usize {
        self.layout.servers.iter().position(|server| server.name == *name).unwrap()
    }

    pub fn list(&self, agent: usize) -> &[ServerName] {
        self.layout.agents.get(agent).map_or(&[], |agent| &agent.failover_list)
    }

    /// Moves the lease if it should, as part of a change that the server `by` makes.
    pub fn settle_lease(&mut self, by: usize) {
        let candidate = |(index, row): (usize, &ServerRow)| {
            row.alive.then(|| Candidate {
                name: self.name(index).clone(),
                fitness: if row.maintenance { Fitness::Maintenance } else { Fitness::Normal },
                is_self: index == by,
                beating: row.locked,
                unsettled: false,
            })
        };
        let candidates: Vec<_> = self.servers.iter().enumerate().filter_map(candidate).collect();
        let holder = self.master.map(|master| self.name(master));
        let chosen = succession::master(holder, &candidates).map(|name| self.index(name));
        if chosen != self.master {
            (self.master, self.epoch) = (chosen, self.epoch + 1);
        }
    }

    /// Changes the layout and plans it again.
    pub fn replan(&mut self, edit: impl FnOnce(&mut Layout)) {
        let layout = Rc::make_mut(&mut self.layout);
        edit(layout);
        let lists = planner::plan(layout);
        layout.agents.iter_mut().zip(lists).for_each(|(agent, list)| agent.failover_list = list);
    }
}

impl Database {
    pub fn add_server(&mut self) {
        let name = format!("server-{}", self.state.servers.len()).parse().unwrap();
        self.state.servers.push(ServerRow::default());
        let slot = ServerSlot { name, group: None, weight: Default::default() };
        self.state.replan(|layout| layout.servers.push(slot));
    }

    /// Returns the newcomer's number.
    pub fn enrol(&mut self) -> usize {
        let layout = Rc::make_mut(&mut self.state.layout);
        let name = format!("agent-{}", layout.agents.len()).parse().unwrap();
        layout.agents.push(AgentSlot { name, group: None, failover_list: Vec::new() });
        for (agent, list) in planner::enrol(layout) {
            layout.agents[agent].failover_list = list;
        }
        self.streams.push(Stream::default());
        self.streams.len() - 1
    }

    pub fn crash(&mut self, until: Duration) {
        (self.generation, self.down_until) = (self.generation + 1, until);
        self.state.servers.iter_mut().for_each(|row| row.locked = false);
    }

    /// Forgets the results since a moment, as a promoted replica that lagged does.
    pub fn lose_results_since(&mut self, moment: Duration) {
        for stream in &mut self.streams {
            stream.stored.retain(|(_, at)| *at < moment);
            stream.mark = stream.stored.last().map_or(0, |(seq, _)| *seq);
        }
    }
}
