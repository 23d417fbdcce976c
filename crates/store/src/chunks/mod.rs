//! Where results are kept: many to a row, since a row and its index entries cost far more than a result.
//!
//! A commit adds a few chunks to `fresh_results`. Packing merges those into the chunks of `packed_results`, which
//! stay as they are until they are purged. Servers of schema 7 write a row for each result into `results`, which
//! is read and purged with the other two.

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
