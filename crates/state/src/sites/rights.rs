//! Who may rename an object that sites share, and see and settle its conflicts.

use roost_model::{Caller, Role};
use serde::Deserialize;

use crate::alerting::may_edit_destination;
use crate::rows::{
    Authored, DestinationFields, SavedFields, SiteFields, ToldFields, UserFields, WindowFields,
};
use crate::saved::{check_no_rule_uses, may_edit_saved};
use crate::state::{Object, State};

/// It judges by the object's values, which a deleted one still has if an edit lost to the deletion.
pub fn may_edit(state: &State, object: &Object, caller: &Caller) -> bool {
    let (id, values, is_operator) =
        (object.row.id, object.values(), caller.cloud_role() >= Role::Operator);
    match object.row.kind.as_str() {
        UserFields::KIND | SiteFields::KIND => caller.role == Role::Admin,
        ToldFields::KIND => false,
        DestinationFields::KIND => DestinationFields::deserialize(values)
            .is_ok_and(|it| may_edit_destination(state, id, &it, caller)),
        SavedFields::KIND => SavedFields::deserialize(values).is_ok_and(|it| {
            may_edit_saved(state, &it, caller)
                && (is_operator || check_no_rule_uses(state, id, &it.name).is_ok())
        }),
        // A limited operator's change is then checked against their groups.
        WindowFields::KIND => caller.role >= Role::Operator,
        _ => is_operator,
    }
}
