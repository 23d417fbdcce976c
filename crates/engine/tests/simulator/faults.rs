//! What goes wrong, and what operators do meanwhile.

use std::time::Duration;

use crate::agent::Agent;
use crate::sites::SITES;
use crate::world::World;

impl World {
    /// One fault, which ends by itself.
    pub fn strike(&mut self) {
        let shared = &mut self.shared;
        let (now, id) = (shared.now, shared.chance.below(self.servers.len()));
        let until = now + shared.chance.millis(100..15_000);
        let what = match (shared.chance.below(12), &mut self.servers[id]) {
            (0, server @ Some(_)) => {
                server.take().unwrap().crash(shared);
                self.restart_at[id] = until;
                format!("server {id} is killed")
            }
            (1, Some(server)) => {
                (server.frozen_until, server.disturbed) = (until, true);
                format!("server {id} is frozen")
            }
            (2, Some(server)) => {
                (server.mute_until, server.disturbed) = (until, true);
                format!("server {id} cannot reach the database")
            }
            (3, Some(server)) => {
                (server.deaf_until, server.disturbed) = (until, true);
                format!("server {id} cannot hear the database")
            }
            (4, Some(server)) => {
                server.wall_offset_ms = shared.chance.below(4_200_000) as i64 - 2_100_000;
                format!("the clock of server {id} jumps")
            }
            (5, _) => {
                shared.inbound[id].cut_until = until;
                format!("server {id} cannot hear its agents")
            }
            (6, _) => {
                shared.outbound[id].cut_until = until;
                format!("server {id} cannot reach its agents")
            }
            (7, _) => {
                shared.database.crash(until);
                "the database is down".to_owned()
            }
            (8, _) => {
                shared.database.stalled_until = until.max(shared.database.stalled_until);
                "writes stall".to_owned()
            }
            (9, _) => {
                shared.database.crash(now + Duration::from_millis(500));
                shared.database.lose_results_since(now.saturating_sub(Duration::from_secs(2)));
                return shared.tell("a replica that lagged is promoted".to_owned());
            }
            (10, _) => {
                let agent = shared.chance.below(self.agents.len());
                self.agents[agent].restart();
                return shared.tell(format!("agent {agent} restarts"));
            }
            _ => {
                let [puller, source] = [(); 2].map(|()| shared.chance.below(SITES));
                self.sites.cut_until[puller][source] = until;
                format!("site {puller} cannot pull from {source}")
            }
        };
        shared.tell(format!("{what}, until {until:.2?}"));
    }

    /// One change by an operator, if the database takes it.
    pub fn operate(&mut self) {
        let shared = &mut self.shared;
        if shared.now < shared.database.down_until.max(shared.database.stalled_until) {
            return;
        }
        let (state, chance) = (&mut shared.database.state, &mut shared.chance);
        let (server, agent) = (chance.below(self.servers.len()), chance.below(self.agents.len()));
        let group = chance.one_in(2).then(|| "east".parse().unwrap());
        let what = match chance.below(5) {
            0 => {
                state.servers[server].maintenance ^= true;
                state.settle_lease(server);
                format!("the maintenance of server {server} is switched")
            }
            1 => {
                let weight = (1.0 + chance.below(3) as f64).try_into().unwrap();
                state.replan(|layout| layout.servers[server].weight = weight);
                format!("server {server} gets another weight")
            }
            2 => {
                state.replan(|layout| layout.servers[server].group = group);
                format!("server {server} is regrouped")
            }
            3 => {
                state.replan(|layout| layout.agents[agent].group = group);
                format!("agent {agent} is regrouped")
            }
            _ => {
                self.agents.push(Agent::enrolled(shared));
                "an agent enrols".to_owned()
            }
        };
        shared.tell(what);
    }
}
