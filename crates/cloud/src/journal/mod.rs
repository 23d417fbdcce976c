//! Commits decisions, follows the other servers' commits, and hands on each new state in order.

mod batch;
mod heartbeats;
mod planned;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_model::{LostCommits, Problem, Time};
use roost_state::{Actor, Commit, Context, Draft, Heartbeats, Plans, State, Undecided};
use roost_store::{Result, Store, Transaction};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::time::timeout_at;
use uuid::Uuid;

use self::batch::OpenBatch;
pub use self::heartbeats::HeartbeatLog;

/// How long a change waits for those before it in this process.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// The way to read and change a cloud. It needs no running server, so the command line uses it too.
#[derive(Debug)]
pub struct Journal {
    store: Store,
    state: watch::Sender<Arc<State>>,
    /// Changes queue here rather than on the database's lock, where each would hold a connection.
    writing: Arc<tokio::sync::Mutex<()>>,
    batch: OpenBatch,
    reading: tokio::sync::Mutex<()>,
    /// When the last successful catch-up began.
    current_at: Mutex<Instant>,
    distrusted: AtomicBool,
    lost_commits: Mutex<Option<LostCommits>>,
    pub(crate) heartbeats: HeartbeatLog,
    plans: Plans,
    /// Decisions that need a plan queue here, so that they do not overtake each other.
    planning: tokio::sync::Mutex<()>,
}

/// The sole right to change the cloud, and the state as it truly is.
#[derive(Debug)]
pub struct Locked<'a> {
    turn: Turn,
    journal: &'a Journal,
}

/// The same right, in a form that a task of its own can hold.
#[derive(Debug)]
struct Turn {
    transaction: Transaction,
    state: Arc<State>,
    _writing: OwnedMutexGuard<()>,
}

impl Journal {
    pub async fn load(store: Store) -> roost_store::Result<Self> {
        let journal = Self {
            heartbeats: HeartbeatLog::new(store.incarnation()),
            store,
            state: watch::Sender::default(),
            writing: Default::default(),
            batch: Default::default(),
            reading: Default::default(),
            current_at: Mutex::new(Instant::now()),
            distrusted: AtomicBool::new(true),
            lost_commits: Mutex::default(),
            plans: Plans::default(),
            planning: Default::default(),
        };
        journal.catch_up().await?;
        Ok(journal)
    }

    pub fn state(&self) -> Arc<State> {
        Arc::clone(&self.state.borrow())
    }

    /// Wakes on every new revision.
    pub fn subscribe(&self) -> watch::Receiver<Arc<State>> {
        self.state.subscribe()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn now(&self) -> Time {
        self.store.now()
    }

    /// How long ago the state was last known to be current.
    pub fn age(&self) -> Duration {
        self.current_at.lock().elapsed()
    }

    /// Has the next catch-up read everything: a broken connection may have hidden a change of database.
    pub fn distrust(&self) {
        self.distrusted.store(true, Ordering::SeqCst);
    }

    /// The rows that tell of removals are purged after a day, so a state that is far behind may miss some.
    fn must_reload(&self) -> bool {
        self.distrusted.load(Ordering::SeqCst) || self.age() > Duration::from_hours(1)
    }

    /// The database has lost what it confirmed after `to`, as a promoted replica or a restored backup can.
    pub fn note_lost_commits(&self, to: Time) {
        tracing::warn!("the database has gone back to its state of {to}");
        self.distrust();
        *self.lost_commits.lock() = Some(LostCommits { to, noticed_at: self.now() });
    }

    pub fn lost_commits(&self) -> Option<LostCommits> {
        *self.lost_commits.lock()
    }

    /// Returns once the state holds all that was committed before the call. Concurrent calls share a read.
    pub async fn catch_up(&self) -> roost_store::Result<()> {
        let asked = Instant::now();
        let _turn = self.reading.lock().await;
        let reload = self.must_reload();
        if !reload && *self.current_at.lock() > asked {
            return Ok(());
        }
        let (began, base) = (Instant::now(), self.state());
        let known = (!reload).then_some(base.cloud);
        if let Some(delta) =
            self.store.changes_since(known).await.inspect_err(|_| self.distrust())?
        {
            publish(&self.state, &base, base.after(delta));
        }
        self.distrusted.fetch_and(!reload, Ordering::SeqCst);
        *self.current_at.lock() = began;
        Ok(())
    }

    /// Looks something up, and if it is missing, once more after catching up: another server may have
    /// confirmed it a moment ago.
    pub async fn find<T>(&self, look: impl Fn(&State) -> Option<T>) -> Result<Option<T>, Problem> {
        if let Some(found) = look(&self.state()) {
            return Ok(Some(found));
        }
        self.catch_up().await?;
        Ok(look(&self.state()))
    }

    /// What this process has seen of the servers' heartbeats.
    pub fn heartbeats(&self) -> Heartbeats {
        self.heartbeats.snapshot()
    }

    /// Runs a use case under the lock, and commits what it changes. One that plans goes through [`Self::plan`].
    pub async fn decide<T>(
        &self,
        actor: impl Into<Actor>,
        use_case: impl FnOnce(&mut Draft) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.lock().await?.decide(actor, use_case).await
    }

    /// The same for a use case that mostly has nothing to do, and then takes no lock. It says what it did.
    pub(crate) async fn converge(
        &self,
        actor: impl Into<Actor>,
        use_case: impl Fn(&mut Draft) -> Result<(), Problem>,
    ) -> Result<Option<String>, Problem> {
        let actor = &actor.into();
        let trial =
            roost_state::decide(self.state(), self.context(actor, Uuid::new_v4()), &use_case);
        if trial.is_ok_and(|((), commit)| commit.is_empty()) {
            return Ok(None);
        }
        self.decide(actor, |draft| use_case(draft).map(|()| draft.summary())).await
    }

    /// Until the lock is dropped or has decided, no other server can begin a change.
    pub(crate) async fn lock(&self) -> roost_store::Result<Locked<'_>> {
        let turn = self.take_turn(tokio::time::Instant::now() + LONGEST_WAIT).await?;
        Ok(Locked { turn, journal: self })
    }

