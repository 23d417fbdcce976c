//! Saved searches, table views and topology layouts: each its maker's own, and perhaps shared.

use roost_model::search::{AgentField, AlertField, CheckField, EventField, Search};
use roost_model::words::{excerpt, list};
use roost_model::{
    Caller, Outcome, Problem, Role, Saved, SavedKind, SavedName, SavedPage, SavedSpec,
};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::draft::Draft;
use crate::rows::{Maker, RuleFields, SavedFields, Source};
use crate::state::State;

/// Every server keeps them all in memory.
const MOST_FOR_ONE_MAKER: usize = 500;

fn visible_saved(
    state: &State,
    caller: &Caller,
    saved_kind: SavedKind,
) -> impl Iterator<Item = (Uuid, SavedFields)> {
    state.objects::<SavedFields>().filter(move |(_, saved)| {
        saved.saved_kind == saved_kind
            && (saved.spec.shared || saved.maker.is(caller, state.cloud.id))
    })
}

/// The caller's own of that name, or else the shared one.
pub(crate) fn find_saved(
    state: &State,
    caller: &Caller,
    saved_kind: SavedKind,
    name: &SavedName,
) -> Result<(Uuid, SavedFields), Problem> {
    let named = visible_saved(state, caller, saved_kind).filter(|(_, saved)| saved.name == *name);
    named
        .max_by_key(|(_, saved)| saved.maker.is(caller, state.cloud.id))
        .ok_or_else(|| Problem::no_such(noun(saved_kind), name))
}

pub(crate) fn may_edit_saved(state: &State, saved: &SavedFields, caller: &Caller) -> bool {
    saved.maker.is(caller, state.cloud.id)
        || saved.spec.shared && caller.cloud_role() >= Role::Operator
}

fn describe_saved(state: &State, saved: SavedFields, caller: &Caller) -> Saved {
    Saved {
        editable: may_edit_saved(state, &saved, caller),
        owner: state.name_of(&saved.maker),
        name: saved.name,
        spec: saved.spec,
    }
}

pub(crate) fn check_no_rule_uses(state: &State, id: Uuid, name: &SavedName) -> Result<(), Problem> {
    check_unused(state, name, |rule: &RuleFields| rule.source == Source::Search(id))
}

pub fn save(
    draft: &mut Draft,
    caller: &Caller,
    saved_kind: SavedKind,
    name: &SavedName,
    fields: Map<String, Value>,
    only_new: bool,
) -> Result<Saved, Problem> {
    let known = find_saved(draft.state(), caller, saved_kind, name).ok();
    if known
        .as_ref()
        .is_some_and(|(_, known)| only_new || !may_edit_saved(draft.state(), known, caller))
    {
        return Err(Problem::name_taken(noun(saved_kind), name));
    }
    let mut spec = checked(fields, known.as_ref().map(|(_, known)| &known.spec))?;
    spec.shared |= caller.user.is_none();
    let (id, maker) = known.map_or_else(
        || (draft.new_id(), Maker::of(caller, draft.state().cloud.id)),
        |(id, known)| (id, known.maker),
    );
    if !spec.shared && !maker.is(caller, draft.state().cloud.id) {
        let owner = draft.state().name_of(&maker);
        return Err(Problem::forbidden(format!("Only {owner} can make {name} private.")));
    }
    let others: Vec<_> = draft
        .state()
        .objects::<SavedFields>()
        .filter(|(other, _)| *other != id)
        .map(|(_, saved)| saved)
        .collect();
    if spec.shared
        && others
            .iter()
            .any(|other| other.spec.shared && (other.saved_kind, &other.name) == (saved_kind, name))
    {
        return Err(Problem::name_taken(noun(saved_kind), name));
    }
    if others.iter().filter(|other| other.maker.is(caller, draft.state().cloud.id)).count()
        >= MOST_FOR_ONE_MAKER
    {
        return Err(Problem::conflict(format!(
            "One user saves at most {MOST_FOR_ONE_MAKER} things; delete some."
        )));
    }
    // Through a search that a rule uses, a viewer could otherwise decide who is paged.
    if caller.cloud_role() < Role::Operator || spec.page != SavedPage::Alerts {
        check_no_rule_uses(draft.state(), id, name)?;
    }
    if check_no_rule_uses(draft.state(), id, name).is_err() {
        Search::of_open_alerts(&spec.query).map_err(|problem| problem.in_field("query"))?;
    }
    let saved = SavedFields { saved_kind, name: name.clone(), maker, spec };
    draft.author(id, Some(&saved))?;
    Ok(describe_saved(draft.state(), saved, caller))
}

