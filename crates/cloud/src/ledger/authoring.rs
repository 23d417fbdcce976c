//! The one way in which an authored object is changed at this site.

use roost_engine::merge;
use roost_model::replica::{Author, Replica};
use roost_model::{FeedChange, Problem};
use roost_store::Authored;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::{Draft, NAME};

impl Draft<'_> {
    /// Writes an object that people author, or with `None` deletes it. Only fields that differ are stamped.
    pub fn author<T: Authored>(&mut self, id: Uuid, object: Option<&T>) -> Result<(), Problem> {
        let Some(object) = object else {
            self.rewrite(id, T::KIND, merge::delete);
            return Ok(());
        };
        let values = serde_json::to_value(object).and_then(serde_json::from_value);
        let mut values: Map<String, Value> = values.map_err(Problem::invalid)?;
        if let Some(name) =
            values.get(NAME).and_then(Value::as_str).filter(|name| name.contains('@'))
        {
            if self.view.authored.get(&id).and_then(|known| known.name()) != Some(name) {
                return Err(Problem::of_field(
                    NAME,
                    "may not hold an @, which marks a name that two sites gave",
                ));
            }
            values.remove(NAME);
        }
        self.rewrite(id, T::KIND, |replica, by| merge::write_bound(replica, values, T::BOUND, by));
        Ok(())
    }

    /// Applies one of the writes of [`merge`].
    pub fn rewrite(
        &mut self,
        id: Uuid,
        kind: &str,
        write: impl FnOnce(&Replica, Author) -> Replica,
    ) {
        let before =
            self.view.authored.get(&id).map(|known| known.row.replica.clone()).unwrap_or_default();
        let replica = write(&before, Author { writer: self.view.writer, site: self.view.cloud.id });
        if replica != before {
            self.put_replicas(vec![FeedChange { id, kind: kind.to_owned(), replica }]);
        }
    }
}
