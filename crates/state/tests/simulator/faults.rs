//! What goes wrong, and what operators do meanwhile.

use std::time::Duration;

use crate::agent::Agent;
use crate::database::SERVERS;
use crate::sites::SITES;
use crate::steps::Step;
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
        let chance = &mut shared.chance;
        let (server, group) =
            (SERVERS[chance.below(self.servers.len())], ["east", "west"][chance.below(2)]);
        let agent = shared.database.agent_names[chance.below(self.agents.len())].to_string();
        let step = match chance.below(12) {
            0 => Step::Maintain(server),
            1 => Step::Drain(server),
            2 | 3 => Step::Return(server),
            4 => Step::Weigh(server, 1 + chance.below(3) as u32),
            5 => Step::HandOver(server),
            6 => Step::DeleteGroup(group),
            7 | 8 => Step::DragServer(server, group),
            9 | 10 => Step::Drag(agent, group),
            _ => {
                self.agents.push(Agent::enrolled(shared));
                return shared.tell("an agent enrols".to_owned());
            }
        };
        let _or_it_exists =
            shared.database.commit(shared.now, None, |draft| Step::CreateGroup(group).run(draft));
        let outcome = shared.database.commit(shared.now, None, |draft| step.run(draft));
        shared.tally.operations += u32::from(outcome == Ok(true));
        shared.tell(format!("an operator asks for {step:?}: {outcome:?}"));
    }
}
