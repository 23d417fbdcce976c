//! Limits anonymous connections, which are those whose client has not yet shown a credential.
//!
//! Nothing tells a client that will sign in from one that never will. So at the limit a new connection is
//! never refused, since it may be a health check or an agent. An earlier anonymous one is closed instead.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use roost_model::Problem;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::ClientAddress;

const MOST_ANONYMOUS: usize = 4096;
/// Health checks get in even when every other connection is taken.
const FEWEST_ANONYMOUS: usize = 16;
/// How many anonymous connections may hold large buffers at once.
const MOST_HEAVY: usize = 128;
/// How long an anonymous connection has for each request.
const DEADLINE: Duration = Duration::from_secs(20);
/// At the limit, no more than one new connection is let in for each such period. That gives a rush of
/// agents time to say hello, and still empties the kernel's queue of connections in about a second.
const PACE: Duration = Duration::from_micros(250);

/// All the connections of one server.
#[derive(Debug, Default)]
pub struct ConnectionLimiter(Mutex<OpenConnections>);

#[derive(Debug, Default)]
struct OpenConnections {
    /// How many connections the limit on open files allows.
    capacity: usize,
    admitted: usize,
    /// By their network, and then by the number of their permit.
    anonymous: HashMap<IpAddr, HashMap<u64, Anonymous>>,
    anonymous_count: usize,
    permits: u64,
}

#[derive(Debug)]
struct Anonymous {
    since: Instant,
    deadline: Instant,
    is_heavy: bool,
    dismissal: CancellationToken,
}

type Key = (IpAddr, u64);

/// One connection's permit from the [`ConnectionLimiter`], and an extension of its requests.
#[derive(Debug)]
pub struct ConnectionPermit {
    limiter: Arc<ConnectionLimiter>,
    key: Key,
    is_admitted: AtomicBool,
    dismissal: CancellationToken,
}

impl ConnectionLimiter {
    /// Makes room for a new connection, in a process that may open so many `files`.
    pub async fn enter(
        self: &Arc<Self>,
        from: ClientAddress,
        files: usize,
    ) -> Arc<ConnectionPermit> {
        self.0.lock().capacity = capacity(files);
        while self.0.lock().is_full() {
            self.shed().await;
        }
        let (now, dismissal) = (Instant::now(), CancellationToken::new());
        let mut open = self.0.lock();
        open.permits += 1;
        open.anonymous_count += 1;
        let key = (from.network(), open.permits);
        let connection = Anonymous {
            since: now,
            deadline: now + DEADLINE,
            is_heavy: false,
            dismissal: dismissal.clone(),
        };
        open.anonymous.entry(key.0).or_default().insert(key.1, connection);
        Arc::new(ConnectionPermit {
            limiter: Arc::clone(self),
            key,
            is_admitted: false.into(),
            dismissal,
        })
    }

    /// Dismisses one anonymous connection, or if it is too soon for that, waits a moment.
    pub async fn shed(&self) {
        let now = Instant::now();
        let is_shed = self.0.lock().shed(now);
        match is_shed {
            // Its task has to run before its file is free.
            true => tokio::task::yield_now().await,
            false => sleep_until(now + Duration::from_millis(2)).await,
        }
    }

    /// Dismisses the anonymous connections that are past their deadline, for ever.
    pub async fn keep_deadlines(&self) {
        loop {
            sleep(Duration::from_secs(1)).await;
            self.0.lock().dismiss_overdue(Instant::now());
        }
    }
}

impl OpenConnections {
    fn room(&self) -> usize {
        self.capacity.saturating_sub(self.admitted).clamp(FEWEST_ANONYMOUS, MOST_ANONYMOUS)
    }

    fn is_full(&self) -> bool {
        self.anonymous_count >= self.room()
    }

    fn shed(&mut self, now: Instant) -> bool {
        let grace = PACE * self.room() as u32;
        let due = self.next_to_close(now, |_| true).filter(|(_, since)| now >= *since + grace);
        due.map(|(key, _)| self.dismiss(key)).is_some()
    }

    /// The anonymous connection whose age, times the number of those from its network, is greatest. So a
    /// flood from one address displaces only itself.
    fn next_to_close(&self, now: Instant, pick: fn(&Anonymous) -> bool) -> Option<(Key, Instant)> {
        let oldest_of_each = self.anonymous.iter().filter_map(|(network, of_network)| {
            let picked = of_network.iter().filter(|(_, connection)| pick(connection));
            let (since, permit) =
                picked.map(|(permit, connection)| (connection.since, *permit)).min()?;
            Some(((now - since) * of_network.len() as u32, (*network, permit), since))
        });
        oldest_of_each.max().map(|(_, key, since)| (key, since))
    }

    fn all(&self) -> impl Iterator<Item = (Key, &Anonymous)> {
        self.anonymous.iter().flat_map(|(network, of_network)| {
            of_network.iter().map(|(permit, connection)| ((*network, *permit), connection))
        })
    }

    fn dismiss_overdue(&mut self, now: Instant) {
        let overdue = self.all().filter(|(_, connection)| now >= connection.deadline);
        for key in Vec::from_iter(overdue.map(|(key, _)| key)) {
            self.dismiss(key);
        }
    }

    fn dismiss(&mut self, key: Key) {
        if let Some(connection) = self.remove(key) {
            connection.dismissal.cancel();
        }
    }

