//! Records what a change did, for people to read.

use super::Draft;
use crate::rows::EventDraft;
use crate::state::Object;
use roost_model::words::count;
use roost_model::{
    AgentName, CheckName, EventKind, FieldChange, GroupName, Outcome, Problem, ServerName,
    SubjectKind,
};
use std::fmt::Display;

/// What the preview and the outcome of a change say when it adds to a rebalance that is paused.
pub const HELD_BY_PAUSE: &str = "The rebalance is paused, so nobody moves until it is resumed.";

/// What a note is about.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    Server(&'a ServerName),
    Agent(&'a AgentName),
    Group(&'a GroupName),
    Check(&'a CheckName),
    /// Anything else, by its noun and its name: "rule nights".
    Other(&'a str),
    Cloud,
}

impl Draft {
    /// One sentence on what has been decided so far, if anything has.
    pub fn summary(&self) -> Option<String> {
        let changes = || format!("It committed {}.", count(self.changes.len(), "change"));
        let event = self.history.events.first().map(|event| event.summary.clone());
        event.or_else(|| (!self.changes.is_empty()).then(changes))
    }

    /// Notes what became of one field, for the next event.
    pub fn note<T: Display>(
        &mut self,
        subject: Subject,
        field: &str,
        before: Option<T>,
        after: Option<T>,
    ) {
        let (subject_kind, subject) = match subject {
            Subject::Server(name) => (SubjectKind::Server, name.as_str()),
            Subject::Agent(name) => (SubjectKind::Agent, name.as_str()),
            Subject::Group(name) => (SubjectKind::Group, name.as_str()),
            Subject::Check(name) => (SubjectKind::Check, name.as_str()),
            Subject::Other(name) => (SubjectKind::Cloud, name),
            Subject::Cloud => (SubjectKind::Cloud, "cloud"),
        };
        let [before, after] = [before, after].map(|value| value.map(|value| value.to_string()));
        self.notes.push(FieldChange {
            subject_kind,
            subject: subject.to_owned(),
            field: field.to_owned(),
            before,
            after,
        });
    }

    /// Records an event, made of the notes since the last one.
    pub fn event(&mut self, kind: EventKind, summary: String) -> &mut EventDraft {
        self.state.cloud.last_event += 1;
        let changes = std::mem::take(&mut self.notes);
        let is_move = |change: &&FieldChange| change.field == "primary" && change.before.is_some();
        self.history.events.push_mut(EventDraft {
            id: self.state.cloud.last_event,
            at: self.now,
            kind,
            actor: self.actor.clone(),
            actor_kind: None,
            summary,
            reason: None,
            moved: changes.iter().filter(is_move).count(),
            changes,
            failover: None,
            changes_before: self.changes.len(),
        })
    }

    /// Records an event, and says what it did.
    pub fn outcome(&mut self, kind: EventKind, summary: String) -> Outcome {
        let rebalance = self.state.rebalance.as_deref();
        let is_held = rebalance.is_some_and(|it| it.pace.paused && it.rev == self.revision());
        let EventDraft { id, moved, ref summary, .. } = *self.event(kind, summary);
        let mut summary = summary.clone();
        if moved > 0 {
            summary += &format!(" {} got a new primary.", count(moved, "agent"));
        }
        if is_held {
            summary += &format!(" {HELD_BY_PAUSE}");
        }
        Outcome { event: Some(id), moved, ..unchanged(&summary) }
    }

    /// The same for a change to an object, which leaves no event if the object is private.
    pub(crate) fn outcome_for(
        &mut self,
        object: &Object,
        kind: EventKind,
        summary: String,
    ) -> Outcome {
        match object.is_private() {
            true => unchanged(&summary),
            false => self.outcome(kind, summary),
        }
    }
}

const LONGEST_REASON: usize = 500;

/// An operator's reason on one line; `None` if it is blank.
pub fn checked_reason(given: Option<&str>) -> Result<Option<String>, Problem> {
    let given = given.unwrap_or_default().replace(char::is_control, " ");
    if given.chars().count() > LONGEST_REASON {
        return Err(Problem::invalid(format!("A reason is at most {LONGEST_REASON} characters.")));
    }
    Ok(Some(given.trim().to_owned()).filter(|reason| !reason.is_empty()))
}

/// The outcome of a request that found nothing to do.
pub fn unchanged(summary: &str) -> Outcome {
    Outcome { summary: summary.to_owned(), event: None, moved: 0, undo: None, reversal: None }
}
