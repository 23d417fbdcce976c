//! The cloud at a glance, and this server's own status.

use roost_engine::forecast;
use roost_engine::health::{self, Facts, Health};
use roost_model::{
    AgentCounts, AgentState, Alternative, Connections, Mode, Overview, Pulse, Role, ServerCounts,
    ServerName, Status, VERSION,
};
use tokio::sync::broadcast;

use crate::Cloud;

impl Cloud {
    pub fn status(&self) -> Status {
        let view = self.view();
        let others = view.live_servers().filter(|server| server.name != *self.name());
        Status {
            cloud: view.cloud.id,
            served_by: self.name().clone(),
            version: VERSION.to_owned(),
            now: self.ledger.now(),
            revision: view.cloud.revision,
            master: view.master().cloned(),
            epoch: view.epoch(),
            alert_count: self.alert_count(&view),
            database: self.ledger.store().kind(),
            database_lost_at: self.database_lost_at(),
            alternatives: others
                .map(|s| Alternative { name: s.name.clone(), endpoint: s.endpoint.clone() })
                .collect(),
        }
    }

    /// Each heartbeat that this server observes from now on.
    pub fn pulses(&self) -> broadcast::Receiver<(ServerName, Pulse)> {
        self.pulses.subscribe()
    }

    pub async fn overview(&self) -> Overview {
        let (checks, mut droppers) = (self.checks(Role::Viewer).await, self.droppers().await);
        let view = self.view();
        droppers.retain(|agent| view.agents.contains_key(agent));
        let (servers, groups) = (self.describe_servers(&view), view.describe_groups());
        let (mut agents, mut conflicts, mut without_fallback) = (AgentCounts::default(), 0, 0);
        for seen in self.fleet(&view) {
            *match seen.state {
                AgentState::Home => &mut agents.home,
                AgentState::Away => &mut agents.away,
                AgentState::Searching => &mut agents.searching,
                AgentState::Down => &mut agents.down,
            } += 1;
            conflicts += usize::from(seen.conflict());
            let second = seen.row.failover_list.get(1);
            without_fallback += seen.unreachable().filter(|u| Some(&u.server) == second).count();
        }
        let connections = Connections {
            open: view
                .live_servers()
                .filter_map(|server| self.pulses.row(server))
                .map(|row| row.connections)
                .sum(),
            cap: view.live_servers().map(|server| server.connection_cap).sum(),
            limit: self.connection_limit,
        };

        let resilience = forecast::resilience(&view.scene());
        let Health { roost, fleet, headline, findings } = health::assess(&Facts {
            now: self.ledger.now(),
            servers: &servers,
            groups: &groups,
            checks: &checks,
            droppers: &droppers,
            peers: &self.peers(),
            relapse: self.ledger.relapse(),
            agent_versions: view
                .agents
                .values()
                .filter(|agent| view.connection(agent).is_some())
                .map(|agent| agent.version.as_str())
                .collect(),
            database_lost_at: self.database_lost_at(),
            agents,
            resilience: &resilience,
            rebalance: view.describe_rebalance(self.ledger.now()).as_ref(),
            without_fallback,
            conflicts,
            connections,
            storage: self.storage_finding().as_ref(),
            failing_destinations: &view.failing_destinations(),
            rules: &view.describe_rules(Role::Viewer),
            uncovered_alerts: view.uncovered_alerts().as_deref(),
            check_alerts: self.check_alerts(&view),
        });
        let in_mode = |mode| servers.iter().filter(|server| server.mode == mode).count();
        let servers = ServerCounts {
            normal: in_mode(Mode::Normal),
            maintenance: in_mode(Mode::Maintenance),
            down: in_mode(Mode::Down),
        };
        Overview {
            severity: roost.max(fleet),
            roost_severity: roost,
            fleet_severity: fleet,
            headline,
            findings,
            servers,
            agents,
            group_count: groups.len(),
            resilience,
            connections,
        }
    }
}
