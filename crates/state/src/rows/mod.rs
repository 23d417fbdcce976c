//! The records that make up a cloud. `roost_store` maps each to its table.

mod access;
mod agent;
mod alerts;
mod authored;
mod authority;
mod cloud;
mod history;
mod incidents;
mod labels;
mod rehearsal;
mod rollout;
mod server;
mod settings;
mod sites;
mod work;

pub use self::access::*;
pub use self::agent::*;
pub use self::alerts::*;
pub use self::authored::*;
pub use self::authority::*;
pub use self::cloud::*;
pub use self::history::*;
pub use self::incidents::*;
pub use self::labels::*;
pub use self::rehearsal::*;
pub use self::rollout::*;
pub use self::server::*;
pub use self::settings::*;
pub use self::sites::*;
pub use self::work::*;
