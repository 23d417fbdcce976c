//! Keeps this server's own row true: it rejoins, settles, finishes its drain and reports on itself.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_engine::liveness::LOOK_INTERVAL;
use roost_engine::steering::settling_time;
use roost_model::words::{count, list, span};
use roost_model::{ClockStep, EventKind, FailoverCause, Problem, ServerName, Setting, Time};
use roost_store::{Duty, Life, Removal, ServerRow};

use crate::Cloud;
use crate::ledger::{Draft, Subject, View};
use crate::trouble::Trouble;

/// Why a server must not run.
#[derive(Debug, thiserror::Error)]
pub enum Expelled {
    #[error(
        "{by} removed {name} from this cloud at {at}; start it with --rejoin if it should join again"
    )]
    Removed { name: ServerName, by: String, at: Time },
    #[error("this process was judged dead, and another has since taken the name {0}")]
    Replaced(ServerName),
}

impl Expelled {
    pub(super) fn by_removal(view: &View, name: &ServerName) -> Option<Self> {
        let Removal { by, at } = view.removed_servers.get(name)?.removed.clone()?;
        Some(Self::Removed { name: name.clone(), by, at })
    }
}

/// What the loop remembers between rounds.
#[derive(Debug)]
struct Memory {
    /// The stint that this server is in, and when it began here.
    stint: Option<(i64, Instant)>,
    looked_for_flight: Instant,
    clock_steps: Vec<ClockStep>,
}

impl Cloud {
    /// Waits until this server has been removed or replaced.
    pub async fn expulsion(&self) -> Expelled {
        let own = self.ledger.store().incarnation();
        let _sender_outlives_this = self
            .ledger
            .subscribe()
            .wait_for(|view| view.incarnation(own).is_none())
            .await
            .map(drop);
        Expelled::by_removal(&self.view(), self.name())
            .unwrap_or(Expelled::Replaced(self.name().clone()))
    }

    pub(super) async fn keep_tending(self: Arc<Self>) {
        let mut trouble = Trouble::with("keep its own record");
        let mut memory =
            Memory { stint: None, looked_for_flight: Instant::now(), clock_steps: Vec::new() };
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            if self.is_healthy() {
                trouble.note(self.tend(&mut memory).await);
            }
        }
    }

    async fn tend(&self, memory: &mut Memory) -> Result<(), Problem> {
        let view = self.view();
        let Some(own) = view.incarnation(self.ledger.store().incarnation()) else { return Ok(()) };
        if !own.is_alive() {
            return self.change(|draft| self.rejoin(draft)).await;
        }

        memory.stint.take_if(|(stint, _)| *stint != own.stint);
        let (_, began) = *memory.stint.get_or_insert((own.stint, Instant::now()));
        if own.settling
            && began.elapsed()
                >= settling_time(self.settings.timing.steady, &own.crashes, own.since)
        {
            self.change_own(|draft, own| draft.put_server(ServerRow { settling: false, ..own }))
                .await?;
        }
        if self.is_drained(&view, own) {
            self.change_own(|draft, own| self.finish_drain(draft, own)).await?;
        }
        if memory.looked_for_flight.elapsed() >= Duration::from_secs(1) {
            memory.looked_for_flight = Instant::now();
            if deserters(&view, own, self.ledger.now()).is_some() {
                self.change_own(record_desertion).await?;
            }
        }
        memory.clock_steps.extend(self.vitals.take_clock_steps());
        if !memory.clock_steps.is_empty() {
            self.change_own(|draft, own| record_clock_steps(draft, own, &memory.clock_steps))
                .await?;
            memory.clock_steps.clear();
        }
        Ok(())
    }

    async fn change_own(&self, edit: impl FnOnce(&mut Draft, ServerRow)) -> Result<(), Problem> {
        self.change(|draft| {
            if let Some(own) = draft.own_server() {
                edit(draft, own);
            }
            Ok(())
        })
        .await
    }

    fn rejoin(&self, draft: &mut Draft) -> Result<(), Problem> {
        let own = draft.view.incarnation(self.ledger.store().incarnation());
        if let Some(judged) = own.filter(|own| !own.is_alive()).cloned() {
            let revived = draft.revive(judged);
            draft.put_server(revived);
            let event = draft
                .event(EventKind::ServerStarted, format!("{} rejoined the cloud.", self.name()));
            event.reason =
                Some("It had been judged dead, but its process was still running.".to_owned());
        }
        Ok(())
    }

    fn is_drained(&self, view: &View, own: &ServerRow) -> bool {
        let drain = view.drain_of(own, self.ledger.now(), view.setting(Setting::AgentGrace));
        drain.is_some_and(|drain| drain.progress.moved == drain.progress.total)
            && self.hub.attached() == 0
    }

    fn finish_drain(&self, draft: &mut Draft, own: ServerRow) {
        let Duty::Draining { then, .. } = own.duty.clone() else { return };
        let lost = draft.view.links().filter(|(_, link)| {
            link.server == own.name
                && link.end.is_some_and(|end| !end.stopped && end.at >= then.since)
        });
        let summary = match list(lost.map(|(agent, _)| &agent.name)) {
            none if none.is_empty() => format!("{} is drained, and in maintenance.", own.name),
            lost => {
                format!("{} is in maintenance. Its drain gave up on {lost}, now down.", own.name)
            }
        };
        let reason = then.reason.clone();
        draft.actor = then.by.clone();
        draft.put_server(ServerRow { duty: Duty::Maintenance(then), ..own });
        draft.event(EventKind::MaintenanceStarted, summary).reason = reason;
    }
}

/// How many agents fled a server that lives, if that was most of them, and long enough ago that a verdict
/// would have come by now.
fn deserters(view: &View, own: &ServerRow, now: Time) -> Option<usize> {
    let settled = now - own.lease();
    let fled: Vec<_> = view
        .fled_from(own, settled - Duration::from_secs(5))
        .filter(|link| link.server != own.name)
        .collect();
    let is_most = fled.iter().any(|link| link.since < settled) && fled.len() > view.open_links(own);
    (is_most && own.life == Life::Up && own.duty == Duty::Normal).then_some(fled.len())
}

fn record_desertion(draft: &mut Draft, own: ServerRow) {
    let Some(fled) = deserters(&draft.view, &own, draft.now) else { return };
    draft.note(Subject::Server(&own.name), "agents lost", None, Some(fled));
    let summary = format!(
        "{} lost {} to a failover, though it kept running.",
        own.name,
        count(fled, "agent")
    );
    draft.event(EventKind::ServerUnreachable, summary);
    draft.record_failover(&own, FailoverCause::Unreachable);
    draft.put_server(ServerRow { stint: own.stint + 1, ..own });
}

fn record_clock_steps(draft: &mut Draft, mut own: ServerRow, steps: &[ClockStep]) {
    for step in steps {
        super::remember(&mut own.clock_steps, *step);
        let size = span(Duration::from_millis(step.by_ms.unsigned_abs()));
        let jump = format!("{size} {}", if step.by_ms < 0 { "back" } else { "forward" });
        draft.note(Subject::Server(&own.name), "clock", None, Some(&jump));
        draft.event(EventKind::ClockStepped, format!("{}'s clock stepped {jump}.", own.name));
    }
    draft.put_server(own);
}
