//! Pulls each peer's feed. Every server does, so that replication needs no master and no failover.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_client::Client;
use roost_model::words::{count, one_line};
use roost_model::{Endpoint, FeedPage, PeerError, PeerLink, PeerName};
use roost_state::State;
use roost_state::rows::{PeerRow, PeerWay};
use roost_state::sites::{apply_page, is_news};
use roost_store::Result;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use super::contacts::{Contacts, Pull};
use crate::journal::next_revision;
use crate::node::Node;
use crate::supervisor::{Job, Round, Work, finished, worker};

const INTERVAL: Duration = Duration::from_millis(500);
const DEADLINE: Duration = Duration::from_secs(3);

worker! {
    /// Keeps one task for each peer, so that a slow one delays no other.
    PeerPuller { node: Node, contacts: Contacts }
}

#[derive(Debug, Default)]
pub struct Pulling {
    tasks: JoinSet<()>,
    running: HashMap<PeerName, (PeerWay, AbortHandle)>,
    revisions: Option<watch::Receiver<Arc<State>>>,
}

impl Work for PeerPuller {
    const JOB: Job = Job::new("pull-peers", "pull from a peer", INTERVAL).with_own_finding();
    type Memory = Pulling;

    async fn round(&self, Pulling { tasks, running, revisions }: &mut Pulling) -> Round {
        finished(tasks);
        let peers = Arc::clone(&revisions.insert(self.node.journal.subscribe()).borrow().peers);
        let way_to = |name: &PeerName| peers.get(name)?.way.as_ref();
        for (name, (_, task)) in running.extract_if(|name, (way, _)| way_to(name) != Some(way)) {
            task.abort();
            self.contacts.pulls.lock().remove(&name);
        }
        for (name, way) in peers.keys().filter_map(|name| Some((name, way_to(name)?))) {
            let start = || tasks.spawn(self.clone().follow_peer(name.clone(), way.clone()));
            running.entry(name.clone()).or_insert_with(|| (way.clone(), { start }()));
        }
        let failure = peers.keys().find_map(|name| {
            let Pull { link, last_error, .. } = self.contacts.pull(name);
            last_error
                .filter(|_| link == PeerLink::Down)
                .map(|error| format!("{name}: {}", error.detail))
        });
        failure.map_or_else(
            || Ok(Some(format!("It pulls from {}.", count(peers.len(), "peer")))),
            |it| Err(it.into()),
        )
    }

    async fn wait(&self, memory: &mut Pulling) {
        next_revision(memory.revisions.as_mut(), INTERVAL).await;
    }
}

impl PeerPuller {
    async fn follow_peer(self, name: PeerName, way: PeerWay) {
        let mut clients = HashMap::new();
        loop {
            let peer = self.node.state().peers.get(&name).cloned();
            let mut more = false;
            if let Some(peer) = peer {
                let pulled = self.pull(&peer, &way, &mut clients).await;
                if let Err(detail) = &pulled {
                    let error = PeerError { at: self.node.now(), detail: one_line(detail, 400) };
                    self.contacts.note(&name, |pull| {
                        (pull.link, pull.last_error) = (PeerLink::Down, Some(error))
                    });
                }
                more = pulled == Ok(true);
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
                Ok(page) if page.site == self.node.state().cloud.id => {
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
        self.contacts.hear(self.node.state().cloud.id, &page, asked_at);
        let more = page.more && page.cursor != peer.position;
        if is_news(&self.node.state(), peer, &page) {
            let actor = format!("peer:{}", peer.name);
            let applied =
                self.node.journal.decide(actor.as_str(), |draft| apply_page(draft, peer, page));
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
