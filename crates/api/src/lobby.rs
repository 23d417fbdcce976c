//! Limits the connections of strangers, which are clients that have not yet shown a credential.
//!
//! Nothing tells a stranger who will sign in from one who never will. So a full lobby never refuses the
//! newcomer, who may be a health check or an agent. It closes the connection of an earlier stranger.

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

const MOST_STRANGERS: usize = 4096;
/// Health checks get in even when every other connection is taken.
const FEWEST_STRANGERS: usize = 16;
/// How many strangers may hold large buffers at once.
const MOST_HEAVY: usize = 128;
/// How long a stranger has for each request.
const DEADLINE: Duration = Duration::from_secs(20);
/// A full lobby lets no more than one newcomer in for each such period. That gives a rush of agents time to
/// say hello, and still empties the kernel's queue of connections in about a second.
const PACE: Duration = Duration::from_micros(250);

/// All the connections of one server.
#[derive(Debug, Default)]
pub struct Lobby(Mutex<Occupants>);

#[derive(Debug, Default)]
struct Occupants {
    /// How many connections the limit on open files allows.
    capacity: usize,
    admitted: usize,
    /// By their network, and then by the number of their visit.
    strangers: HashMap<IpAddr, HashMap<u64, Stranger>>,
    stranger_count: usize,
    visits: u64,
}

#[derive(Debug)]
struct Stranger {
    since: Instant,
    deadline: Instant,
    is_heavy: bool,
    dismissal: CancellationToken,
}

type Key = (IpAddr, u64);

/// One connection's place in the [`Lobby`], and an extension of its requests.
#[derive(Debug)]
pub struct Visit {
    lobby: Arc<Lobby>,
    key: Key,
    is_admitted: AtomicBool,
    dismissal: CancellationToken,
}

impl Lobby {
    /// Makes room for a new connection, in a process that may open so many `files`.
    pub async fn enter(self: &Arc<Self>, from: ClientAddress, files: usize) -> Arc<Visit> {
        // The rest are for the database, monitors and notifications.
        self.0.lock().capacity = files.saturating_sub((files / 16).clamp(64, 2048));
        while self.0.lock().is_full() {
            self.shed().await;
        }
        let (now, dismissal) = (Instant::now(), CancellationToken::new());
        let mut occupants = self.0.lock();
        occupants.visits += 1;
        occupants.stranger_count += 1;
        let key = (from.network(), occupants.visits);
        let stranger = Stranger {
            since: now,
            deadline: now + DEADLINE,
            is_heavy: false,
            dismissal: dismissal.clone(),
        };
        occupants.strangers.entry(key.0).or_default().insert(key.1, stranger);
        Arc::new(Visit { lobby: Arc::clone(self), key, is_admitted: false.into(), dismissal })
    }

    /// Dismisses one stranger, or if it is too soon for that, waits a moment.
    pub async fn shed(&self) {
        let now = Instant::now();
        let is_shed = self.0.lock().shed(now);
        match is_shed {
            // Its task has to run before its file is free.
            true => tokio::task::yield_now().await,
            false => sleep_until(now + Duration::from_millis(2)).await,
        }
    }

    /// Dismisses the strangers who are past their deadline, for ever.
    pub async fn keep_deadlines(&self) {
        loop {
            sleep(Duration::from_secs(1)).await;
            self.0.lock().dismiss_overdue(Instant::now());
        }
    }
}

impl Occupants {
    fn room(&self) -> usize {
        self.capacity.saturating_sub(self.admitted).clamp(FEWEST_STRANGERS, MOST_STRANGERS)
    }

    fn is_full(&self) -> bool {
        self.stranger_count >= self.room()
    }

    fn shed(&mut self, now: Instant) -> bool {
        let grace = PACE * self.room() as u32;
        let due = self.greediest(now, |_| true).filter(|(_, since)| now >= *since + grace);
        due.map(|(key, _)| self.dismiss(key)).is_some()
    }

    /// The stranger whose age, times the number of strangers from its network, is greatest. So a flood from
    /// one address displaces only itself.
    fn greediest(&self, now: Instant, pick: fn(&Stranger) -> bool) -> Option<(Key, Instant)> {
        let oldest_of_each = self.strangers.iter().filter_map(|(network, fellows)| {
            let picked = fellows.iter().filter(|(_, stranger)| pick(stranger));
            let (since, visit) = picked.map(|(visit, stranger)| (stranger.since, *visit)).min()?;
            Some(((now - since) * fellows.len() as u32, (*network, visit), since))
        });
        oldest_of_each.max().map(|(_, key, since)| (key, since))
    }

    fn all(&self) -> impl Iterator<Item = (Key, &Stranger)> {
        self.strangers.iter().flat_map(|(network, fellows)| {
            fellows.iter().map(|(visit, stranger)| ((*network, *visit), stranger))
        })
    }

