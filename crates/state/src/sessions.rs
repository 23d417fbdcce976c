//! Lists a user's sessions, and ends them.

use std::collections::BTreeSet;

use roost_model::words::count;
use roost_model::{EventKind, Outcome, Problem, Session, Time, UserName};
use uuid::Uuid;

use crate::access::{find_user, revoke};
use crate::draft::{Draft, unchanged};
use crate::rows::{CredentialRow, Grant, SecretHash, UserFields};
use crate::state::State;

/// Whose sessions are meant.
#[derive(Debug, Clone, Copy)]
pub enum Holder<'a> {
    /// The caller's user, which a token lacks.
    Caller(Option<Uuid>),
    Named(&'a UserName),
}

impl Holder<'_> {
    fn find(self, state: &State) -> Result<Option<(Uuid, UserFields)>, Problem> {
        match self {
            Self::Caller(id) => Ok(id.and_then(|id| Some((id, state.object::<UserFields>(id)?)))),
            Self::Named(name) => find_user(state, name).map(Some),
        }
    }
}

/// The user whose session this is, if it is one and has not expired.
fn user_of(row: &CredentialRow, now: Time) -> Option<Uuid> {
    match row.grants {
        Grant::SignIn { user, .. } if row.expires_at.is_none_or(|end| end > now) => Some(user),
        _ => None,
    }
}

fn sessions_of(state: &State, user: Uuid, now: Time) -> impl Iterator<Item = &CredentialRow> {
    state.credentials.values().filter(move |row| user_of(row, now) == Some(user))
}

/// The sessions without their uses, which no state holds. `own` is the secret that the caller came with.
pub fn list_sessions(
    state: &State,
    holder: Holder<'_>,
    own: SecretHash,
    now: Time,
) -> Result<Vec<Session>, Problem> {
    let Some((user, _)) = holder.find(state)? else { return Ok(Vec::new()) };
    let describe = |row: &CredentialRow| Session {
        id: row.secret_hash.id(),
        current: row.secret_hash == own,
        client: None,
        first_used_at: None,
        last_used_at: None,
        last_used_from: None,
        expires_at: row.expires_at,
    };
    Ok(sessions_of(state, user, now).map(describe).collect())
}

/// Another user's session is refused in the same words as one that never was.
pub fn end_session(draft: &mut Draft, holder: Holder<'_>, id: Uuid) -> Result<Outcome, Problem> {
    let (state, now) = (draft.state().clone(), draft.now);
    let has_it = |user: Uuid| sessions_of(&state, user, now).any(|row| row.secret_hash.id() == id);
    let Some((_, user)) = holder.find(&state)?.filter(|(user, _)| has_it(*user)) else {
        return Err(Problem::not_found(format!(
            "There is no session {id} of this user. It may have ended already."
        )));
    };
    revoke(draft, |row| row.secret_hash.id() == id);
    Ok(draft.outcome(EventKind::SignedOut, format!("Ended a session of {}.", user.name)))
}

/// Ends all of a user's sessions, except the one that the caller came with.
pub fn end_other_sessions(
    draft: &mut Draft,
    holder: Holder<'_>,
    own: SecretHash,
) -> Result<Outcome, Problem> {
    let Some((id, user)) = holder.find(draft.state())? else {
        return Err(Problem::invalid(
            "A token has no sessions. An admin's token can end those of a user who is named.",
        ));
    };
    let all = sessions_of(draft.state(), id, draft.now).map(|row| row.secret_hash);
    let doomed = BTreeSet::from_iter(all.filter(|hash| *hash != own));
    if doomed.is_empty() {
        return Ok(unchanged("There was no session to end."));
    }
    revoke(draft, |row| doomed.contains(&row.secret_hash));
    let summary = format!("Ended {} of {}.", count(doomed.len(), "session"), user.name);
    Ok(draft.outcome(EventKind::SignedOut, summary))
}

/// The ids of the users, tokens and sessions whose last use can still be shown.
pub fn ids_with_uses(state: &State, now: Time) -> BTreeSet<Uuid> {
    let credentials = state.credentials.values().filter_map(|row| match &row.grants {
        Grant::Token(token) => Some(token.id),
        _ => user_of(row, now).map(|_| row.secret_hash.id()),
    });
    credentials.chain(state.objects::<UserFields>().map(|(id, _)| id)).collect()
}
