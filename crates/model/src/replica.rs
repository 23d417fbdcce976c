//! An authored object as it is stored and as it travels between sites. `roost_engine::merge` has the rules.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

/// The latest states of one object. There is one, unless writes were made without knowledge of each other.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Replica(pub Vec<Head>);

/// An object as one write left it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// For each writer, the counter of the last of its writes that this one knew of.
    pub seen: BTreeMap<Uuid, u64>,
    /// Each field's value, and the values that lost to it. A tombstone has no fields.
    pub fields: BTreeMap<String, Vec<Version>>,
}

/// A value, and the write that gave it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub value: Value,
    /// One more than any counter that its writer had seen on the object.
    pub counter: u64,
    pub writer: Uuid,
    pub site: Uuid,
}

/// Who makes a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Author {
    /// Drawn anew whenever the database may have gone backwards, so no counter is ever used twice.
    pub writer: Uuid,
    pub site: Uuid,
}
