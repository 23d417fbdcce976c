//! Pulls each peer's feed. Every server does, so that replication needs no master and no failover.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_client::Client;
use roost_model::words::one_line;
use roost_model::{Endpoint, FeedPage, PeerError, PeerLink, PeerName, SITE_SILENCE, millis};
use roost_store::{PeerRow, PeerWay};
use tokio::task::{AbortHandle, JoinSet};
use uuid::Uuid;

use super::apply;
use crate::Cloud;
use crate::trouble::Trouble;

const INTERVAL: Duration = Duration::from_millis(500);
const DEADLINE: Duration = Duration::from_secs(3);

/// What this server has seen of other sites, on its own clock.
#[derive(Debug, Default)]
pub struct Contacts {
    heard: Mutex<HashMap<Uuid, Instant>>,
    /// As `heard`, but only through peers that hear this site in turn.
    in_touch: Mutex<HashMap<Uuid, Instant>>,
    pulls: Mutex<HashMap<PeerName, Pull>>,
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
    pub fn pull(&self, peer: &PeerName) -> Pull {
        self.pulls.lock().get(peer).cloned().unwrap_or(Pull::UNTRIED)
    }

    /// How long a site has gone unheard, if it has ever been heard.
    pub fn silence(&self, site: Uuid) -> Option<Duration> {
        self.heard.lock().get(&site).map(Instant::elapsed)
    }

    pub fn silences(&self) -> BTreeMap<Uuid, u64> {
        self.heard.lock().iter().map(|(site, at)| (*site, millis(at.elapsed()))).collect()
    }

    /// As [`Self::silence`], over links that work both ways. A site that does not hear this one lacks the
    /// monitors and rules made here, so it cannot be left to notify for them.
    pub fn mutual_silence(&self, site: Uuid) -> Option<Duration> {
        self.in_touch.lock().get(&site).map(Instant::elapsed)
    }

    /// Ages count from when the page was asked for. So one that goes round between sites only grows.
    fn hear(&self, here: Uuid, page: &FeedPage, asked_at: Instant) {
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

    fn note(&self, peer: &PeerName, note: impl FnOnce(&mut Pull)) {
        note(self.pulls.lock().entry(peer.clone()).or_insert(Pull::UNTRIED));
    }
}

impl Cloud {
    /// Keeps one task for each peer, so that a slow one delays no other.
    pub(crate) async fn keep_pulling(self: Arc<Self>) {
        let (mut tasks, mut running) =
            (JoinSet::new(), HashMap::<PeerName, (PeerWay, AbortHandle)>::new());
        let mut views = self.ledger.subscribe();
        loop {
            let peers = Arc::clone(&views.borrow_and_update().peers);
            let way_to = |name: &PeerName| peers.get(name)?.way.as_ref();
            for (name, (_, task)) in running.extract_if(|name, (way, _)| way_to(name) != Some(way))
            {
                task.abort();
                self.contacts.pulls.lock().remove(&name);
            }
            while tasks.try_join_next().is_some() {}
            for (name, way) in peers.keys().filter_map(|name| Some((name, way_to(name)?))) {
                running.entry(name.clone()).or_insert_with(|| {
                    (
                        way.clone(),
                        tasks.spawn(Arc::clone(&self).follow_peer(name.clone(), way.clone())),
                    )
                });
            }
            if views.changed().await.is_err() {
                return;
            }
        }
    }

    async fn follow_peer(self: Arc<Self>, name: PeerName, way: PeerWay) {
        let (mut trouble, mut clients) = (Trouble::with("pull from a peer"), HashMap::new());
        loop {
            let peer = self.view().peers.get(&name).cloned();
            let mut more = false;
            if let Some(peer) = peer {
                let pulled = self.pull(&peer, &way, &mut clients).await;
                if let Err(detail) = &pulled {
                    let error = PeerError { at: self.ledger.now(), detail: one_line(detail, 400) };
                    self.contacts.note(&name, |pull| {
                        (pull.link, pull.last_error) = (PeerLink::Down, Some(error))
                    });
                }
                more = trouble.note(pulled.map_err(|detail| format!("{name}: {detail}")))
                    == Some(true);
            }
            if !more {
                tokio::time::sleep(INTERVAL).await;
            }
        }
    }

    /// Takes one page through whichever of the peer's servers answers, and says if there is more.
    async fn pull(
        &self,
        peer: &PeerRow,
        way: &PeerWay,
        clients: &mut HashMap<String, Client>,
    ) -> Result<bool, String> {
        let (mut urls, through) = (urls(peer, way), self.contacts.pull(&peer.name).through);
        urls.sort_by_key(|url| Some(url) != through.as_ref());
        let mut failure = None;
        for url in urls {
            let asked_at = Instant::now();
            let page = match fetch(clients, &url, way, peer.position.as_deref()).await {
                Ok(page) if page.site == self.view().cloud.id => {
                    Err("it is this site, or runs on a copy of its database".to_owned())
                }
                fetched => fetched,
            };
            match page {
                Ok(page) => return self.take_page(peer, url, page, asked_at).await,
                Err(cause) => {
                    failure.get_or_insert(format!("{url}: {cause}"));
                    self.contacts.note(&peer.name, |pull| pull.settled_at = Some(Instant::now()));
                }
            }
        }
        Err(failure.unwrap_or_default())
    }

    async fn take_page(
        &self,
        peer: &PeerRow,
        url: String,
        page: FeedPage,
        asked_at: Instant,
    ) -> Result<bool, String> {
        self.contacts.hear(self.view().cloud.id, &page, asked_at);
        let more = page.more && page.cursor != peer.position;
        if apply::is_news(&self.view(), peer, &page) {
            let applied = async {
                self.begin(&format!("peer:{}", peer.name))
                    .await?
                    .conclude(|draft| draft.apply(peer, page))
                    .await
            };
            applied
                .await
                .map_err(|problem| format!("this site cannot store its changes: {problem}"))?;
        }
        self.contacts.note(&peer.name, |pull| {
            (pull.link, pull.through) = (PeerLink::Up, Some(url));
            if !more {
                (pull.level_at, pull.settled_at) = (Some(asked_at), Some(asked_at));
            }
        });
        Ok(more)
    }
}

/// The ways to a peer. The endpoints that it names are used only if one of them is the URL that was given:
/// otherwise they are names of another network, where a token should not be sent on the off chance.
fn urls(peer: &PeerRow, way: &PeerWay) -> Vec<String> {
    let mut urls: Vec<_> = [&way.url].into_iter().chain(&way.other_urls).cloned().collect();
    // The way that was given decides on TLS, so that no token falls back to plain HTTP.
    let url_of = |server: &Endpoint| server.url_with(way.url.starts_with("https:"));
    let named: Vec<_> = peer.servers.iter().map(url_of).collect();
    if named.contains(&way.url) {
        urls.extend(named.into_iter().filter(|url| !way.lists(url)));
    }
    urls
}

async fn fetch(
    clients: &mut HashMap<String, Client>,
    url: &str,
    way: &PeerWay,
    after: Option<&str>,
) -> Result<FeedPage, String> {
    let client = match clients.get(url) {
        Some(client) => client.clone(),
        None => Client::new(url, way.token.clone()).map_err(|error| error.explained())?,
    };
    clients.insert(url.to_owned(), client.clone());
    match tokio::time::timeout(DEADLINE, client.feed(after)).await {
        Ok(page) => page.map_err(|error| error.explained()),
        Err(_) => Err(format!("no answer within {} s", DEADLINE.as_secs())),
    }
}
