//! Peers, which stay at their site, and what sites share about themselves.

use roost_model::{Endpoint, Notice, PeerName, Secret, SetAside, SiteName};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::alerts::Told;
use super::authored::Authored;

#[derive(Debug, Clone, PartialEq)]
pub struct PeerRow {
    pub name: PeerName,
    /// `None` once the peer is removed.
    pub way: Option<PeerWay>,
    pub site: Option<Uuid>,
    /// The cursor of the last page that was applied.
    pub position: Option<String>,
    /// Its live servers, as it last named them.
    pub servers: Vec<Endpoint>,
    pub set_aside: Vec<SetAside>,
    pub rev: i64,
}

/// How a peer is reached.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PeerWay {
    pub url: String,
    pub other_urls: Vec<String>,
    pub token: Secret,
}

impl PeerWay {
    /// Whether an admin gave this URL, as the first or as another.
    pub fn lists(&self, url: &str) -> bool {
        self.url == url || self.other_urls.iter().any(|other| other == url)
    }
}

/// A site, under the id of its cloud.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteFields {
    pub name: SiteName,
}

/// The order in which sites notify. There is one, under [`Self::ID`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteOrderFields {
    pub sites: Vec<Uuid>,
}

impl SiteOrderFields {
    pub const ID: Uuid = Uuid::from_u128(1);
}

/// What a rule was last told of an incident that one site announced, on a monitor that several probe.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToldFields {
    pub monitor: Uuid,
    pub rule: Uuid,
    pub last: Telling,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Telling {
    pub notice: Notice,
    /// Where it waits, until it has been sent.
    pub queued: Option<Queued>,
    /// The receivers that were told that it fires.
    #[serde(default)]
    pub told: Vec<Told>,
}

/// A place in a site's outbox.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub site: Uuid,
    pub rev: i64,
    pub place: usize,
}

impl Authored for SiteFields {
    const KIND: &str = "site";
}

impl Authored for SiteOrderFields {
    const KIND: &str = "site_order";
}

impl Authored for ToldFields {
    const KIND: &str = "told";
}
