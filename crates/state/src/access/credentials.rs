//! The secrets that let someone in, and whom each stands for.

use std::time::Duration;

use roost_model::action::Action;
use roost_model::{
    Caller, Invitation, Labels, PendingInvitation, Problem, Role, Secret, Time, Token, UserName,
};
use uuid::Uuid;

use super::group_limits::{group_names, groups_of_token};
use crate::draft::Draft;
use crate::rows::{CredentialRow, Grant, LinkGrant, Owner, SecretHash, TokenGrant, UserFields};
use crate::state::State;

/// The actor of what is done straight in the database.
pub const COMMAND_LINE: &str = "command-line";
/// The actor of what no person asked for.
pub const ROOST: &str = "roost";

pub fn find_credential<'a>(
    state: &'a State,
    hash: SecretHash,
    now: Time,
    what: &str,
) -> Result<&'a CredentialRow, Problem> {
    match state.credentials.get(&hash) {
        Some(CredentialRow { expires_at: Some(end), .. }) if *end <= now => {
            Err(Problem::unauthenticated(format!("This {what} expired at {end}.")))
        }
        Some(credential) => Ok(credential),
        None => Err(Problem::unauthenticated(format!(
            "This {what} is not known: it is mistyped, cut short, no longer valid, or from another cloud."
        ))),
    }
}

pub fn user_as_caller(state: &State, id: uuid::Uuid) -> Result<Caller, Problem> {
    let user = state.object::<UserFields>(id);
    let user = user.ok_or_else(|| Problem::unauthenticated("This user has been removed."))?;
    if user.disabled {
        return Err(Problem::unauthenticated("This user is disabled; an admin can enable them."));
    }
    Ok(Caller {
        name: user.name.to_string(),
        role: user.role,
        groups: group_names(state, user.groups.as_ref()),
        user: Some(id),
        token: None,
        origin: None,
    })
}

pub fn is_of_provider(state: &State, user: Uuid) -> bool {
    state.object::<UserFields>(user).is_some_and(|user| user.identity.is_some())
}

/// Refuses what is for the identity provider to decide.
pub fn check_is_local(state: &State, id: Uuid) -> Result<(), Problem> {
    match state.object::<UserFields>(id) {
        Some(UserFields { name, identity: Some(_), .. }) => Err(Problem::conflict(format!(
            "{name} comes in by single sign-on, so their password, role and groups are the identity \
             provider's. Change them there."
        ))),
        _ => Ok(()),
    }
}

pub fn draw_secret() -> Secret {
    format!("roost_{}", hex::encode(rand::random::<[u8; 24]>())).into()
}

/// Draws a secret that is good for `grants`. Only its hash is kept.
pub fn issue(draft: &mut Draft, grants: Grant, expires_at: Option<Time>) -> Secret {
    let secret = draw_secret();
    store_grant(draft, &secret, grants, expires_at);
    secret
}

pub fn store_grant(draft: &mut Draft, secret: &Secret, grants: Grant, expires_at: Option<Time>) {
    let secret_hash = SecretHash::of(secret);
    draft.apply(CredentialRow { secret_hash, grants, expires_at, revoked: false, rev: 0 });
}

/// Revokes the credentials that `is_doomed` picks. Marking them expired has the retention purge them.
pub fn revoke(draft: &mut Draft, is_doomed: impl Fn(&CredentialRow) -> bool) {
    let doomed: Vec<_> =
        draft.state().credentials.values().filter(|row| is_doomed(row)).cloned().collect();
    for row in doomed {
        draft.apply(CredentialRow { revoked: true, expires_at: Some(draft.now), ..row });
    }
}

/// People type names in any case, so case does not tell users apart.
pub fn find_user(state: &State, name: &UserName) -> Result<(Uuid, UserFields), Problem> {
    let found = state
        .objects::<UserFields>()
        .find(|(_, user)| user.name.as_str().eq_ignore_ascii_case(name.as_str()));
    found.ok_or_else(|| Problem::no_such("user", name))
}

/// Whoever was given this name at this site signs in by it here, even if others know them as `name@site`.
/// That longer name always works, so two users of one name can each sign in anywhere.
pub fn signing_in(state: &State, name: &UserName) -> Result<(Uuid, UserFields), Problem> {
    let is_meant = |(given, site): (&str, Uuid)| {
        let qualified = format!("{given}@{}", state.site_name(site));
        site == state.cloud.id && given.eq_ignore_ascii_case(name.as_str())
            || qualified.eq_ignore_ascii_case(name.as_str())
    };
    let meant = state.objects().find(|(id, _)| {
        state.authored.get(id).and_then(|user| user.given_name()).is_some_and(is_meant)
    });
    meant.map_or_else(|| find_user(state, name), Ok)
}

