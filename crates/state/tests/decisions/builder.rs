//! A cloud that exists only as a state.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use roost_model::{Problem, Time};
use roost_state::rows::Incarnation;
use roost_state::{Commit, Context, Draft, Heartbeats, Plans, State, Undecided, decide};
use uuid::Uuid;

use crate::steps::Step;

#[derive(Default)]
pub struct Cloud {
    pub state: Arc<State>,
    pub now: Time,
    pub plans: Plans,
    /// The servers that show no sign of life.
    pub overdue: BTreeSet<Incarnation>,
}

impl Cloud {
    /// The first server is the master, and each of the agents `web-1` and so on is on its primary.
    pub fn with(servers: &[&'static str], agents: usize) -> Self {
        let (mut cloud, agents) =
            (Self::default(), Vec::from_iter((1..=agents).map(|n| format!("web-{n}"))));
        servers.iter().for_each(|server| drop(cloud.take(&Step::Start(server)).unwrap()));
        cloud.take(&Step::Enrol(agents.clone())).unwrap();
        for agent in agents {
            let primary = &cloud.state.agents[agent.as_str()].failover_list[0];
            let primary = servers.iter().find(|it| primary.as_str() == **it).unwrap();
            cloud.take(&Step::Connect(agent, primary)).unwrap();
        }
        cloud
    }

    /// Decides once, with only the plans that have been made.
    pub fn try_once(&self, step: &Step) -> Result<Commit, Undecided> {
        let heartbeats = Heartbeats {
            own: step.decider(&self.state),
            overdue: self.overdue.clone(),
            ..Heartbeats::default()
        };
        let context = self.context(heartbeats);
        decide(Arc::clone(&self.state), context, |draft| step.run(draft)).map(|((), commit)| commit)
    }

    fn context(&self, heartbeats: Heartbeats) -> Context {
        let (plans, seed) =
            (self.plans.clone(), Uuid::from_u128(self.state.cloud.revision as u128));
        Context {
            now: self.now,
            actor: "test".to_owned(),
            origin: Some("192.0.2.3".to_owned()),
            caller: None,
            heartbeats,
            plans,
            seed,
        }
    }

    /// What a use case that must succeed would answer and change.
    pub fn rehearse<T>(&self, use_case: impl Fn(&mut Draft) -> Result<T, Problem>) -> (T, Commit) {
        loop {
            match decide(Arc::clone(&self.state), self.context(Heartbeats::default()), &use_case) {
                Ok(decided) => return decided,
                Err(Undecided::Refused(problem)) => panic!("{problem}"),
                Err(Undecided::NeedsPlan(request)) => self.plans.make(request),
            }
        }
    }

    /// Runs such a use case a second after the last step, and gives its answer.
    pub fn answer<T>(&mut self, use_case: impl Fn(&mut Draft) -> Result<T, Problem>) -> T {
        self.now = self.now + Duration::from_secs(1);
        let (answer, commit) = self.rehearse(use_case);
        if !commit.is_empty() {
            self.state = commit.after;
        }
        answer
    }

    /// What a step would change.
    pub fn preview(&self, step: &Step) -> Result<Commit, Problem> {
        loop {
            match self.try_once(step) {
                Ok(commit) => return Ok(commit),
                Err(Undecided::Refused(problem)) => return Err(problem),
                Err(Undecided::NeedsPlan(request)) => self.plans.make(request),
            }
        }
    }

    /// Takes a step, a second after the last.
    pub fn take(&mut self, step: &Step) -> Result<Commit, Problem> {
        self.now = self.now + Duration::from_secs(1);
        let commit = self.preview(step)?;
        if !commit.is_empty() {
            self.state = Arc::clone(&commit.after);
        }
        Ok(commit)
    }
}

pub fn kinds(commit: &Commit) -> Vec<String> {
    let kind = |fact| serde_json::to_value(fact).unwrap()["kind"].as_str().unwrap().to_owned();
    commit.facts.iter().map(kind).collect()
}
