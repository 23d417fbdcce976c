//! From a person's groups at the provider to their role and their affinity groups.

use std::str::FromStr;

use roost_model::{GroupName, Problem, Role};

use crate::rows::GroupIds;
use crate::state::State;

/// What the members of one of the provider's groups get: `GROUP=ROLE`, or `GROUP=operator:east,west`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoleMapping {
    provider_group: String,
    role: Role,
    groups: Option<Vec<GroupName>>,
}

impl FromStr for RoleMapping {
    type Err = Problem;

    fn from_str(given: &str) -> Result<Self, Problem> {
        let unreadable = || {
            Problem::invalid(
                "give the provider's group and a role: GROUP=admin, GROUP=operator, GROUP=viewer or \
                 GROUP=operator:AFFINITY-GROUP,…",
            )
        };
        // The name of a directory's group can hold equals signs itself.
        let (provider_group, grant) =
            given.rsplit_once('=').filter(|(group, _)| !group.is_empty()).ok_or_else(unreadable)?;
        let (role, names) =
            grant.split_once(':').map_or((grant, None), |(role, names)| (role, Some(names)));
        let role = match (role.parse::<Role>(), names) {
            (Ok(Role::Operator), _) => Role::Operator,
            (Ok(role @ (Role::Viewer | Role::Admin)), None) => role,
            _ => return Err(unreadable()),
        };
        let parse = |names: &str| -> Result<Vec<GroupName>, Problem> {
            names.split(',').map(|name| name.trim().parse().map_err(Problem::invalid)).collect()
        };
        let groups = names.map(parse).transpose()?;
        Ok(Self { provider_group: provider_group.to_owned(), role, groups })
    }
}

/// All that the mappings give together to a member of these groups, or `None` if none matches.
pub fn rights_of(
    state: &State,
    mappings: &[RoleMapping],
    member_of: &[String],
) -> Option<(Role, Option<GroupIds>)> {
    let matching = || mappings.iter().filter(|it| member_of.contains(&it.provider_group));
    let role = matching().map(|it| it.role).max()?;
    if matching().any(|it| it.role == role && it.groups.is_none()) {
        return Some((role, None));
    }
    let names = matching().flat_map(|it| it.groups.iter().flatten());
    let ids: GroupIds = names.filter_map(|name| Some(state.group(name).ok()?.id)).collect();
    Some(if ids.is_empty() { (Role::Viewer, None) } else { (role, Some(ids)) })
}
