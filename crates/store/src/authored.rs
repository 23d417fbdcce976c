//! What people author: objects with a stable id, whose every field is stamped with who wrote it last.
//!
//! The stamps are logical, so that edits made at different sites can be merged without a wall clock.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::Result;
use crate::column::json_column;
use crate::sql::record;

/// A deletion is a write to this field like any other.
const DELETED: &str = "$deleted";

/// A kind of authored object: a struct whose fields are stamped one by one.
pub trait Authored: Serialize + DeserializeOwned {
    const KIND: &str;
}

record! {
    pub struct AuthoredRow in "authored" by "id" {
        pub id: Uuid,
        pub kind: String,
        pub fields: Fields,
        pub rev: i64,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fields(BTreeMap<String, Stamped>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Stamped {
    value: Value,
    counter: u64,
    site: Uuid,
}

json_column!(Fields);

impl AuthoredRow {
    pub fn new<T: Authored>(id: Uuid) -> Self {
        Self { id, kind: T::KIND.to_owned(), fields: Fields::default(), rev: 0 }
    }

    /// The one way to change an authored object; `None` deletes it. Only fields that differ are stamped.
    pub fn write<T: Authored>(&mut self, object: Option<&T>, site: Uuid) -> Result<()> {
        let mut values: Map<String, Value> = match object {
            Some(object) => serde_json::from_value(serde_json::to_value(object)?)?,
            None => Map::new(),
        };
        values.insert(DELETED.to_owned(), object.is_none().into());

        let Fields(fields) = &mut self.fields;
        let counter = fields.values().map(|field| field.counter).max().unwrap_or(0) + 1;
        // A tombstone is kept for good, so it holds nothing of what it was.
        fields.retain(|name, _| object.is_some() || name == DELETED);
        for (name, value) in values {
            if fields.get(&name).is_none_or(|field| field.value != value) {
                fields.insert(name, Stamped { value, counter, site });
            }
        }
        Ok(())
    }

    /// The object, unless it is deleted or of another kind.
    pub fn read<T: Authored>(&self) -> Option<T> {
        let Fields(fields) = &self.fields;
        if self.kind != T::KIND || fields.get(DELETED).is_some_and(|deleted| deleted.value == true)
        {
            return None;
        }
        let values = fields.iter().map(|(name, field)| (name.clone(), field.value.clone()));
        serde_json::from_value(Value::Object(values.collect())).ok()
    }
}

#[cfg(test)]
mod tests {
    use roost_model::Role;

    use super::*;
    use crate::UserFields;

    #[test]
    fn only_changed_fields_get_a_new_stamp() {
        let (here, there) = (Uuid::from_u128(1), Uuid::from_u128(2));
        let mut user = UserFields {
            name: "ops".parse().unwrap(),
            role: Role::Viewer,
            password_hash: "x".into(),
        };
        let mut row = AuthoredRow::new::<UserFields>(Uuid::nil());
        row.write(Some(&user), here).unwrap();
        user.role = Role::Admin;
        row.write(Some(&user), there).unwrap();

        let stamp = |name: &str| (row.fields.0[name].counter, row.fields.0[name].site);
        assert_eq!([stamp("name"), stamp("role")], [(1, here), (2, there)]);
        assert_eq!(row.read(), Some(user));

        row.write::<UserFields>(None, here).unwrap();
        assert_eq!(row.read::<UserFields>(), None);
        assert_eq!(row.fields.0.len(), 1);
    }
}
