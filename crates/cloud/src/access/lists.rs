//! The lists of users, tokens and sessions, each with its last use.

use std::cmp::Reverse;

use roost_model::{Paging, Problem, Secret, Session, Token, User};
use roost_state::rows::SecretHash;
use roost_state::sessions::{self, Holder};

use super::last_uses::LastUses;
use crate::journal::Journal;

/// In order of name.
pub async fn list_users(journal: &Journal, uses: &LastUses) -> Result<Vec<User>, Problem> {
    let mut users = roost_state::access::list_users(&journal.state(), Paging::EVERYTHING).items;
    let ids = Vec::from_iter(users.iter().map(|user| user.id));
    let mut uses = uses.read(journal.store(), ids).await?;
    for user in &mut users {
        (user.last_used_at, user.last_used_from) =
            uses.remove(&user.id).map(|last| (last.at, last.address)).unzip();
    }
    Ok(users)
}

/// Newest first.
pub async fn list_tokens(journal: &Journal, uses: &LastUses) -> Result<Vec<Token>, Problem> {
    let mut tokens = roost_state::access::describe_tokens(&journal.state(), |_| true);
    let ids = Vec::from_iter(tokens.iter().map(|token| token.id));
    let mut uses = uses.read(journal.store(), ids).await?;
    for token in &mut tokens {
        (token.last_used_at, token.last_used_from) =
            uses.remove(&token.id).map(|last| (last.at, last.address)).unzip();
    }
    Ok(tokens)
}

/// The session whose secret is `own` comes first, and then the newest.
pub async fn list_sessions(
    journal: &Journal,
    uses: &LastUses,
    holder: Holder<'_>,
    own: &Secret,
) -> Result<Vec<Session>, Problem> {
    let own = SecretHash::of(own);
    let mut sessions = sessions::list_sessions(&journal.state(), holder, own, journal.now())?;
    let ids = Vec::from_iter(sessions.iter().map(|session| session.id));
    let mut uses = uses.read(journal.store(), ids).await?;
    for session in &mut sessions {
        if let Some(last) = uses.remove(&session.id) {
            session.client = last.client;
            session.first_used_at = Some(last.first_at);
            session.last_used_at = Some(last.at);
            session.last_used_from = Some(last.address);
        }
    }
    sessions.sort_by_key(|it| Reverse((it.current, it.first_used_at, it.expires_at, it.id)));
    Ok(sessions)
}
