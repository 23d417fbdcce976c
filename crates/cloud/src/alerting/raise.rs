//! The master's round: it applies windows, finds what is wrong, and opens and resolves alerts.

use std::time::{Duration, Instant};

use roost_engine::alerting::ConditionTimer;
use roost_model::words::count;
use roost_model::{AgentName, AlertSubject, Problem, Time};
use roost_state::Draft;
use roost_state::alerting::{
    AFTERMATH, AlertRound, StoredTroubles, apply_windows, find_conditions, notify_for_sites,
    raise_alerts, shared_monitors,
};
use roost_state::rows::{LatestRow, ToldFields};
use roost_store::{Result, outbox, results};

use super::emergency::UnstoredAlert;
use crate::node::{Node, promptly};
use crate::sites::Contacts;
use crate::storage::StorageHealth;
use crate::supervisor::{Job, Round, Work, worker};

/// The longest time between two searches for overdue results. A check that runs more often shortens it.
const OVERDUE_SEARCH: Duration = Duration::from_secs(10);

/// A storm takes many commits. They follow each other at once for this long, and then it looks again.
const FINDINGS_LAST: Duration = Duration::from_secs(2);

worker! {
    Alerter { node: Node, storage: StorageHealth, contacts: Contacts, unstored_alert: UnstoredAlert }
}

/// A master's unbroken watch. An outage ends it, as does the end of the term.
#[derive(Debug)]
pub struct AlertWatch {
    epoch: i64,
    began: Time,
    timer: ConditionTimer<AlertSubject>,
    overdue: Overdue,
}

/// No write tells of a result that fails to come, so all of them are looked at now and then. In between, only
/// the agents that were overdue at the last look are.
#[derive(Debug, Default)]
struct Overdue {
    searched_at: Time,
    agents: Vec<AgentName>,
}

impl Work for Alerter {
    const JOB: Job = Job::new("alerts", "raise alerts", Duration::from_millis(500));
    type Memory = Option<AlertWatch>;

    async fn round(&self, watch: &mut Self::Memory) -> Round {
        let (node, round_began) = (&self.node, Instant::now());
        let epoch = node.acting_epoch().filter(|_| node.is_healthy());
        watch.take_if(|watch| Some(watch.epoch) != epoch);
        let Some(epoch) = epoch else {
            self.storage.note_alerting(round_began, None);
            return Ok(None);
        };
        let kept = watch.get_or_insert_with(|| AlertWatch {
            epoch,
            began: node.now(),
            timer: ConditionTimer::default(),
            overdue: Overdue::default(),
        });
        let outcome = self.raise(kept).await;
        watch.take_if(|_| outcome.is_err());
        let outcome = outcome.flatten();
        let failure = outcome.as_ref().err().filter(|_| node.is_healthy());
        self.storage.note_alerting(round_began, failure.map(ToString::to_string));
        outcome?;
        Ok(Some(format!("It has {}.", count(node.state().open_alerts().count(), "open alert"))))
    }
}

impl Alerter {
    /// The inner error is that of a table which could not be read. The round has done without it.
    async fn raise(&self, watch: &mut AlertWatch) -> Result<Result<(), Problem>, Problem> {
        let (node, &mut AlertWatch { epoch, began, ref mut timer, ref mut overdue }) =
            (&self.node, watch);
        node.converge_as_master(epoch, apply_windows).await?;

        let checks_rev = node.state().checks_rev;
        let (stored, unread) = match promptly(self.stored_troubles(overdue)).await {
            Ok(stored) => (Some(stored), Ok(())),
            Err(error) => (None, Err(error.into())),
        };
        // If that waited out an outage, what was read before it is no evidence of how things are.
        if !node.is_healthy() {
            return Err(Problem::unavailable("the database was away"));
        }
        let (state, uptime, heartbeats) =
            (node.state(), node.own_heartbeats.uptime(), node.journal.heartbeats());
        let peers = self.contacts.describe_peers(&state);
        let now = node.now();
        let mut conditions =
            find_conditions(&state, now, &heartbeats, stored, self.storage.finding(), peers);
        timer.observe(
            uptime,
            conditions.iter().map(|(subject, condition)| (subject, condition.trigger)),
        );

        // What has no beginning of its own began when it was first seen, which is before its grace.
        for (subject, condition) in conditions.iter_mut().filter(|(_, it)| it.began == now) {
            condition.began = now - timer.age(subject, uptime);
        }

        let unstored = self.unstored_alert.get();
        let findings = AlertRound { checks_rev, conditions: &conditions, timer, uptime, unstored };
        let (raise, raising) = (|draft: &mut Draft| raise_alerts(draft, &findings), Instant::now());
        while node.converge_as_master(epoch, raise).await?.is_some()
            && raising.elapsed() < FINDINGS_LAST
        {}
        self.notify_for_sites(epoch, began).await.map(|()| unread)
    }

    async fn stored_troubles(&self, overdue: &mut Overdue) -> Result<StoredTroubles> {
        let (store, now, state) = (self.node.store(), self.node.now(), self.node.state());
        let on_agents = state.checks.values().filter(|it| !it.is_monitor()).map(|it| &it.fields);
        let pause =
            on_agents.clone().map(|it| it.spec.interval()).fold(OVERDUE_SEARCH, Duration::min);
        let stale_before =
            Vec::from_iter(on_agents.map(|it| (it.name.clone(), now - it.spec.result_lifetime())));
        let is_due = !(overdue.searched_at..overdue.searched_at + pause).contains(&now);
        let mut results =
            results::overdue(store, &stale_before, (!is_due).then_some(&overdue.agents)).await?;
        // The last result of a check that no longer picks its agent stays overdue, and is no reason to look again.
        let awaited = |row: &LatestRow| {
            let (agent, check) =
                (state.agents.get(&row.agent)?, state.check(&row.check_name).ok()?);
            state.connection(agent).filter(|_| state.runs(agent, check)).map(|_| row.agent.clone())
        };
        overdue.agents = results.iter().filter_map(awaited).collect();
        if is_due {
            overdue.searched_at = now;
        }
        results.extend(results::troubles(store).await?);
        Ok(StoredTroubles {
            results,
            dropping_agents: results::dropping_agents(store, now - AFTERMATH).await?,
            receivers: outbox::receiver_failures(store).await?,
        })
    }

    /// The master has been watching without a break since `began`.
    async fn notify_for_sites(&self, epoch: i64, began: Time) -> Result<(), Problem> {
        let state = self.node.state();
        if shared_monitors(&state).is_empty() {
            return Ok(());
        }
        let mut sent = Vec::new();
        for (id, told) in state.objects::<ToldFields>() {
            if let Some(queued) = told.last.queued.filter(|queued| queued.site == state.cloud.id)
                && !outbox::is_pending(self.node.store(), queued, told.last.notice.alert_id).await?
            {
                sent.push((id, told));
            }
        }
        let contact = self.contacts.snapshot(&self.node);
        let notify = |draft: &mut Draft| notify_for_sites(draft, &sent, &contact, began);
        self.node.converge_as_master(epoch, notify).await.map(drop)
    }
}
