//! Whether a change to a check, a window or another object stays within a limited operator's groups.

use roost_model::Problem;

use super::Limit;
use crate::alerting::{may_edit_destination, server_of};
use crate::rows::{
    Authored, AuthoredRow, CheckFields, DestinationFields, SavedFields, UserFields, WindowFields,
};
use crate::saved::{check_no_rule_uses, may_edit_saved};
use crate::secrets::secrets_in_headers;
use crate::state::State;

const NAMED_SECRET: &str = "Using a named secret";

impl Limit<'_> {
    /// An object must be theirs both as it was and as it will be. A kind that is not listed is the cloud's.
    pub(super) fn object(&self, row: &AuthoredRow) -> Result<(), Problem> {
        let (caller, state, id) = (self.caller, self.before, row.id);
        let refused =
            || caller.permit_cloud_wide(format!("Changing this {}", row.kind.replace('_', " ")));
        let only_if = |is_own: bool| if is_own { Ok(()) } else { refused() };
        match row.kind.as_str() {
            CheckFields::KIND => {
                self.each_side(row, |it: CheckFields| caller.permit_check(&it.name, &it.spec))?;
                // Whoever can have a secret sent to a URL of their choice can read it.
                match self.after.object::<CheckFields>(id) {
                    Some(it) if !it.spec.secret_names().is_empty() => {
                        caller.permit_cloud_wide(NAMED_SECRET)
                    }
                    _ => Ok(()),
                }
            }
            WindowFields::KIND => self.each_side(row, |it: WindowFields| self.window(&it)),
            // With these two they may do what a viewer may.
            SavedFields::KIND => self.each_side(row, |it: SavedFields| {
                only_if(
                    may_edit_saved(state, &it, caller)
                        && check_no_rule_uses(state, id, &it.name).is_ok(),
                )
            }),
            DestinationFields::KIND => {
                self.each_side(row, |it: DestinationFields| {
                    only_if(may_edit_destination(state, id, &it, caller))
                })?;
                match self.after.object::<DestinationFields>(id) {
                    Some(it) if !secrets_in_headers(&it.transport).is_empty() => {
                        caller.permit_cloud_wide(NAMED_SECRET)
                    }
                    _ => Ok(()),
                }
            }
            UserFields::KIND => {
                let [before, after] =
                    [self.before, self.after].map(|it| it.object::<UserFields>(id));
                let is_only_a_password = before.zip(after).is_some_and(|(before, after)| {
                    after == UserFields { password_hash: after.password_hash.clone(), ..before }
                });
                only_if(caller.user == Some(id) && is_only_a_password)
            }
            _ => refused(),
        }
    }

    /// It goes by the object's values, which a deleted one still has if an edit lost to the deletion.
    fn each_side<T: Authored>(
        &self,
        row: &AuthoredRow,
        check: impl Fn(T) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let side = |state: &State| {
            let Some(object) =
                state.authored.get(&row.id).filter(|it| !it.reading.fields.is_empty())
            else {
                return Ok(());
            };
            match serde_json::from_value(object.values().clone()) {
                Ok(fields) => check(fields),
                Err(_) => self.caller.permit_cloud_wide("Changing an object that cannot be read"),
            }
        };
        side(self.before).and_then(|()| side(self.after))
    }

    fn window(&self, window: &WindowFields) -> Result<(), Problem> {
        let thing = match window.is_silence {
            true => "The silence".to_owned(),
            false => format!("The window {}", window.name),
        };
        let server = server_of(self.before, window);
        // Another site may have groups and agents of the same names.
        let picks_by_name = window.query.is_some() || !window.subjects.is_empty();
        if window.server.is_some() && server.is_none()
            || picks_by_name && !window.is_local && self.before.sites().len() > 1
        {
            return Err(self
                .caller
                .refusal(format!("{thing} acts at other sites"), "Make a window of your own."));
        }
        server.map_or(Ok(()), |name| self.own_server(name))?;
        window.subjects.iter().try_for_each(|subject| self.alert(subject))?;
        window.query.as_ref().map_or(Ok(()), |query| self.caller.permit_silence(thing, query))
    }
}
