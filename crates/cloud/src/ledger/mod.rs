//! The cloud's state in memory, kept current by following the database's revision counter.

mod authoring;
mod census;
mod draft;
mod objects;
mod planning;
mod view;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_model::{Problem, Relapse, Time};
use roost_store::Store;
use tokio::sync::watch;

pub use self::census::{Census, CensusEntry};
use self::draft::Lock;
pub(crate) use self::draft::{Draft, Subject};
pub(crate) use self::objects::{NAME, Object};
pub use self::view::View;
use crate::trouble::Trouble;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

/// The way to read and change a cloud. It needs no running server, so the command line uses it too.
#[derive(Debug)]
pub struct Ledger {
    store: Store,
    view: watch::Sender<Arc<View>>,
    /// Changes queue here rather than on the database's lock, where each would hold a connection.
    writing: tokio::sync::Mutex<()>,
    reading: tokio::sync::Mutex<()>,
    /// When the last successful catch-up began.
    current_at: Mutex<Instant>,
    distrusted: AtomicBool,
    relapse: Mutex<Option<Relapse>>,
}

impl Ledger {
    pub async fn load(store: Store) -> roost_store::Result<Self> {
        let ledger = Self {
            store,
            view: watch::Sender::default(),
            writing: Default::default(),
            reading: Default::default(),
            current_at: Mutex::new(Instant::now()),
            distrusted: AtomicBool::new(true),
            relapse: Mutex::default(),
        };
        ledger.catch_up().await?;
        Ok(ledger)
    }

    pub fn view(&self) -> Arc<View> {
        Arc::clone(&self.view.borrow())
    }

    /// Wakes on every new revision.
    pub fn subscribe(&self) -> watch::Receiver<Arc<View>> {
        self.view.subscribe()
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub fn now(&self) -> Time {
        self.store.now()
    }

    /// How long ago the view was last known to be current.
    pub(crate) fn age(&self) -> Duration {
        self.current_at.lock().elapsed()
    }

    /// Has the next catch-up read everything: a broken connection may have hidden a change of database.
    pub(crate) fn distrust(&self) {
        self.distrusted.store(true, Ordering::SeqCst);
    }

    /// The rows that tell of removals are purged after a day, so a view that is far behind may miss some.
    fn must_reload(&self) -> bool {
        self.distrusted.load(Ordering::SeqCst) || self.age() > Duration::from_hours(1)
    }

    /// The database has lost what it confirmed after `to`, as a promoted replica or a restored backup can.
    pub(crate) fn note_relapse(&self, to: Time) {
        tracing::warn!("the database has gone back to its state of {to}");
        self.distrust();
        *self.relapse.lock() = Some(Relapse { to, noticed_at: self.now() });
    }

    pub(crate) fn relapse(&self) -> Option<Relapse> {
        *self.relapse.lock()
    }

    /// Returns once the view holds all that was committed before the call. Concurrent calls share a read.
    pub(crate) async fn catch_up(&self) -> roost_store::Result<()> {
        let asked = Instant::now();
        let _turn = self.reading.lock().await;
        let reload = self.must_reload();
        if !reload && *self.current_at.lock() > asked {
            return Ok(());
        }
        let (began, base) = (Instant::now(), self.view());
        let known = (!reload).then_some(base.cloud);
        if let Some(delta) =
            self.store.changes_since(known).await.inspect_err(|_| self.distrust())?
        {
            self.publish(&base, base.after(delta));
        }
        self.distrusted.fetch_and(!reload, Ordering::SeqCst);
        *self.current_at.lock() = began;
        Ok(())
    }

    /// Looks something up, and if it is missing, once more after catching up: another server may have
    /// confirmed it a moment ago.
    pub(crate) async fn find<T>(
        &self,
        look: impl Fn(&View) -> Option<T>,
    ) -> Result<Option<T>, Problem> {
        if let Some(found) = look(&self.view()) {
            return Ok(Some(found));
        }
        self.catch_up().await?;
        Ok(look(&self.view()))
    }

    pub(crate) async fn follow(&self) {
        let mut trouble = Trouble::with("follow the database");
        loop {
            trouble.note(self.catch_up().await);
            tokio::time::sleep(FOLLOW_INTERVAL).await;
        }
    }

    /// Begins a change. Until it ends, no other server can begin one.
    pub(crate) async fn begin(&self, actor: &str) -> roost_store::Result<Draft<'_>> {
        let turn = tokio::time::timeout(Duration::from_secs(15), self.writing.lock()).await?;
        let base = self.view();
        let known = (!self.must_reload()).then_some(base.cloud);
        let (transaction, delta) = self.store.begin(known).await?;
        let present = self.publish(&base, base.after(delta));
        Ok(Draft::new(self, Some(Lock { transaction, _turn: turn }), present, actor))
    }

    /// Begins a change on a copy of the present. It takes no lock, and cannot be committed.
    pub(crate) async fn sketch(&self, actor: &str) -> roost_store::Result<Draft<'_>> {
        self.catch_up().await?;
        Ok(Draft::new(self, None, self.view(), actor))
    }

    /// Makes `view`, which was built on `base`, the present one, unless a later one has overtaken it.
    fn publish(&self, base: &Arc<View>, view: Arc<View>) -> Arc<View> {
        self.view.send_if_modified(|present| {
            let is_next =
                Arc::ptr_eq(present, base) || view.cloud.revision > present.cloud.revision;
            let replaces = is_next && !Arc::ptr_eq(present, &view);
            if replaces {
                *present = Arc::clone(&view);
            }
            replaces
        });
        view
    }
}
