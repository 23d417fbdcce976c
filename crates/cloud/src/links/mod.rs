//! This server's agents. The hub knows the truth of its own links; one worker writes that truth to the
//! database, and another brings the links in line with the state.

mod beats;
mod claim;
mod enrol;
mod greet;
mod hub;
mod outbox;
mod prove;
mod record;
mod refusals;
mod session;
mod steer;
mod updates;

pub(crate) use self::enrol::Enroller;
pub use self::greet::{Greeting, Links};
pub(crate) use self::hub::Hub;
pub(crate) use self::prove::Prover;
pub(crate) use self::record::LinkRecorder;
pub(crate) use self::refusals::RefusalRecorder;
pub use self::refusals::list_refused;
pub use self::session::Session;
pub(crate) use self::steer::Steering;
