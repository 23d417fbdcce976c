//! Serves the feed that peers pull.

use roost_model::{FeedPage, FeedQuery, Problem};
use roost_state::sites::{Cursor, feed_page};
use roost_store::Result;

use super::contacts::Contacts;
use crate::node::Node;

pub async fn feed(node: &Node, contacts: &Contacts, query: FeedQuery) -> Result<FeedPage, Problem> {
    // A site that cannot notify must fall silent, so that the next one does.
    if !node.is_healthy() {
        return Err(Problem::unavailable(format!("{} is without its database.", node.name())));
    }
    let given: Option<Cursor> = query.after.as_deref().map(str::parse).transpose()?;
    if given.is_some_and(|cursor| !cursor.is_of(&node.state())) {
        // Another server may have given it out a moment ago.
        node.journal.catch_up().await?;
    }
    feed_page(&node.state(), given, &contacts.snapshot(node))
}
