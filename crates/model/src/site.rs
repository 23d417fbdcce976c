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
///
/// Sites replicate users; saved searches, views and layouts; rules and destinations; windows; monitors; and the
/// sites' names and order. Everything else stays at its site: servers, agents, groups, checks on agents, results,
/// alerts, events, sessions, tokens, peers, settings, named secrets, the users of single sign-on and a limited
/// operator's windows.
///
/// A window's server and a monitor's preferred group have an effect only at the site where they were chosen. A
/// query is text, and picks from each site's own agents, so when a group is renamed, replicated queries gain the
/// new name and keep the old one.
///
/// A deletion leaves a small tombstone that is kept for good, so a site can catch up after any absence. When a site
/// is restored from a backup, its peers notice, record an event and pull from the start, and the site gets back
/// what they had pulled from it. Make again any tokens and peers that are newer than the backup.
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
///
/// Each site that probes a monitor keeps its own status and alert, and one of them notifies: the first in this
/// order that has been heard from in the last 10 s, directly or through another site. A site counts as silent if it
/// has no database, or if it does not hear this site in turn. The notifying site goes by its own probes, so a
/// failure that only a later site sees is an alert there and sends no notification. Alerts about agents and servers
/// are always sent by their own site.
///
/// What each rule was last told replicates. A site that takes over therefore does not fire again unless the alert
/// gets worse. It resolves the alert under the same `alert_id` and `incident_id`, and sends what its predecessor
/// had queued, with the same `id`.
///
/// While the sites cannot reach each other, both may fire, each with its own `alert_id`. Once they can again, the
/// notifying site resolves both. A site that is added to a monitor during an incident may announce that incident
/// once more.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SiteOrder {
    pub sites: Vec<SiteName>,
}

/// Where to pull changes from.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PeerSpec {
    /// The URL of one of its servers, or of a load balancer in front of them.
    pub url: String,
    /// Further URLs of the same site. They are not needed if `url` is the endpoint of a server, since its other
    /// live servers are then tried when that one fails.
    #[serde(default)]
    pub other_urls: Vec<String>,
    /// A token of that site, with the `peer` or the `admin` role. If it is left out, the stored one is kept. An
    /// edit that adds a URL must give it again, so that the stored token goes only where it went before.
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

/// A change that is malformed, or of a kind that a newer release added.
///
/// It is recorded as an event, and shown on the Sites page and the overview, while the rest of the feed is applied.
/// Resynchronizing tries it again.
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
///
/// No wall clock takes part in merging edits, and every site comes to the same result:
///
/// - Edits to different fields of one object both count.
/// - If one field is given two values, the site that had made more edits to the object wins, and the site's id
///   breaks a tie. Later edits of the field keep its four latest losing values.
/// - Fields that only make sense together win, lose and are restored together. These are a check's target with what
///   it sends and expects, all of a destination, a window's start with its time zone, its query with its server,
///   and a saved search's page with its contents.
/// - An object that is edited at one site and deleted at another is deleted.
/// - A user who is disabled at one site is disabled, and signed out, everywhere. If merged edits leave no admin
///   enabled, `roost user link` lets one in.
/// - Two objects with one name both stay, and one is shown as `name@site` until either is renamed or deleted. Of
///   two such users, each signs in by the plain name at the site that gave it, and as `name@site` anywhere.
/// - A rule that is given a search or a destination which another site deletes is marked as broken, and sends
///   nothing.
///
/// A conflict is listed for whoever may change the object, until someone restores or dismisses what lost. A secret
/// can be restored, but only a hint of it is shown.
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

/// A new name for something that sites share.
///
/// References are by id, and queries and open alerts follow a monitor, so a rename breaks nothing. A check on
/// agents cannot be renamed, because its results carry its name.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Renaming {
    /// `user`, `monitor`, `rule`, `destination`, `window`, `search`, `view`, `layout` or `site`.
    pub kind: String,
    pub name: String,
    pub to: String,
}
