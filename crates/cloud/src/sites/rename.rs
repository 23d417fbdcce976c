//! Renames anything that sites share. References are by id, so only queries have to follow.

use roost_engine::merge;
use roost_model::action::Action;
use roost_model::search::AlertField;
use roost_model::words::one_line;
use roost_model::{Caller, EventKind, Outcome, Problem, Renaming};
use roost_store::{Authored, CheckFields, SiteFields};
use serde_json::Map;

use super::Kind;
use crate::Cloud;
use crate::ledger::{Draft, NAME, Object};

impl Cloud {
    pub async fn rename(&self, caller: &Caller, renaming: Renaming) -> Result<Outcome, Problem> {
        self.change_for(caller, |draft| draft.rename(caller, &renaming)).await
    }
}

impl Draft<'_> {
    fn rename(
        &mut self,
        caller: &Caller,
        Renaming { kind: noun, name, to }: &Renaming,
    ) -> Result<Outcome, Problem> {
        let to = to.trim();
        let here = self.view.cloud.id;
        if noun == SiteFields::KIND && self.view.site_name(here) == name.as_str() {
            // Until it is first named, this site has no object to rename.
            Action::ManagePeers.allow(caller.role)?;
            self.author(here, Some(&SiteFields { name: self.view.site_name(here) }))?;
        }

        let view = self.view.clone();
        let is_meant = |object: &&Object| {
            object
                .standing
                .as_ref()
                .is_some_and(|standing| standing.travels && standing.noun == noun)
                && object.name() == Some(name)
        };
        let editable =
            view.authored.values().map(|object| &**object).filter(is_meant).filter_map(|object| {
                let kind = Kind::named(&object.row.kind)?;
                (kind.may_edit)(object.row.id, object.values(), &view, caller)
                    .then_some((object, kind))
            });
        // As everywhere, the caller's own goes before a shared one of the same name.
        let (object, kind) = editable
            .min_by_key(|(object, _)| object.values()["shared"] == true)
            .ok_or_else(|| {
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
                && other.standing.as_ref().is_some_and(|standing| standing.claim == claim)
        };
        if view.authored.values().any(|other| is_rival(other)) {
            return Err(Problem::name_taken(noun, to));
        }
        let values = Map::from_iter([(NAME.to_owned(), to.into())]);
        self.rewrite(object.row.id, &object.row.kind, |replica, by| {
            merge::write(replica, values, by)
        });
        if object.row.kind == CheckFields::KIND {
            let given = object.given_name().map_or(name.as_str(), |(given, _)| given);
            self.rename_in_alert_queries(AlertField::Check, given, to)?;
        }
        Ok(self.outcome_for(
            object,
            EventKind::Renamed,
            format!("Renamed the {noun} {name} to {to}."),
        ))
    }
}
