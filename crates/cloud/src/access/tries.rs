//! Slows the guessing of a password, in ways that keep nobody else from signing in.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use roost_engine::throttle::Throttle;
use roost_model::words::span;
use roost_model::{Problem, Secret, UserName};
use roost_store::Result;
use tokio::time::{Instant, sleep_until, timeout};
use uuid::Uuid;

/// How many wrong passwords in a minute one address may try for one account.
const MOST_WRONG: u32 = 10;
/// No refusal comes sooner, which hides how long the check took.
const SHORTEST_REFUSAL: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Whose password is tried. A name that no user has is treated like a user's, so that answers tell nothing.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Account {
    User(Uuid),
    Unknown(String),
}

impl Account {
    pub(super) fn unknown(name: &UserName) -> Self {
        Self::Unknown(name.as_str().to_ascii_lowercase())
    }
}

pub type Queue = tokio::sync::Mutex<()>;

#[derive(Debug)]
pub struct Tries {
    began: Instant,
    of_users: Mutex<Throttle<(IpAddr, Account)>>,
    /// Counted apart, or a flood of made-up names would push the users' counts out.
    of_unknown: Mutex<Throttle<(IpAddr, Account)>>,
    /// The tries of one account wait for each other, so it has only one place in the queue for hashing.
    queues: Mutex<HashMap<Account, Weak<Queue>>>,
}

impl Default for Tries {
    fn default() -> Self {
        let throttle = || Mutex::new(Throttle::new(MOST_WRONG));
        let (of_users, of_unknown) = (throttle(), throttle());
        Self { began: Instant::now(), of_users, of_unknown, queues: Mutex::default() }
    }
}

impl Tries {
    /// Whether a password is right. A try counts from its start, so that many at once get no further than
    /// many in a row.
    pub(super) async fn verify(
        &self,
        from: IpAddr,
        account: Account,
        password: &Secret,
        hash: Option<&Secret>,
    ) -> Result<bool, Problem> {
        let throttle = match account {
            Account::User(_) => &self.of_users,
            Account::Unknown(_) => &self.of_unknown,
        };
        let (key, asked) = ((from, account.clone()), Instant::now());
        throttle.lock().admit(&key, self.began.elapsed()).map_err(too_many)?;
        let queue = self.queue(account);
        let outcome = match timeout(LONGEST_WAIT, queue.lock()).await {
            Ok(_turn) => super::password::verify(password, hash).await,
            Err(_) => Err(too_many(LONGEST_WAIT)),
        };
        match outcome {
            Ok(false) => sleep_until(asked + SHORTEST_REFUSAL).await,
            Ok(true) | Err(_) => throttle.lock().refund(&key),
        }
        outcome
    }

    fn queue(&self, account: Account) -> Arc<Queue> {
        let mut queues = self.queues.lock();
        queues.retain(|_, queue| queue.strong_count() > 0);
        let known = queues.entry(account).or_default();
        let queue = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&queue);
        queue
    }
}

fn too_many(wait: Duration) -> Problem {
    let wait = span(Duration::from_secs(wait.as_secs() + 1));
    let detail =
        format!("There have been too many wrong passwords for this name. Try again in {wait}.");
    Problem::new(429, "too-many-tries", "Too many tries", detail)
}
