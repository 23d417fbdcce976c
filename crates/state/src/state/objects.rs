//! One authored object as a state holds it: read once, and known by a name that does not clash.

use roost_engine::merge;
use roost_engine::merge::Reading;
use serde_json::Value;
use uuid::Uuid;

use super::kinds::{Kind, ObjectTraits};
use crate::rows::{Authored, AuthoredRow, UserFields};

pub const NAME: &str = "name";

#[derive(Debug, Clone)]
pub struct Object {
    pub row: AuthoredRow,
    pub reading: Reading,
    /// `None` if it is deleted, or of a kind that this release does not know.
    pub traits: Option<ObjectTraits>,
    /// The values that count, with the name that it is known by.
    pub(super) values: Value,
}

impl Object {
    pub(crate) fn new(row: AuthoredRow) -> Self {
        let reading = merge::read(&row.replica);
        let mut values = reading.values();
        if row.kind == UserFields::KIND && has_outdated_groups(&reading) {
            values.remove("groups");
        }
        let values = Value::Object(values);
        let kind = Kind::named(&row.kind).filter(|_| !reading.deleted);
        Self { traits: kind.and_then(|kind| kind.traits(&values)), row, reading, values }
    }

    /// The object, unless it is deleted or of another kind.
    pub fn read<T: Authored>(&self) -> Option<T> {
        (self.row.kind == T::KIND && !self.reading.deleted)
            .then(|| T::deserialize(&self.values).ok())?
    }

    pub fn values(&self) -> &Value {
        &self.values
    }

    /// What it is known by, which in a clash is `name@site`.
    pub fn name(&self) -> Option<&str> {
        self.values.get(NAME)?.as_str()
    }

    /// The name that it was given, and where.
    pub fn given_name(&self) -> Option<(&str, Uuid)> {
        let version = self.reading.fields.get(NAME)?.first()?;
        Some((version.value.as_str()?, version.site))
    }

    /// It is judged by its values, which a deleted object still has if an edit lost to the deletion.
    pub fn is_private(&self) -> bool {
        let traits = Kind::named(&self.row.kind).and_then(|kind| kind.traits(&self.values));
        traits.is_some_and(|traits| traits.is_private)
    }

    /// A tombstone always travels: it does not say what it was.
    pub fn travels(&self) -> bool {
        self.traits.as_ref().is_none_or(|traits| traits.travels)
    }
}

/// A release that knows no groups changes a user's role and leaves them behind. Read with its `viewer`, they would
/// make an operator again.
fn has_outdated_groups(user: &Reading) -> bool {
    let role = user.fields.get("role").and_then(|versions| versions.first());
    role.is_some_and(|role| user.written_with(role, &["groups"]).is_empty())
}
