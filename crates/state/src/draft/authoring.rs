//! The one way in which an object that sites share is changed at this site.

use super::Draft;
use crate::change::Change;
use crate::rows::{Authored, AuthoredRow, WriterRow};
use crate::state::NAME;
use roost_engine::merge;
use roost_model::replica::{Author, Replica};
use roost_model::{FeedChange, Problem};
use serde_json::{Map, Value};
use uuid::Uuid;

impl Draft {
    /// Stores objects as they are given. [`Draft::author`] is the way to change one.
    pub(crate) fn put_replicas(&mut self, changes: Vec<FeedChange>) {
        let writer = self.state.writer;
        let row =
            |FeedChange { id, kind, replica }| AuthoredRow { id, kind, replica, writer, rev: 0 };
        if !changes.is_empty() {
            self.apply(Change::Objects(changes.into_iter().map(row).collect()));
            self.apply(WriterRow { id: writer, rev: 0 });
        }
    }

    /// Writes an object that people author, or with `None` deletes it. Only fields that differ are stamped.
    pub(crate) fn author<T: Authored>(
        &mut self,
        id: Uuid,
        object: Option<&T>,
    ) -> Result<(), Problem> {
        let Some(object) = object else {
            self.rewrite(id, T::KIND, merge::delete);
            return Ok(());
        };
        let values = serde_json::to_value(object).and_then(serde_json::from_value);
        let mut values: Map<String, Value> = values.map_err(Problem::invalid)?;
        if let Some(name) =
            values.get(NAME).and_then(Value::as_str).filter(|name| name.contains('@'))
        {
            if self.state.authored.get(&id).and_then(|known| known.name()) != Some(name) {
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
    pub(crate) fn rewrite(
        &mut self,
        id: Uuid,
        kind: &str,
        write: impl FnOnce(&Replica, Author) -> Replica,
    ) {
        let before =
            self.state.authored.get(&id).map(|known| known.row.replica.clone()).unwrap_or_default();
        let replica =
            write(&before, Author { writer: self.state.writer, site: self.state.cloud.id });
        if replica != before {
            self.put_replicas(vec![FeedChange { id, kind: kind.to_owned(), replica }]);
        }
    }
}
