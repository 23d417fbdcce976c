//! Replication with other sites. Each serves a `feed` of what people author, and `apply`s the feeds of its
//! `peers`. `conflicts` says what lost a merge, and `order` which site notifies.

mod apply;
mod conflicts;
mod feed;
mod order;
mod peers;
mod rename;
mod rights;
mod wording;

pub use self::apply::{apply_page, is_news};
pub use self::conflicts::{list_conflicts, settle_conflict};
pub use self::feed::{Cursor, feed_page};
pub use self::order::{forget_site, list_sites, order_sites};
pub use self::peers::{delete_peer, find_peer, put_peer, resynchronize};
pub use self::rename::rename;
pub(crate) use self::wording::value_in_words;
