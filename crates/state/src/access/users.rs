//! Managing users, and signing them in and out.

use std::time::Duration;

use roost_model::{
    Caller, Dependents, EventKind, NewUser, Page, Paging, Problem, Role, Secret, Time, User,
    UserName, UserPatch,
};
use uuid::Uuid;

use super::credentials::{
    check_is_local, check_name_is_free, check_role, find_credential, find_user, is_admin, issue,
    revoke, user_as_caller,
};
use super::group_limits::{group_ids, group_names, limit_in_words};
use super::owners::{dependents_of, depends_on_user, follow_user};
use crate::draft::Draft;
use crate::rows::{Grant, GroupIds, SecretHash, UserFields};
use crate::state::State;

pub const SIGN_IN_LIFETIME: Duration = Duration::from_hours(7 * 24);

/// A new sign-in: who it is, and the secret for the cookie.
#[derive(Debug)]
pub struct SignedIn {
    pub caller: Caller,
    pub secret: Secret,
}

pub fn list_users(state: &State, paging: Paging) -> Page<User> {
    let mut users: Vec<_> = state.objects().map(|(id, user)| describe(state, id, user)).collect();
    users.sort_by(|a, b| a.name.cmp(&b.name));
    paging.cut(users)
}

/// What would end if a user were removed.
pub fn user_dependents(state: &State, name: &UserName, now: Time) -> Result<Dependents, Problem> {
    let (id, _) = find_user(state, name)?;
    Ok(dependents_of(state, now, |grant| depends_on_user(grant, id)))
}

pub fn read_user(state: &State, name: &UserName) -> Result<User, Problem> {
    find_user(state, name).map(|(id, user)| describe(state, id, user))
}

pub fn create_user(
    draft: &mut Draft,
    new: &NewUser,
    password_hash: Secret,
) -> Result<User, Problem> {
    check_role(new.role)?;
    let groups = group_ids(draft.state(), new.role, new.groups.as_deref())?;
    add_user(draft, new, groups, password_hash)
}

pub fn patch_user(
    draft: &mut Draft,
    name: &UserName,
    patch: &UserPatch,
    password_hash: Option<Secret>,
) -> Result<User, Problem> {
    patch.role.map(check_role).transpose()?;
    update_user(draft, find_user(draft.state(), name)?.0, patch, password_hash)
}

/// Gives a user a new password, and ends all their sign-ins but the one whose secret is `own`.
pub fn change_own_password(
    draft: &mut Draft,
    user: Uuid,
    own: SecretHash,
    password_hash: Secret,
) -> Result<(), Problem> {
    // Any other change of the password since it was checked has ended this sign-in.
    let kept = find_credential(draft.state(), own, draft.now, "session")?.clone();
    update_user(draft, user, &UserPatch::default(), Some(password_hash))?;
    draft.apply(kept);
    Ok(())
}

pub fn sign_out(draft: &mut Draft, hash: SecretHash) -> Result<(), Problem> {
    revoke(draft, |row| row.secret_hash == hash && matches!(row.grants, Grant::SignIn { .. }));
    draft.event(EventKind::SignedOut, format!("{} signed out.", draft.actor));
    Ok(())
}

pub fn sign_in(draft: &mut Draft, user: Uuid) -> Result<SignedIn, Problem> {
    check_is_local(draft.state(), user)?;
    let grant = Grant::SignIn { user, confirmation: None };
    let secret = issue(draft, grant, Some(draft.now + SIGN_IN_LIFETIME));
    let caller = user_as_caller(draft.state(), user)?;
    // The name may have been typed in another letter case.
    draft.act_as(&caller);
    draft.event(EventKind::SignedIn, format!("{} signed in.", caller.name));
    Ok(SignedIn { caller, secret })
}

pub fn delete_user(draft: &mut Draft, name: &UserName) -> Result<Dependents, Problem> {
    let (id, user) = find_user(draft.state(), name)?;
    check_not_last_admin(draft.state(), &user)?;
    let ended = dependents_of(draft.state(), draft.now, |grant| depends_on_user(grant, id));
    draft.author::<UserFields>(id, None)?;
    draft.event(EventKind::AccessChanged, format!("Removed the user {}.", user.name));
    follow_user(draft, id, Some(user));
    Ok(ended)
}

