//! Pausing, resuming, metering and cancelling drains and rebalances.

use std::sync::Arc;
use std::time::Duration;

use roost_model::action::Action;
use roost_model::layout::Layout;
use roost_model::words::count;
use roost_model::{Caller, EventKind, Outcome, PacePatch, Problem, Rebalance, Server, ServerName};
use roost_store::{AgentRow, Duty, RebalanceRow, ServerRow};

use super::return_to_normal;
use crate::Cloud;
use crate::ledger::{Draft, Subject, View};
use crate::trouble::Trouble;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

impl Cloud {
    pub async fn pace_drain(
        &self,
        caller: &Caller,
        name: &ServerName,
        patch: PacePatch,
    ) -> Result<Server, Problem> {
        Action::ChangeMode.allow(caller.role)?;
        self.change_for(caller, |draft| {
            let server = draft.view.server(name)?.clone();
            let Duty::Draining { then, total, pace: before } = server.duty.clone() else {
                return Err(not_draining(name));
            };
            let pace = before.patched(patch);
            if pace != before {
                draft
                    .put_server(ServerRow { duty: Duty::Draining { then, total, pace }, ..server });
                draft.note(Subject::Server(name), "drain", Some(before), Some(pace));
                draft.event(EventKind::PaceChanged, format!("{name}'s drain is {pace}."));
            }
            Ok(())
        })
        .await?;
        self.server(name)
    }

    /// Unlike a return to normal, this does not end the maintenance of a drain that has just finished.
    pub async fn cancel_drain(
        &self,
        caller: &Caller,
        name: &ServerName,
    ) -> Result<Server, Problem> {
        Action::ChangeMode.allow(caller.role)?;
        self.change_for(caller, |draft| match draft.view.server(name)?.duty {
            Duty::Draining { .. } => return_to_normal(draft, name),
            Duty::Normal | Duty::Maintenance(_) => Err(not_draining(name)),
        })
        .await?;
        self.server(name)
    }

    pub async fn pace_rebalance(
        &self,
        caller: &Caller,
        patch: PacePatch,
    ) -> Result<Rebalance, Problem> {
        Action::Rebalance.allow(caller.role)?;
        self.change_for(caller, |draft| {
            let row = draft.view.unfinished_rebalance().ok_or_else(no_rebalance)?.clone();
            let (before, pace) = (row.pace, row.pace.patched(patch));
            if pace != before {
                draft.put_rebalance(RebalanceRow { pace, ..row });
                draft.note(Subject::Cloud, "rebalance", Some(before), Some(pace));
                draft.event(EventKind::PaceChanged, format!("The rebalance is {pace}."));
            }
            draft.view.describe_rebalance(draft.now).ok_or_else(no_rebalance)
        })
        .await
    }

    /// Each agent that has not been told to move gets its present server as its primary.
    pub async fn cancel_rebalance(&self, caller: &Caller) -> Result<Outcome, Problem> {
        Action::Rebalance.allow(caller.role)?;
        self.change_for(caller, |draft| {
            draft.view.unfinished_rebalance().ok_or_else(no_rebalance)?;
            let untold = draft.view.unbalanced().filter(|(_, link)| link.ordered_at.is_none());
            let staying: Vec<_> =
                untold.map(|(agent, link)| (agent.clone(), link.server.clone())).collect();
            let summary = format!(
                "Cancelled the rebalance, with {} left unmoved until the lists are next planned.",
                count(staying.len(), "agent")
            );
            for (agent, server) in staying {
                let primary = agent.failover_list.first();
                draft.note(Subject::Agent(&agent.name), "primary", primary, Some(&server));
                let mut failover_list = agent.failover_list.clone();
                failover_list.sort_by_key(|other| *other != server);
                draft.put_agent(AgentRow { failover_list, ..agent });
            }
            draft.put_rebalance(RebalanceRow::default());
            let outcome = draft.outcome(EventKind::RebalanceCancelled, summary.clone());
            Ok(Outcome { summary, ..outcome })
        })
        .await
    }

    /// The master forgets a rebalance that is done, so that its pace holds for no later move of its agents.
    pub(crate) async fn keep_closing_rebalances(self: Arc<Self>) {
        let mut trouble = Trouble::with("close a rebalance");
        let is_done =
            |view: &View| view.rebalance.is_some() && view.unfinished_rebalance().is_none();
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            if self.acting_epoch().is_some() && is_done(&self.view()) {
                let closed = self.change(|draft| {
                    if is_done(&draft.view) {
                        draft.put_rebalance(RebalanceRow::default());
                    }
                    Ok(())
                });
                trouble.note(closed.await);
            }
        }
    }
}

impl View {
    fn unfinished_rebalance(&self) -> Option<&RebalanceRow> {
        self.rebalance.as_deref().filter(|_| self.unbalanced().next().is_some())
    }
}

impl Draft<'_> {
    /// Puts the agents that must move to another primary than they had `before` into the rebalance, or
    /// into a new one.
    pub(crate) fn add_to_rebalance(&mut self, before: &Layout) {
        let must_move = |agent: &AgentRow, list: &[ServerName]| {
            agent.failover_list.first() != list.first() && self.view.displaced(agent).is_some()
        };
        let movers = before.agents.iter().filter(|slot| {
            self.view
                .agents
                .get(&slot.name)
                .is_some_and(|agent| must_move(agent, &slot.failover_list))
        });
        let movers: Vec<_> = movers.map(|slot| slot.name.clone()).collect();
        if movers.is_empty() {
            return;
        }
        // One change can plan more than once.
        let own = self.view.rebalance.as_deref().filter(|row| row.rev == self.view.cloud.revision);
        let running = own.or_else(|| self.base().unfinished_rebalance());
        let mut row = running.cloned().unwrap_or_else(|| RebalanceRow {
            started_by: self.actor.clone(),
            since: self.now,
            ..RebalanceRow::default()
        });
        row.agents.extend(movers);
        self.put_rebalance(row);
    }

    /// Sets the rate of the rebalance, if this change began it or added to it.
    pub(crate) fn meter_rebalance(&mut self, per_minute: Option<u32>) {
        let revision = self.view.cloud.revision;
        if let Some(row) = self.view.rebalance.as_deref().filter(|row| row.rev == revision).cloned()
        {
            self.put_rebalance(RebalanceRow { pace: row.pace.at(per_minute), ..row });
        }
    }
}

fn not_draining(name: &ServerName) -> Problem {
    Problem::conflict(format!("{name} is not draining."))
}

fn no_rebalance() -> Problem {
    Problem::conflict("No rebalance is under way.")
}
