//! The feed that peers pull: every object that travels, in the order in which each last changed here.
//!
//! A cursor names a revision and its writer. If the `writers` table does not show that writer at that revision, the
//! database has gone backwards, and the feed starts again. A peer commits a page together with its cursor, and only
//! if that cursor has not moved.

use std::fmt;
use std::str::FromStr;

use roost_model::{FeedChange, FeedPage, Problem, millis};
use uuid::Uuid;

use crate::site_contact::SiteContact;
use crate::state::{Object, State};

const PAGE: usize = 100;

/// The last row that a reader has had.
#[derive(Debug, Clone, Copy)]
pub struct Cursor {
    rev: i64,
    id: Uuid,
    writer: Uuid,
}

impl Cursor {
    fn at(Object { row, .. }: &Object) -> Self {
        Self { rev: row.rev, id: row.id, writer: row.writer }
    }

    /// After a restore the same revisions are used again, but never by the same writer.
    pub fn is_of(&self, state: &State) -> bool {
        state.writers.get(&self.writer).is_some_and(|last| *last >= self.rev)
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

/// The page after `given`, or the first if that cursor is from a past that this site has lost.
pub fn feed_page(
    state: &State,
    given: Option<Cursor>,
    contact: &SiteContact,
) -> Result<FeedPage, Problem> {
    let after = given.filter(|cursor| cursor.is_of(state));
    let place = |object: &Object| (object.row.rev, object.row.id);
    let mut later: Vec<&Object> = state.authored.values().map(|object| &**object).collect();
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
        site: state.cloud.id,
        changes: changes.collect::<Result<_, _>>().map_err(Problem::unavailable)?,
        cursor: later
            .last()
            .map(|last| Cursor::at(last))
            .or(after)
            .map(|cursor| cursor.to_string()),
        more,
        restarted: given.is_some() && after.is_none(),
        servers: state.live_servers().map(|server| server.endpoint.clone()).collect(),
        heard: contact.silences.iter().map(|(site, age)| (*site, millis(*age))).collect(),
    })
}
