//! Servers, groups and the topology as the API shows them.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use roost_model::{
    Drain, Group, GroupName, Page, Paging, Problem, Server, ServerName, Time, Topology,
};
use roost_store::{Duty, GroupRow, ServerRow};

use super::agents::Seen;
use super::migration::progress;
use crate::Cloud;
use crate::ledger::View;
use crate::work::RATE_WINDOW;

#[derive(Clone, Copy, Default)]
struct Load {
    connected: usize,
    assigned: usize,
    unreachable: usize,
}

impl Cloud {
    pub fn servers(&self, paging: Paging) -> Page<Server> {
        paging.cut(self.describe_servers(&self.view()))
    }

    pub fn server(&self, name: &ServerName) -> Result<Server, Problem> {
        let found =
            self.describe_servers(&self.view()).into_iter().find(|server| server.name == *name);
        found.ok_or_else(|| Problem::no_such("server", name))
    }

    pub fn groups(&self, paging: Paging) -> Page<Group> {
        paging.cut(self.view().describe_groups())
    }

    pub fn group(&self, name: &GroupName) -> Result<Group, Problem> {
        self.view().describe_group(name)
    }

    pub fn topology(&self) -> Topology {
        let view = self.view();
        Topology {
            groups: view.describe_groups(),
            servers: self.describe_servers(&view),
            agents: self.fleet(&view).map(Seen::placement).collect(),
        }
    }

    pub(crate) fn describe_servers(&self, view: &View) -> Vec<Server> {
        let mut loads: HashMap<&ServerName, Load> = HashMap::new();
        let mut peopled = BTreeSet::new();
        for seen in self.fleet(view) {
            seen.server()
                .into_iter()
                .for_each(|name| loads.entry(name).or_default().connected += 1);
            seen.primary()
                .into_iter()
                .for_each(|name| loads.entry(name).or_default().assigned += 1);
            seen.unreachable()
                .for_each(|failure| loads.entry(&failure.server).or_default().unreachable += 1);
            peopled.insert(seen.row.group_id);
        }
        let is_served = |group: &Option<_>| {
            group.is_some() && view.servers.values().any(|s| s.group_id == *group)
        };
        let every_agent_has_its_own = !peopled.is_empty() && peopled.iter().all(is_served);

        let describe = |row: &ServerRow| {
            let (load, pulse) =
                (loads.get(&row.name).copied().unwrap_or_default(), self.pulses.last(row));
            let heartbeat = self.pulses.row(row).filter(|_| row.is_alive());
            Server {
                name: row.name.clone(),
                endpoint: row.endpoint.clone(),
                mode: row.mode(),
                since: row.since,
                maintenance: match &row.duty {
                    Duty::Maintenance(maintenance) => Some(maintenance.clone()),
                    Duty::Normal | Duty::Draining { .. } => None,
                },
                drain: view.drain_of(
                    row,
                    self.ledger.now(),
                    view.setting(roost_model::Setting::AgentGrace),
                ),
                settling: row.settling,
                standby: every_agent_has_its_own && !peopled.contains(&row.group_id),
                master: view.master() == Some(&row.name),
                group: view.group_name(row.group_id).cloned(),
                weight: row.weight,
                capacity: row.capacity,
                version: row.version.clone(),
                host: row.host.clone(),
                agent_count: load.connected,
                assigned_count: load.assigned,
                unreachable_count: load.unreachable,
                results_per_second: heartbeat
                    .map_or(0.0, |row| row.recent_results as f64 / RATE_WINDOW.as_secs_f64()),
                // Joining takes a heartbeat, which this server may not have looked at yet.
                last_heartbeat: pulse.map(|pulse| pulse.at).or(row.is_alive().then_some(row.since)),
                lease_ms: row.lease_ms,
                clock_offset_ms: pulse.map_or(0, |pulse| pulse.clock_offset_ms),
                connection_cap: row.connection_cap,
            }
        };
        view.servers.values().map(describe).collect()
    }
}

impl View {
    pub(crate) fn describe_group(&self, name: &GroupName) -> Result<Group, Problem> {
        Ok(self.group_from(self.group(name)?))
    }

    pub(super) fn describe_groups(&self) -> Vec<Group> {
        let mut groups: Vec<_> = self.groups.values().map(|row| self.group_from(row)).collect();
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        groups
    }

    fn group_from(&self, row: &GroupRow) -> Group {
        let id = Some(row.id);
        Group {
            name: row.name.clone(),
            servers: self
                .servers
                .values()
                .filter(|s| s.group_id == id)
                .map(|s| s.name.clone())
                .collect(),
            agent_count: self.agents.values().filter(|agent| agent.group_id == id).count(),
        }
    }

    /// How far a server's drain has come. An agent that went silent during it has not moved: it holds
    /// the drain up until it is seen elsewhere or, after `grace`, called down.
    pub(crate) fn drain_of(&self, server: &ServerRow, now: Time, grace: Duration) -> Option<Drain> {
        let Duty::Draining { then, total, pace } = &server.duty else { return None };
        let own = self.links().filter(|(_, link)| link.server == server.name);
        let waiting = own.filter_map(|(agent, link)| match link.end {
            Some(end) if end.stopped || end.at < then.since || now.since(end.at) >= grace => None,
            Some(end) => Some((agent, link.ordered_at.or(Some(end.at)))),
            None => Some((agent, link.ordered_at)),
        });
        Some(Drain {
            maintenance: then.clone(),
            pace: *pace,
            progress: progress(*total, waiting, now),
        })
    }
}
