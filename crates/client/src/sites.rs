//! Sites and peers.

use reqwest::Method;
use roost_model::{Conflict, FeedPage, Peer, PeerSpec, Site};

use crate::{Client, Result};

impl Client {
    /// The page of the feed that follows a cursor, or the first.
    pub async fn feed(&self, after: Option<&str>) -> Result<FeedPage> {
        let mut url = self.base.join("feed")?;
        url.query_pairs_mut().extend_pairs(after.map(|after| ("after", after)));
        Ok(self.answer(self.http.get(url)).await?.json().await?)
    }

    pub async fn sites(&self) -> Result<Vec<Site>> {
        self.all("sites").await
    }

    pub async fn peer(&self, name: &str) -> Result<Peer> {
        self.get(&format!("peers/{name}")).await
    }

    pub async fn put_peer(&self, name: &str, spec: &PeerSpec) -> Result<Peer> {
        self.send(Method::PUT, &format!("peers/{name}"), spec).await
    }

    pub async fn conflicts(&self) -> Result<Vec<Conflict>> {
        self.all("conflicts").await
    }
}
