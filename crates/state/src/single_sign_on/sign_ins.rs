//! Sign-ins that take no password, and what turning passwords off means.

use std::time::Duration;

use roost_model::words::count;
use roost_model::{Caller, EventKind, Problem, Time};
use uuid::Uuid;

use crate::access::{authenticate, revoke, user_as_caller};
use crate::draft::Draft;
use crate::rows::{Confirmation, CredentialRow, Grant, Owner, SecretHash};
use crate::state::State;

/// How long `roost login` lasts at most.
pub const LOGIN_LIFETIME: Duration = Duration::from_hours(12);

/// A sign-in whose secret has been drawn already, since its refresh token is encrypted under that.
#[derive(Debug)]
pub struct NewSignIn {
    pub user: Uuid,
    pub hash: SecretHash,
    pub confirmation: Option<Confirmation>,
    pub ends_at: Time,
    pub is_command_line: bool,
}

/// Says who is signed in, and until when. Without a refresh token that is only until the confirmation lapses.
pub fn store_sign_in(draft: &mut Draft, new: NewSignIn) -> Result<(Caller, Time), Problem> {
    let NewSignIn { user, hash, confirmation, ends_at, is_command_line } = new;
    let caller = user_as_caller(draft.state(), user)?;
    let (ends_at, how) = match &confirmation {
        Some(it) if it.refresh_token.is_none() => (ends_at.min(it.until), " by single sign-on"),
        Some(_) => (ends_at, " by single sign-on"),
        None => (ends_at, ""),
    };
    draft.apply(CredentialRow {
        secret_hash: hash,
        grants: Grant::SignIn { user, confirmation },
        expires_at: Some(ends_at),
        revoked: false,
        rev: 0,
    });
    let what = if is_command_line { "signed the command line in" } else { "signed in" };
    draft.act_as(&caller);
    draft.event(EventKind::SignedIn, format!("{} {what}{how}.", caller.name));
    Ok((caller, ends_at))
}

/// When a login ends that was approved from this sign-in. It cannot outlast that, or logins could renew each
/// other for ever.
pub fn end_of_login(state: &State, approver: SecretHash, now: Time) -> Result<Time, Problem> {
    authenticate(state, approver, now)?;
    let end = state.credentials.get(&approver).and_then(|row| row.expires_at);
    Ok(end.map_or(now + LOGIN_LIFETIME, |end| end.min(now + LOGIN_LIFETIME)))
}

/// With passwords off, only a link that was made on a server's host lets anyone in.
pub fn check_link_is_from_host(state: &State, link: SecretHash) -> Result<(), Problem> {
    match state.credentials.get(&link).map(|row| &row.grants) {
        Some(Grant::Invitation(link)) if link.owner != Some(Owner::default()) => {
            Err(Problem::forbidden(
                "Password sign-in is turned off, so use single sign-on. Only a link that `roost user \
                 link` has made on a server's host still works.",
            ))
        }
        _ => Ok(()),
    }
}

/// Ends every sign-in that the provider does not confirm.
pub fn end_password_sign_ins(draft: &mut Draft) -> Result<(), Problem> {
    let now = draft.now;
    let is_doomed = |row: &CredentialRow| {
        matches!(row.grants, Grant::SignIn { confirmation: None, .. })
            && row.expires_at.is_none_or(|end| end > now)
    };
    let doomed = draft.state().credentials.values().filter(|row| is_doomed(row)).count();
    if doomed > 0 {
        revoke(draft, is_doomed);
        let ended = count(doomed, "session");
        draft
            .event(EventKind::SignedOut, format!("Ended {ended}, since passwords are turned off."));
    }
    Ok(())
}
