//! Renames anything that sites share. References are by id, so only queries have to follow.

use roost_engine::merge;
use roost_model::action::Action;
use roost_model::search::AlertField;
use roost_model::words::one_line;
use roost_model::{Caller, EventKind, Outcome, Problem, Renaming};
use serde_json::Map;

use super::rights::may_edit;
use crate::draft::Draft;
use crate::queries::rename_in_alert_queries;
use crate::rows::{Authored, CheckFields, SiteFields, UserFields, WindowFields};
use crate::state::{Kind, NAME, Object};

pub fn rename(
    draft: &mut Draft,
    caller: &Caller,
    Renaming { kind: noun, name, to }: &Renaming,
) -> Result<Outcome, Problem> {
    let to = to.trim();
    let here = draft.state().cloud.id;
    if noun == SiteFields::KIND && draft.state().site_name(here) == name.as_str() {
        // Until it is first named, this site has no object to rename.
        Action::ManagePeers.allow(caller.role)?;
        draft.author(here, Some(&SiteFields { name: draft.state().site_name(here) }))?;
    }

    let state = draft.state().clone();
    let is_meant = |object: &&Object| {
        // A limited operator's window and a user of the identity provider stay at this site, and have names too.
        let is_local = [UserFields::KIND, WindowFields::KIND].contains(&&*object.row.kind);
        object.traits.as_ref().is_some_and(|it| (it.travels || is_local) && it.noun == noun)
            && object.name() == Some(name)
    };
    let editable =
        state.authored.values().map(|object| &**object).filter(is_meant).filter_map(|object| {
            let kind = Kind::named(&object.row.kind)?;
            may_edit(&state, object, caller).then_some((object, kind))
        });
    // As everywhere, the caller's own goes before a shared one of the same name.
    let (object, kind) =
        editable.min_by_key(|(object, _)| object.values()["shared"] == true).ok_or_else(|| {
            let [noun, name] = [noun, name].map(|text| one_line(text, 80));
            Problem::not_found(format!("There is no {noun} named {name} that you may rename."))
        })?;

    let mut renamed = object.values().clone();
    renamed[NAME] = to.into();
    let claim = (kind.examine)(&renamed)
        .map_err(|fault| Problem::of_field("to", format!("is refused: {fault}")))?
        .claim;
    if to.contains('@') {
        return Err(Problem::of_field(
            "to",
            "may not hold an @, which marks a name that two sites gave",
        ));
    }
    let is_rival = |other: &Object| {
        other.row.id != object.row.id
            && other.row.kind == object.row.kind
            && other.traits.as_ref().is_some_and(|traits| traits.claim == claim)
    };
    if state.authored.values().any(|other| is_rival(other)) {
        return Err(Problem::name_taken(noun, to));
    }
    let values = Map::from_iter([(NAME.to_owned(), to.into())]);
    draft.rewrite(object.row.id, &object.row.kind, |replica, by| merge::write(replica, values, by));
    if object.row.kind == CheckFields::KIND {
        let given = object.given_name().map_or(name.as_str(), |(given, _)| given);
        rename_in_alert_queries(draft, AlertField::Check, given, to)?;
    }
    Ok(draft.outcome_for(object, EventKind::Renamed, format!("Renamed the {noun} {name} to {to}.")))
}
