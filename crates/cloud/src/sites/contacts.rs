//! What this server has seen of other sites, on its own clock.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_model::{FeedPage, Peer, PeerError, PeerLink, PeerName, SITE_SILENCE, millis};
use roost_state::rows::PeerRow;
use roost_state::{SiteContact, State};
use uuid::Uuid;

use crate::node::Node;

/// Longer than a pull and the pause before the next.
const FRESH: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub struct Contacts {
    heard: Mutex<HashMap<Uuid, Instant>>,
    /// As `heard`, but only through peers that hear this site in turn.
    in_touch: Mutex<HashMap<Uuid, Instant>>,
    pub(super) pulls: Mutex<HashMap<PeerName, Pull>>,
}

/// How pulling one peer has gone.
#[derive(Debug, Clone)]
pub struct Pull {
    pub link: PeerLink,
    pub through: Option<String>,
    /// When this site last held all that the peer had.
    pub level_at: Option<Instant>,
    /// When it last did, or found the peer out of reach.
    pub settled_at: Option<Instant>,
    pub last_error: Option<PeerError>,
}

impl Pull {
    const UNTRIED: Self = Self {
        link: PeerLink::Connecting,
        through: None,
        level_at: None,
        settled_at: None,
        last_error: None,
    };
}

impl Contacts {
    pub fn snapshot(&self, node: &Node) -> SiteContact {
        let (state, ages) = (node.state(), |it: &Mutex<HashMap<Uuid, Instant>>| {
            it.lock().iter().map(|(site, at)| (*site, at.elapsed())).collect()
        });
        let is_settled = |peer| self.pull(peer).settled_at.is_some_and(|at| at.elapsed() < FRESH);
        SiteContact {
            here: state.cloud.id,
            silences: ages(&self.heard),
            mutual_silences: ages(&self.in_touch),
            uptime: node.own_heartbeats.uptime(),
            is_current: state.peers.keys().all(is_settled),
        }
    }

    pub fn describe_peers(&self, state: &State) -> Vec<Peer> {
        state.peers.values().map(|row| self.describe_peer(state, row)).collect()
    }

    pub fn describe_peer(&self, state: &State, row: &PeerRow) -> Peer {
        let pull = self.pull(&row.name);
        let (url, other_urls) =
            row.way.clone().map(|way| (way.url, way.other_urls)).unwrap_or_default();
        Peer {
            name: row.name.clone(),
            url,
            other_urls,
            site: row.site.map(|site| state.site_name(site)),
            link: pull.link,
            through: pull.through,
            lag_ms: pull.level_at.map(|at| millis(at.elapsed())),
            last_error: pull.last_error,
            set_aside: row.set_aside.clone(),
        }
    }

    pub(super) fn pull(&self, peer: &PeerName) -> Pull {
        self.pulls.lock().get(peer).cloned().unwrap_or(Pull::UNTRIED)
    }

    /// Ages count from when the page was asked for. So one that goes round between sites only grows.
    pub(super) fn hear(&self, here: Uuid, page: &FeedPage, asked_at: Instant) {
        let hears_us = page.heard.get(&here).is_some_and(|age| *age < millis(SITE_SILENCE));
        for record in [&self.heard].into_iter().chain(hears_us.then_some(&self.in_touch)) {
            let mut record = record.lock();
            for (site, age) in page.heard.iter().chain([(&page.site, &0)]) {
                if let Some(at) = asked_at.checked_sub(Duration::from_millis(*age)) {
                    record.entry(*site).and_modify(|last| *last = at.max(*last)).or_insert(at);
                }
            }
        }
    }

    pub(super) fn note(&self, peer: &PeerName, note: impl FnOnce(&mut Pull)) {
        note(self.pulls.lock().entry(peer.clone()).or_insert(Pull::UNTRIED));
    }
}
