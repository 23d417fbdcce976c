//! Sees a drill through to its receipt. All of its state is a row, so whoever is master takes the next
//! step, and it makes no difference which server began it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use roost_engine::drill::{results, tally, verdict};
use roost_model::{DeliveryLedger, DrillAgent, DrillState, EventKind, Mode, Problem, Time};
use roost_store::{DrillRow, Duty, StreamRow};

use crate::Cloud;
use crate::ledger::{Draft, Subject, View};
use crate::operations::return_to_normal;
use crate::trouble::Trouble;
use crate::work::ledger_of;

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// How long a drill waits for the last of its agents to land, and then to come home and deliver.
pub(super) const OVERTIME: Duration = Duration::from_mins(1);

impl Cloud {
    pub(crate) async fn keep_drilling(self: Arc<Self>) {
        let mut trouble = Trouble::with("carry a drill on");
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            let view = self.view();
            if let Some(row) = view.drill.as_ref().filter(|_| self.acting_epoch().is_some()) {
                trouble.note(match row.receipt.released_at {
                    None => self.end_hold(&view, row).await,
                    Some(at) => self.end_drill(&view, row, at + OVERTIME).await,
                });
            }
        }
    }

    async fn end_hold(&self, view: &View, row: &DrillRow) -> Result<(), Problem> {
        if view.interruption(row).is_none() && !view.has_held(row, self.ledger.now()) {
            return Ok(());
        }
        self.step(row, |draft| draft.release(row, draft.view.interruption(row))).await
    }

    async fn end_drill(&self, view: &View, row: &DrillRow, deadline: Time) -> Result<(), Problem> {
        let (store, is_late) = (self.ledger.store(), self.ledger.now() >= deadline);
        let mut agents = row.agents.iter().filter_map(|it| view.agents.get(&it.agent));
        if agents.any(|agent| view.connection(agent).is_none() || view.displaced(agent).is_some())
            && !is_late
        {
            return Ok(());
        }
        let mut row = view.as_it_stands(row);
        let results =
            results(row.baseline, sum_of_ledgers(&store.all_streams().await?, &row.agents));
        if results.spooled > 0 && !is_late {
            return Ok(());
        }
        let name = row.receipt.server.clone();
        let gaps: HashMap<_, _> = store.gaps(&name, row.began_rev).await?.into_iter().collect();
        for DrillAgent { agent, move_ms, .. } in &mut row.agents {
            *move_ms = gaps.get(agent).copied();
        }
        tally(&mut row.receipt, &row.agents);
        (row.receipt.state, row.receipt.summary) = verdict(&row.receipt, results);
        row.receipt.results = Some(results);

        self.step(&row, |draft| {
            let mut row = DrillRow { ended_at: Some(draft.now), ..row.clone() };
            row.receipt.ended_at = row.ended_at;
            let state = row.receipt.state;
            draft.note(Subject::Server(&name), "drill", None, Some(state));
            let event =
                draft.event(EventKind::DrillEnded, format!("The drill of {name} ended: {state}."));
            event.reason = Some(row.receipt.summary.clone());
            draft.put_drill(row);
            Ok(())
        })
        .await
    }

    /// Takes a step in the name of whoever began the drill, unless somebody has taken one since `seen`.
    async fn step(
        &self,
        seen: &DrillRow,
        step: impl FnOnce(&mut Draft) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let draft = self.begin(&seen.receipt.by).await?;
        let is_current = draft.view.drill.as_ref().is_some_and(|row| row.rev == seen.rev);
        draft.conclude(|draft| if is_current { step(draft) } else { Ok(()) }).await
    }
}

impl View {
    /// Why a drill must not hold its server any longer.
    fn interruption(&self, row: &DrillRow) -> Option<String> {
        let name = &row.receipt.server;
        let why = match self.servers.get(name) {
            None => "was removed",
            Some(server) if server.duty == Duty::Normal => "was set to normal by hand",
            Some(_) if !self.is_held_by(row) => "was taken over by an operator, and stays out",
            Some(server) if !server.is_alive() => "really went down",
            Some(_) if self.servers.values().all(|other| other.mode() != Mode::Normal) => {
                "was needed, as no other server was left"
            }
            Some(_) => return None,
        };
        Some(format!("{name} {why}."))
    }

    fn is_held_by(&self, row: &DrillRow) -> bool {
        let duty = self.servers.get(&row.receipt.server).map(|server| &server.duty);
        matches!(duty, Some(Duty::Maintenance(maintenance)) if *maintenance == row.maintenance)
    }

    /// A short hold is drawn out until its agents have landed, or there would be nothing to compare.
    fn has_held(&self, row: &DrillRow, now: Time) -> bool {
        let end = row.receipt.began_at + Duration::from_millis(row.receipt.hold_ms);
        let has_landed = |it: &DrillAgent| it.actual.is_some() || it.predicted.is_none();
        now >= end
            && (now >= end + OVERTIME || self.as_it_stands(row).agents.iter().all(has_landed))
    }
}

impl Draft<'_> {
    /// Writes down where the agents are, and ends the maintenance if it is still the drill's own.
    pub(super) fn release(
        &mut self,
        row: &DrillRow,
        interruption: Option<String>,
    ) -> Result<(), Problem> {
        let mut row = self.view.as_it_stands(row);
        if self.view.is_held_by(&row) {
            return_to_normal(self, &row.receipt.server)?;
        }
        let receipt = &mut row.receipt;
        (receipt.state, receipt.released_at) = (DrillState::Returning, Some(self.now));
        receipt.summary = "The hold is over. Its agents are coming home.".to_owned();
        receipt.interruption = interruption;
        self.put_drill(row);
        Ok(())
    }
}

/// `streams` has each agent's together, and `agents` is in order of name.
pub(super) fn sum_of_ledgers(streams: &[StreamRow], agents: &[DrillAgent]) -> DeliveryLedger {
    let mut sum = DeliveryLedger::default();
    for own in streams.chunk_by(|a, b| a.agent == b.agent) {
        if agents.binary_search_by_key(&&own[0].agent, |it| &it.agent).is_ok() {
            let ledger = ledger_of(own);
            sum.produced += ledger.produced;
            sum.stored += ledger.stored;
            sum.spooled += ledger.spooled;
            sum.dropped += ledger.dropped;
        }
    }
    sum
}
