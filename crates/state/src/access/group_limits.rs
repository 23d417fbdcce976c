//! The groups to which an operator is limited: from names to ids and back.

use roost_model::words::list;
use roost_model::{GroupName, Problem, Role};

use crate::rows::{GroupIds, TokenGrant, UserFields};
use crate::state::State;

/// The ids of the groups that a request names for someone of this role.
pub fn group_ids(
    state: &State,
    role: Role,
    names: Option<&[GroupName]>,
) -> Result<Option<GroupIds>, Problem> {
    let Some(names) = names else { return Ok(None) };
    if role != Role::Operator {
        let detail = format!("can limit only the operator role, and not the {role} role");
        return Err(Problem::of_field("groups", detail));
    }
    if names.is_empty() {
        let detail = "must name a group; give null for the whole cloud, or choose the viewer role";
        return Err(Problem::of_field("groups", detail));
    }
    let id_of = |name: &GroupName| {
        let unknown = |_| Problem::of_field("groups", format!("names {name}, which is no group"));
        state.group(name).map(|group| group.id).map_err(unknown)
    };
    names.iter().map(id_of).collect::<Result<GroupIds, _>>().map(Some)
}

/// The names of those that exist at this site, in order.
pub fn group_names(state: &State, ids: Option<&GroupIds>) -> Option<Vec<GroupName>> {
    let mut names =
        Vec::from_iter(ids?.iter().filter_map(|id| state.group_name(Some(*id)).cloned()));
    names.sort();
    Some(names)
}

/// A token's own groups, less any that its owner lacks now.
pub fn groups_of_token(state: &State, token: &TokenGrant) -> Option<GroupIds> {
    let owner = token.owner.as_ref().and_then(|owner| state.object::<UserFields>(owner.user?));
    let of_owner = owner.and_then(|owner| owner.groups).filter(|_| token.role >= Role::Operator);
    match (token.groups.clone(), of_owner) {
        (Some(own), Some(of_owner)) => Some(&own & &of_owner),
        (own, of_owner) => own.or(of_owner),
    }
}

/// The end of a sentence about a role: ", limited to east and west", or nothing.
pub fn limit_in_words(state: &State, ids: Option<&GroupIds>) -> String {
    match group_names(state, ids) {
        None => String::new(),
        Some(names) if names.is_empty() => ", limited to no group of this site".to_owned(),
        Some(names) => format!(", limited to {}", list(names)),
    }
}
