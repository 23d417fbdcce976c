//! Saved searches, table views and topology layouts: each its maker's own, and perhaps shared.

use roost_model::search::{AgentField, AlertField, CheckField, EventField, Search};
use roost_model::words::excerpt;
use roost_model::{Caller, Outcome, Problem, Role, Saved, SavedName, SavedPage, SavedSpec, Shelf};
use roost_store::{Maker, RuleFields, SavedFields, Source};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::Cloud;
use crate::ledger::View;

/// Every server keeps them all in memory.
const MOST_FOR_ONE_MAKER: usize = 500;

impl View {
    fn shelf(&self, caller: &Caller, shelf: Shelf) -> impl Iterator<Item = (Uuid, SavedFields)> {
        self.objects::<SavedFields>().filter(move |(_, saved)| {
            saved.shelf == shelf && (saved.spec.shared || saved.maker.is(caller, self.cloud.id))
        })
    }

    /// The caller's own of that name, or else the shared one.
    pub(crate) fn saved(
        &self,
        caller: &Caller,
        shelf: Shelf,
        name: &SavedName,
    ) -> Result<(Uuid, SavedFields), Problem> {
        let named = self.shelf(caller, shelf).filter(|(_, saved)| saved.name == *name);
        named
            .max_by_key(|(_, saved)| saved.maker.is(caller, self.cloud.id))
            .ok_or_else(|| Problem::no_such(noun(shelf), name))
    }

    pub(crate) fn may_edit_saved(&self, saved: &SavedFields, caller: &Caller) -> bool {
        saved.maker.is(caller, self.cloud.id) || saved.spec.shared && caller.role >= Role::Operator
    }

    fn describe_saved(&self, saved: SavedFields, caller: &Caller) -> Saved {
        Saved {
            editable: self.may_edit_saved(&saved, caller),
            owner: self.name_of(&saved.maker),
            name: saved.name,
            spec: saved.spec,
        }
    }

    pub(crate) fn check_no_rule_uses(&self, id: Uuid, name: &SavedName) -> Result<(), Problem> {
        self.check_unused(name, |rule: &RuleFields| rule.source == Source::Search(id))
    }
}

impl Cloud {
    /// What the caller can see on a shelf, by folder and name.
    pub fn shelf(&self, caller: &Caller, shelf: Shelf) -> Vec<Saved> {
        let view = self.view();
        let mut all: Vec<_> = view
            .shelf(caller, shelf)
            .map(|(_, saved)| view.describe_saved(saved, caller))
            .collect();
        all.sort_by(|a, b| (&a.spec.folder, &a.name).cmp(&(&b.spec.folder, &b.name)));
        all
    }

    pub fn saved(&self, caller: &Caller, shelf: Shelf, name: &SavedName) -> Result<Saved, Problem> {
        let view = self.view();
        Ok(view.describe_saved(view.saved(caller, shelf, name)?.1, caller))
    }

    pub async fn save(
        &self,
        caller: &Caller,
        shelf: Shelf,
        name: &SavedName,
        fields: Map<String, Value>,
        only_new: bool,
    ) -> Result<Saved, Problem> {
        self.change_for(caller, |draft| {
            let known = draft.view.saved(caller, shelf, name).ok();
            if known
                .as_ref()
                .is_some_and(|(_, known)| only_new || !draft.view.may_edit_saved(known, caller))
            {
                return Err(Problem::name_taken(noun(shelf), name));
            }
            let mut spec = checked(fields, known.as_ref().map(|(_, known)| &known.spec))?;
            spec.shared |= caller.user.is_none();
            let (id, maker) = known.map_or_else(
                || (Uuid::new_v4(), Maker::of(caller, draft.view.cloud.id)),
                |(id, known)| (id, known.maker),
            );
            if !spec.shared && !maker.is(caller, draft.view.cloud.id) {
                let owner = draft.view.name_of(&maker);
                return Err(Problem::forbidden(format!("Only {owner} can make {name} private.")));
            }
            let others: Vec<_> = draft
                .view
                .objects::<SavedFields>()
                .filter(|(other, _)| *other != id)
                .map(|(_, saved)| saved)
                .collect();
            if spec.shared
                && others
                    .iter()
                    .any(|other| other.spec.shared && (other.shelf, &other.name) == (shelf, name))
            {
                return Err(Problem::name_taken(noun(shelf), name));
            }
            if others.iter().filter(|other| other.maker.is(caller, draft.view.cloud.id)).count()
                >= MOST_FOR_ONE_MAKER
            {
                return Err(Problem::conflict(format!(
                    "One user saves at most {MOST_FOR_ONE_MAKER} things; delete some."
                )));
            }
            // Through a search that a rule uses, a viewer could otherwise decide who is paged.
            if caller.role < Role::Operator || spec.page != SavedPage::Alerts {
                draft.view.check_no_rule_uses(id, name)?;
            }
            if draft.view.check_no_rule_uses(id, name).is_err() {
                Search::of_open_alerts(&spec.query).map_err(|problem| problem.in_field("query"))?;
            }
            let saved = SavedFields { shelf, name: name.clone(), maker, spec };
            draft.author(id, Some(&saved))?;
            Ok(draft.view.describe_saved(saved, caller))
        })
        .await
    }

    pub async fn delete_saved(
        &self,
        caller: &Caller,
        shelf: Shelf,
        name: &SavedName,
    ) -> Result<Outcome, Problem> {
        self.change_for(caller, |draft| {
            let (id, known) = draft.view.saved(caller, shelf, name)?;
            if !draft.view.may_edit_saved(&known, caller) {
                return Err(Problem::forbidden(format!(
                    "{name} is {}'s; deleting it takes the operator role.",
                    known.maker.name
                )));
            }
            draft.view.check_no_rule_uses(id, name)?;
            draft.author::<SavedFields>(id, None)?;
            Ok(Outcome {
                summary: format!("Deleted the {} {name}.", noun(shelf)),
                event: None,
                moved: 0,
                undo: None,
            })
        })
        .await
    }
}

fn noun(shelf: Shelf) -> &'static str {
    match shelf {
        Shelf::Searches => "saved search",
        Shelf::Views => "saved view",
        Shelf::Layouts => "saved layout",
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
