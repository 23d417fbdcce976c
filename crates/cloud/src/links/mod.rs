//! This server's agents. The hub knows the truth of its own links; one loop writes that truth to the
//! database, and another brings the links in line with what the database says.

mod brief;
mod claim;
mod enrol;
mod follow;
mod greet;
mod hub;
mod prove;
mod record;
mod refusals;
mod steer;

pub(crate) use self::enrol::{AgentNames, Enrolments};
pub use self::greet::Greeting;
pub(crate) use self::hub::Hub;
pub use self::hub::Session;
