//! A change in the making: the state as it will be, and the changes and events that get it there.

mod actor;
mod authoring;
mod events;

pub use self::actor::Actor;
pub use self::events::{HELD_BY_PAUSE, Subject, checked_reason, unchanged};

use std::sync::Arc;

use roost_model::{ActorKind, AgentName, Caller, Fact, FieldChange, Problem, Time};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::change::{AgentChange, Change};
use crate::facts::facts_of;
use crate::heartbeats::Heartbeats;
use crate::outages::former_agent;
use crate::plans::{Plan, PlanRequest, Plans};
use crate::rows::{
    AgentRow, History, ModeChangeRow, MonitorChangeRow, MonitorRow, Removal, RevokedAgentRow,
    ServerRow, SeverityChangeRow,
};
use crate::state::State;

/// All that a decision knows besides the state and the request.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub now: Time,
    pub actor: String,
    /// Where the actor is, if that is a user or a token.
    pub origin: Option<String>,
    /// That user or token, whose groups limit what may be changed.
    pub caller: Option<Caller>,
    pub heartbeats: Heartbeats,
    pub plans: Plans,
    /// New ids follow from this, so that a decision which is run again finds its plan.
    pub seed: Uuid,
}

/// What a use case edits. Each change is applied at once, so later steps see the earlier.
#[derive(Debug)]
pub struct Draft {
    pub now: Time,
    pub actor: String,
    pub(crate) origin: Option<String>,
    /// The user or the token that is acting, by name.
    acting: Option<(String, ActorKind)>,
    /// The caller, if that is an operator of only some groups.
    pub(crate) limited: Option<Caller>,
    pub(crate) heartbeats: Heartbeats,
    pub(crate) history: History,
    base: Arc<State>,
    state: State,
    changes: Vec<Change>,
    facts: Vec<Fact>,
    /// Noted since the last event, and part of the next.
    notes: Vec<FieldChange>,
    plans: Plans,
    pub(crate) is_planned: bool,
    pub(crate) missing_plan: Option<PlanRequest>,
    last_id: Uuid,
}

/// What a decision comes to. The journal stores it, and a preview only looks at it.
#[derive(Debug)]
pub struct Commit {
    pub at: Time,
    pub actor: String,
    pub origin: Option<String>,
    pub before: Arc<State>,
    pub after: Arc<State>,
    pub changes: Vec<Change>,
    /// The changes as the API shows them.
    pub facts: Vec<Fact>,
    pub history: History,
    /// It holds lists that the planner made.
    pub is_planned: bool,
}

impl Commit {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
            && self.history.events.is_empty()
            && self.history.notifications.is_empty()
    }
}

fn acting(Caller { name, user, token, .. }: Caller) -> Option<(String, ActorKind)> {
    let kind = user.map(|_| ActorKind::User).or(token.map(|_| ActorKind::Token))?;
    Some((name, kind))
}

impl Draft {
    pub(crate) fn new(
        base: Arc<State>,
        Context { now, actor, origin, caller, heartbeats, plans, seed }: Context,
        limited: Option<Caller>,
    ) -> Self {
        let mut state = State::clone(&base);
        state.cloud.revision += 1;
        let (history, changes, facts, notes, is_planned, missing_plan) = Default::default();
        Self {
            now,
            actor,
            origin,
            acting: caller.and_then(acting),
            limited,
            heartbeats,
            history,
            base,
            state,
            changes,
            facts,
            notes,
            plans,
            is_planned,
            missing_plan,
            last_id: seed,
        }
    }

    /// Makes this the work of a user who was not known when it began, because they are only now signing in.
    pub(crate) fn act_as(&mut self, user: &Caller) {
        self.actor.clone_from(&user.name);
        self.acting = acting(user.clone());
    }

    pub(crate) fn finish(mut self) -> Commit {
        if let Some((name, kind)) = &self.acting {
            // A use case may record an event in another's name, such as that of whoever began a drill.
            let events = self.history.events.iter_mut();
            for event in events.filter(|it| it.actor.eq_ignore_ascii_case(name)) {
                event.actor_kind = Some(*kind);
            }
        }
        let Self { now, actor, origin, base, state, changes, facts, history, is_planned, .. } =
            self;
        Commit {
            at: now,
            actor,
            origin,
            before: base,
            after: state.finish(),
            changes,
            facts,
            history,
            is_planned,
        }
    }

    /// The state with the changes so far.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The state as it was before them.
    pub(crate) fn base(&self) -> &State {
        &self.base
    }

