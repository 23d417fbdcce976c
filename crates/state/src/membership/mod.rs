//! A server's own life in the cloud: joining, keeping its record true, stopping, and being judged dead.

mod joining;
mod leaving;
mod own_record;

pub use self::joining::{Expelled, Joining, check_admissible, join};
pub use self::leaving::{NO_HEARTBEAT, begin_stop, finish_stop, record_verdict};
pub use self::own_record::{OwnFacts, update_own_record};
