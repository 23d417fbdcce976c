//! What every signed-in page shares: who is asking, the live feed, and the ways to answer them.

mod dialogs;
mod limits;
mod toasts;
mod undo;

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::action::Action;
use roost_model::{Caller, Problem, Status, Time};

pub use self::dialogs::Dialogs;
pub use self::limits::OwnMembers;
pub use self::toasts::{Toast, Toasts};
pub use self::undo::UndoStack;
use crate::api;
use crate::feed::Feed;

/// Context: the signed-in console. It outlives every page, so work that awaits may keep a copy.
#[derive(Clone, Copy)]
pub struct Console {
    pub caller: Signal<Caller>,
    pub feed: Feed,
    pub toasts: Toasts,
    pub dialogs: Dialogs,
    pub undo: UndoStack,
    /// The moment that the page shows, if that is in the past. Ages count up to it, and nothing can be changed.
    pub as_of: Signal<Option<Time>>,
}

impl Console {
    pub fn provide(caller: Signal<Caller>, status: Status) -> Self {
        let first = caller.get_untracked();
        let feed = Feed::start(status);
        // Only a query that is made after the feed has started is kept current.
        let current = api::query::<Caller>(|| "me".into());
        let caller = Memo::new(move |last: Option<&Caller>| {
            current.with(Caller::clone).or_else(|| last.cloned()).unwrap_or_else(|| first.clone())
        });
        let console = Self {
            caller: caller.into(),
            feed,
            toasts: Toasts::default(),
            dialogs: Dialogs::default(),
            undo: UndoStack::default(),
            as_of: Signal::stored(None),
        };
        provide_context(console);
        console
    }

    pub fn current() -> Self {
        expect_context()
    }

    pub fn allow(self, action: Action) -> Result<(), Problem> {
        if action != Action::Read && self.as_of.try_get().flatten().is_some() {
            return Err(Problem::conflict(
                "This is a replay of the past. Choose “Back to live” to make changes.",
            ));
        }
        self.caller.read().permit(action)
    }

    /// The database's time, without following it.
    pub fn now(self) -> Time {
        self.feed.now.get_untracked()
    }

    /// Makes a change in the background, and tells the operator how it went.
    pub fn perform<T: Into<Toast>>(
        self,
        change: impl Future<Output = Result<T, Problem>> + 'static,
    ) {
        spawn_local(async move { self.report(change.await.map_or_else(Toast::from, T::into)) });
    }

    /// Tells the operator of a change, and shows its effect without waiting for the feed.
    pub fn report(self, toast: impl Into<Toast>) {
        self.toasts.show(toast);
        self.feed.refresh.soon();
    }
}
