//! Signing in with a password or a one-time link, and changing that password.

use std::net::IpAddr;

use roost_model::{Caller, Invitation, PasswordChange, Problem, Secret, SignIn, UserName};
use roost_state::access::{SignedIn, change_own_password, invited_name, signing_in};
use roost_state::rows::{SecretHash, UserFields};
use roost_state::{Actor, Draft};
use roost_store::Result;

use super::credentials::look_up;
use super::tries::{Account, Tries};
use crate::journal::Journal;

/// Tries are counted by the network that they come `from`, and the event names the `origin`.
pub async fn sign_in(
    journal: &Journal,
    tries: &Tries,
    from: IpAddr,
    origin: IpAddr,
    SignIn { name, password }: SignIn,
) -> Result<SignedIn, Problem> {
    journal.catch_up().await?;
    let (id, user) = signing_in(&journal.state(), &name).ok().unzip();
    let account = id.map_or_else(|| Account::unknown(&name), Account::User);
    let hash = user.map(|user| user.password_hash);
    let wrong = || Problem::unauthenticated("The name or the password is wrong.");
    if !tries.verify(journal.store(), from, account, &password, hash.as_ref()).await? {
        return Err(wrong());
    }
    let sign_in = |draft: &mut Draft| match signing_in(draft.state(), &name) {
        // The password may have been changed while it was being checked.
        Ok((id, user)) if Some(&user.password_hash) == hash.as_ref() => {
            roost_state::access::sign_in(draft, id)
        }
        _ => Err(wrong()),
    };
    journal.decide(visitor(&name, origin), sign_in).await
}

/// Gives the caller a new password, and ends all their sign-ins but the one whose secret is `own`.
pub async fn change_password(
    journal: &Journal,
    tries: &Tries,
    from: IpAddr,
    caller: &Caller,
    own: &Secret,
    PasswordChange { current_password, new_password }: PasswordChange,
) -> Result<(), Problem> {
    let id = caller.user.ok_or_else(|| {
        Problem::invalid("A token has no password. Sign in as the user to change theirs.")
    })?;
    if roost_state::single_sign_on::identity_of(&journal.state(), id).is_some() {
        return Err(Problem::conflict(
            "You use single sign-on, so change your password at the identity provider.",
        ));
    }
    let hash = journal.state().object::<UserFields>(id).map(|user| user.password_hash);

    let account = Account::User(id);
    if !tries.verify(journal.store(), from, account, &current_password, hash.as_ref()).await? {
        return Err(Problem::of_field("current_password", "is wrong"));
    }
    let new_hash = super::password::hash(&new_password).await?;
    let change = |draft: &mut Draft| change_own_password(draft, id, SecretHash::of(own), new_hash);
    journal.decide(caller, change).await
}

pub async fn read_invitation(journal: &Journal, secret: &Secret) -> Result<Invitation, Problem> {
    let hash = look_up(journal, secret).await?;
    roost_state::access::read_invitation(&journal.state(), hash, journal.now())
}

pub async fn accept_invitation(
    journal: &Journal,
    secret: &Secret,
    origin: IpAddr,
    SignIn { name, password }: SignIn,
) -> Result<SignedIn, Problem> {
    let hash = look_up(journal, secret).await?;
    let name = invited_name(&journal.state(), hash, name, journal.now())?;
    let (actor, password_hash) = (visitor(&name, origin), super::password::hash(&password).await?);
    let accept = |draft: &mut Draft| {
        roost_state::access::accept_invitation(
            draft,
            hash,
            SignIn { name, password },
            password_hash,
        )
    };
    journal.decide(actor, accept).await
}

/// A user who is only now signing in.
fn visitor(name: &UserName, origin: IpAddr) -> Actor {
    Actor { name: name.to_string(), origin: Some(origin.to_string()), caller: None }
}