    fn dismiss_overdue(&mut self, now: Instant) {
        let overdue = self.all().filter(|(_, stranger)| now >= stranger.deadline);
        for key in Vec::from_iter(overdue.map(|(key, _)| key)) {
            self.dismiss(key);
        }
    }

    fn dismiss(&mut self, key: Key) {
        if let Some(stranger) = self.remove(key) {
            stranger.dismissal.cancel();
        }
    }

    fn remove(&mut self, (network, visit): Key) -> Option<Stranger> {
        let fellows = self.strangers.get_mut(&network)?;
        let stranger = fellows.remove(&visit)?;
        if fellows.is_empty() {
            self.strangers.remove(&network);
        }
        self.stranger_count -= 1;
        Some(stranger)
    }
}

impl Visit {
    pub fn is_stranger(&self) -> bool {
        !self.is_admitted.load(Ordering::Relaxed)
    }

    /// Does `work`, unless the lobby dismisses this connection first.
    pub async fn unless_dismissed<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.dismissal.run_until_cancelled(work).await
    }

    /// Starts the deadline again: a request has come, or a slow download has moved on.
    pub fn extend_deadline(&self) {
        self.edit(|stranger| stranger.deadline = Instant::now() + DEADLINE);
    }

    /// Counts it as newly arrived, because the time so far was spent waiting for this server.
    pub fn reset_age(&self) {
        self.edit(|stranger| stranger.since = Instant::now());
    }

    /// Notes that it holds large buffers, which only a few strangers may.
    pub fn mark_heavy(&self) {
        if self.edit(|stranger| std::mem::replace(&mut stranger.is_heavy, true)) != Some(false) {
            return;
        }
        let mut occupants = self.lobby.0.lock();
        if occupants.all().filter(|(_, stranger)| stranger.is_heavy).count() > MOST_HEAVY
            && let Some((key, _)) = occupants.greediest(Instant::now(), |it| it.is_heavy)
        {
            occupants.dismiss(key);
        }
    }

    /// Whether this server can hold one more agent, and still have room for people and health checks.
    pub(crate) fn room_for_agent(&self) -> Result<(), Problem> {
        let occupants = self.lobby.0.lock();
        let kept_free = (occupants.capacity / 16).clamp(32, 512);
        (occupants.admitted + kept_free < occupants.capacity).then_some(()).ok_or_else(out_of_files)
    }

    /// Takes it out of the lobby for good: its client has shown a credential.
    pub(crate) fn admit(&self) -> Result<(), Problem> {
        if self.is_stranger() {
            let mut occupants = self.lobby.0.lock();
            if occupants.admitted >= occupants.capacity {
                return Err(out_of_files());
            }
            occupants.remove(self.key);
            occupants.admitted += 1;
            self.is_admitted.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Stranger) -> T) -> Option<T> {
        let mut occupants = self.is_stranger().then(|| self.lobby.0.lock())?;
        occupants.strangers.get_mut(&self.key.0)?.get_mut(&self.key.1).map(edit)
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let mut occupants = self.lobby.0.lock();
        match self.is_stranger() {
            true => drop(occupants.remove(self.key)),
            false => occupants.admitted -= 1,
        }
    }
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

    async fn enter(lobby: &Arc<Lobby>, host: u8, count: usize, files: usize) -> Vec<Arc<Visit>> {
        let mut visits = Vec::new();
        for _ in 0..count {
            visits.push(lobby.enter(ClientAddress([192, 0, 2, host].into()), files).await);
        }
        visits
    }

    fn dismissed(visits: &[Arc<Visit>]) -> usize {
        visits.iter().take_while(|visit| visit.dismissal.is_cancelled()).count()
    }

    #[tokio::test]
    async fn a_flood_displaces_its_own_oldest_and_nobody_else() {
        let lobby = Arc::default();
        let (bystander, agent) =
            (enter(&lobby, 1, 1, FILES).await, enter(&lobby, 2, 1, FILES).await);
        agent[0].admit().unwrap();
        let flood = enter(&lobby, 2, 70, FILES).await;
        assert_eq!([&bystander, &agent, &flood].map(|visits| dismissed(visits)), [0, 0, 8]);
    }

    #[tokio::test]
    async fn agents_leave_room_for_people_and_people_for_health_checks() {
        let lobby = Arc::default();
        let visits = enter(&lobby, 1, 64, FILES).await;
        let with_room = visits.iter().filter(|it| it.room_for_agent().is_ok() & it.admit().is_ok());
        assert_eq!(with_room.count(), 32);

        let check = enter(&lobby, 1, 1, FILES).await;
        assert!(check[0].admit().is_err());
        drop(visits);
        assert_eq!(check[0].room_for_agent(), Ok(()));
    }

    #[tokio::test]
    async fn only_a_few_strangers_hold_large_buffers() {
        let visits = enter(&Arc::default(), 1, MOST_HEAVY + 3, 10_000).await;
        visits.iter().chain(&visits).for_each(|visit| visit.mark_heavy());
        assert_eq!(dismissed(&visits), 3);
    }
}
