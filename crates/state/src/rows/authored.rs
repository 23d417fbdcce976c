//! What people author: objects with a stable id, kept in the form in which sites merge them.

use roost_model::replica::Replica;
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

/// A kind of authored object: a struct whose fields are stamped one by one.
pub trait Authored: Serialize + DeserializeOwned {
    const KIND: &str;
    /// Groups of fields that mean nothing apart, so that no merge may take them from different edits.
    const BOUND: &[&[&str]] = &[];
}

#[derive(Debug, Clone, PartialEq)]
pub struct AuthoredRow {
    pub id: Uuid,
    pub kind: String,
    pub replica: Replica,
    /// Who stored this row here, whichever site the change came from.
    pub writer: Uuid,
    pub rev: i64,
}

/// The last revision in which a writer stored an object. A restored backup lacks the later ones,
/// which is how a peer's cursor is known to be from a lost past.
#[derive(Debug, Clone, PartialEq)]
pub struct WriterRow {
    pub id: Uuid,
    pub rev: i64,
}
