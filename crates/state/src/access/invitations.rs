//! One-time links, which make a new user or reset a user's password.

use roost_model::{
    Caller, EventKind, Invitation, IssuedInvitation, NewInvitation, NewUser, Page, Paging,
    PendingInvitation, Problem, Role, Secret, SignIn, Time, UserName, UserPatch,
};

use super::credentials::{
    LINK_LIFETIME, as_link, as_owner, check_is_local, check_name_is_free, check_role,
    describe_link, find_credential, find_user, invites, is_same, issue, pending_links, revoke,
    upholds,
};
use super::group_limits::group_ids;
use super::owners::end_grants;
use super::users::{SignedIn, add_user, sign_in, update_user};
use crate::draft::Draft;
use crate::rows::{CredentialRow, Grant, LinkGrant, Owner, SecretHash, UserFields};
use crate::state::State;

const LINK: &str = "one-time link";

/// A link that makes a new user.
pub fn invite(
    draft: &mut Draft,
    caller: &Caller,
    NewInvitation { name, role, groups }: NewInvitation,
) -> Result<IssuedInvitation, Problem> {
    check_role(role)?;
    let owner = as_owner(draft.state(), caller)?;
    if let Some(name) = &name {
        check_name_is_free(draft.state(), name).map_err(|taken| {
            Problem::conflict(format!(
                "{taken} Choose another name, or reset that user's password instead."
            ))
        })?;
        if name.as_str().contains('@') {
            return Err(Problem::of_field("name", "may not hold an @"));
        }
    }
    let groups = group_ids(draft.state(), role, groups.as_deref())?;
    Ok(offer(draft, LinkGrant { name, groups, ..new_link(draft, role, owner) }))
}

/// A link whose holder chooses a new password for an existing user.
pub fn reset_password(
    draft: &mut Draft,
    caller: &Caller,
    name: &UserName,
) -> Result<IssuedInvitation, Problem> {
    let owner = as_owner(draft.state(), caller)?;
    let (id, UserFields { name, role, groups, disabled, .. }) = find_user(draft.state(), name)?;
    check_is_local(draft.state(), id)?;
    if disabled {
        return Err(Problem::conflict(format!(
            "{name} is disabled. Enable them first; if no admin can sign in to do that, \
                 `roost user link` makes a new admin."
        )));
    }
    Ok(offer(
        draft,
        LinkGrant { name: Some(name), user: Some(id), groups, ..new_link(draft, role, owner) },
    ))
}

/// Revokes the link that has `key` as its id or as its secret.
pub fn revoke_invitation(draft: &mut Draft, key: &Secret) -> Result<(), Problem> {
    let id = key.expose().parse().unwrap_or_else(|_| SecretHash::of(key).id());
    let found =
        pending_links(draft.state(), draft.now, |_| true).into_iter().find(|it| it.id == id);
    let PendingInvitation { invitation, .. } = found.ok_or_else(|| {
        Problem::not_found("There is no such one-time link. It may have been used already.")
    })?;
    revoke(draft, |row| row.secret_hash.id() == id);
    draft.event(EventKind::AccessChanged, format!("Revoked the {invitation}."));
    Ok(())
}

fn usable<'a>(
    state: &State,
    row: &'a CredentialRow,
) -> Result<(Invitation, &'a LinkGrant), Problem> {
    match as_link(row) {
        Some((link, end)) if upholds(state, link) => Ok((describe_link(state, link, end), link)),
        Some(_) => Err(Problem::not_found(
            "This one-time link is no longer valid. Ask an admin for a new one.",
        )),
        None => Err(Problem::not_found("That is not a one-time link.")),
    }
}

/// A link for a new user who chooses their own name.
fn new_link(draft: &Draft, role: Role, owner: Owner) -> LinkGrant {
    let (created_by, owner) = (draft.actor.clone(), Some(owner));
    LinkGrant { name: None, role, groups: None, user: None, first: false, created_by, owner }
}

/// Issues a link in the place of any earlier one for the same person, and records that.
fn offer(draft: &mut Draft, link: LinkGrant) -> IssuedInvitation {
    let is_replaced = |earlier: &LinkGrant| match (link.user, &link.name) {
        (Some(_), _) => earlier.user == link.user,
        (None, name) => name.as_ref().is_some_and(|name| invites(earlier, name)),
    };
    end_grants(
        draft,
        "A newer link was made.",
        |it| matches!(it, Grant::Invitation(it) if is_replaced(it)),
    );
    let issued = issue_link(draft, link);
    draft.event(EventKind::AccessChanged, format!("Made a {}.", issued.invitation));
    issued
}

fn issue_link(draft: &mut Draft, link: LinkGrant) -> IssuedInvitation {
    let invitation = describe_link(draft.state(), &link, draft.now + LINK_LIFETIME);
    let secret = issue(draft, Grant::Invitation(link), Some(invitation.expires_at));
    let (id, path) = (SecretHash::of(&secret).id(), format!("/welcome/{}", secret.expose()));
    IssuedInvitation { id, invitation, path }
}

/// A link that will not do is a missing page, not a reason to sign in.
fn lapsed(problem: Problem) -> Problem {
    match problem.status {
        401 => Problem::not_found(format!("{problem} `roost user link` makes a new one.")),
        _ => problem,
    }
}

/// The links that can still be used, newest first.
pub fn list_invitations(state: &State, paging: Paging, now: Time) -> Page<PendingInvitation> {
    let is_upheld = |grant: &Grant| matches!(grant, Grant::Invitation(it) if upholds(state, it));
    paging.cut(pending_links(state, now, is_upheld))
}

/// A link for the first administrator, as long as the cloud has no user. All such links lapse together.
pub fn invite_first_admin(draft: &mut Draft) -> Result<Option<IssuedInvitation>, Problem> {
    let link = LinkGrant { first: true, ..new_link(draft, Role::Admin, Owner::default()) };
    let has_user = draft.state().objects::<UserFields>().next().is_some();
    Ok((!has_user).then(|| issue_link(draft, link)))
}

pub fn read_invitation(state: &State, hash: SecretHash, now: Time) -> Result<Invitation, Problem> {
    let row = find_credential(state, hash, now, LINK).map_err(lapsed)?;
    usable(state, row).map(|(invitation, _)| invitation)
}

/// The name of the user whom a link lets in, if its holder gives this one.
pub fn invited_name(
    state: &State,
    hash: SecretHash,
    name: UserName,
    now: Time,
) -> Result<UserName, Problem> {
    match read_invitation(state, hash, now)?.name {
        Some(invited) if is_same(&invited, &name) => Ok(invited),
        Some(invited) => Err(Problem::invalid(format!("This link is for the user {invited}."))),
        None => check_name_is_free(state, &name).map(|()| name),
    }
}

/// Uses a one-time link up: sets the user's password, and signs them in.
pub fn accept_invitation(
    draft: &mut Draft,
    hash: SecretHash,
    SignIn { name, password }: SignIn,
    password_hash: Secret,
) -> Result<SignedIn, Problem> {
    let row = find_credential(draft.state(), hash, draft.now, LINK).map_err(lapsed)?;
    let LinkGrant { role, groups, user, .. } = usable(draft.state(), row)?.1.clone();
    revoke(draft, |row| row.secret_hash == hash);
    let user = match user {
        Some(id) => update_user(draft, id, &UserPatch::default(), Some(password_hash))?,
        None => {
            add_user(draft, &NewUser { name, role, groups: None, password }, groups, password_hash)?
        }
    };
    sign_in(draft, user.id)
}
