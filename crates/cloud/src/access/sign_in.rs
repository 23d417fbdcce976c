//! Signing in with a password, changing that password, and signing out.

use std::net::IpAddr;
use std::time::Duration;

use roost_model::{Caller, PasswordChange, Problem, Secret, SignIn, UserPatch};
use roost_store::{Grant, SecretHash, UserFields};
use uuid::Uuid;

use super::password;
use super::tries::Account;
use crate::Cloud;
use crate::ledger::{Draft, Ledger};

pub const SIGN_IN_LIFETIME: Duration = Duration::from_hours(7 * 24);

/// A new sign-in: who it is, and the secret for the cookie.
#[derive(Debug)]
pub struct SignedIn {
    pub caller: Caller,
    pub secret: Secret,
}

impl Cloud {
    pub async fn sign_in(
        &self,
        from: IpAddr,
        SignIn { name, password }: SignIn,
    ) -> Result<SignedIn, Problem> {
        self.ledger.catch_up().await?;
        let (id, user) = self.view().signing_in(&name).ok().unzip();
        let account = id.map_or_else(|| Account::unknown(&name), Account::User);
        let hash = user.map(|user| user.password_hash);
        let wrong = || Problem::unauthenticated("The name or the password is wrong.");
        if !self.sign_in_tries.verify(from, account, &password, hash.as_ref()).await? {
            return Err(wrong());
        }
        let sign_in = |draft: &mut Draft| match draft.view.signing_in(&name) {
            // The password may have been changed while it was being checked.
            Ok((id, user)) if Some(&user.password_hash) == hash.as_ref() => draft.sign_in(id),
            _ => Err(wrong()),
        };
        self.ledger.change_as(name.as_str(), sign_in).await
    }

    /// Gives the caller a new password, and ends all their sign-ins but the one whose secret is `own`.
    pub async fn change_password(
        &self,
        from: IpAddr,
        caller: &Caller,
        own: &Secret,
        PasswordChange { current_password, new_password }: PasswordChange,
    ) -> Result<(), Problem> {
        let id = caller.user.ok_or_else(|| {
            Problem::invalid("A token has no password. Sign in as the user to change theirs.")
        })?;
        let hash = self.view().object::<UserFields>(id).map(|user| user.password_hash);
        let tries = &self.sign_in_tries;
        if !tries.verify(from, Account::User(id), &current_password, hash.as_ref()).await? {
            return Err(Problem::of_field("current_password", "is wrong"));
        }
        let new_hash = password::hash(&new_password).await?;
        let change = |draft: &mut Draft| {
            // Any other change of the password since it was checked has ended this sign-in.
            let kept = draft.view.credential(SecretHash::of(own), draft.now, "sign-in")?.clone();
            draft.update_user(id, &UserPatch::default(), Some(new_hash))?;
            draft.put_credential(kept);
            Ok(())
        };
        self.ledger.change_as(&caller.name, change).await
    }
}

impl Ledger {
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
}

impl Draft<'_> {
    pub(super) fn sign_in(&mut self, user: Uuid) -> Result<SignedIn, Problem> {
        let secret = self.issue(Grant::SignIn { user }, Some(self.now + SIGN_IN_LIFETIME));
        Ok(SignedIn { caller: self.view.caller(user)?, secret })
    }
}
