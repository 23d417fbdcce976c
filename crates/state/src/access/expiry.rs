//! Finds the tokens that are about to expire while they are still in use.
//!
//! A use is written down only near the expiry, so that a request is nearly never the cause of a commit.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_model::{Problem, Role, Time, TokenName};
use uuid::Uuid;

use crate::draft::Draft;
use crate::rows::{CredentialRow, Grant, TokenGrant};
use crate::state::State;

const DAY: Duration = Duration::from_hours(24);
const WEEK: Duration = Duration::from_hours(7 * 24);
const RECORDED_EVERY: Duration = Duration::from_hours(1);

/// Each token that expires, with that expiry.
fn watched(state: &State) -> impl Iterator<Item = (&CredentialRow, &TokenGrant, Time)> {
    state.credentials.values().filter_map(|row| match &row.grants {
        Grant::Token(token) => Some((row, token, row.expires_at?)),
        Grant::SignIn { .. } | Grant::Invitation(_) => None,
    })
}

/// The warning begins this long before the expiry, for a token that was used within as long. A script's token
/// that was made for a day or less is meant to run out, so it warns only if it is still used late in its life.
fn notice(token: &TokenGrant, end: Time) -> Duration {
    let life = end.since(token.created_at);
    if token.role == Role::Agent || life > DAY { WEEK } else { life / 4 }
}

pub fn record_token_uses(draft: &mut Draft, used: &BTreeSet<Uuid>) -> Result<(), Problem> {
    let (state, now) = (draft.state().clone(), draft.now);
    for (row, token, end) in watched(&state).filter(|(_, token, _)| used.contains(&token.id)) {
        let notice = notice(token, end);
        if end.since(now) <= 2 * notice
            && token.last_used_at.is_none_or(|at| now.since(at) >= RECORDED_EVERY.min(notice / 4))
        {
            let grants = Grant::Token(TokenGrant { last_used_at: Some(now), ..token.clone() });
            draft.apply(CredentialRow { grants, ..row.clone() });
        }
    }
    Ok(())
}

/// The name of each, and what to say of it. The warning outlasts the expiry of a token that had a long life
/// by a day, since nothing is well again at that moment.
pub fn expiring_tokens(state: &State, now: Time) -> Vec<(TokenName, String)> {
    let warning = |(_, token, end): (_, &TokenGrant, Time)| {
        let TokenGrant { name, role, created_at, last_used_at, .. } = token;
        let until = if end.since(*created_at) > WEEK { end + DAY } else { end };
        let notice = notice(token, end);
        let is_in_use = last_used_at.is_some_and(|at| now.min(end).since(at) <= notice);
        (is_in_use && (end - notice..until).contains(&now)).then(|| {
            let verb = if now < end { "expires" } else { "expired" };
            let text = format!(
                "The {role} token {name} is still in use, and {verb} at {end}. Replace it, and then revoke it."
            );
            (name.clone(), text)
        })
    };
    watched(state).filter_map(warning).collect()
}
