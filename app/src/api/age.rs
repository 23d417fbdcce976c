//! Whether a query's answer could be renewed. One that could not is grey and dated.

use leptos::prelude::*;
use roost_model::Time;

/// The age of one query's answer.
#[derive(Clone, Copy, PartialEq)]
pub struct Age {
    renewed_at: RwSignal<Time>,
    is_expired: RwSignal<bool>,
    /// The page has lost its feed since, so the whole page is out of date until this is renewed.
    is_interrupted: RwSignal<bool>,
    /// Its own part of the page says so. Otherwise the whole page does.
    is_shown: RwSignal<bool>,
    now: Option<RwSignal<Time>>,
}

/// Context: the ages of all the queries on the page.
#[derive(Clone, Copy)]
pub struct Ages {
    all: RwSignal<Vec<Age>>,
    now: RwSignal<Time>,
}

impl Age {
    pub fn start() -> Self {
        let ages = use_context::<Ages>();
        let now = ages.map(|ages| ages.now);
        let renewed_at = RwSignal::new(now.map(|now| now.get_untracked()).unwrap_or_default());
        let age = Self {
            renewed_at,
            is_expired: RwSignal::new(false),
            is_interrupted: RwSignal::new(false),
            is_shown: RwSignal::new(false),
            now,
        };
        if let Some(Ages { all, .. }) = ages {
            Effect::new(move || all.write().push(age));
            on_cleanup(move || _ = all.try_update(|all| all.retain(|other| *other != age)));
        }
        age
    }

    pub fn renew(self) {
        if let Some(now) = self.now {
            self.renewed_at.update_untracked(|at| *at = now.get_untracked());
        }
        for flag in [self.is_expired, self.is_interrupted] {
            flag.maybe_update(std::mem::take);
        }
    }

    pub fn expire(self) {
        self.is_expired.set(self.now.is_some());
        self.is_interrupted.maybe_update(std::mem::take);
    }

    /// When the answer was read, if it is out of date. The caller undertakes to show that.
    pub fn shown(self) -> Signal<Option<Time>> {
        self.is_shown.update_untracked(|is_shown| *is_shown = true);
        Signal::derive(move || self.expired_since())
    }

    fn expired_since(self) -> Option<Time> {
        self.is_expired.try_get()?.then(|| self.renewed_at.get_untracked())
    }
}

impl Ages {
    pub fn provide(now: RwSignal<Time>) -> Self {
        let ages = Self { all: RwSignal::default(), now };
        provide_context(ages);
        ages
    }

    /// Notes that the feed has broken off. Until then it told of every change, so that is the answers' date.
    pub fn interrupt(self) {
        for age in self.all.get_untracked() {
            if !age.is_expired.get_untracked() && !age.is_interrupted.get_untracked() {
                age.renew();
                age.is_interrupted.set(true);
            }
        }
    }

    /// When the oldest answer that is out of date was read.
    pub fn oldest(self) -> Option<Time> {
        self.all.read().iter().filter_map(|age| age.expired_since()).min()
    }

    /// The same, among the answers that no part of the page dates by itself.
    pub fn oldest_undated(self) -> Option<Time> {
        let all = self.all.read();
        let undated = all.iter().filter_map(|age| match age.is_interrupted.try_get()? {
            true => Some(age.renewed_at.get_untracked()),
            false => age.expired_since().filter(|_| !age.is_shown.get_untracked()),
        });
        undated.min()
    }
}
