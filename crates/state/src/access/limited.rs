//! A limited operator as a decision sees them: their groups at that moment, and their own credentials.

use roost_model::Caller;
use uuid::Uuid;

use super::credentials::{find_token, upholds};
use super::group_limits::{group_names, groups_of_token};
use super::owners::depends_on_user;
use crate::draft::Draft;
use crate::rows::{CredentialRow, Grant, GroupIds, UserFields};
use crate::state::State;

/// The caller with the groups that it may change in this state, unless that is the whole cloud. Its rights may
/// have changed since its request arrived, so it gets only what it had both then and now.
pub fn limited_caller(state: &State, caller: &Caller) -> Option<Caller> {
    let ids = match (caller.user, caller.token) {
        (Some(id), _) => state.object::<UserFields>(id).and_then(|user| user.groups),
        (None, Some(id)) => find_token(state, id).ok().and_then(|it| groups_of_token(state, it)),
        (None, None) => None,
    };
    let mut groups = group_names(state, ids.as_ref()).or_else(|| caller.groups.clone())?;
    groups.retain(|group| caller.operates(Some(group)));
    Some(Caller { groups: Some(groups), ..caller.clone() })
}

/// The groups to store with what goes on acting for the caller, such as a window. `None` is the whole cloud.
pub fn standing_limit(draft: &Draft) -> Option<GroupIds> {
    let names = draft.limited.as_ref()?.groups.as_ref()?;
    Some(names.iter().filter_map(|name| Some(draft.state().group(name).ok()?.id)).collect())
}

/// Whether such a limit includes the group that a server or an agent is in now.
pub fn is_within(limit: Option<&GroupIds>, group: Option<Uuid>) -> bool {
    limit.is_none_or(|ids| group.is_some_and(|id| ids.contains(&id)))
}

/// Whether a credential is the caller's to write: one that grants no more than they have, or the end of one that
/// is theirs or is of no use to anybody.
pub fn is_own_credential(state: &State, caller: &Caller, row: &CredentialRow) -> bool {
    caller.user.is_some_and(|id| depends_on_user(&row.grants, id))
        || row.revoked && matches!(&row.grants, Grant::Token(it) if Some(it.id) == caller.token)
        || row.revoked && matches!(&row.grants, Grant::Invitation(it) if !upholds(state, it))
}
