//! The change log: one row for each revision, written in that revision's own transaction.
//!
//! The tables are the source of truth, and the log is the quick way to follow them. A server reads the changed rows
//! from the tables instead in three cases: a commit holds a secret or a very large row, which are never logged; a
//! server of an earlier release made the commit; or the reader is more than 200 revisions behind.
//!
//! Each row also has the commit's facts, which `GET changes` serves.

use std::time::Duration;

use roost_model::{ChangePage, Fact, LoggedChange, Time};
use roost_state::{Change, Commit};

use crate::column::json_column;
use crate::connection::Connection;
use crate::script::{Answer, Script};
use crate::sql::{PURGE_BATCH, Sql, record, sql};
use crate::{Result, Store};

/// A server that is further behind reads the tables, where each row is there only once.
const MOST_FOLLOWED: i64 = 200;
/// How long a commit keeps the changes that servers follow. Its facts stay for the retention.
const FOLLOWED_FOR: Duration = Duration::from_mins(10);
const MOST_IN_PAGE: u32 = 1_000;

record! {
    pub struct CommitRow in "commits" by "revision" {
        pub revision: i64,
        pub at: Time,
        pub actor: String,
        pub facts: Vec<Fact>,
        pub fact_count: usize,
        /// Null if any of them may not be logged, and once they are old.
        pub changes: Option<String>,
    }
}

json_column!(Vec<Fact>);

type Revisions = Vec<(i64, Vec<Change>)>;

pub(crate) fn log(script: &mut Script, commit: &Commit) {
    let row = CommitRow {
        revision: commit.after.cloud.revision,
        at: commit.at,
        actor: commit.actor.clone(),
        facts: commit.facts.clone(),
        fact_count: commit.facts.len(),
        changes: serde_json::to_string(&commit.changes).ok(),
    };
    script.put::<CommitRow>(&[row]);
}

/// Asks for the revisions after `seen`. It gets none if that is `None`, or if they are too many to follow.
pub(crate) fn logged_after(seen: Option<i64>) -> Sql {
    let furthest = seen.map(|seen| seen + MOST_FOLLOWED);
    sql("SELECT revision, changes FROM commits WHERE changes IS NOT NULL AND revision > ")
        .bind(&seen)
        .push(" AND revision <= ")
        .bind(&furthest)
        .push(" AND (SELECT revision FROM cloud) <= ")
        .bind(&furthest)
        .push(" ORDER BY revision")
}

/// The changes of each revision after `seen` up to `last`, if the answer to [`logged_after`] has them all in
/// a form that this release can read.
pub(crate) fn changes_between(logged: &Answer, seen: i64, last: i64) -> Result<Option<Revisions>> {
    let mut logged: Vec<(i64, String)> = logged.all()?;
    // The log is read after the counter, and so can be ahead of it.
    logged.retain(|(revision, _)| *revision <= last);
    let read =
        |(revision, json): &(i64, String)| Some((*revision, serde_json::from_str(json).ok()?));
    Ok((logged.len() as i64 == last - seen).then(|| logged.iter().map(read).collect()).flatten())
}

/// Drops a batch of the changes that no server will follow any more, and says how many commits that was.
pub(crate) async fn forget_changes(connection: &mut Connection, now: Time) -> Result<u64> {
    let old = sql("UPDATE commits SET changes = NULL WHERE revision IN \
         (SELECT revision FROM commits WHERE changes IS NOT NULL AND at < ");
    old.bind(&(now - FOLLOWED_FOR))
        .push(" LIMIT ")
        .bind(&PURGE_BATCH)
        .push(")")
        .run(connection)
        .await
}

/// The whole revisions after one, up to that which reaches `wanted` changes.
pub async fn after(store: &Store, after: i64, wanted: usize) -> Result<ChangePage> {
    let connection = &mut store.connection().await?;
    let last: i64 = sql("SELECT revision FROM cloud").value(connection).await?;
    let between = |columns, last: i64| {
        let later =
            sql("SELECT ").push(columns).push(" FROM commits WHERE revision > ").bind(&after);
        later.push(" AND revision <= ").bind(&last).push(" ORDER BY revision")
    };
    let sizes = between("revision, fact_count", last).push(" LIMIT ").bind(&MOST_IN_PAGE);
    let (mut facts, mut commits) = (0, 0);
    let fills_page = |(_, size): &(i64, usize)| {
        (facts, commits) = (facts + size, commits + 1);
        facts >= wanted || commits == MOST_IN_PAGE
    };
    let through =
        sizes.all(connection).await?.into_iter().find(fills_page).map_or(last, |(it, _)| it);

    let gap = |first_revision: i64, revision: i64, at| {
        let fact = Fact::Gap { first_revision };
        (first_revision <= revision).then_some(LoggedChange { revision, at, by: None, fact })
    };
    let (mut items, mut next) = (Vec::new(), after.saturating_add(1));
    let commits: Vec<(i64, Time, String, Vec<Fact>)> =
        between("revision, at, actor, facts", through).all(connection).await?;
    for (revision, at, actor, facts) in commits {
        items.extend(gap(next, revision - 1, at));
        items.extend(facts.into_iter().map(|fact| LoggedChange {
            revision,
            at,
            by: Some(actor.clone()),
            fact,
        }));
        next = revision + 1;
    }
    items.extend(gap(next, through, store.now()));
    Ok(ChangePage { total: items.len(), items, through, more: through < last })
}
