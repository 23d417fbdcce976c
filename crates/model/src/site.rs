//! Sites that replicate with each other: peers, the feed between them, and what conflicted.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::replica::Replica;
use crate::word::word_enum;
use crate::{Endpoint, PeerName, Secret, SiteName, Time};

/// How long a site must go unheard before the next in order notifies in its place.
pub const SITE_SILENCE: Duration = Duration::from_secs(10);

/// A site that this one knows of, itself included.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Site {
    pub id: Uuid,
    pub name: SiteName,
    /// It is the site that answers.
    pub here: bool,
    /// When it was last heard from, directly or through another site; null for this site.
    pub heard_at: Option<Time>,
    /// It is the first in order that is not silent, so it notifies for monitors that every site probes.
    pub notifying: bool,
}

/// The order in which sites notify. Those that are left out follow, by name.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SiteOrder {
    pub sites: Vec<SiteName>,
}

/// Where to pull changes from.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PeerSpec {
    /// The root of one of its servers, or of a load balancer in front of them.
    pub url: String,
    /// Further ways to the same site. If `url` is a server's endpoint, the others are found without this.
    #[serde(default)]
    pub other_urls: Vec<String>,
    /// A token of that site, with the `peer` or the `admin` role. Left out, the stored one is kept, unless a URL is new.
    pub token: Option<Secret>,
}

word_enum! {
    /// How pulling from a peer goes.
    PeerLink {
        Connecting = "connecting",
        Up = "up",
        Down = "down",
    }
}

/// A site that this one pulls from, as the server that answers sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Peer {
    pub name: PeerName,
    pub url: String,
    pub other_urls: Vec<String>,
    /// What it calls itself, once it has answered.
    pub site: Option<SiteName>,
    pub link: PeerLink,
    /// The URL that answered last.
    pub through: Option<String>,
    /// How long ago this site last held all of the peer's changes; null if not since this server started.
    pub lag_ms: Option<u64>,
    pub last_error: Option<PeerError>,
    /// The latest changes that could not be taken, newest first.
    pub set_aside: Vec<SetAside>,
}

/// A pull that failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PeerError {
    pub at: Time,
    pub detail: String,
}

/// A malformed change. Resynchronizing tries it again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SetAside {
    pub at: Time,
    /// The object's id, if the change had one.
    pub id: Option<Uuid>,
    pub reason: String,
}

/// Which page of the feed.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FeedQuery {
    /// The `cursor` of the page before; left out, the feed starts at its beginning.
    pub after: Option<String>,
}

/// Objects that have changed, each whole, in the order in which they last did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FeedPage {
    pub site: Uuid,
    /// Each has `id`, `kind` and `replica`.
    pub changes: Vec<Value>,
    pub cursor: Option<String>,
    pub more: bool,
    /// The cursor that was given is of a past that this site has lost, so the page is the first.
    pub restarted: bool,
    /// Its live servers, any of which serves the feed.
    pub servers: Vec<Endpoint>,
    /// Other sites, with the milliseconds since this one heard of each.
    #[schema(value_type = Object)]
    pub heard: std::collections::BTreeMap<Uuid, u64>,
}

/// One change of a [`FeedPage`]. The page holds them as plain JSON, so that a bad one spoils no other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FeedChange {
    pub id: Uuid,
    pub kind: String,
    pub replica: Replica,
}

/// Something written at one site that lost to a write made elsewhere at the same time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    /// The same at every site.
    pub id: String,
    pub kind: String,
    pub name: String,
    /// Null if the whole object was deleted while it was being edited.
    pub field: Option<String>,
    /// What the object's form calls that field.
    pub label: Option<String>,
    /// Null with `field`.
    pub kept: Option<Contender>,
    pub lost: Contender,
}

/// One side of a conflict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Contender {
    pub site: SiteName,
    /// Null for a secret, and for a whole object.
    pub value: Option<String>,
    /// For a secret: what can be said of it without giving it away, such as the host of a URL.
    pub hint: Option<String>,
}

/// A new name for something that sites share. Whatever refers to it goes on doing so.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Renaming {
    /// `user`, `monitor`, `rule`, `destination`, `window`, `search`, `view`, `layout` or `site`.
    pub kind: String,
    pub name: String,
    pub to: String,
}
