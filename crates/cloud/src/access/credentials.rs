//! Looks credentials up, and lets an admin manage them.

use roost_model::{Caller, IssuedToken, NewToken, Problem, Secret};
use roost_state::Draft;
use roost_state::access::{
    AccessEvents, ROOST, as_owner, authenticate_token, create_token, is_ownerless,
};
use roost_state::rows::{SecretHash, TokenGrant};
use roost_store::{Result, access_events};

use super::authority::current;
use crate::journal::Journal;

/// The caller that a token or a sign-in's secret stands for.
pub async fn authenticate(journal: &Journal, secret: &Secret) -> Result<Caller, Problem> {
    let hash = look_up(journal, secret).await?;
    roost_state::access::authenticate(&journal.state(), hash, journal.now())
}

pub async fn find_token(journal: &Journal, secret: &Secret) -> Result<TokenGrant, Problem> {
    let hash = look_up(journal, secret).await?;
    authenticate_token(&journal.state(), hash, journal.now())
}

/// Makes sure that the state knows all that there is to know of a secret, and returns its hash.
pub async fn look_up(journal: &Journal, secret: &Secret) -> Result<SecretHash, Problem> {
    let hash = SecretHash::of(secret);
    if journal.find(|state| state.credentials.get(&hash).map(is_ownerless)).await? == Some(true) {
        // Boxed, since every request and every enrolment would otherwise carry this rare work's state.
        Box::pin(assign_owners(journal)).await?;
    }
    Ok(hash)
}

/// Makes a change that takes an admin. The role is checked again under the lock, since a request can be held
/// open while its sender is shut out.
pub async fn manage<T>(
    journal: &Journal,
    caller: &Caller,
    use_case: impl FnOnce(&mut Draft) -> Result<T, Problem>,
) -> Result<T, Problem> {
    assign_owners(journal).await?;
    journal
        .decide(caller, |draft| as_owner(draft.state(), caller).and_then(|_| use_case(draft)))
        .await
}

pub async fn issue_token(
    journal: &Journal,
    caller: &Caller,
    new: NewToken,
) -> Result<IssuedToken, Problem> {
    let seen = current(journal).await?.fingerprint;
    manage(journal, caller, |draft| {
        // It may have been retired since.
        let row = draft.state().authorities.as_ref();
        let fingerprint = row.map_or(seen, |row| row.current.fingerprint.clone());
        create_token(draft, caller, new, fingerprint)
    })
    .await
}

/// Gives each token and link that lacks an owner its owner, or ends it. A server of the earlier release
/// can store more of them for as long as it runs.
pub async fn assign_owners(journal: &Journal) -> Result<(), Problem> {
    let state = journal.state();
    if !state.credentials.values().any(is_ownerless) {
        return Ok(());
    }
    let history = AccessEvents(access_events::list(journal.store()).await?);
    journal
        .decide(ROOST, |draft| {
            // What was stored after the events were read is left for the next time.
            roost_state::access::assign_owners(draft, &history, state.cloud.revision);
            Ok(())
        })
        .await
}