    pub(crate) fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The revision that this will have.
    pub(crate) fn revision(&self) -> i64 {
        self.state.cloud.revision
    }

    /// An id for something new. A decision that is run again draws the same ones.
    pub(crate) fn new_id(&mut self) -> Uuid {
        let digest = Sha256::digest(self.last_id);
        self.last_id =
            uuid::Builder::from_random_bytes(std::array::from_fn(|at| digest[at])).into_uuid();
        self.last_id
    }

    pub(crate) fn apply(&mut self, change: impl Into<Change>) {
        let mut change = change.into();
        change.stamp(self.revision());
        self.facts.extend(facts_of(&self.state, &change));
        self.keep_what_is_replaced(&change);
        self.state.apply(&change);
        self.changes.push(change);
    }

    /// Adds to the history what a change takes from the state, and availability still needs.
    fn keep_what_is_replaced(&mut self, change: &Change) {
        match change {
            Change::AgentRemoved(row) => {
                self.history.former_agents.extend(former_agent(&self.state, &row.name, self.now));
            }
            Change::Alert(row) => {
                let before = self.state.alerts.get(&row.id).map(|it| it.severity);
                if let Some(was) = before.filter(|was| *was != row.severity) {
                    let (alert, rev, at) = (row.id, self.revision(), self.now);
                    self.history.severity_changes.push(SeverityChangeRow { alert, rev, at, was });
                }
            }
            _ => {}
        }
    }

    pub(crate) fn change_agent(&mut self, name: &AgentName, change: AgentChange) {
        self.apply(Change::Agent(name.clone(), change));
    }

    /// The plan of the fleet as it is now. If none has been made, the decision ends and asks for it.
    pub(crate) fn plan(&mut self) -> Result<Arc<Plan>, Problem> {
        let request = PlanRequest::new(&self.state);
        self.plans.find(&request).ok_or_else(|| {
            self.missing_plan = Some(request);
            Problem::unavailable("The failover lists have yet to be planned.")
        })
    }

    /// Writes a server. If that changes its mode, it is noted as having done so now.
    pub(crate) fn put_server(&mut self, row: ServerRow) {
        self.put_server_as_of(row, self.now);
    }

    pub(crate) fn put_server_as_of(&mut self, mut row: ServerRow, at: Time) {
        row.rev = self.revision();
        let known = self.state.servers.get(&row.name);
        let (before, was_planned) = known.map(|it| (it.mode(), it.is_out_by_plan())).unzip();
        let (mode, planned) = (row.mode(), row.is_out_by_plan());
        if before != Some(mode) {
            row.since = at;
            self.note(Subject::Server(&row.name), "mode", before, Some(mode));
        }
        if (before, was_planned) != (Some(mode), Some(planned)) {
            let (server, rev) = (row.name.clone(), row.rev);
            self.history.mode_changes.retain(|change| change.server != server);
            self.history.mode_changes.push(ModeChangeRow { server, rev, at, mode, planned });
        }
        self.apply(row);
    }

    /// Writes a monitor, and adds a new epoch or status to its history.
    pub(crate) fn put_monitor(&mut self, mut row: MonitorRow, as_of: Time) {
        row.rev = self.revision();
        let before = self.state.monitors.get(&row.check_id);
        row.since = before
            .filter(|before| before.status == row.status)
            .map_or(as_of, |before| before.since);
        if before.is_none_or(|before| (before.epoch, before.status) != (row.epoch, row.status)) {
            self.history.monitor_changes.push(MonitorChangeRow {
                check_id: row.check_id,
                rev: row.rev,
                at: as_of,
                owner: row.owner.clone(),
                previous_owner: before.and_then(|before| before.owner.clone()),
                epoch: row.epoch,
                status: row.status,
                output: row.output.clone(),
            });
        }
        self.apply(row);
    }

    pub(crate) fn revoke_agent(&mut self, agent: &AgentRow) {
        let row = RevokedAgentRow {
            secret_hash: agent.secret_hash,
            name: agent.name.clone(),
            removal: self.removal(),
            expiry: None,
            rev: 0,
        };
        self.apply(row);
    }

    pub(crate) fn removal(&self) -> Removal {
        Removal { by: self.actor.clone(), at: self.now }
    }

    /// The server that is making this change, if it is a live member.
    pub(crate) fn own_server(&self) -> Option<ServerRow> {
        self.state.incarnation(self.heartbeats.own?).filter(|server| server.is_alive()).cloned()
    }
}
