//! The audit: whatever a user or a token changes gets its fields, before and after, into an event.
//!
//! It runs after every use case and compares the two states, so a use case needs to do nothing for it. A use case that
//! notes a thing's fields itself has the last word on that thing.

mod things;

use std::collections::{BTreeMap, BTreeSet};

use roost_model::words::{count, list};
use roost_model::{AgentName, EventKind, FieldChange};

use self::things::{Key, Thing};
use crate::draft::{Draft, Subject};

/// One thing on both sides of a commit.
#[derive(Default)]
struct Edit {
    /// Which of the commit's changes first touched it.
    place: usize,
    before: Option<Thing>,
    after: Option<Thing>,
}

impl Edit {
    fn thing(&self) -> Option<&Thing> {
        self.after.as_ref().or(self.before.as_ref())
    }

    fn changes(&self) -> Vec<FieldChange> {
        let Some(thing) = self.thing() else { return Vec::new() };
        let sides = [&self.before, &self.after].map(Option::as_ref);
        let change = |field: &str, [before, after]: [Option<String>; 2]| FieldChange {
            subject_kind: thing.kind,
            subject: thing.subject(),
            field: field.to_owned(),
            before,
            after,
        };
        let renaming = match sides {
            [Some(was), Some(is)] if was.name != is.name => {
                Some(change("name", [was, is].map(|it| Some(it.name.clone()))))
            }
            _ => None,
        };
        let fields =
            BTreeSet::from_iter(sides.into_iter().flatten().flat_map(|it| it.fields.keys()));
        let edited = fields.into_iter().filter_map(|field| {
            let values = sides.map(|side| side?.fields.get(field));
            (values[0].map(|it| &it.value) != values[1].map(|it| &it.value))
                .then(|| change(field, values.map(|value| Some(value?.shown.clone()))))
        });
        renaming.into_iter().chain(edited).collect()
    }

    fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "Created",
            (_, None) => "Deleted",
            _ => "Changed",
        }
    }
}

pub(crate) fn audit(draft: &mut Draft) {
    if draft.origin.is_none() {
        return;
    }
    let edits = edits(draft).into_iter().map(|edit| (edit.changes(), edit));
    let edits = Vec::from_iter(edits.filter(|(changes, _)| !changes.is_empty()));
    if draft.history.events.is_empty() {
        record_event(draft, &Vec::from_iter(edits.iter().map(|(_, edit)| edit)));
    }
    // A change belongs to the first event that was recorded after it, or else to the last.
    let events = &mut draft.history.events;
    for (changes, Edit { place, .. }) in edits {
        let next = events.partition_point(|event| event.changes_before <= place);
        let at = next.min(events.len().saturating_sub(1));
        if let Some(event) = events.get_mut(at) {
            event.changes.extend(changes);
        }
    }
}

/// The things that the draft has touched, less those that its use case has noted.
fn edits(draft: &Draft) -> Vec<Edit> {
    // A thing that is replaced by another of its name counts as one that was edited.
    let mut edits = BTreeMap::<_, Edit>::new();
    let notes = draft.history.events.iter().flat_map(|event| &event.changes);
    let noted = BTreeSet::from_iter(
        notes.filter(|it| it.field != "primary").map(|it| (it.subject_kind, it.subject.as_str())),
    );
    for (place, change) in draft.changes().iter().enumerate() {
        for key in Key::all_of(change) {
            let [before, after] = [draft.base(), draft.state()].map(|state| key.look_up(state));
            let Some(thing) = after.as_ref().or(before.as_ref()) else { continue };
            let (kind, subject) = (thing.kind, thing.subject());
            if !noted.contains(&(kind, subject.as_str())) {
                let edit =
                    edits.entry((kind, subject)).or_insert(Edit { place, ..Edit::default() });
                (edit.before, edit.after) =
                    (edit.before.take().or(before), edit.after.take().or(after));
            }
        }
    }
    edits.into_values().collect()
}

/// Records the event that a use case has left out.
fn record_event(draft: &mut Draft, edits: &[&Edit]) {
    let mut deeds = BTreeMap::<_, Vec<&str>>::new();
    for (edit, thing) in edits.iter().filter_map(|edit| Some((edit, edit.thing()?))) {
        deeds.entry((edit.verb(), thing.noun)).or_default().push(&thing.name);
    }
    let sentence = |((verb, noun), names): (&(&str, &str), &Vec<&str>)| match names[..] {
        [_] => format!("{verb} the {noun} {}.", list(names)),
        _ => format!("{verb} {}.", count(names.len(), noun)),
    };
    let summary = Vec::from_iter(deeds.iter().map(sentence)).join(" ");
    if !deeds.is_empty() {
        draft.event(EventKind::Edited, summary);
    }
}

/// Notes each label of an agent that the draft has changed, and says whether there was any.
pub(crate) fn note_labels(draft: &mut Draft, agent: &AgentName) -> bool {
    let labels = [draft.base(), draft.state()].map(|it| Some(it.agents.get(agent)?.labels.clone()));
    let [Some(before), Some(after)] = labels else { return false };
    for key in BTreeSet::from_iter(before.keys().chain(after.keys())) {
        if before.get(key) != after.get(key) {
            draft.note(
                Subject::Agent(agent),
                &format!("label {key}"),
                before.get(key),
                after.get(key),
            );
        }
    }
    before != after
}
