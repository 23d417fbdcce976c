//! The two steps of a rotation of the certificate authority that need keys.

use roost_model::{Caller, Outcome, Problem};
use roost_state::authority::{begin, last_change, may_begin, retire, under_way};

use super::authority::{current, find, make, missing_key, public_half};
use super::credentials::manage;
use crate::journal::Journal;

/// Makes the next authority. If the decision then fails, the next change to the authorities deletes its key.
pub async fn begin_rotation(journal: &Journal, caller: &Caller) -> Result<Outcome, Problem> {
    journal.catch_up().await?;
    let state = journal.state();
    may_begin(&state)?;
    let old = current(journal).await?;
    // Each rotation begins at a later revision, so this id is above that of any key in use.
    let next = public_half(make(journal, state.cloud.revision + 2).await?)?;
    manage(journal, caller, |draft| begin(draft, last_change(&state), old, next)).await
}

/// Has the current authority endorse the next, as the last use of its key.
pub async fn retire_authority(journal: &Journal, caller: &Caller) -> Result<Outcome, Problem> {
    journal.catch_up().await?;
    let (row, next) = under_way(&journal.state())?;
    let old = find(journal, &row.current).await?.ok_or_else(missing_key)?;
    let new = find(journal, &next).await?.ok_or_else(missing_key)?;
    let endorsement = old.endorse(&new).map_err(Problem::unavailable)?;
    manage(journal, caller, |draft| retire(draft, &next.fingerprint, endorsement)).await
}
