//! Gives each monitor its one owner, in the same commit as whatever makes that necessary.

use roost_engine::ownership::{self, Claim, Fitness, Owner};
use roost_model::{CheckStatus, ServerName};
use roost_store::{Life, MonitorRow, ServerRow};

use crate::ledger::Draft;

impl Draft<'_> {
    /// A monitor whose owner or definition changes begins a new epoch, and is unknown until it is probed.
    pub(crate) fn settle_monitors(&mut self) {
        let checks = self.view.checks.clone();
        let is_retired = |row: &&MonitorRow| {
            row.owner.is_some() && checks.get(&row.check_id).is_none_or(|c| !self.view.probes(c))
        };
        for row in self.view.monitors.values().filter(is_retired).cloned().collect::<Vec<_>>() {
            self.begin_epoch(
                MonitorRow { owner: None, ..row },
                "This site no longer probes it.".to_owned(),
            );
        }

        let owner = |server: &ServerRow| Owner {
            name: server.name.clone(),
            group: server.group_id,
            fitness: if server.accepts_agents() { Fitness::Normal } else { Fitness::LastResort },
            doubtful: server.settling || self.witness.overdue.contains(&server.name),
        };
        let servers: Vec<_> = self
            .view
            .servers
            .values()
            .filter(|server| server.life == Life::Up)
            .map(owner)
            .collect();
        let monitors: Vec<_> = checks.values().filter(|check| self.view.probes(check)).collect();
        let claims: Vec<_> = monitors
            .iter()
            .map(|check| Claim {
                group: check.fields.group_id,
                owner: self.view.monitors.get(&check.id).and_then(|row| row.owner.clone()),
            })
            .collect();

        for ((check, claim), owner) in
            monitors.iter().zip(&claims).zip(ownership::assign(&claims, &servers))
        {
            let known = self.view.monitors.get(&check.id);
            let edited = known.is_none_or(|row| row.check_rev != check.rev);
            if edited || claim.owner.as_ref() != owner {
                let flapping = known.filter(|row| row.flapping && !edited);
                let row = MonitorRow {
                    check_id: check.id,
                    check_rev: check.rev,
                    owner: owner.cloned(),
                    epoch: known.map_or(0, |row| row.epoch),
                    status: CheckStatus::Unknown,
                    output: String::new(),
                    since: self.now,
                    confirmed: false,
                    worst: flapping.and_then(|row| row.worst),
                    flapping: flapping.is_some(),
                    rev: 0,
                };
                self.begin_epoch(row, self.why_unknown(claim.owner.as_ref(), owner));
            }
        }
    }

    fn begin_epoch(&mut self, row: MonitorRow, output: String) {
        // Nobody has probed since the owner died, which can be long before anyone is left to notice.
        let blind_since = self.view.monitors.get(&row.check_id).and_then(|before| {
            let dead =
                self.view.servers.get(before.owner.as_ref()?).filter(|owner| !owner.is_alive())?;
            Some(dead.since.max(before.since))
        });
        let row = MonitorRow { epoch: row.epoch + 1, status: CheckStatus::Unknown, output, ..row };
        self.put_monitor(row, blind_since.unwrap_or(self.now));
    }

    fn why_unknown(&self, before: Option<&ServerName>, after: Option<&ServerName>) -> String {
        let Some(after) = after else { return "No server is left to probe it.".to_owned() };
        let Some(before) = before.filter(|before| *before != after) else {
            return format!("{after} has yet to probe it.");
        };
        let fate = match self.view.servers.get(before) {
            Some(server) if server.accepts_agents() => "has passed it on",
            Some(server) if server.life == Life::Up => "is taken out for maintenance",
            Some(server) if server.life == Life::Stopping => "has stopped",
            Some(_) => "is down",
            None => "was removed",
        };
        format!("{before} {fate}, and {after} has yet to probe it.")
    }
}