    fn remove(&mut self, (network, permit): Key) -> Option<Anonymous> {
        let of_network = self.anonymous.get_mut(&network)?;
        let connection = of_network.remove(&permit)?;
        if of_network.is_empty() {
            self.anonymous.remove(&network);
        }
        self.anonymous_count -= 1;
        Some(connection)
    }
}

impl ConnectionPermit {
    pub fn is_anonymous(&self) -> bool {
        !self.is_admitted.load(Ordering::Relaxed)
    }

    /// Does `work`, unless the limiter dismisses this connection first.
    pub async fn unless_dismissed<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.dismissal.run_until_cancelled(work).await
    }

    /// Starts the deadline again: a request has come, or a slow download has moved on.
    pub fn extend_deadline(&self) {
        self.edit(|connection| connection.deadline = Instant::now() + DEADLINE);
    }

    /// Counts it as newly arrived, because the time so far was spent waiting for this server.
    pub fn reset_age(&self) {
        self.edit(|connection| connection.since = Instant::now());
    }

    /// Notes that it holds large buffers, which only a few anonymous connections may.
    pub fn mark_heavy(&self) {
        if self.edit(|connection| std::mem::replace(&mut connection.is_heavy, true)) != Some(false)
        {
            return;
        }
        let mut open = self.limiter.0.lock();
        if open.all().filter(|(_, connection)| connection.is_heavy).count() > MOST_HEAVY
            && let Some((key, _)) = open.next_to_close(Instant::now(), |it| it.is_heavy)
        {
            open.dismiss(key);
        }
    }

    /// Whether this server can hold one more agent, and still have room for people and health checks.
    pub(crate) fn room_for_agent(&self) -> Result<(), Problem> {
        let open = self.limiter.0.lock();
        (open.admitted < agents_among(open.capacity)).then_some(()).ok_or_else(out_of_files)
    }

    /// Exempts it from the limit for good: its client has shown a credential.
    pub(crate) fn admit(&self) -> Result<(), Problem> {
        if self.is_anonymous() {
            let mut open = self.limiter.0.lock();
            if open.admitted >= open.capacity {
                return Err(out_of_files());
            }
            open.remove(self.key);
            open.admitted += 1;
            self.is_admitted.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Anonymous) -> T) -> Option<T> {
        let mut open = self.is_anonymous().then(|| self.limiter.0.lock())?;
        open.anonymous.get_mut(&self.key.0)?.get_mut(&self.key.1).map(edit)
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        let mut open = self.limiter.0.lock();
        match self.is_anonymous() {
            true => drop(open.remove(self.key)),
            false => open.admitted -= 1,
        }
    }
}

/// How many agents a server can hold if it may open so many `files`.
pub fn most_agents(files: usize) -> usize {
    agents_among(capacity(files))
}

/// The rest of the files are for the database, monitors and notifications.
fn capacity(files: usize) -> usize {
    files.saturating_sub((files / 16).clamp(64, 2048))
}

/// The rest of the connections are for people and health checks.
fn agents_among(connections: usize) -> usize {
    connections.saturating_sub((connections / 16).clamp(32, 512))
}

fn out_of_files() -> Problem {
    Problem::unavailable(
        "This server is close to its limit on open files. Raise that limit, or add a server.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Leaves room for 64 connections.
    const FILES: usize = 128;

    async fn enter(
        limiter: &Arc<ConnectionLimiter>,
        host: u8,
        count: usize,
        files: usize,
    ) -> Vec<Arc<ConnectionPermit>> {
        let mut permits = Vec::new();
        for _ in 0..count {
            permits.push(limiter.enter(ClientAddress([192, 0, 2, host].into()), files).await);
        }
        permits
    }

    fn dismissed(permits: &[Arc<ConnectionPermit>]) -> usize {
        permits.iter().take_while(|permit| permit.dismissal.is_cancelled()).count()
    }

    #[tokio::test]
    async fn a_flood_displaces_its_own_oldest_and_nobody_else() {
        let limiter = Arc::default();
        let (bystander, agent) =
            (enter(&limiter, 1, 1, FILES).await, enter(&limiter, 2, 1, FILES).await);
        agent[0].admit().unwrap();
        let flood = enter(&limiter, 2, 70, FILES).await;
        assert_eq!([&bystander, &agent, &flood].map(|permits| dismissed(permits)), [0, 0, 8]);
    }

    #[tokio::test]
    async fn agents_leave_room_for_people_and_people_for_health_checks() {
        let limiter = Arc::default();
        let permits = enter(&limiter, 1, 64, FILES).await;
        let with_room =
            permits.iter().filter(|it| it.room_for_agent().is_ok() & it.admit().is_ok());
        assert_eq!(with_room.count(), 32);

        let check = enter(&limiter, 1, 1, FILES).await;
        assert!(check[0].admit().is_err());
        drop(permits);
        assert_eq!(check[0].room_for_agent(), Ok(()));
    }

    #[tokio::test]
    async fn only_a_few_anonymous_connections_hold_large_buffers() {
        let permits = enter(&Arc::default(), 1, MOST_HEAVY + 3, 10_000).await;
        permits.iter().chain(&permits).for_each(|permit| permit.mark_heavy());
        assert_eq!(dismissed(&permits), 3);
    }
}
