//! A token or a one-time link grants no more than its owner has now, and ends with them.

use roost_model::words::list;
use roost_model::{Dependents, EventKind, Time};
use uuid::Uuid;

use super::credentials::{
    describe_tokens, invites, is_admin, owner_of, pending_links, revoke, upholds,
};
use crate::draft::Draft;
use crate::rows::{Grant, LinkGrant, UserFields};
use crate::state::State;

pub fn is_made_with(grant: &Grant, token: Uuid) -> bool {
    owner_of(grant).is_some_and(|owner| owner.tokens.contains(&token))
}

pub fn depends_on_user(grant: &Grant, id: Uuid) -> bool {
    opens_account(grant, id) || owner_of(grant).is_some_and(|owner| owner.user == Some(id))
}

/// Whether it is a sign-in of this user, or a link that resets their password.
fn opens_account(grant: &Grant, id: Uuid) -> bool {
    match grant {
        Grant::SignIn { user, .. } => *user == id,
        Grant::Invitation(link) => link.user == Some(id),
        Grant::Token(_) => false,
    }
}

/// The tokens and links among what `pick` picks.
pub fn dependents_of(state: &State, now: Time, pick: impl Fn(&Grant) -> bool) -> Dependents {
    Dependents {
        tokens: describe_tokens(state, &pick),
        invitations: pending_links(state, now, &pick),
    }
}

/// Revokes what `is_doomed` picks, and names its tokens and links in an event.
pub fn end_grants(
    draft: &mut Draft,
    reason: &str,
    is_doomed: impl Fn(&Grant) -> bool,
) -> Dependents {
    let ended = dependents_of(draft.state(), draft.now, &is_doomed);
    revoke(draft, |row| is_doomed(&row.grants));
    let names = ended.names();
    if !names.is_empty() {
        let event = draft.event(EventKind::AccessChanged, format!("Ended {}.", list(names)));
        event.reason = Some(reason.to_owned());
    }
    ended
}

/// Revokes what a change to a user, made at this site or another, has outdated.
pub fn follow_user(draft: &mut Draft, id: Uuid, before: Option<UserFields>) {
    let after = draft.state().object::<UserFields>(id);
    let Some(UserFields { name, .. }) = after.as_ref().or(before.as_ref()) else { return };
    let is_signed_out = before.as_ref().zip(after.as_ref()).is_none_or(|(before, after)| {
        after.disabled || after.password_hash != before.password_hash
    });
    if after.as_ref().is_some_and(is_admin) {
        revoke(draft, |row| matches!(&row.grants, Grant::Invitation(link) if link.first));
    }
    let state = draft.state().clone();
    let is_outdated = |link: &LinkGrant| invites(link, name) || !upholds(&state, link);
    let deed = match (&before, &after) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    };
    end_grants(draft, &format!("The user {name} was {deed}."), |grant| {
        after.is_none() && depends_on_user(grant, id)
            || is_signed_out && opens_account(grant, id)
            || matches!(grant, Grant::Invitation(link) if is_outdated(link))
    });
}
