//! The feed that peers pull: every object that travels, in the order in which each last changed here.

use std::fmt;
use std::str::FromStr;

use roost_model::{Caller, FeedChange, FeedPage, FeedQuery, Problem, Role};
use uuid::Uuid;

use crate::Cloud;
use crate::ledger::{Object, View};

const PAGE: usize = 100;

/// The last row that a reader has had.
#[derive(Debug, Clone, Copy)]
struct Cursor {
    rev: i64,
    id: Uuid,
    writer: Uuid,
}

impl Cursor {
    fn at(Object { row, .. }: &Object) -> Self {
        Self { rev: row.rev, id: row.id, writer: row.writer }
    }

    /// After a restore the same revisions are used again, but never by the same writer.
    fn is_of(&self, view: &View) -> bool {
        view.writers.get(&self.writer).is_some_and(|last| *last >= self.rev)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.rev, self.id.simple(), self.writer.simple())
    }
}

impl FromStr for Cursor {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let parsed = || {
            let (rev, rest) = text.split_once('.')?;
            let (id, writer) = rest.split_once('.')?;
            Some(Self {
                rev: rev.parse().ok()?,
                id: id.parse().ok()?,
                writer: writer.parse().ok()?,
            })
        };
        parsed().ok_or_else(|| Problem::of_field("after", "must be the cursor of an earlier page"))
    }
}

impl Cloud {
    pub async fn feed(&self, caller: &Caller, query: FeedQuery) -> Result<FeedPage, Problem> {
        if !matches!(caller.role, Role::Peer | Role::Admin) {
            return Err(Problem::forbidden(format!(
                "The feed holds password hashes, so it takes the peer or the admin role; yours is {}.",
                caller.role
            )));
        }
        // A site that cannot notify must fall silent, so that the next one does.
        if !self.is_healthy() {
            return Err(Problem::unavailable(format!("{} is without its database.", self.name())));
        }
        let given: Option<Cursor> = query.after.as_deref().map(str::parse).transpose()?;
        let after = match given {
            Some(cursor) => self.ledger.find(|view| cursor.is_of(view).then_some(cursor)).await?,
            None => None,
        };

        let view = self.view();
        let place = |object: &Object| (object.row.rev, object.row.id);
        let mut later: Vec<&Object> = view.authored.values().map(|object| &**object).collect();
        later.retain(|object| after.is_none_or(|after| place(object) > (after.rev, after.id)));
        later.sort_by_key(|object| place(object));
        let more = later.len() > PAGE;
        later.truncate(PAGE);

        let change = |Object { row, .. }: &&Object| {
            serde_json::to_value(FeedChange {
                id: row.id,
                kind: row.kind.clone(),
                replica: row.replica.clone(),
            })
        };
        let changes = later.iter().filter(|object| object.travels()).map(change);
        Ok(FeedPage {
            site: view.cloud.id,
            changes: changes.collect::<Result<_, _>>().map_err(Problem::unavailable)?,
            cursor: later
                .last()
                .map(|last| Cursor::at(last))
                .or(after)
                .map(|cursor| cursor.to_string()),
            more,
            restarted: given.is_some() && after.is_none(),
            servers: view.live_servers().map(|server| server.endpoint.clone()).collect(),
            heard: self.contacts.silences(),
        })
    }
}
