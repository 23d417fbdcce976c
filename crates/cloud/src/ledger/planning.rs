//! Runs the planner inside a change.

use roost_engine::planner;
use roost_model::ServerName;
use roost_model::layout::{AgentSlot, Layout, ServerSlot};
use roost_store::AgentRow;
use tokio::task::block_in_place;

use super::{Draft, Subject, View};

impl View {
    fn layout(&self) -> Layout {
        let group = |id| self.group_name(id).cloned();
        let servers = self.servers.values().map(|server| ServerSlot {
            name: server.name.clone(),
            group: group(server.group_id),
            weight: server.weight,
        });
        let agents = self.agents.values().map(|agent| AgentSlot {
            name: agent.name.clone(),
            group: group(agent.group_id),
            failover_list: agent.failover_list.clone(),
        });
        Layout { servers: servers.collect(), agents: agents.collect() }
    }
}

impl Draft<'_> {
    /// Plans every list again, and says how many changed. Those who must move join the rebalance.
    pub fn replan(&mut self) -> usize {
        // A large fleet takes long enough to starve the heartbeat, if it shares this thread.
        block_in_place(|| {
            let layout = self.view.layout();
            let changed = self.adopt(&layout, planner::plan(&layout).into_iter().enumerate());
            self.add_to_rebalance(&layout);
            changed
        })
    }

    /// Gives each agent that has no list its first, and moves nobody else.
    pub fn place_newcomers(&mut self) {
        block_in_place(|| {
            let layout = self.view.layout();
            self.adopt(&layout, planner::enrol(&layout));
        });
    }

    fn adopt(
        &mut self,
        layout: &Layout,
        lists: impl IntoIterator<Item = (usize, Vec<ServerName>)>,
    ) -> usize {
        let mut changed = 0;
        for (index, failover_list) in lists {
            let AgentSlot { name, failover_list: before, .. } = &layout.agents[index];
            let Some(agent) =
                self.view.agents.get(name).filter(|_| *before != failover_list).cloned()
            else {
                continue;
            };
            if before.first() != failover_list.first() {
                self.note(Subject::Agent(name), "primary", before.first(), failover_list.first());
            }
            self.put_agent(AgentRow { failover_list, ..AgentRow::clone(&agent) });
            changed += 1;
        }
        changed
    }
}
