//! The user that stands for a person at the provider. Only issuer and subject lead to it.

use roost_model::{EventKind, Problem, Secret, UserName};
use uuid::Uuid;

use super::mapping::{RoleMapping, rights_of};
use crate::access::{
    COMMAND_LINE, ROOST, depends_on_user, end_grants, follow_user, invites, limit_in_words,
    signing_in, user_as_caller,
};
use crate::draft::Draft;
use crate::rows::{Grant, Identity, UserFields};
use crate::state::State;

/// It leaves room for a number after it.
const LONGEST_NAME: usize = 50;

/// What the provider says of someone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Person {
    pub identity: Identity,
    /// Their user name or their address there. It only suggests a name for a new user.
    pub name: String,
    pub groups: Vec<String>,
}

pub fn identity_of(state: &State, user: Uuid) -> Option<Identity> {
    state.object::<UserFields>(user)?.identity
}

/// Makes the person's user, or brings its rights up to date. The inner error turns the person away, and what has
/// been drafted is to be committed all the same, because it ends their sign-ins.
pub fn admit(
    draft: &mut Draft,
    mappings: &[RoleMapping],
    person: &Person,
) -> Result<Result<Uuid, Problem>, Problem> {
    let is_theirs = |user: &UserFields| user.identity.as_ref() == Some(&person.identity);
    let known = draft.state().objects::<UserFields>().find(|(_, user)| is_theirs(user));
    let Some((role, groups)) = rights_of(draft.state(), mappings, &person.groups) else {
        if let Some((id, user)) = known {
            shut_out(draft, id, &user.name);
        }
        return Ok(Err(no_role(person)));
    };
    let limit = limit_in_words(draft.state(), groups.as_ref());
    let Some((id, before)) = known else {
        let (id, name) = (draft.new_id(), free_name(draft.state(), &person.name)?);
        let summary = format!("Added the user {name} by single sign-on, as {role}{limit}.");
        let user = UserFields {
            name,
            role,
            groups,
            // No password matches it.
            password_hash: Secret::from(""),
            disabled: false,
            identity: Some(person.identity.clone()),
        };
        draft.author(id, Some(&user))?;
        draft.event(EventKind::AccessChanged, summary);
        follow_user(draft, id, None);
        return Ok(Ok(id));
    };
    // Even the last admin is demoted. The command line on a server's host can make another.
    let after = UserFields { role, groups, ..before.clone() };
    if after != before {
        draft.author(id, Some(&after))?;
        let summary = format!(
            "{} now has the {role} role{limit}, by their groups at the identity provider.",
            after.name
        );
        draft.event(EventKind::AccessChanged, summary);
        follow_user(draft, id, Some(before));
    }
    Ok(user_as_caller(draft.state(), id).map(|_| id))
}

fn shut_out(draft: &mut Draft, id: Uuid, name: &UserName) {
    if draft.state().credentials.values().any(|row| depends_on_user(&row.grants, id)) {
        let reason = format!("None of the groups of {name} at the identity provider has a role.");
        draft.event(EventKind::SignedOut, format!("{name} was signed out everywhere.")).reason =
            Some(reason.clone());
        end_grants(draft, &reason, |grant| depends_on_user(grant, id));
    }
}

fn no_role(person: &Person) -> Problem {
    Problem::forbidden(match person.groups.is_empty() {
        true => {
            "The identity provider names no group for you, so you have no role in Roost. An admin can \
             add you to one, or check --oidc-groups-claim and --oidc-scope."
        }
        false => {
            "None of your groups at the identity provider has a role in Roost. An admin can add you to \
             one that has, or give one a role with --oidc-role."
        }
    })
}

/// A name like the suggested one that no user has, and that no pending link is for.
fn free_name(state: &State, suggested: &str) -> Result<UserName, Problem> {
    let local = suggested.split('@').next().unwrap_or_default();
    let plain = local
        .chars()
        .skip_while(|c| !c.is_ascii_alphanumeric())
        .map(|c| if c.is_ascii_alphanumeric() || matches!(c, '.' | '_') { c } else { '-' });
    let plain: String = plain.take(LONGEST_NAME).collect();
    let plain = if plain.is_empty() { "user" } else { plain.as_str() };
    let is_free = |name: &UserName| {
        let is_for = |grant: &Grant| matches!(grant, Grant::Invitation(it) if invites(it, name));
        ![ROOST, COMMAND_LINE].iter().any(|actor| actor.eq_ignore_ascii_case(name.as_str()))
            && signing_in(state, name).is_err()
            && !state.credentials.values().any(|row| is_for(&row.grants))
    };
    let numbered = (2..10_000).map(|number| format!("{plain}-{number}"));
    let names = std::iter::once(plain.to_owned()).chain(numbered);
    let found = names.filter_map(|name| name.parse::<UserName>().ok()).find(is_free);
    found.ok_or_else(|| Problem::name_taken("user", plain))
}
