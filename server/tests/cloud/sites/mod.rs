//! Sites with databases of their own, and links between them that a test can cut.

mod feed;
mod merging;
mod notifying;
mod secure;

use roost_client::Error;
use roost_model::PeerLink;
use roost_testkit::{Cloud, Proxy, Server, eventually};
use serde_json::{Value, json};

use crate::support::*;

const PASSWORD: &str = "correct horse battery";

/// A cloud of one server, which has the site's name.
struct Site {
    server: Server,
    cloud: Cloud,
}

impl Site {
    async fn start(name: &str, cloud: Cloud) -> Self {
        Self { server: cloud.server(&format!("{name} --site {name}")).await, cloud }
    }

    async fn call(&self, line: &str, body: Value) -> Value {
        call(&self.server.api, line, body).await.unwrap()
    }

    async fn delete(&self, path: &str) {
        self.server.api.delete(path).await.unwrap();
    }

    async fn rename(&self, kind: &str, name: &str, to: &str) {
        self.call("POST renames", json!({"kind": kind, "name": name, "to": to})).await;
    }

    async fn save_search(&self, name: &str, query: &str) {
        self.call(&format!("PUT searches/{name}"), json!({"page": "alerts", "query": query})).await;
    }

    async fn list(&self, path: &str) -> Result<Vec<Value>, Error> {
        self.server.api.all(path).await
    }

    /// Waits until a list holds exactly these names, in order.
    async fn lists(&self, path: &str, names: &[&str]) {
        let what = format!("{} lists the {path} {names:?}", self.server.name);
        let are_those = |all: &Vec<Value>| all.iter().map(|item| &item["name"]).eq(names);
        eventually(&what, || self.list(path), are_those).await;
    }

    /// Pulls from another site through a proxy, and waits until that works.
    async fn pull_from(&self, other: &Self) -> Proxy {
        let (proxy, name) = (Proxy::to(&other.server.port).await, &other.server.name);
        let token = other.cloud.token("peer").await;
        self.call(&format!("PUT peers/{name}"), json!({"url": proxy.port.url(), "token": token}))
            .await;
        self.sees_link(name, PeerLink::Up).await;
        proxy
    }

    async fn sees_link(&self, peer: &str, link: PeerLink) {
        let what = format!("{} sees its link to {peer} {link}", self.server.name);
        eventually(&what, || self.server.api.peer(peer), |peer| peer.link == link).await;
    }
}

/// Both directions between two sites.
struct Link([Proxy; 2]);

impl Link {
    async fn between(one: &Site, other: &Site) -> Self {
        Self([one.pull_from(other).await, other.pull_from(one).await])
    }

    fn cut(&self) {
        self.0.iter().for_each(Proxy::black_hole);
    }

    fn mend(&self) {
        self.0.iter().for_each(Proxy::heal);
    }
}
