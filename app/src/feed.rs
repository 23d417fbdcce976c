//! The live feed: the cloud's status, heartbeats and time, and whether they are still arriving.

use std::collections::HashMap;
use std::time::Duration;

use gloo_timers::future::sleep;
use leptos::prelude::*;
use leptos::reactive::graph::Source;
use leptos::task::spawn_local_scoped_with_cancellation;
use roost_model::{Live, Pulse, ServerName, Status, Time};

use crate::api::{self, Ages, Refresh, SILENCE};
use crate::browser;

/// Some states change by age alone, with no new revision to announce it.
const REREAD: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(100);
/// The pauses between attempts to reconnect; after the last, the link is called lost.
const QUICK_RETRIES: [Duration; 4] = {
    let ms = Duration::from_millis;
    [ms(50), ms(200), ms(400), ms(800)]
};
const SLOW_RETRY: Duration = Duration::from_secs(1);
const PULSES_KEPT: usize = 120;

/// How the page stands with its server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The page has just been rendered.
    Connecting,
    Live,
    /// Behind one host name, another server answers before anyone needs to act.
    Reconnecting,
    Lost,
}

/// What the serving server pushes to this page.
#[derive(Clone, Copy)]
pub struct Feed {
    pub status: RwSignal<Status>,
    pub link: RwSignal<Link>,
    /// The database's time, ten times a second. It stands still while the page is not live, so that
    /// no heartbeat looks late only because the page cannot see it.
    pub now: RwSignal<Time>,
    /// The heartbeats seen since the page was loaded, oldest first.
    pulses: RwSignal<HashMap<ServerName, Vec<Pulse>>>,
    /// The browser's uptime when `status` arrived.
    heard_at: StoredValue<Duration>,
    pub refresh: Refresh,
    pub ages: Ages,
}

impl Feed {
    /// Follows the cloud from `status` on, and keeps every query below this component current.
    pub fn start(status: Status) -> Self {
        let now = RwSignal::new(status.now);
        let feed = Self {
            now,
            status: RwSignal::new(status),
            link: RwSignal::new(Link::Connecting),
            pulses: RwSignal::default(),
            heard_at: StoredValue::default(),
            refresh: Refresh::default(),
            ages: Ages::provide(now),
        };
        provide_context(feed.refresh);
        browser::every(TICK, move || feed.tick());
        browser::every(REREAD, move || feed.refresh.aged());
        let is_visible = browser::is_visible();
        let is_visible = Memo::new(move |_| is_visible.get());
        Effect::new(move |ran: Option<()>| {
            if !is_visible.get() {
                // So the page is grey and dated when it comes back into view, until it has caught up.
                feed.break_off(Link::Reconnecting);
                return feed.refresh.pause();
            }
            if ran.is_some() {
                feed.refresh.afresh();
            }
            spawn_local_scoped_with_cancellation(feed.stay_connected());
        });
        feed
    }

    /// The time that the page's data is from, if that is not now.
    pub fn stale_since(self) -> Option<Time> {
        let status = self.status.read();
        let cut_off = matches!(self.link.get(), Link::Reconnecting | Link::Lost);
        status.database_lost_at.or(cut_off.then_some(status.now)).or(self.ages.oldest_undated())
    }

    /// The heartbeats of `server` that this page has seen arrive, oldest first.
    pub fn pulses(self, server: &ServerName) -> Vec<Pulse> {
        self.pulses.read().get(server).cloned().unwrap_or_default()
    }

    /// The time of the last heartbeat of `server`: the `recorded` one, or one seen since.
    pub fn last_heartbeat(self, server: &ServerName, recorded: Option<Time>) -> Option<Time> {
        let seen = self.pulses.read().get(server).and_then(|seen| Some(seen.last()?.at));
        seen.max(recorded)
    }

    fn tick(self) {
        if self.link.get_untracked() == Link::Live {
            let elapsed = browser::uptime().saturating_sub(self.heard_at.get_value());
            self.now.set(self.status.read_untracked().now + elapsed);
            forget_readers(self.now);
        }
    }

    async fn stay_connected(self) {
        let mut retries = QUICK_RETRIES.iter();
        loop {
            let began = browser::uptime();
            api::listen("live", SILENCE, &mut |text| self.hear(text)).await;
            if self.link.get_untracked() == Link::Live {
                retries = QUICK_RETRIES.iter();
            } else if browser::uptime() - began >= SILENCE {
                retries = [].iter();
            }
            let pause = retries.next();
            self.break_off(if pause.is_some() { Link::Reconnecting } else { Link::Lost });
            sleep(*pause.unwrap_or(&SLOW_RETRY)).await;
        }
    }

    fn break_off(self, link: Link) {
        if self.link.get_untracked() == Link::Live {
            self.ages.interrupt();
        }
        self.link.set(link);
    }

    fn hear(self, text: &str) -> Option<()> {
        match serde_json::from_str(text) {
            Ok(Live::Status(status)) => self.hear_status(status),
            Ok(Live::Changed { topics }) => self.refresh.after(&topics),
            Ok(Live::Heartbeat { server, pulse }) => self.hear_pulse(server, pulse),
            // During a rolling upgrade, a newer server may tell of changes that this page does not know.
            Err(_) => self.refresh.soon(),
        }
        Some(())
    }

    fn hear_status(self, status: Status) {
        if self.link.get_untracked() != Link::Live {
            self.link.set(Link::Live);
            self.refresh.afresh();
        } else if status.database_lost_at != self.status.read_untracked().database_lost_at {
            self.refresh.soon();
        }
        self.heard_at.set_value(browser::uptime());
        self.status.set(status);
        forget_readers(self.status);
    }

    fn hear_pulse(self, server: ServerName, pulse: Pulse) {
        let mut pulses = self.pulses.write();
        let seen = pulses.entry(server).or_default();
        if seen.len() == PULSES_KEPT {
            seen.remove(0);
        }
        seen.push(pulse);
        drop(pulses);
        forget_readers(self.pulses);
    }
}

/// A signal keeps a record of every reader that it has ever had, so one that lasts for days would grow with each
/// row that is drawn. Just after a change, those that still exist are about to read it again.
fn forget_readers(changed: impl Source) {
    changed.clear_subscribers();
}
