//! The rows that make up a cloud's present state.

mod access;
mod agent;
mod alerts;
mod rehearsal;
mod server;
mod settings;
mod sites;
mod work;

use roost_model::{GroupName, Time};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use self::access::*;
pub use self::agent::*;
pub use self::alerts::*;
pub use self::rehearsal::*;
pub use self::server::*;
pub use self::settings::*;
pub use self::sites::*;
pub use self::work::*;
use crate::column::json_column;
use crate::sql::record;

record! {
    /// The one row that every change locks.
    #[derive(Copy, Default)]
    pub struct CloudRow in "cloud" by "id" {
        pub id: Uuid,
        pub revision: i64,
        pub last_event: i64,
    }
}

record! {
    pub struct GroupRow in "affinity_groups" by "id" {
        pub id: Uuid,
        pub name: GroupName,
        pub deleted: bool,
        pub rev: i64,
    }
}

/// Who removed a server or an agent, and when.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub by: String,
    pub at: Time,
}

json_column!(Removal);
