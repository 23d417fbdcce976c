//! Begins drills, stops them, and reads their receipts.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use roost_engine::drill::tally;
use roost_engine::forecast;
use roost_model::action::{self, Action};
use roost_model::words::span;
use roost_model::{
    Caller, Drill, DrillAgent, DrillState, EventKind, Intent, NewDrill, Page, Paging, Problem,
    Relocation, ServerPatch,
};
use roost_store::{AgentRow, DrillRow, Duty};

use super::receipt::{OVERTIME, sum_of_ledgers};
use crate::Cloud;
use crate::ledger::{Subject, View};

const USUAL_HOLD_MS: u64 = 10_000;
const HOLD_MS: RangeInclusive<u64> = 1_000..=3_600_000;

impl Cloud {
    pub async fn begin_drill(&self, caller: &Caller, request: NewDrill) -> Result<Drill, Problem> {
        Action::Drill.allow(caller.role)?;
        let (name, hold_ms) = (&request.server, request.hold_ms.unwrap_or(USUAL_HOLD_MS));
        if !HOLD_MS.contains(&hold_ms) {
            return Err(Problem::of_field("hold_ms", "must be from a second to an hour"));
        }
        let hold = Duration::from_millis(hold_ms);
        let streams = self.ledger.store().all_streams().await?;

        self.change_for(caller, |draft| {
            if let Some(running) = &draft.view.drill {
                let other = &running.receipt.server;
                return Err(Problem::conflict(format!(
                    "A drill of {other} is running. Wait for it."
                )));
            }
            self.permitted(draft, name, action::drill)?;
            let scene = draft.view.scene();
            let forecast = forecast::compare(&scene, &scene.without(|server| server == name));
            if !request.force && !forecast.is_bearable() {
                return Err(Problem::needs_force(forecast::harms(&forecast).join(" ")));
            }
            let own = forecast.moves.into_iter().filter(|it| it.from.as_ref() == Some(name));
            let predict = |Relocation { agent, to, .. }| DrillAgent {
                agent,
                predicted: to,
                actual: None,
                move_ms: None,
            };
            let agents: Vec<_> = own.map(predict).collect();

            draft.note(Subject::Server(name), "drill", None, Some(span(hold)));
            let id = draft.event(EventKind::DrillStarted, format!("A drill of {name} began.")).id;
            let patch = ServerPatch {
                mode: Some(Intent::Maintenance),
                reason: Some(format!("Drill {id}")),
                // Past this, no master has been there to end it, and that deserves the alert.
                expected_end: Some(draft.now + hold + 2 * OVERTIME),
                ..ServerPatch::default()
            };
            self.enter_maintenance(draft, name, &patch)?;
            let Duty::Maintenance(maintenance) = draft.view.server(name)?.duty.clone() else {
                return Err(Problem::conflict(format!("{name} did not enter maintenance.")));
            };

            let mut receipt = Drill {
                id,
                server: name.clone(),
                by: draft.actor.clone(),
                state: DrillState::Holding,
                summary: format!("{name} is in maintenance for {}, unannounced.", span(hold)),
                began_at: draft.now,
                hold_ms,
                released_at: None,
                ended_at: None,
                interruption: None,
                agent_count: 0,
                as_predicted: 0,
                landings: Vec::new(),
                median_move_ms: None,
                worst_move_ms: None,
                returned: 0,
                results: None,
            };
            tally(&mut receipt, &agents);
            draft.put_drill(DrillRow {
                id,
                receipt: receipt.clone(),
                baseline: sum_of_ledgers(&streams, &agents),
                began_rev: draft.view.cloud.revision,
                ended_at: None,
                rev: 0,
                agents,
                maintenance,
            });
            Ok(receipt)
        })
        .await
    }

    /// Brings the server back at once. The drill still leaves its receipt.
    pub async fn stop_drill(&self, caller: &Caller, id: i64) -> Result<Drill, Problem> {
        Action::Drill.allow(caller.role)?;
        self.change_for(caller, |draft| match draft.view.drill.clone() {
            Some(row) if row.id == id && row.receipt.state == DrillState::Holding => {
                draft.release(&row, Some(format!("{} stopped it.", caller.name)))
            }
            _ => Err(Problem::conflict(format!("Drill {id} is not holding a server."))),
        })
        .await?;
        self.drill(id).await
    }

    /// The drills, newest first.
    pub async fn drills(&self, paging: Paging) -> Result<Page<Drill>, Problem> {
        let (stored, view) = (self.ledger.store().drills(paging).await?, self.view());
        Ok(stored.map(|drill| match view.drill.as_ref().filter(|row| row.id == drill.id) {
            Some(running) => view.as_it_stands(running).receipt,
            None => drill,
        }))
    }

    pub async fn drill(&self, id: i64) -> Result<Drill, Problem> {
        Ok(self.drill_row(id).await?.receipt)
    }

    /// A drill's agents, with those that did not land as predicted first.
    pub async fn drill_agents(&self, id: i64, paging: Paging) -> Result<Page<DrillAgent>, Problem> {
        let mut agents = self.drill_row(id).await?.agents;
        agents.sort_by_key(|agent| agent.actual == agent.predicted);
        Ok(paging.cut(agents))
    }

    async fn drill_row(&self, id: i64) -> Result<DrillRow, Problem> {
        let view = self.view();
        if let Some(running) = view.drill.as_ref().filter(|row| row.id == id) {
            return Ok(view.as_it_stands(running));
        }
        let missing =
            || Problem::not_found(format!("There is no drill {id}; it may be past the retention."));
        self.ledger.store().drill(id).await?.ok_or_else(missing)
    }
}

impl View {
    /// A running drill, with where its agents are now.
    pub(super) fn as_it_stands(&self, row: &DrillRow) -> DrillRow {
        let mut row = row.clone();
        if row.receipt.state == DrillState::Holding {
            for DrillAgent { agent, actual, .. } in &mut row.agents {
                let link = self.agents.get(agent).and_then(|agent| self.connection(agent));
                *actual = link.map(|link| link.server.clone());
            }
            tally(&mut row.receipt, &row.agents);
        } else {
            let agents = row.agents.iter().filter_map(|it| self.agents.get(&it.agent));
            let is_back = |agent: &&Arc<AgentRow>| {
                let server = self.connection(agent).map(|link| &link.server);
                server.is_some()
                    && (server == Some(&row.receipt.server)
                        || server == agent.failover_list.first())
            };
            row.receipt.returned = agents.filter(is_back).count();
        }
        row
    }
}
