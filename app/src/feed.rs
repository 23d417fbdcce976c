//! The live feed: the cloud's status, heartbeats and time, and whether they are still arriving.

use std::collections::HashMap;
use std::time::Duration;

use futures::StreamExt;
use gloo_net::websocket::Message;
use gloo_net::websocket::futures::WebSocket;
use gloo_timers::future::sleep;
use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::{Live, Pulse, ServerName, Status, Time};

use crate::api::{Ages, Refresh};
use crate::{browser, url};

/// A server sends its status every second, so this much silence is a dead link.
const SILENCE: Duration = Duration::from_secs(3);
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
        browser::every(REREAD, move || feed.refresh.soon());
        Effect::new(move || spawn_local(feed.stay_connected()));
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
        }
    }

    async fn stay_connected(self) {
        let mut retries = QUICK_RETRIES.iter();
        loop {
            let began = browser::uptime();
            self.listen().await;
            if self.link.get_untracked() == Link::Live {
                retries = QUICK_RETRIES.iter();
            } else if browser::uptime() - began >= SILENCE {
                retries = [].iter();
            }
            let pause = retries.next();
            self.link.set(if pause.is_some() { Link::Reconnecting } else { Link::Lost });
            sleep(*pause.unwrap_or(&SLOW_RETRY)).await;
        }
    }

    /// Takes in frames until the socket closes or falls silent.
    async fn listen(self) {
        let origin = location().origin().unwrap_or_default().replacen("http", "ws", 1);
        let Ok(mut socket) = WebSocket::open(&format!("{origin}{}/live", url::API)) else {
            return;
        };
        while let Some(Some(Ok(frame))) = browser::within(SILENCE, socket.next()).await {
            let Message::Text(text) = frame else { continue };
            match serde_json::from_str(&text) {
                Ok(Live::Status(status)) => self.hear_status(status),
                Ok(Live::Heartbeat { server, pulse }) => self.hear_pulse(server, pulse),
                // During a rolling upgrade, a newer server may say things that this page cannot.
                Err(_) => {}
            }
        }
    }

    fn hear_status(self, status: Status) {
        let version = |status: &Status| (status.revision, status.database_lost_at);
        if self.link.get_untracked() != Link::Live {
            self.link.set(Link::Live);
            self.refresh.afresh();
        } else if version(&status) != version(&self.status.read_untracked()) {
            self.refresh.soon();
        }
        self.heard_at.set_value(browser::uptime());
        self.status.set(status);
    }

    fn hear_pulse(self, server: ServerName, pulse: Pulse) {
        let mut pulses = self.pulses.write();
        let seen = pulses.entry(server).or_default();
        if seen.len() == PULSES_KEPT {
            seen.remove(0);
        }
        seen.push(pulse);
    }
}
