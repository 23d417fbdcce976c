//! Previews. The very code of a change runs on a sketch, and the two views are compared.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use roost_engine::forecast;
use roost_model::words::count;
use roost_model::{Caller, ChangeOptions, CheckShift, Forecast, Preview, Problem, Proposed};
use roost_store::{Authored, CheckFields, RuleFields};
use tokio::task::block_in_place;

use crate::Cloud;
use crate::ledger::{Draft, View};
use crate::work::StoredCheck;

/// A change that moves more agents than this is large.
const MANY: usize = 100;
const CHANGES_SHOWN: usize = 1_000;

impl Cloud {
    /// Makes a change in an operator's name, or only shows what it would do.
    pub(crate) async fn propose<T>(
        &self,
        caller: &Caller,
        options: &ChangeOptions,
        decide: impl FnOnce(&mut Draft) -> Result<T, Problem>,
    ) -> Result<Proposed<T>, Problem> {
        let decide = |draft: &mut Draft| {
            if options.if_version.as_ref().is_some_and(|seen| *seen != draft.view.version()) {
                return Err(Problem::stale_preview());
            }
            let decided = decide(draft)?;
            draft.meter_rebalance(options.per_minute);
            Ok(decided)
        };
        if !options.dry_run {
            return self.change_for(caller, decide).await.map(Proposed::Made);
        }
        let mut sketch = self.ledger.sketch(&caller.name).await?;
        decide(&mut sketch)?;
        Ok(Proposed::Previewed(Box::new(block_in_place(|| sketch.preview()))))
    }
}

impl View {
    /// A digest of all that operators and the planner decide, and of nothing that a connect writes.
    /// Being no counter, it also tells a restored database from the one that was previewed.
    fn version(&self) -> String {
        let mut digest = DefaultHasher::new();
        for group in self.groups.values() {
            (group.id, &group.name).hash(&mut digest);
        }
        for server in self.servers.values() {
            let standing = (server.mode(), server.accepts_agents(), server.capacity);
            (&server.name, &server.endpoint, server.group_id, server.weight, standing)
                .hash(&mut digest);
        }
        for agent in self.agents.values() {
            (&agent.name, agent.group_id, &**agent.labels, &agent.failover_list).hash(&mut digest);
        }
        let kinds = [CheckFields::KIND, RuleFields::KIND];
        let rows = self.authored.values().map(|object| &object.row);
        for row in rows.filter(|row| kinds.contains(&row.kind.as_str())) {
            (row.id, row.rev).hash(&mut digest);
        }
        format!("{:016x}", digest.finish())
    }
}

impl Draft<'_> {
    fn preview(&self) -> Preview {
        let (before, after) = (self.base(), &self.view);
        let forecast = forecast::compare(&before.scene(), &after.scene());
        let checks = check_shifts(before, after);
        let events = &self.history.events;
        let changes =
            || events.iter().flat_map(|event| &event.changes).filter(|c| c.field != "primary");
        Preview {
            version: before.version(),
            events: events.iter().map(|event| event.summary.clone()).collect(),
            changes: changes().take(CHANGES_SHOWN).cloned().collect(),
            change_count: changes().count(),
            cautions: cautions(before, after, &forecast, &checks),
            forecast,
            checks,
        }
    }
}

fn check_shifts(before: &View, after: &View) -> Vec<CheckShift> {
    let mut definitions = BTreeMap::<_, [Option<&StoredCheck>; 2]>::new();
    for (side, view) in [before, after].into_iter().enumerate() {
        for check in view.checks.values() {
            definitions.entry(&check.fields.name).or_default()[side] = Some(check);
        }
    }
    let all = after.agents.values().filter_map(|new| Some((before.agents.get(&new.name)?, new)));
    let all: Vec<_> = all.collect();
    let regrouped: Vec<_> =
        all.iter().copied().filter(|(old, new)| old.group_id != new.group_id).collect();

    let mut shifts = Vec::new();
    for (name, [was, is]) in definitions {
        let mut shift =
            CheckShift { check: name.clone(), gained_by: Vec::new(), lost_by: Vec::new() };
        let is_edited = was.map(|check| check.rev) != is.map(|check| check.rev);
        for (old, new) in if is_edited { &all } else { &regrouped } {
            let ran = was.is_some_and(|check| before.runs(old, check));
            match (ran, is.is_some_and(|check| after.runs(new, check))) {
                (false, true) => shift.gained_by.push(new.name.clone()),
                (true, false) => shift.lost_by.push(new.name.clone()),
                _ => {}
            }
        }
        if !(shift.gained_by.is_empty() && shift.lost_by.is_empty()) {
            shifts.push(shift);
        }
    }
    shifts
}

fn cautions(
    before: &View,
    after: &View,
    forecast: &Forecast,
    checks: &[CheckShift],
) -> Vec<String> {
    let mut cautions = forecast::harms(forecast);
    if forecast.moves.len() > MANY {
        cautions.push(format!(
            "This is a large change: it moves {}.",
            count(forecast.moves.len(), "agent")
        ));
    }
    for group in after.groups.values() {
        let id = Some(group.id);
        let has_server = |view: &View| view.servers.values().any(|server| server.group_id == id);
        if has_server(before)
            && !has_server(after)
            && after.agents.values().any(|a| a.group_id == id)
        {
            cautions.push(format!("The group {} would have no server for its agents.", group.name));
        }
    }
    for check in checks.iter().filter_map(|shift| after.check(&shift.check).ok()) {
        if !after.agents.values().any(|agent| after.runs(agent, check)) {
            cautions.push(format!("The check {} would run on no agent.", check.fields.name));
        }
    }
    let is_held =
        |view: &View| view.rebalance.as_ref().filter(|row| row.pace.paused).map(|row| row.rev);
    if is_held(after) > is_held(before) {
        cautions.push("The rebalance is paused, so nobody moves until it is resumed.".to_owned());
    }
    cautions
}
