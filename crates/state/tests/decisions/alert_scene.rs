//! A cloud with alerts, for the tests of incidents.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use roost_engine::alerting::ConditionTimer;
use roost_model::{AlertSubject, AlertsHandled, CheckStatus, Notice, Time};
use roost_state::alerting::{
    AlertRound, StoredTroubles, find_conditions, put_destination, put_rule, raise_alerts,
};
use roost_state::incidents::{describe_audience, handle_alerts};
use roost_state::links::record_links;
use roost_state::rows::{LatestRow, NotificationRow, SeverityChangeRow};
use roost_state::{Context, Heartbeats, decide};
use serde_json::{Value, from_value, json};

use crate::builder::Cloud;
use crate::steps::{admin, latest, link_facts, name};

/// A cloud whose master raises alerts once a second. The first third of its agents has `dc=east`.
pub struct Scene {
    pub cloud: Cloud,
    pub timer: ConditionTimer<AlertSubject>,
    /// The agents whose check `all` is failing, with its status and since when.
    pub failing: Vec<(usize, CheckStatus, Time)>,
    pub outbox: Vec<NotificationRow>,
    pub severity_changes: Vec<SeverityChangeRow>,
}

impl Scene {
    pub fn new(servers: &[&'static str], agents: usize) -> Self {
        let cloud = Cloud::with(servers, agents);
        let mut scene = Self {
            cloud,
            timer: ConditionTimer::default(),
            failing: Vec::new(),
            outbox: Vec::new(),
            severity_changes: Vec::new(),
        };
        scene.report(1..=agents / 3, "east", None);
        scene.report(agents / 3 + 1..=agents, "west", None);
        let check = json!({"kind": "host", "interval_ms": 1_000});
        scene.cloud.answer(|draft| {
            roost_state::checks::put_check(
                draft,
                &name("all"),
                from_value(check.clone()).unwrap(),
                false,
            )
        });
        scene.rule("pagerduty", json!({}));
        scene
    }

    /// Has each agent's server record its label, and with an `end` the loss of its link, all at one time.
    pub fn report(
        &mut self,
        agents: RangeInclusive<usize>,
        dc: &str,
        end: Option<roost_state::links::End>,
    ) {
        for number in agents {
            let state = Arc::clone(&self.cloud.state);
            let row = &state.agents[format!("web-{number}").as_str()];
            let link = row.link.as_ref().unwrap();
            let mut facts =
                link_facts(row, link.number + u64::from(end.is_none()), end, self.cloud.now);
            facts.labels = from_value(json!({"dc": dc, "env": "prod"})).unwrap();
            let heartbeats = Heartbeats {
                own: Some(state.servers[&link.server].incarnation),
                ..Heartbeats::default()
            };
            let context = Context { now: self.cloud.now, heartbeats, ..Context::default() };
            self.cloud.state =
                decide(state, context, |draft| record_links(draft, vec![facts])).unwrap().1.after;
        }
    }

    pub fn cut_off(&mut self, agents: RangeInclusive<usize>, dc: &str) {
        self.report(agents, dc, Some(roost_state::links::End::Lost));
    }

    /// A destination of a kind and a rule for it, both named after that kind. Nothing here sends.
    pub fn rule(&mut self, kind: &str, mut rule: Value) {
        let destination = json!({"kind": kind, "url": "http://127.0.0.1:1/", "secret": "key"});
        rule["destination"] = kind.into();
        self.cloud.answer(|draft| {
            put_destination(
                draft,
                &admin(),
                &name(kind),
                from_value(destination.clone()).unwrap(),
                false,
            )?;
            put_rule(draft, &admin(), &name(kind), from_value(rule.clone()).unwrap(), false)
        });
    }

    pub fn fail(&mut self, agent: usize, status: CheckStatus) {
        self.failing.retain(|(other, ..)| *other != agent);
        self.failing.push((agent, status, self.cloud.now));
    }

    pub fn results(&self) -> Vec<LatestRow> {
        let row = |&(agent, status, since): &(usize, CheckStatus, Time)| {
            let first = latest(&format!("web-{agent}"), "all", status, "full", self.cloud.now);
            LatestRow { failures: 3, since, ..first }
        };
        self.failing.iter().map(row).collect()
    }

    pub fn run(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.cloud.now = self.cloud.now + Duration::from_secs(1);
            let (state, uptime) = (&self.cloud.state, self.cloud.now.since(Time::default()));
            let stored =
                Some(StoredTroubles { results: self.results(), ..StoredTroubles::default() });
            let conditions = find_conditions(
                state,
                self.cloud.now,
                &Heartbeats::default(),
                stored,
                None,
                Vec::new(),
            );
            self.timer
                .observe(uptime, conditions.iter().map(|(subject, it)| (subject, it.trigger)));
            let round = AlertRound {
                checks_rev: state.checks_rev,
                conditions: &conditions,
                timer: &self.timer,
                uptime,
                unstored: None,
            };
            let ((), commit) = self.cloud.rehearse(|draft| raise_alerts(draft, &round));
            if !commit.is_empty() {
                self.cloud.state = commit.after;
                self.outbox.extend(commit.history.notifications);
                self.severity_changes.extend(commit.history.severity_changes);
            }
        }
    }

    pub fn handle(&mut self, request: Value) -> AlertsHandled {
        self.cloud.answer(|draft| handle_alerts(draft, &from_value(request.clone()).unwrap()))
    }

    pub fn sent(&self, rule: &str) -> Vec<&Notice> {
        self.outbox.iter().filter(|row| row.rule == rule).map(|row| &row.notice).collect()
    }

    pub fn said(&self, rule: &str) -> Vec<String> {
        self.sent(rule).iter().map(|it| format!("{} {}", it.verb(), it.severity)).collect()
    }

    pub fn pages(&self) -> Vec<&str> {
        self.sent("pagerduty").iter().map(|it| it.summary.as_str()).collect()
    }

    pub fn reason_for_silence(&self, agent: &str) -> Option<String> {
        let state = &self.cloud.state;
        let alert = state.open_alerts().find(|it| it.subject.agent == Some(name(agent))).unwrap();
        describe_audience(state, alert, self.outbox.clone(), &admin(), self.cloud.now).silence
    }
}
