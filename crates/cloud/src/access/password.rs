//! Hashes and checks passwords with argon2, off the threads that serve requests.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use roost_model::{Problem, SHORTEST_PASSWORD, Secret};
use tokio::sync::Semaphore;

const LONGEST: usize = 1_024;

/// Each hash takes 19 MiB and a core, so a burst of sign-ins waits here instead of starving the heartbeat.
static TURN: Semaphore = Semaphore::const_new(1);

pub async fn hash(password: &Secret) -> Result<Secret, Problem> {
    if !(SHORTEST_PASSWORD..=LONGEST).contains(&password.expose().chars().count()) {
        return Err(Problem::invalid(format!(
            "A password has {SHORTEST_PASSWORD} to {LONGEST} characters."
        )));
    }
    let password = password.clone();
    let hashed =
        in_turn(move || Argon2::default().hash_password(password.expose().as_bytes())).await?;
    Ok(hashed.map_err(Problem::unavailable)?.to_string().into())
}

/// Without a hash it does the same work and says no, so that timing does not tell which users exist.
pub async fn verify(password: &Secret, hash: Option<&Secret>) -> Result<bool, Problem> {
    let (password, hash) =
        (password.clone(), hash.and_then(|hash| PasswordHash::new(hash.expose()).ok()));
    in_turn(move || match hash {
        Some(hash) => {
            Argon2::default().verify_password(password.expose().as_bytes(), &hash).is_ok()
        }
        None => {
            let _only_for_the_time = Argon2::default().hash_password(password.expose().as_bytes());
            false
        }
    })
    .await
}

async fn in_turn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    let turn = TURN.acquire().await.map_err(Problem::unavailable)?;
    let done = tokio::task::spawn_blocking(move || (work(), drop(turn)).0);
    done.await.map_err(Problem::unavailable)
}
