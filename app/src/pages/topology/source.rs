//! The cloud as the topology knows it: a snapshot from one server, and then that server's updates,
//! or else a moment of the past.

use std::time::Duration;

use gloo_timers::future::sleep;
use leptos::prelude::*;
use leptos::task::spawn_local_scoped_with_cancellation;
use roost_model::{AgentState, Group, Page, Server, Status, Time, TopologyUpdate};
use roost_picture::Picture;

use crate::api::{self, Age, SILENCE};
use crate::browser;
use crate::console::Console;
use crate::feed::{Feed, Link};

/// The snapshot of a large fleet is a few megabytes.
const SNAPSHOT_DEADLINE: Duration = Duration::from_secs(30);
/// The pause before the next snapshot doubles for as long as each socket ends soon.
const RETRY: Duration = Duration::from_millis(300);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Source {
    pub groups: RwSignal<Vec<Group>>,
    pub servers: RwSignal<Vec<Server>>,
    pub picture: RwSignal<Picture>,
    /// Before the first snapshot, no agent is known.
    has_snapshot: RwSignal<bool>,
    /// The past is wanted, so the cloud is not followed.
    pub is_past: Signal<bool>,
    /// The moment that the picture is of, unless that is the present.
    pub shown_at: RwSignal<Option<Time>>,
    /// Some agent is new to the picture.
    pub grown: Trigger,
    /// The last message was in a form that this page does not know.
    pub is_unreadable: RwSignal<bool>,
}

impl Source {
    pub fn start(is_past: Signal<bool>) -> Self {
        let is_present = !is_past.get_untracked();
        let source = Self {
            groups: RwSignal::new(if is_present {
                first_items("groups?limit=1000")
            } else {
                Vec::new()
            }),
            servers: RwSignal::new(if is_present {
                first_items("servers?limit=1000")
            } else {
                Vec::new()
            }),
            picture: RwSignal::default(),
            has_snapshot: RwSignal::new(false),
            is_past,
            shown_at: RwSignal::new(None),
            grown: Trigger::new(),
            is_unreadable: RwSignal::new(false),
        };
        // The page's own feed is the first to notice a dead server or a hidden tab.
        let Feed { link, status, .. } = Console::current().feed;
        let is_live = Memo::new(move |_| link.get() == Link::Live);
        Effect::new(move || {
            // The past does not go out of date, so it has no age.
            let Some(age) = (!is_past.get()).then(Age::start) else { return };
            Effect::new(move || {
                if is_live.get() {
                    spawn_local_scoped_with_cancellation(source.follow(age, status));
                }
            });
        });
        source
    }

    /// The parameter that asks the API about the moment that is shown.
    pub fn moment(self) -> String {
        self.shown_at.get().map(|at| at.to_string()).unwrap_or_default()
    }

    /// Shows the snapshot of a past moment. After a jump, the marks were not where they are drawn just before it.
    pub fn show_past(self, at: Time, snapshot: TopologyUpdate, is_jump: bool) {
        // An agent that is searching would stay on the card that it happens to be on.
        if is_jump && snapshot.placed.iter().any(|it| it.place.state == AgentState::Searching) {
            self.picture.set(Picture::default());
        }
        self.apply(snapshot, Some(at));
    }

    pub fn is_loaded(self) -> bool {
        self.has_snapshot.get()
    }

    /// Each socket begins with a snapshot, so the updates of two servers are never mixed.
    async fn follow(self, age: Age, status: RwSignal<Status>) {
        let mut pause = RETRY;
        loop {
            // A revision that the page has heard of, and when. This socket may lead to a server that lags.
            let began = browser::uptime();
            let mut awaited = (0, began);
            let mut take = |text: &str| {
                let update = serde_json::from_str::<TopologyUpdate>(text).ok();
                self.is_unreadable
                    .maybe_update(|it| std::mem::replace(it, update.is_none()) != *it);
                let (update, heard) = (update?, status.read_untracked().revision);
                if update.revision >= awaited.0.min(heard) {
                    awaited = (heard, browser::uptime());
                    age.renew();
                }
                self.apply(update, None);
                (browser::uptime() - awaited.1 < SILENCE).then_some(())
            };
            api::listen("topology/live", SNAPSHOT_DEADLINE, &mut take).await;
            age.expire();
            pause = if browser::uptime() - began > LONGEST_RETRY {
                RETRY
            } else {
                LONGEST_RETRY.min(2 * pause)
            };
            sleep(pause).await;
        }
    }

    fn apply(self, update: TopologyUpdate, at: Option<Time>) {
        if update.is_empty() {
            return;
        }
        if let Some(groups) = &update.groups {
            self.groups.set(groups.clone());
        }
        if let Some(servers) = &update.servers {
            self.servers.set(servers.clone());
        }
        if update.whole {
            self.has_snapshot.maybe_update(|it| !std::mem::replace(it, true));
            self.shown_at.maybe_update(|it| std::mem::replace(it, at) != at);
        }
        if self.picture.write().apply(update, now()) {
            self.grown.notify();
        }
    }
}

fn first_items<T: serde::de::DeserializeOwned>(path: &str) -> Vec<T> {
    api::first::<Page<T>>(path).map(|page| page.items).unwrap_or_default()
}

/// The picture's clock.
pub fn now() -> f64 {
    browser::uptime().as_secs_f64() * 1e3
}
