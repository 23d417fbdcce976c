//! The view as the forecast takes it, and what-ifs.

use std::collections::BTreeSet;

use roost_engine::forecast::{self, AgentFacts, Door, Scene, ServerFacts};
use roost_model::{Forecast, Mode, Problem, ServerName, Unreachable, WhatIf};
use roost_store::{Duty, Life};

use crate::Cloud;
use crate::ledger::View;

impl View {
    pub(crate) fn scene(&self) -> Scene<'_> {
        let servers = self.servers.values().map(|server| {
            let door = match (server.life, &server.duty) {
                (Life::Up, Duty::Normal) => Door::Open,
                (Life::Up, Duty::Draining { .. }) => Door::Draining,
                _ => Door::Shut,
            };
            let group = self.group_name(server.group_id);
            (&server.name, ServerFacts { group, door, capacity: server.capacity })
        });
        let has_refuge = self.servers.values().any(|server| server.mode() == Mode::Normal);
        let still_holds = |failure: &&Unreachable| {
            self.servers.get(&failure.server).is_some_and(|it| it.endpoint == failure.endpoint)
        };
        let agents = self.agents.values().map(|agent| {
            let link = self.connection(agent);
            let failures = link.into_iter().flat_map(|link| &link.unreachable).filter(still_holds);
            AgentFacts {
                name: &agent.name,
                group: self.group_name(agent.group_id),
                list: &agent.failover_list,
                server: link.map(|link| &link.server),
                waiting: !has_refuge && agent.link.as_ref().is_some_and(|link| link.end.is_none()),
                pinned: link.is_some_and(|link| link.pinned),
                unreachable: failures.map(|failure| &failure.server).collect(),
            }
        });
        Scene { servers: servers.collect(), agents: agents.collect() }
    }
}

impl Cloud {
    /// Where the agents would land if these servers, and those of these groups, failed now.
    pub fn what_if(&self, WhatIf { servers, groups }: &WhatIf) -> Result<Forecast, Problem> {
        let view = self.view();
        let mut failed = BTreeSet::<ServerName>::new();
        for name in words(servers.as_deref()) {
            failed.insert(view.server(&name.parse().map_err(Problem::invalid)?)?.name.clone());
        }
        for name in words(groups.as_deref()) {
            failed.extend(view.describe_group(&name.parse().map_err(Problem::invalid)?)?.servers);
        }
        let scene = view.scene();
        Ok(forecast::compare(&scene, &scene.without(|server| failed.contains(server))))
    }
}

fn words(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|word| !word.is_empty())
}
