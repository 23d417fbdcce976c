//! Signing in with a password or a one-time link, and signing out.

use std::time::Duration;

use roost_model::action::Action;
use roost_model::{
    Caller, EventKind, Invitation, IssuedInvitation, NewInvitation, NewUser, Problem, Role, Secret,
    SignIn, UserPatch,
};
use roost_store::{CredentialRow, Grant, SecretHash, UserFields};
use uuid::Uuid;

use super::password;
use crate::ledger::{Draft, Ledger};

pub const SIGN_IN_LIFETIME: Duration = Duration::from_hours(7 * 24);
const LINK_LIFETIME: Duration = Duration::from_hours(24);
const LINK: &str = "one-time link";

/// A new sign-in: who it is, and the secret for the cookie.
#[derive(Debug)]
pub struct SignedIn {
    pub caller: Caller,
    pub secret: Secret,
}

impl Ledger {
    pub async fn sign_in(&self, SignIn { name, password }: SignIn) -> Result<SignedIn, Problem> {
        self.catch_up().await?;
        let user = self.view().signing_in(&name).ok();
        let is_right =
            password::verify(&password, user.as_ref().map(|(_, user)| &user.password_hash)).await?;
        let wrong = || Problem::unauthenticated("The name or the password is wrong.");
        let verified = user.filter(|_| is_right).ok_or_else(wrong)?;
        self.change_as(name.as_str(), |draft| match draft.view.signing_in(&name) {
            // The password may have been changed while it was being checked.
            Ok((id, user)) if user.password_hash == verified.1.password_hash => draft.sign_in(id),
            _ => Err(wrong()),
        })
        .await
    }

    pub async fn sign_out(&self, caller: &Caller, secret: &Secret) -> Result<(), Problem> {
        let hash = SecretHash::of(secret);
        self.change_as(&caller.name, |draft| {
            draft.revoke(|row| {
                row.secret_hash == hash && matches!(row.grants, Grant::SignIn { .. })
            });
            Ok(())
        })
        .await
    }

    pub async fn invite(
        &self,
        caller: &Caller,
        request: NewInvitation,
    ) -> Result<IssuedInvitation, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        super::users::check_role(request.role)?;
        self.change_as(&caller.name, |draft| {
            let issued = draft.invite(request, false);
            let Invitation { name, role, .. } = &issued.invitation;
            let whom = name.as_ref().map_or_else(|| format!("a new {role}"), ToString::to_string);
            draft.event(EventKind::AccessChanged, format!("Made a one-time link for {whom}."));
            Ok(issued)
        })
        .await
    }

    /// A link for the first administrator, as long as the cloud has no user. All such links lapse together.
    pub async fn invite_first_admin(&self) -> Result<Option<IssuedInvitation>, Problem> {
        if self.view().objects::<UserFields>().next().is_some() {
            return Ok(None);
        }
        let request = NewInvitation { name: None, role: Role::Admin };
        self.change_as("roost", |draft| Ok(Some(draft.invite(request, true)))).await
    }

    pub async fn invitation(&self, secret: &Secret) -> Result<Invitation, Problem> {
        as_invitation(&self.grant(secret, LINK).await.map_err(lapsed)?)
            .map(|(invitation, _)| invitation)
    }

    /// Uses a one-time link up: sets the user's password, and signs them in.
    pub async fn accept_invitation(
        &self,
        secret: &Secret,
        SignIn { name, password }: SignIn,
    ) -> Result<SignedIn, Problem> {
        if let Some(invited) =
            self.invitation(secret).await?.name.filter(|invited| *invited != name)
        {
            return Err(Problem::invalid(format!("This link is for the user {invited}.")));
        }
        let (hash, password_hash) = (SecretHash::of(secret), password::hash(&password).await?);
        self.change_as(name.as_str(), |draft| {
            let (Invitation { role, .. }, user) =
                as_invitation(draft.view.credential(hash, draft.now, LINK).map_err(lapsed)?)?;
            draft.revoke(|row| row.secret_hash == hash);
            let id = match user {
                Some(id) => draft
                    .update_user(id, &UserPatch::default(), Some(password_hash))
                    .map(|user| user.id)?,
                None => {
                    draft
                        .add_user(&NewUser { name: name.clone(), role, password }, password_hash)?
                        .id
                }
            };
            draft.sign_in(id)
        })
        .await
    }
}

impl Draft<'_> {
    fn sign_in(&mut self, user: Uuid) -> Result<SignedIn, Problem> {
        let secret = self.issue(Grant::SignIn { user }, Some(self.now + SIGN_IN_LIFETIME));
        Ok(SignedIn { caller: self.view.caller(user)?, secret })
    }

    fn invite(
        &mut self,
        NewInvitation { name, role }: NewInvitation,
        first: bool,
    ) -> IssuedInvitation {
        let existing = name.as_ref().and_then(|name| self.view.user(name).ok());
        let (user, role) = existing.map_or((None, role), |(id, user)| (Some(id), user.role));
        let expires_at = self.now + LINK_LIFETIME;
        let secret = self
            .issue(Grant::Invitation { name: name.clone(), role, user, first }, Some(expires_at));
        IssuedInvitation {
            invitation: Invitation { name, role, expires_at },
            path: format!("/welcome/{}", secret.expose()),
        }
    }
}

/// The invitation, and the user that it is for if they exist.
fn as_invitation(row: &CredentialRow) -> Result<(Invitation, Option<Uuid>), Problem> {
    match (&row.grants, row.expires_at) {
        (Grant::Invitation { name, role, user, .. }, Some(expires_at)) => {
            Ok((Invitation { name: name.clone(), role: *role, expires_at }, *user))
        }
        _ => Err(Problem::not_found("That is not a one-time link.")),
    }
}

/// A link that will not do is a missing page, not a reason to sign in.
fn lapsed(problem: Problem) -> Problem {
    match problem.status {
        401 => Problem::not_found(format!("{problem} `roost user link` makes a new one.")),
        _ => problem,
    }
}