    async fn take_turn(&self, deadline: tokio::time::Instant) -> roost_store::Result<Turn> {
        let writing = timeout_at(deadline, Arc::clone(&self.writing).lock_owned()).await?;
        // Reading a whole large fleet takes seconds, which no other server should wait for.
        if self.must_reload() {
            self.catch_up().await?;
        }
        let base = self.state();
        let (transaction, delta) =
            self.store.begin((!self.must_reload()).then_some(base.cloud)).await?;
        let state = base.after(delta);
        publish(&self.state, &base, Arc::clone(&state));
        Ok(Turn { transaction, state, _writing: writing })
    }

    fn context(&self, actor: impl Into<Actor>, seed: Uuid) -> Context {
        let Actor { name, origin, caller } = actor.into();
        Context {
            now: self.now(),
            actor: name,
            origin,
            caller,
            heartbeats: self.heartbeats(),
            plans: self.plans.clone(),
            seed,
        }
    }
}

/// Makes `state`, which was built on `base`, the present one, unless a later one has overtaken it.
fn publish(to: &watch::Sender<Arc<State>>, base: &Arc<State>, state: Arc<State>) {
    to.send_if_modified(|present| {
        let is_next = Arc::ptr_eq(present, base) || state.cloud.revision > present.cloud.revision;
        let replaces = is_next && !Arc::ptr_eq(present, &state);
        if replaces {
            *present = state;
        }
        replaces
    });
}

/// Waits for a revision after the one that `seen` has had, but no longer than `patience`.
pub async fn next_revision(seen: Option<&mut watch::Receiver<Arc<State>>>, patience: Duration) {
    if let Some(seen) = seen {
        let _changed_or_due = tokio::time::timeout(patience, seen.changed()).await;
    }
}

impl Locked<'_> {
    /// For the few rows that no state holds.
    pub fn transaction(&mut self) -> &mut Transaction {
        &mut self.turn.transaction
    }

    pub async fn decide<T>(
        self,
        actor: impl Into<Actor>,
        use_case: impl FnOnce(&mut Draft) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let Self { turn, journal } = self;
        let context = journal.context(actor, Uuid::new_v4());
        let (answer, commit) = match roost_state::decide(Arc::clone(&turn.state), context, use_case)
        {
            Ok((answer, commit)) => (Ok(answer), (!commit.is_empty()).then_some(commit)),
            Err(Undecided::Refused(problem)) => (Err(problem), None),
            Err(Undecided::NeedsPlan(_)) => {
                let unplanned = "This change needs a plan, and was not given time for one.";
                (Err(Problem::unavailable(unplanned)), None)
            }
        };
        turn.finish(Vec::from_iter(commit), &journal.state).await.and(answer)
    }

    /// See [`Transaction::log_untimed`].
    pub async fn log_untimed(self) -> roost_store::Result<()> {
        self.turn.transaction.log_untimed(&self.turn.state).await
    }
}

impl Turn {
    /// Stores the commits and makes their states the `present` one in turn, or with none rolls back.
    async fn finish(
        self,
        commits: Vec<Commit>,
        present: &watch::Sender<Arc<State>>,
    ) -> Result<(), Problem> {
        if commits.is_empty() {
            return Ok(self.transaction.abandon().await?);
        }
        self.transaction.commit_all(&commits).await?;
        for commit in commits {
            publish(present, &commit.before, commit.after);
            for event in &commit.history.events {
                tracing::info!(by = %event.actor, "{}", event.summary);
            }
        }
        Ok(())
    }
}