pub fn check_name_is_free(state: &State, name: &UserName) -> Result<(), Problem> {
    signing_in(state, name).map_or(Ok(()), |(_, user)| Err(Problem::name_taken("user", user.name)))
}

pub fn is_admin(user: &UserFields) -> bool {
    user.role == Role::Admin && !user.disabled
}

pub fn check_role(role: Role) -> Result<(), Problem> {
    match role {
        Role::Agent | Role::Peer => Err(Problem::invalid(format!(
            "A user is a viewer, an operator or an admin; {role} is a token's role."
        ))),
        Role::Viewer | Role::Operator | Role::Admin => Ok(()),
    }
}

pub fn find_token(state: &State, id: Uuid) -> Result<&TokenGrant, Problem> {
    let found = state.credentials.values().find_map(|row| match &row.grants {
        Grant::Token(token) if token.id == id => Some(token),
        _ => None,
    });
    found.ok_or_else(|| Problem::not_found(format!("There is no token {id}.")))
}

pub fn owner_of(grant: &Grant) -> Option<&Owner> {
    match grant {
        Grant::Token(token) => token.owner.as_ref(),
        Grant::Invitation(link) => link.owner.as_ref(),
        Grant::SignIn { .. } => None,
    }
}

/// The role that a token has now, or why it has none.
fn role_of(state: &State, token: &TokenGrant) -> Result<Role, Problem> {
    let Some(id) = token.owner.as_ref().and_then(|owner| owner.user) else {
        return Ok(token.role);
    };
    let cause = match state.object::<UserFields>(id) {
        None => "has been removed",
        Some(owner) if owner.disabled => "is disabled",
        // Enrolling agents and reading the feed are no part of any lesser role.
        Some(owner) if token.role < Role::Viewer && owner.role != Role::Admin => {
            "is no longer an admin"
        }
        Some(owner) => return Ok(token.role.min(owner.role)),
    };
    Err(Problem::unauthenticated(format!(
        "The owner of the token {} {cause}. Ask an admin for a new token.",
        token.name
    )))
}

/// Whether a link's maker could make it again now, and it would then grant the same.
pub fn upholds(state: &State, link: &LinkGrant) -> bool {
    let has_role = |id, role| user_as_caller(state, id).is_ok_and(|user| user.role == role);
    let maker = link.owner.as_ref().and_then(|owner| owner.user);
    maker.is_none_or(|id| has_role(id, Role::Admin))
        && match (link.user, &link.name) {
            (Some(id), _) => {
                has_role(id, link.role)
                    && state.object::<UserFields>(id).is_some_and(|user| user.groups == link.groups)
            }
            (None, Some(name)) => check_name_is_free(state, name).is_ok(),
            (None, None) => true,
        }
}

/// The owner of what `caller` makes, provided that they are still an admin.
pub fn as_owner(state: &State, caller: &Caller) -> Result<Owner, Problem> {
    let (role, owner) = match (caller.user, caller.token) {
        (user @ Some(id), _) => {
            (user_as_caller(state, id)?.role, Owner { user, tokens: Vec::new() })
        }
        (None, Some(id)) => {
            let revoked = |_| Problem::unauthenticated("This token has been revoked.");
            let token = find_token(state, id).map_err(revoked)?;
            let mut owner = token.owner.clone().unwrap_or_default();
            owner.tokens.push(id);
            (role_of(state, token)?, owner)
        }
        (None, None) => (caller.role, Owner::default()),
    };
    Action::ManageAccess.allow(role).map(|()| owner)
}

pub const LINK_LIFETIME: Duration = Duration::from_hours(24);

/// The links that `pick` picks and that have not expired, newest first.
pub fn pending_links(
    state: &State,
    now: Time,
    pick: impl Fn(&Grant) -> bool,
) -> Vec<PendingInvitation> {
    let picked = state.credentials.values().filter(|row| pick(&row.grants));
    let mut links = Vec::from_iter(picked.filter_map(|row| {
        let (link, expires_at) = as_link(row).filter(|(_, end)| *end > now)?;
        Some(PendingInvitation {
            id: row.secret_hash.id(),
            invitation: describe_link(state, link, expires_at),
            created_at: expires_at - LINK_LIFETIME,
            created_by: link.created_by.clone(),
        })
    }));
    links.sort_by_key(|link| std::cmp::Reverse((link.created_at, link.id)));
    links
}

