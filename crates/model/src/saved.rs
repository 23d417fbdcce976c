//! What people save in the console: searches, table views and topology layouts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::SavedName;
use crate::word::word_enum;

word_enum! {
    /// A kind of saved thing, named as its route is.
    SavedKind {
        Searches = "searches",
        Views = "views",
        Layouts = "layouts",
    }
}

word_enum! {
    /// The page that a saved thing belongs to.
    #[derive(Default)]
    SavedPage {
        #[default]
        Agents = "agents",
        Checks = "checks",
        Alerts = "alerts",
        Events = "events",
        Servers = "servers",
        Topology = "topology",
    }
}

/// A search has a `query`, a view has `columns` and a `sort`, and a layout has an `order`. If a replacement leaves
/// out `page`, `folder` or `shared`, that field stays as it is.
///
/// A search that a rule uses cannot be deleted. When a group is renamed, the queries of searches, rules and windows
/// follow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SavedSpec {
    pub page: SavedPage,
    pub query: String,
    /// The columns that are shown, from left to right.
    pub columns: Vec<String>,
    pub sort: Option<String>,
    pub descending: bool,
    /// The names of the topology's groups, in the order that they are drawn.
    pub order: Vec<String>,
    /// Up to 63 characters of any script.
    pub folder: Option<String>,
    /// Whether others see it. What is saved with a token is always shared, and no event names what is private. An
    /// operator may change what is shared, but only the user who made it can make it private.
    pub shared: bool,
}

/// A saved search, view or layout that the caller can see.
///
/// A saved search keeps what is in a page's search box. A view keeps a table's columns, their order and the sort. A
/// layout keeps the order of the topology's groups, and a group that it does not name comes last. Any role may save
/// them, privately or for everyone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Saved {
    pub name: SavedName,
    #[serde(flatten)]
    pub spec: SavedSpec,
    /// The user or token that made it.
    pub owner: String,
    /// Whether the caller may change or delete it.
    pub editable: bool,
}
