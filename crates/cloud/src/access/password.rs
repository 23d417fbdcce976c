//! Hashes and checks passwords with argon2, off the threads that serve requests.

use std::time::{Duration, Instant};

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use parking_lot::Mutex;
use roost_model::{Problem, SHORTEST_PASSWORD, Secret};
use roost_store::Result;
use tokio::sync::Semaphore;

const LONGEST: usize = 1_024;

/// Each hash takes 19 MiB and a core, so a burst of sign-ins waits here instead of starving the heartbeat.
static TURN: Semaphore = Semaphore::const_new(1);

static LAST_TOOK: Mutex<Duration> = Mutex::new(Duration::ZERO);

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

/// Without a hash it takes as long and says no, so that timing does not tell which users exist. It then
/// only sleeps, so that made-up names cost no work and hold up nobody.
pub async fn verify(password: &Secret, hash: Option<&Secret>) -> Result<bool, Problem> {
    let Some(hash) = hash.and_then(|hash| PasswordHash::new(hash.expose()).ok()) else {
        drop(TURN.acquire().await);
        let as_long = *LAST_TOOK.lock();
        tokio::time::sleep(as_long).await;
        return Ok(false);
    };
    let password = password.clone();
    in_turn(move || Argon2::default().verify_password(password.expose().as_bytes(), &hash).is_ok())
        .await
}

async fn in_turn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    let turn = TURN.acquire().await.map_err(Problem::unavailable)?;
    let done = tokio::task::spawn_blocking(move || {
        let (_turn, began) = (turn, Instant::now());
        let outcome = work();
        *LAST_TOOK.lock() = began.elapsed();
        outcome
    });
    done.await.map_err(Problem::unavailable)
}