pub fn describe_link(state: &State, link: &LinkGrant, expires_at: Time) -> Invitation {
    let present = link.user.and_then(|id| state.object::<UserFields>(id));
    let name = present.map(|user| user.name).or_else(|| link.name.clone());
    let groups = group_names(state, link.groups.as_ref());
    Invitation { name, role: link.role, groups, expires_at, resets_password: link.user.is_some() }
}

/// Whether a link would make a new user of this name.
pub fn invites(link: &LinkGrant, name: &UserName) -> bool {
    link.user.is_none() && link.name.as_ref().is_some_and(|invited| is_same(invited, name))
}

pub fn is_same(one: &UserName, other: &UserName) -> bool {
    one.as_str().eq_ignore_ascii_case(other.as_str())
}

/// The link, and when it expires.
pub fn as_link(row: &CredentialRow) -> Option<(&LinkGrant, Time)> {
    match &row.grants {
        Grant::Invitation(link) => Some((link, row.expires_at?)),
        Grant::Token(_) | Grant::SignIn { .. } => None,
    }
}

/// The tokens that `pick` picks, newest first.
pub fn describe_tokens(state: &State, pick: impl Fn(&Grant) -> bool) -> Vec<Token> {
    let picked = state.credentials.values().filter(|row| pick(&row.grants));
    let mut tokens = Vec::from_iter(picked.filter_map(|row| match &row.grants {
        Grant::Token(token) => Some(describe_token(state, token, row.expires_at)),
        Grant::SignIn { .. } | Grant::Invitation(_) => None,
    }));
    tokens.sort_by_key(|token| std::cmp::Reverse((token.created_at, token.id)));
    tokens
}

pub fn describe_token(state: &State, grant: &TokenGrant, expires_at: Option<Time>) -> Token {
    let TokenGrant { id, name, role, group_id, created_at, created_by, owner, enrolment, .. } =
        grant.clone();
    let (Owner { user, tokens }, role_now) = (owner.unwrap_or_default(), role_of(state, grant));
    Token {
        id,
        name,
        role,
        groups: group_names(state, groups_of_token(state, grant).as_ref()),
        group: state.group_name(group_id).cloned(),
        labels: Labels::clone(&enrolment.labels),
        ephemeral_ms: enrolment.ephemeral_ms,
        reclaims_names: enrolment.reclaims_names,
        created_at,
        created_by,
        expires_at,
        last_used_at: None,
        last_used_from: None,
        owner: user.and_then(|id| state.object::<UserFields>(id)).map(|user| user.name),
        parent: tokens.last().and_then(|id| Some(find_token(state, *id).ok()?.name.clone())),
        suspended: role_now.is_err(),
        limited_to: role_now.ok().filter(|now| *now != role),
    }
}

/// The caller that a token or a sign-in stands for.
pub fn authenticate(state: &State, hash: SecretHash, now: Time) -> Result<Caller, Problem> {
    match &find_credential(state, hash, now, "token or session")?.grants {
        Grant::Token(token) => Ok(Caller {
            name: token.name.to_string(),
            role: role_of(state, token)?,
            groups: group_names(state, groups_of_token(state, token).as_ref()),
            user: None,
            token: Some(token.id),
            origin: None,
        }),
        Grant::SignIn { user, confirmation } => {
            let has_lapsed = match confirmation {
                Some(confirmation) => confirmation.until <= now,
                None => is_of_provider(state, *user),
            };
            if has_lapsed {
                return Err(Problem::unauthenticated(
                    "The identity provider has not confirmed this session. Sign in again.",
                ));
            }
            user_as_caller(state, *user)
        }
        Grant::Invitation(_) => {
            Err(Problem::unauthenticated("That is a one-time link, not a token."))
        }
    }
}

/// A token, with the role that it has now.
pub fn authenticate_token(
    state: &State,
    hash: SecretHash,
    now: Time,
) -> Result<TokenGrant, Problem> {
    match &find_credential(state, hash, now, "token")?.grants {
        Grant::Token(token) => Ok(TokenGrant { role: role_of(state, token)?, ..token.clone() }),
        Grant::SignIn { .. } | Grant::Invitation(_) => {
            Err(Problem::unauthenticated("That is not a token."))
        }
    }
}
