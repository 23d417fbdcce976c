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

#[cfg(test)]
mod tests {
    use roost_model::Role;
    use roost_model::replica::{Author, Replica};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_viewer_that_an_earlier_release_made_is_no_operator_again() {
        let (id, by) = (Uuid::nil(), Author { writer: Uuid::nil(), site: Uuid::nil() });
        let values = |json: Value| serde_json::from_value(json).unwrap();
        let role_of = |replica: &Replica| {
            let (kind, replica) = (UserFields::KIND.to_owned(), replica.clone());
            let user = Object::new(AuthoredRow { id, kind, replica, writer: id, rev: 0 });
            user.read::<UserFields>().unwrap().role
        };
        let limited = json!({"name": "ada", "role": "viewer", "groups": [id], "password_hash": "x", "disabled": false});
        let mut replica =
            merge::write_bound(&Replica::default(), values(limited), UserFields::BOUND, by);
        assert_eq!(role_of(&replica), Role::Operator);
        for role in [Role::Admin, Role::Viewer] {
            replica = merge::write(&replica, values(json!({"role": role})), by);
            assert_eq!(role_of(&replica), role);
        }
    }
}
