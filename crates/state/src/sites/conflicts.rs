//! What lost a merge. It is read from the replicas, so every site lists the same and settles it for all.

use roost_engine::merge;
use roost_model::replica::Version;
use roost_model::words::list;
use roost_model::{Caller, Conflict, EventKind, Outcome, Problem};
use serde_json::{Map, Value};

use super::rights::may_edit;
use super::wording::{contender, label};
use crate::access::follow_user;
use crate::draft::Draft;
use crate::state::{Kind, Object, State};

/// A conflict, with what it takes to settle it.
struct Found {
    conflict: Conflict,
    object: Object,
    /// The values that won and that lost, of the field and any bound to it, unless the whole object was deleted.
    values: Option<[Map<String, Value>; 2]>,
}

fn find_conflicts(state: &State, caller: &Caller) -> Vec<Found> {
    state
        .authored
        .values()
        .flat_map(|object| conflicts_of(state, object, caller).unwrap_or_default())
        .collect()
}

fn conflicts_of(state: &State, object: &Object, caller: &Caller) -> Option<Vec<Found>> {
    let (id, reading) = (object.row.id, &object.reading);
    if !reading.deleted && reading.losers().next().is_none() {
        return None;
    }
    let kind = Kind::named(&object.row.kind).filter(|_| may_edit(state, object, caller))?;
    let noun = kind.traits(object.values())?.noun;
    let found = |field: Option<&str>, kept: Option<&Version>, lost: &Version| {
        let contender = |version: &Version| contender(state, kind, field, version);
        let conflict = Conflict {
            id: format!(
                "{}.{}.{}.{}",
                id.simple(),
                lost.writer.simple(),
                lost.counter,
                field.unwrap_or("deleted")
            ),
            kind: noun.to_owned(),
            name: object.name().unwrap_or(noun).to_owned(),
            field: field.map(str::to_owned),
            label: field.map(|field| label(&object.row.kind, field)),
            kept: kept.map(contender),
            lost: contender(lost),
        };
        let values = field.zip(kept).map(|(field, kept)| {
            [kept, lost].map(|it| reading.written_with(it, merge::bound_fields(&field, kind.bound)))
        });
        Found { conflict, object: object.clone(), values }
    };
    Some(if reading.deleted {
        let last_edit = reading.fields.values().flatten().max_by_key(|version| version.counter)?;
        vec![found(None, None, last_edit)]
    } else {
        reading.losers().map(|(field, kept, lost)| found(Some(field), Some(kept), lost)).collect()
    })
}

/// Makes what lost count after all or, unless `restore`, lets it go.
pub fn settle_conflict(
    draft: &mut Draft,
    caller: &Caller,
    id: &str,
    restore: bool,
) -> Result<Outcome, Problem> {
    let found =
        find_conflicts(draft.state(), caller).into_iter().find(|found| found.conflict.id == id);
    let gone = || Problem::not_found("There is no such conflict; someone may have settled it.");
    let found = found.ok_or_else(gone)?;
    let (object, summary) = (found.object.clone(), settle(draft, found, restore));
    Ok(draft.outcome_for(&object, EventKind::SitesChanged, summary))
}

fn settle(draft: &mut Draft, Found { conflict, object, values }: Found, restore: bool) -> String {
    let (id, kind) = (object.row.id, &object.row.kind);
    let what = format!("the {} {}", conflict.kind, conflict.name);
    let summary = match values {
        Some([kept, lost]) => {
            let is_named = |(field, value): &(&String, &Value)| {
                !value.is_null() || conflict.field.as_ref() == Some(field)
            };
            let (deed, values) = if restore { ("Restored", lost) } else { ("Dismissed", kept) };
            let labels = values.iter().filter(is_named).map(|(field, _)| label(kind, field));
            let fields = list(labels.map(|label| format!("“{label}”")));
            draft.rewrite(id, kind, |replica, by| merge::decide(replica, values, by));
            format!("{deed} the {fields} that {} gave {what}.", conflict.lost.site)
        }
        None if restore => {
            draft.rewrite(id, kind, |replica, by| {
                merge::write(replica, object.reading.values(), by)
            });
            format!("Restored {what}, as {} left it.", conflict.lost.site)
        }
        None => {
            draft.rewrite(id, kind, merge::delete);
            format!("Left {what} deleted.")
        }
    };
    follow_user(draft, id, object.read());
    summary
}

/// Those on objects that the caller may change.
pub fn list_conflicts(state: &State, caller: &Caller) -> Vec<Conflict> {
    let mut all: Vec<_> =
        find_conflicts(state, caller).into_iter().map(|found| found.conflict).collect();
    all.sort_by(|a, b| (&a.kind, &a.name, &a.id).cmp(&(&b.kind, &b.name, &b.id)));
    all
}
