//! Slows the guessing of a password, in ways that keep nobody else from signing in.
//!
//! The count in the database holds for the whole cloud. Each server also counts for itself, which turns a flood
//! away before it reaches the database.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use roost_engine::throttle::Throttle;
use roost_model::words::span;
use roost_model::{Problem, Secret, UserName};
use roost_state::rows::SecretHash;
use roost_store::{Result, Store, password_tries};
use tokio::time::{Instant, sleep_until, timeout};
use uuid::Uuid;

/// How many wrong passwords in a minute one address may try for one account.
const MOST_WRONG: u32 = 10;
/// Anyone can make names up, so a server stores only this many tries of them in a minute. It counts the rest
/// only for itself.
const MOST_UNKNOWN_STORED: u32 = 120;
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

    /// What the database counts its tries from one address under. It is a digest, since what people type as a
    /// name is sometimes their password.
    fn key(&self, from: IpAddr) -> Uuid {
        let key = match self {
            Self::User(id) => format!("{from} user {id}"),
            Self::Unknown(name) => format!("{from} name {name}"),
        };
        SecretHash::of(&key.into()).id()
    }
}

pub type Queue = tokio::sync::Mutex<()>;

#[derive(Debug)]
pub struct Tries {
    began: Instant,
    of_users: Mutex<Throttle<(IpAddr, Account)>>,
    /// Counted apart, or a flood of made-up names would push the users' counts out.
    of_unknown: Mutex<Throttle<(IpAddr, Account)>>,
    /// Held while a try of a made-up name is stored, so that all of them take one connection.
    unknown_stored: tokio::sync::Mutex<Throttle<()>>,
    /// The tries of one account wait for each other, so it has only one place in the queue for hashing.
    queues: Mutex<HashMap<Account, Weak<Queue>>>,
}

impl Default for Tries {
    fn default() -> Self {
        let throttle = || Mutex::new(Throttle::new(MOST_WRONG));
        let (of_users, of_unknown) = (throttle(), throttle());
        let unknown_stored = tokio::sync::Mutex::new(Throttle::new(MOST_UNKNOWN_STORED));
        Self {
            began: Instant::now(),
            of_users,
            of_unknown,
            unknown_stored,
            queues: Mutex::default(),
        }
    }
}

impl Tries {
    /// Whether a password is right. A try counts from its start, so that many at once get no further than
    /// many in a row.
    pub(super) async fn verify(
        &self,
        store: &Store,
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
        let queue = self.queue(account.clone());
        let outcome = match timeout(LONGEST_WAIT, queue.lock()).await {
            Ok(_turn) => self.count_and_verify(store, from, &account, password, hash).await,
            Err(_) => Err(too_many(LONGEST_WAIT)),
        };
        match outcome {
            Ok(false) => sleep_until(asked + SHORTEST_REFUSAL).await,
            Ok(true) | Err(_) => throttle.lock().refund(&key),
        }
        outcome
    }

    async fn count_and_verify(
        &self,
        store: &Store,
        from: IpAddr,
        account: &Account,
        password: &Secret,
        hash: Option<&Secret>,
    ) -> Result<bool, Problem> {
        let key = account.key(from);
        let wait = match account {
            Account::User(_) => password_tries::admit(store, key, MOST_WRONG).await?,
            Account::Unknown(_) => self.count_unknown(store, key).await?,
        };
        if let Some(wait) = wait {
            return Err(too_many(wait));
        }
        let is_right = super::password::verify(password, hash).await?;
        if is_right {
            password_tries::refund(store, key).await?;
        }
        Ok(is_right)
    }

    async fn count_unknown(&self, store: &Store, key: Uuid) -> Result<Option<Duration>> {
        let mut stored = self.unknown_stored.lock().await;
        if stored.admit(&(), self.began.elapsed()).is_err() {
            return Ok(None);
        }
        password_tries::admit(store, key, MOST_WRONG).await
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
