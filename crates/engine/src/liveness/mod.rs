//! Judges which servers are dead, from what one server has watched on its own monotonic clock.
//!
//! No wall clock is read. Time counts against a subject only while the judge itself keeps committing
//! heartbeats, so a stalled database or a paused judge condemns nobody.
//!
//! Each start of a server draws an incarnation id, which keys its heartbeat and its presence lock. A judge finds it
//! dead on either of two grounds:
//!
//! - Its lease expired: the heartbeat counter stood still for the subject's lease. A heartbeat of the judge's own
//!   that fails, comes late or takes over half a second starts the count again. When a lease is about to run out,
//!   the judge beats early to prove itself.
//! - Its process is gone: the presence lock was seen held, and then free for half a second, on one unbroken
//!   connection, and is still free on a new connection. On PostgreSQL it is an advisory lock, read from `pg_locks`,
//!   which a live server whose connection broke takes back in that time. On SQLite it is a file lock in
//!   `DATABASE.presence/`, which a live process cannot lose, so it need not have been seen held.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use roost_model::words::span;

/// How often a judge looks at heartbeats and presence locks.
pub const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// How long a presence lock must stay free: a live server takes its lock back well inside this.
pub const PRESENCE_GRACE: Duration = Duration::from_millis(500);
/// A heartbeat that takes longer than this to commit may have waited out a stall that held others up too.
const STALLED_COMMIT: Duration = Duration::from_millis(500);

/// How long a server's heartbeat may stand still before it is judged dead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lease(Duration);

/// A lease that cannot work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BadLease(Duration);

impl Lease {
    const SHORTEST: Duration = Duration::from_secs(2);
    const LONGEST: Duration = Duration::from_mins(10);

    pub fn new(length: Duration) -> Result<Self, BadLease> {
        let works = (Self::SHORTEST..=Self::LONGEST).contains(&length);
        if works { Ok(Self(length)) } else { Err(BadLease(length)) }
    }

    pub const fn length(self) -> Duration {
        self.0
    }

    /// The time between heartbeats: a fifth of the lease, and never more than a second, so that a judge
    /// with a long lease still notices a stall that would outlast another server's short one.
    pub fn heartbeat(self) -> Duration {
        (self.0 / 5).min(Duration::from_secs(1))
    }
}

impl fmt::Display for BadLease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (why, bound, limit) = if self.0 < Lease::SHORTEST {
            ("one slow commit would get a live server judged dead", "at least", Lease::SHORTEST)
        } else {
            ("a frozen master would hold the cloud up for that long", "at most", Lease::LONGEST)
        };
        write!(f, "a lease of {} cannot work: {why}; use {bound} {}", span(self.0), span(limit))
    }
}

impl std::error::Error for BadLease {}

/// A judge's latest unbroken run of committed heartbeats, on its monotonic clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    began: Duration,
    /// When the last heartbeat was sent. Others count the lease from no earlier than this.
    pub sent: Duration,
    pub committed: Duration,
}

impl Run {
    /// The run after one more heartbeat, which starts a new one if it came late or slowly.
    pub fn extend(run: Option<Self>, sent: Duration, committed: Duration, lease: Lease) -> Self {
        let unbroken = run.filter(|run| {
            committed.saturating_sub(sent) <= STALLED_COMMIT
                && sent.saturating_sub(run.committed) <= lease.heartbeat() + STALLED_COMMIT
        });
        Self { began: unbroken.map_or(committed, |run| run.began), sent, committed }
    }
}

/// The state of a presence lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Held,
    /// Not held now, though its owner may be about to take it back.
    Free,
    /// Not held, and of a kind that a live process never loses.
    Released,
}

/// What one look showed of one live incarnation.
#[derive(Debug, Clone, Copy)]
pub struct Sighting<K> {
    pub subject: K,
    pub counter: i64,
    pub presence: Presence,
    pub lease: Duration,
}

/// The grounds for a verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grounds {
    /// Its presence lock came free.
    ProcessGone {
        /// The lock was still held this long ago, if the judge ever saw it held.
        held_ago: Option<Duration>,
    },
    LeaseExpired,
}

/// A judge's finding that an incarnation is dead. It holds only if the counter has still not moved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict<K> {
    pub subject: K,
    pub counter: i64,
    pub grounds: Grounds,
    pub watched: Duration,
}

