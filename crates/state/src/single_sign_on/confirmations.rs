//! A sign-in through the provider holds only for as long as the provider keeps confirming it.
//!
//! A provider may accept each refresh token only once, so one server claims a recheck before it asks.

use std::time::Duration;

use roost_model::{EventKind, Problem, Secret, Time};
use uuid::Uuid;

use super::accounts::{Person, admit, identity_of};
use super::mapping::RoleMapping;
use crate::access::{revoke, user_as_caller};
use crate::draft::Draft;
use crate::rows::{Confirmation, Grant, Recheck, SecretHash};
use crate::state::State;

/// Longer than all the requests of one recheck can take. After it, its server is taken to have died.
const LONGEST_RECHECK: Duration = Duration::from_mins(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

/// What came of asking the provider about a sign-in.
#[derive(Debug)]
pub enum Answer {
    Confirmed {
        person: Person,
        until: Time,
    },
    /// The provider no longer honours it.
    Refused,
    /// The provider is down, or its answer cannot be believed.
    Unanswered,
}

/// The user of a sign-in through the provider, and its confirmation, unless the sign-in has ended.
pub fn confirmation_of(state: &State, hash: SecretHash, now: Time) -> Option<(Uuid, Confirmation)> {
    let row =
        state.credentials.get(&hash).filter(|row| row.expires_at.is_none_or(|it| it > now))?;
    match &row.grants {
        Grant::SignIn { user, confirmation, .. } => Some((*user, confirmation.clone()?)),
        Grant::Token(_) | Grant::Invitation(_) => None,
    }
}

pub fn is_being_rechecked(confirmation: &Confirmation, now: Time) -> bool {
    matches!(confirmation.recheck, Some(Recheck::Began(at)) if now.since(at) < LONGEST_RECHECK)
}

/// It is due when half of its `lifetime` has gone, so that someone who is at work never waits for the provider.
pub fn is_recheck_due(confirmation: &Confirmation, lifetime: Duration, now: Time) -> bool {
    let has_just_failed = matches!(confirmation.recheck, Some(Recheck::Failed(at)) if now.since(at) < PAUSE_AFTER_FAILURE);
    confirmation.refresh_token.is_some()
        && now + lifetime / 2 >= confirmation.until
        && !is_being_rechecked(confirmation, now)
        && !has_just_failed
}

/// The encrypted refresh token, if it falls to this caller to ask `issuer` about the sign-in.
pub fn claim_recheck(
    draft: &mut Draft,
    hash: SecretHash,
    issuer: &str,
    lifetime: Duration,
) -> Option<Secret> {
    let (user, mut confirmation) = confirmation_of(draft.state(), hash, draft.now)?;
    // One provider is never sent the refresh token of another.
    let is_its_own = identity_of(draft.state(), user).is_some_and(|it| it.issuer == issuer);
    if !is_its_own || !is_recheck_due(&confirmation, lifetime, draft.now) {
        return None;
    }
    confirmation.recheck = Some(Recheck::Began(draft.now));
    let refresh_token = confirmation.refresh_token.clone();
    store(draft, hash, confirmation);
    refresh_token
}

/// Acts on the provider's answer, and keeps the encrypted refresh token that is to be used next.
pub fn settle_recheck(
    draft: &mut Draft,
    hash: SecretHash,
    mappings: &[RoleMapping],
    answer: &Answer,
    refresh_token: Secret,
) -> Result<(), Problem> {
    let Some((user, before)) = confirmation_of(draft.state(), hash, draft.now) else {
        return Ok(());
    };
    let (until, recheck) = match answer {
        Answer::Confirmed { person, until }
            if identity_of(draft.state(), user).as_ref() == Some(&person.identity) =>
        {
            if admit(draft, mappings, person)?.is_err() {
                return Ok(());
            }
            (*until, None)
        }
        Answer::Unanswered => (before.until, Some(Recheck::Failed(draft.now))),
        Answer::Confirmed { .. } | Answer::Refused => {
            let name = user_as_caller(draft.state(), user)?.name;
            revoke(draft, |row| row.secret_hash == hash);
            draft.event(EventKind::SignedOut, format!("{name} was signed out.")).reason =
                Some("The identity provider no longer honours the sign-in.".to_owned());
            return Ok(());
        }
    };
    store(draft, hash, Confirmation { until, refresh_token: Some(refresh_token), recheck });
    Ok(())
}

fn store(draft: &mut Draft, hash: SecretHash, new: Confirmation) {
    let Some(mut row) = draft.state().credentials.get(&hash).cloned() else { return };
    if let Grant::SignIn { confirmation, .. } = &mut row.grants {
        *confirmation = Some(new);
    }
    draft.apply(row);
}
