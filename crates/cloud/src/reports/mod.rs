//! What operators read. The present comes from the view, so it is there even while the database is not;
//! history comes from the database. Whoever calls these has checked that the caller may read.

mod agents;
mod availability;
mod history;
mod migration;
mod overview;
mod reachability;
mod servers;