impl<K> Verdict<K> {
    /// The same verdict once it has waited to be recorded, which can take seconds in a busy cloud.
    #[must_use]
    pub fn after(mut self, wait: Duration) -> Self {
        if let Grounds::ProcessGone { held_ago: Some(ago) } = &mut self.grounds {
            *ago += wait;
        }
        self
    }
}

/// What a judge makes of one look.
#[derive(Debug, PartialEq, Eq)]
pub struct Judgement<K> {
    pub verdicts: Vec<Verdict<K>>,
    /// A lease has run out since the judge's last heartbeat; one more, now, would settle it.
    pub wants_heartbeat: bool,
}

/// One server's memory of the others. Start a new one whenever its connection breaks.
#[derive(Debug)]
pub struct Judge<K> {
    watches: BTreeMap<K, Watch>,
    last_look: Duration,
}

#[derive(Debug, Clone, Copy)]
struct Watch {
    counter: i64,
    still_since: Duration,
    /// The lock was last seen held at some moment after this.
    held_after: Option<Duration>,
    free_since: Option<Duration>,
}

impl<K> Default for Judge<K> {
    fn default() -> Self {
        Self { watches: BTreeMap::new(), last_look: Duration::ZERO }
    }
}

impl<K: Ord + Copy> Judge<K> {
    /// Takes in one look, finished at `now`. `run` is the judge's own, as it stood before the look began.
    pub fn look(
        &mut self,
        now: Duration,
        run: Option<Run>,
        sightings: &[Sighting<K>],
    ) -> Judgement<K> {
        let last_look = std::mem::replace(&mut self.last_look, now);
        self.watches.retain(|subject, _| sightings.iter().any(|seen| seen.subject == *subject));

        let mut judgement = Judgement { verdicts: Vec::new(), wants_heartbeat: false };
        for seen in sightings {
            let fresh = Watch {
                counter: seen.counter,
                still_since: now,
                held_after: None,
                free_since: None,
            };
            let watch = self.watches.entry(seen.subject).or_insert(fresh);
            watch.update(seen, last_look, now);

            let verdict = |grounds, watched| Verdict {
                subject: seen.subject,
                counter: seen.counter,
                grounds,
                watched,
            };
            let free_for = watch.free_since.map_or(Duration::ZERO, |since| now - since);
            if free_for >= PRESENCE_GRACE
                && (watch.held_after.is_some() || seen.presence == Presence::Released)
            {
                let grounds =
                    Grounds::ProcessGone { held_ago: watch.held_after.map(|at| now - at) };
                judgement.verdicts.push(verdict(grounds, free_for));
            } else if let Some(run) = run {
                let since = watch.still_since.max(run.began);
                let proven = run.committed.saturating_sub(since);
                if proven >= seen.lease {
                    judgement.verdicts.push(verdict(Grounds::LeaseExpired, proven));
                } else if now.saturating_sub(since) >= seen.lease {
                    judgement.wants_heartbeat = true;
                }
            }
        }
        judgement
    }
}

impl Watch {
    fn update<K>(&mut self, seen: &Sighting<K>, last_look: Duration, now: Duration) {
        if seen.counter != self.counter {
            self.counter = seen.counter;
            self.still_since = now;
            // It beats without its lock, so the lock says nothing until it is held again.
            self.held_after = self.held_after.filter(|_| self.free_since.is_none());
            self.free_since = None;
        }
        if seen.presence == Presence::Held {
            self.held_after = Some(last_look);
        }
        let looked_away = now.saturating_sub(last_look) > PRESENCE_GRACE;
        self.free_since = match seen.presence {
            Presence::Held => None,
            Presence::Free | Presence::Released => {
                self.free_since.filter(|_| !looked_away).or(Some(now))
            }
        };
    }
}

/// How far a wall clock jumped between two readings, if by a second or more. Each reading is the wall
/// clock in milliseconds, with the monotonic clock at that moment.
pub fn clock_step(before: (i64, Duration), after: (i64, Duration)) -> Option<i64> {
    let elapsed = i64::try_from(after.1.saturating_sub(before.1).as_millis()).ok()?;
    Some(after.0 - before.0 - elapsed).filter(|step| step.abs() >= 1_000)
}

#[cfg(test)]
mod tests;
