//! The keys of the cloud's certificate authorities: finding them, making them, and signing with them.

use roost_model::{Authorities, AuthorityCertificate, Problem};
use roost_state::authority::describe;
use roost_store::{AuthorityRow, authority as keys};
use roost_tls::Authority;

use crate::journal::Journal;

/// The id of the key of the cloud's first authority. Servers of release 0.1.0 use it too.
const FIRST: i64 = 1;

/// The authority that signs the servers' certificates. The first is made when it is first wanted.
pub async fn authority(journal: &Journal) -> Result<Authority, Problem> {
    if let Some(found) = find_current(journal).await? {
        return Ok(found);
    }
    // Another server may just have retired the one that this state names.
    journal.catch_up().await?;
    match find_current(journal).await? {
        Some(found) => Ok(found),
        None if journal.state().authorities.is_some() => Err(missing_key()),
        None => make(journal, FIRST).await,
    }
}

async fn find_current(journal: &Journal) -> Result<Option<Authority>, Problem> {
    match journal.state().authorities.clone() {
        Some(row) => find(journal, &row.current).await,
        None => Ok(keys::read(journal.store()).await?.into_iter().next().map(of_row)),
    }
}

pub(super) async fn find(
    journal: &Journal,
    wanted: &AuthorityCertificate,
) -> Result<Option<Authority>, Problem> {
    let rows = keys::read(journal.store()).await?;
    Ok(rows.into_iter().find(|row| row.certificate == wanted.certificate).map(of_row))
}

pub(super) fn missing_key() -> Problem {
    Problem::unavailable(
        "The key of a certificate authority is not in the database. Try again. If this lasts, \
         restore the table `authority` from a backup.",
    )
}

/// Makes and stores an authority, or finds the one that another process has just stored under that id.
pub(super) async fn make(journal: &Journal, id: i64) -> Result<Authority, Problem> {
    let cloud = journal.state().cloud.id;
    let name = match id {
        FIRST => format!("Roost cloud {cloud}"),
        _ => format!("Roost cloud {cloud} ({id})"),
    };
    let Authority { certificate, key } = Authority::create(&name).map_err(Problem::unavailable)?;
    Ok(of_row(keys::found(journal.store(), id, certificate, key.expose().to_owned()).await?))
}

fn of_row(row: AuthorityRow) -> Authority {
    Authority { certificate: row.certificate, key: row.private_key.into() }
}

pub(super) fn public_half(authority: Authority) -> Result<AuthorityCertificate, Problem> {
    let fingerprint = authority.fingerprint().map_err(Problem::unavailable)?;
    Ok(AuthorityCertificate { fingerprint, certificate: authority.certificate, since: None })
}

/// The current authority's certificate. Once a rotation has begun, this needs no database.
pub(super) async fn current(journal: &Journal) -> Result<AuthorityCertificate, Problem> {
    match journal.state().authorities.clone() {
        Some(row) => Ok(row.current.clone()),
        None => public_half(authority(journal).await?),
    }
}

/// The cloud's authorities, and how a rotation stands.
pub async fn authorities(journal: &Journal) -> Result<Authorities, Problem> {
    let first = current(journal).await?;
    Ok(describe(&journal.state(), first, journal.now()))
}