pub fn delete_saved(
    draft: &mut Draft,
    caller: &Caller,
    saved_kind: SavedKind,
    name: &SavedName,
) -> Result<Outcome, Problem> {
    let (id, known) = find_saved(draft.state(), caller, saved_kind, name)?;
    if !may_edit_saved(draft.state(), &known, caller) {
        return Err(Problem::forbidden(format!(
            "{name} is {}'s; deleting it takes the operator role.",
            known.maker.name
        )));
    }
    check_no_rule_uses(draft.state(), id, name)?;
    draft.author::<SavedFields>(id, None)?;
    Ok(Outcome {
        summary: format!("Deleted the {} {name}.", noun(saved_kind)),
        event: None,
        moved: 0,
        undo: None,
        reversal: None,
    })
}

fn noun(saved_kind: SavedKind) -> &'static str {
    match saved_kind {
        SavedKind::Searches => "saved search",
        SavedKind::Views => "saved view",
        SavedKind::Layouts => "saved layout",
    }
}

/// Where it is kept and who sees it stay as they were `before`, unless the request says otherwise.
fn checked(
    mut fields: Map<String, Value>,
    before: Option<&SavedSpec>,
) -> Result<SavedSpec, Problem> {
    if let Some(SavedSpec { page, folder, shared, .. }) = before {
        for (field, value) in
            [("page", json!(page)), ("folder", json!(folder)), ("shared", json!(shared))]
        {
            fields.entry(field).or_insert(value);
        }
    }
    let mut spec: SavedSpec =
        serde_path_to_error::deserialize(Value::Object(fields)).map_err(|fault| {
            Problem::invalid(excerpt(&fault.inner().to_string(), 200))
                .in_field(&fault.path().to_string())
        })?;
    let parsed = match spec.page {
        SavedPage::Agents | SavedPage::Servers | SavedPage::Topology => {
            Search::<AgentField>::checked(&spec.query).map(drop)
        }
        SavedPage::Checks => Search::<CheckField>::checked(&spec.query).map(drop),
        SavedPage::Alerts => Search::<AlertField>::checked(&spec.query).map(drop),
        SavedPage::Events => Search::<EventField>::checked(&spec.query).map(drop),
    };
    parsed.map_err(|problem| problem.in_field("query"))?;

    spec.folder =
        spec.folder.map(|folder| folder.trim().to_owned()).filter(|folder| !folder.is_empty());
    let is_short = |text: &String| text.chars().count() <= 63 && !text.contains(char::is_control);
    for (field, texts) in [
        ("folder", spec.folder.as_slice()),
        ("sort", spec.sort.as_slice()),
        ("columns", &spec.columns),
        ("order", &spec.order),
    ] {
        if texts.len() > 200 || !texts.iter().all(is_short) {
            return Err(Problem::of_field(
                field,
                "takes up to 200 names, each one line of at most 63 characters",
            ));
        }
    }
    Ok(spec)
}

/// Refuses to let go of something that a rule `uses`: its alerts would silently go nowhere.
pub(crate) fn check_unused(
    state: &State,
    name: impl std::fmt::Display,
    uses: impl Fn(&RuleFields) -> bool,
) -> Result<(), Problem> {
    match list(
        state.objects::<RuleFields>().filter(|(_, rule)| uses(rule)).map(|(_, rule)| rule.name),
    ) {
        none if none.is_empty() => Ok(()),
        rules => Err(Problem::conflict(format!(
            "{name} is in use by the rule {rules}. Change or delete that first."
        ))),
    }
}

/// What the caller can see of one kind, by folder and name.
pub fn list_saved(state: &State, caller: &Caller, saved_kind: SavedKind) -> Vec<Saved> {
    let mut all: Vec<_> = visible_saved(state, caller, saved_kind)
        .map(|(_, saved)| describe_saved(state, saved, caller))
        .collect();
    all.sort_by(|a, b| (&a.spec.folder, &a.name).cmp(&(&b.spec.folder, &b.name)));
    all
}

pub fn read_saved(
    state: &State,
    caller: &Caller,
    saved_kind: SavedKind,
    name: &SavedName,
) -> Result<Saved, Problem> {
    Ok(describe_saved(state, find_saved(state, caller, saved_kind, name)?.1, caller))
}
