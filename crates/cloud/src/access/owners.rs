//! A token or a one-time link grants no more than its owner has now, and ends with them.

use roost_model::action::Action;
use roost_model::words::list;
use roost_model::{Caller, Dependents, EventKind, Problem, Role, Time};
use roost_store::{Grant, LinkGrant, Owner, TokenGrant, UserFields};
use uuid::Uuid;

use super::invitations::invites;
use super::users::is_admin;
use crate::ledger::{Draft, View};

pub(super) fn owner_of(grant: &Grant) -> Option<&Owner> {
    match grant {
        Grant::Token(token) => token.owner.as_ref(),
        Grant::Invitation(link) => link.owner.as_ref(),
        Grant::SignIn { .. } => None,
    }
}

pub(super) fn is_made_with(grant: &Grant, token: Uuid) -> bool {
    owner_of(grant).is_some_and(|owner| owner.tokens.contains(&token))
}

pub(super) fn depends_on_user(grant: &Grant, id: Uuid) -> bool {
    opens_account(grant, id) || owner_of(grant).is_some_and(|owner| owner.user == Some(id))
}

/// Whether it is a sign-in of this user, or a link that resets their password.
fn opens_account(grant: &Grant, id: Uuid) -> bool {
    match grant {
        Grant::SignIn { user } => *user == id,
        Grant::Invitation(link) => link.user == Some(id),
        Grant::Token(_) => false,
    }
}

impl View {
    /// The owner of what `caller` makes, provided that they are still an admin.
    pub(super) fn as_owner(&self, caller: &Caller) -> Result<Owner, Problem> {
        let (role, owner) = match (caller.user, caller.token) {
            (user @ Some(id), _) => (self.caller(id)?.role, Owner { user, tokens: Vec::new() }),
            (None, Some(id)) => {
                let revoked = |_| Problem::unauthenticated("This token has been revoked.");
                let token = self.token(id).map_err(revoked)?;
                let mut owner = token.owner.clone().unwrap_or_default();
                owner.tokens.push(id);
                (self.role_of(token)?, owner)
            }
            (None, None) => (caller.role, Owner::default()),
        };
        Action::ManageAccess.allow(role).map(|()| owner)
    }

    /// The role that a token has now, or why it has none.
    pub(super) fn role_of(&self, token: &TokenGrant) -> Result<Role, Problem> {
        let Some(id) = token.owner.as_ref().and_then(|owner| owner.user) else {
            return Ok(token.role);
        };
        let cause = match self.object::<UserFields>(id) {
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
    pub(super) fn upholds(&self, link: &LinkGrant) -> bool {
        let has_role = |id, role| self.caller(id).is_ok_and(|user| user.role == role);
        let maker = link.owner.as_ref().and_then(|owner| owner.user);
        maker.is_none_or(|id| has_role(id, Role::Admin))
            && match (link.user, &link.name) {
                (Some(id), _) => has_role(id, link.role),
                (None, Some(name)) => self.check_name_is_free(name).is_ok(),
                (None, None) => true,
            }
    }

    /// The tokens and links among what `pick` picks.
    pub(super) fn dependents(&self, now: Time, pick: impl Fn(&Grant) -> bool) -> Dependents {
        Dependents { tokens: self.tokens(&pick), invitations: self.invitations(now, &pick) }
    }
}

impl Draft<'_> {
    /// Revokes what `is_doomed` picks, and names its tokens and links in an event.
    pub(super) fn end(&mut self, reason: &str, is_doomed: impl Fn(&Grant) -> bool) -> Dependents {
        let ended = self.view.dependents(self.now, &is_doomed);
        self.revoke(|row| is_doomed(&row.grants));
        let names = ended.names();
        if !names.is_empty() {
            let event = self.event(EventKind::AccessChanged, format!("Ended {}.", list(names)));
            event.reason = Some(reason.to_owned());
        }
        ended
    }

    /// Revokes what a change to a user, made at this site or another, has outdated.
    pub(crate) fn follow_user(&mut self, id: Uuid, before: Option<UserFields>) {
        let after = self.view.object::<UserFields>(id);
        let Some(UserFields { name, .. }) = after.as_ref().or(before.as_ref()) else { return };
        let is_signed_out = before.as_ref().zip(after.as_ref()).is_none_or(|(before, after)| {
            after.disabled || after.password_hash != before.password_hash
        });
        if after.as_ref().is_some_and(is_admin) {
            self.revoke(|row| matches!(&row.grants, Grant::Invitation(link) if link.first));
        }
        let view = self.view.clone();
        let is_outdated = |link: &LinkGrant| invites(link, name) || !view.upholds(link);
        let deed = match (&before, &after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        self.end(&format!("The user {name} was {deed}."), |grant| {
            after.is_none() && depends_on_user(grant, id)
                || is_signed_out && opens_account(grant, id)
                || matches!(grant, Grant::Invitation(link) if is_outdated(link))
        });
    }
}
