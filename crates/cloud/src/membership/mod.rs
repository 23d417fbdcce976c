//! The workers that show that this server lives and judge the others, and how it joins and leaves.

mod database;
mod joining;
mod liveness;
mod own_record;
mod watch;

pub use self::database::{Follower, FrozenBackends, LostCommitReporter, PrimaryFinder};
pub use self::joining::{hand_everything_over, join_cloud, record_stop};
pub use self::liveness::{Heartbeat, Presence};
pub use self::own_record::OwnRecord;
pub use self::watch::Watch;