fn check_not_last_admin(state: &State, user: &UserFields) -> Result<(), Problem> {
    if is_admin(user) && state.objects().filter(|(_, user)| is_admin(user)).count() == 1 {
        return Err(Problem::conflict(format!(
            "{} is the last admin. Make another first.",
            user.name
        )));
    }
    Ok(())
}

pub fn add_user(
    draft: &mut Draft,
    NewUser { name, role, .. }: &NewUser,
    groups: Option<GroupIds>,
    password_hash: Secret,
) -> Result<User, Problem> {
    check_name_is_free(draft.state(), name)?;
    let (id, user) = (
        draft.new_id(),
        UserFields {
            name: name.clone(),
            role: *role,
            groups,
            password_hash,
            disabled: false,
            identity: None,
        },
    );
    draft.author(id, Some(&user))?;
    let limit = limit_in_words(draft.state(), user.groups.as_ref());
    draft.event(EventKind::AccessChanged, format!("Added the user {name}, as {role}{limit}."));
    follow_user(draft, id, None);
    Ok(describe(draft.state(), id, user))
}

pub fn update_user(
    draft: &mut Draft,
    id: Uuid,
    patch: &UserPatch,
    password_hash: Option<Secret>,
) -> Result<User, Problem> {
    let before = draft.state().object::<UserFields>(id);
    let before = before.ok_or_else(|| Problem::not_found("This user has been removed."))?;
    let (mut user, mut news) = (before.clone(), Vec::new());
    user.role = patch.role.unwrap_or(user.role);
    user.groups = patched_groups(draft.state(), &user, patch)?;
    if (user.role, &user.groups) != (before.role, &before.groups) {
        check_is_local(draft.state(), id)?;
        let limit = limit_in_words(draft.state(), user.groups.as_ref());
        news.push(format!("{} now has the {} role{limit}.", user.name, user.role));
    }
    if let Some(disabled) = patch.disabled.filter(|disabled| *disabled != user.disabled) {
        user.disabled = disabled;
        let deed = if disabled { "Disabled" } else { "Enabled" };
        news.push(format!("{deed} the user {}.", user.name));
    }
    if let Some(password_hash) = password_hash {
        check_is_local(draft.state(), id)?;
        user.password_hash = password_hash;
        news.push(format!("{} has a new password.", user.name));
    }
    if !is_admin(&user) {
        check_not_last_admin(draft.state(), &before)?;
    }
    if before.groups.is_none() && user.groups.is_some() {
        // Groups that an earlier release has outdated are still stored, and the same again would be no write.
        draft.author(id, Some(&before))?;
    }
    draft.author(id, Some(&user))?;
    for summary in news {
        draft.event(EventKind::AccessChanged, summary);
    }
    follow_user(draft, id, Some(before));
    Ok(describe(draft.state(), id, user))
}

/// The groups that a patch leaves to a user who has its role already.
fn patched_groups(
    state: &State,
    user: &UserFields,
    patch: &UserPatch,
) -> Result<Option<GroupIds>, Problem> {
    let Some(names) = &patch.groups else {
        return Ok(user.groups.clone().filter(|_| user.role == Role::Operator));
    };
    // Users are shared between sites and groups are not, so a list that is given here leaves the others' alone.
    let elsewhere =
        user.groups.iter().flatten().filter(|id| state.group_name(Some(**id)).is_none());
    let here = group_ids(state, user.role, names.as_deref())?;
    Ok(here.map(|here| here.into_iter().chain(elsewhere.copied()).collect()))
}

fn describe(state: &State, id: Uuid, user: UserFields) -> User {
    let UserFields { name, role, groups, disabled, identity, .. } = user;
    let (issuer, subject) = identity.map(|it| (it.issuer, it.subject)).unzip();
    let groups = group_names(state, groups.as_ref());
    User {
        id,
        name,
        role,
        groups,
        disabled,
        issuer,
        subject,
        last_used_at: None,
        last_used_from: None,
    }
}
