//! Where results are kept: many to a row, since a row and its index entries cost far more than a result.
//!
//! A commit adds a few chunks to `fresh_results`. Packing merges those into the chunks of `packed_results`, which
//! stay as they are until they are purged. Servers of schema 7 write a row for each result into `results`, which
//! is read and purged with the other two.
//!
//! A commit writes one chunk for each of the 16 buckets of agent names that it touches. Every 40 s each server
//! packs its share of those buckets into 1,024 finer ones. It deletes and inserts in one transaction, so each
//! result is packed once. A page of one agent's results reads the directories of one bucket, and only the bodies
//! that it shows.
//!
//! The master purges whole chunks by a range of the index on their time, and reads leave out what has expired in a
//! chunk that is still there. They also leave out a damaged chunk, with a warning in the log.

mod bytes;
mod format;
mod listing;
mod pack;
mod scan;
mod span;
mod tables;

pub use self::listing::{Listing, Wanted};
pub use self::pack::{pack, tidy};
pub use self::scan::scan;
pub use self::tables::FRESH_BUCKETS;
pub(crate) use self::tables::{add_fresh, none_before, purge_batch};
