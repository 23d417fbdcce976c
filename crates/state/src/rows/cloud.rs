//! The cloud as a whole, and its groups.

use roost_model::{GroupName, Time};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::server::Incarnation;

/// The one row that every change locks.
#[derive(Debug, Clone, PartialEq, Copy, Default)]
pub struct CloudRow {
    pub id: Uuid,
    pub revision: i64,
    pub last_event: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GroupRow {
    pub id: Uuid,
    pub name: GroupName,
    /// Its rule.
    pub query: Option<String>,
    pub priority: i32,
    pub deleted: bool,
    pub rev: i64,
}

/// A process whose plan has been overtaken asks the others to leave the lists alone until it has landed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanningRow {
    pub id: i64,
    pub holder: Option<Incarnation>,
    /// It lapses then, in case its holder has frozen or died.
    pub until: Time,
    pub rev: i64,
}
