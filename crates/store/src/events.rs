//! Partition events and their changes.

use roost_model::search::{EventField, On, Search, Term};
use roost_model::secrets::hide_in_target;
use roost_model::{ActorKind, Event, EventKind, FieldChange, Page, Paging, SubjectKind, Time};

use crate::connection::Connection;
use crate::script::Script;
use crate::sql::{PURGE_BATCH, Sql, record, select, sorted_page, sql};
use crate::{EventDraft, Result, Store};

/// Whether an event is part of the audit trail. A server of schema 7 does not say, so of its events all count
/// but those that a server caused.
pub(crate) const IS_AUDITED: &str =
    "(COALESCE(audited, CASE WHEN actor IN (SELECT name FROM servers) THEN 0 ELSE 1 END) = 1)";

record! {
    pub struct EventRow in "events" by "id" {
        pub id: i64,
        pub at: Time,
        pub kind: EventKind,
        pub actor: String,
        pub actor_kind: Option<ActorKind>,
        pub origin: Option<String>,
        pub summary: String,
        pub reason: Option<String>,
        pub moved: usize,
        pub preview: Vec<FieldChange>,
        pub change_count: usize,
        pub failover: Option<i64>,
        /// Its words in lower case, folded here because SQLite folds only ASCII.
        pub search_text: String,
        pub audited: Option<bool>,
    }
}

record! {
    pub struct ChangeRow in "changes" by "event, place" {
        pub event: i64,
        pub place: usize,
        pub subject_kind: SubjectKind,
        pub subject: String,
        pub field: String,
        pub was: Option<String>,
        pub became: Option<String>,
    }
}

impl From<EventRow> for Event {
    fn from(row: EventRow) -> Self {
        let EventRow {
            id,
            at,
            kind,
            actor,
            actor_kind,
            origin,
            summary,
            reason,
            moved,
            preview,
            change_count,
            failover,
            ..
        } = row;
        Self {
            id,
            at,
            kind,
            actor,
            actor_kind,
            origin,
            summary,
            reason,
            moved,
            changes: preview.into_iter().map(without_secrets).collect(),
            change_count,
            failover,
        }
    }
}

impl From<ChangeRow> for FieldChange {
    fn from(ChangeRow { subject_kind, subject, field, was, became, .. }: ChangeRow) -> Self {
        without_secrets(Self { subject_kind, subject, field, before: was, after: became })
    }
}

/// Every viewer reads events, and those of schema 7 hold each check's whole target.
pub(crate) fn without_secrets(mut change: FieldChange) -> FieldChange {
    if change.subject_kind == SubjectKind::Check && change.field == "target" {
        for target in change.before.iter_mut().chain(&mut change.after) {
            *target = hide_in_target(target);
        }
    }
    change
}

pub(crate) fn insert(script: &mut Script, events: &[EventDraft], origin: Option<&str>) {
    let (mut event_rows, mut change_rows) = (Vec::new(), Vec::new());
    for event in events {
        let EventDraft { id, at, kind, actor, summary, reason, moved, changes, failover, .. } =
            event.clone();
        let search_text = format!(
            "{actor} {summary} {} {}",
            reason.as_deref().unwrap_or(""),
            origin.unwrap_or("")
        )
        .to_lowercase();
        let (preview, change_count) = (changes.iter().take(5).cloned().collect(), changes.len());
        event_rows.push(EventRow {
            id,
            at,
            kind,
            actor,
            actor_kind: event.actor_kind,
            origin: origin.map(str::to_owned),
            summary,
            reason,
            moved,
            preview,
            change_count,
            failover,
            search_text,
            audited: Some(origin.is_some() || kind.is_always_audited()),
        });

        let row = |(place, FieldChange { subject_kind, subject, field, before, after })| {
            ChangeRow { event: id, place, subject_kind, subject, field, was: before, became: after }
        };
        change_rows.extend(changes.into_iter().enumerate().map(row));
    }
    script.put::<EventRow>(&event_rows);
    script.put::<ChangeRow>(&change_rows);
}

pub(crate) struct Purged {
    pub events: u64,
    pub rows: u64,
}

/// Deletes a batch of the events from before `cutoff`, with their changes. Those of the audit trail must also
/// be from before `audit_cutoff`.
pub(crate) async fn purge_batch(
    connection: &mut Connection,
    cutoff: Time,
    audit_cutoff: Time,
) -> Result<Purged> {
    let due = |sql: Sql| {
        let old = sql.push("at < ").bind(&cutoff).push(" AND (at < ").bind(&audit_cutoff);
        old.push(" OR NOT ").push(IS_AUDITED).push(")")
    };
    let changes =
        due(sql("DELETE FROM changes WHERE (event, place) IN (SELECT event, place FROM changes \
                       WHERE event IN (SELECT id FROM events WHERE "));
    let changes = changes.push(") LIMIT ").bind(&PURGE_BATCH).push(")").run(connection).await?;
    let events = due(sql("DELETE FROM events WHERE id IN (SELECT id FROM events \
                      WHERE NOT EXISTS (SELECT 1 FROM changes WHERE event = id) AND "));
    let events = events.push(" LIMIT ").bind(&PURGE_BATCH).push(")").run(connection).await?;
    let rows = events + changes;
    if rows > 0 {
        let mark = sql("UPDATE history_marks SET events_since = ").bind(&cutoff);
        mark.push(" WHERE events_since < ").bind(&cutoff).run(connection).await?;
    }
    Ok(Purged { events, rows })
}

/// Since when no event has been purged.
pub async fn complete_since(store: &Store) -> Result<Time> {
    sql("SELECT events_since FROM history_marks").value(&mut store.connection().await?).await
}

/// The events that match, newest first.
pub async fn list(
    store: &Store,
    search: &Search<EventField>,
    (since, until): (Option<Time>, Option<Time>),
    paging: Paging,
) -> Result<Page<Event>> {
    let filter = |all: Sql| {
        let recent = all.push(" WHERE at >= ").bind(&since.unwrap_or_default());
        let within = until.iter().fold(recent, |sql, until| sql.push(" AND at < ").bind(until));
        search.terms.iter().fold(within, condition)
    };
    let keys =
        [("at", "id"), ("kind", "kind"), ("summary", "LOWER(summary)"), ("actor", "LOWER(actor)")];
    let connection = &mut store.connection().await?;
    let rows = sorted_page::<EventRow>(connection, filter, &keys, "id DESC", paging).await?;
    Ok(rows.map(Event::from))
}

pub async fn read(store: &Store, id: i64) -> Result<Option<Event>> {
    let row = select::<EventRow>().push(" WHERE id = ").bind(&id);
    Ok(row.first::<EventRow>(&mut store.connection().await?).await?.map(Event::from))
}

pub async fn changes(store: &Store, event: i64, paging: Paging) -> Result<Page<FieldChange>> {
    let filter = |all: Sql| all.push(" WHERE event = ").bind(&event);
    let keys =
        [("subject_kind", "subject_kind"), ("subject", "LOWER(subject)"), ("field", "field")];
    Ok(sorted_page::<ChangeRow>(&mut store.connection().await?, filter, &keys, "place", paging)
        .await?
        .map(FieldChange::from))
}

/// Deletes the events from before `cutoff` in short transactions, and says how many there were. Those of the
/// audit trail must also be from before `audit_cutoff`.
pub async fn purge(store: &Store, cutoff: Time, audit_cutoff: Time) -> Result<u64> {
    let connection = &mut store.connection().await?;
    let mut total = 0;
    loop {
        store.backend.begin_write(connection).await?;
        let purged = purge_batch(connection, cutoff, audit_cutoff).await?;
        connection.commit().await?;
        total += purged.events;
        if purged.rows == 0 {
            return Ok(total);
        }
    }
}

/// Appends `AND` and one term of a search.
pub(crate) fn condition(sql: Sql, term: &Term<EventField>) -> Sql {
    let sql = sql.push(if term.negated { " AND NOT (" } else { " AND (" });
    let matches = |sql: Sql, value: &String| {
        let escaped = pattern(value);
        let exact = escaped.replace('?', "_");
        match &term.on {
            On::Text | On::Label(_) => {
                let part = format!("%{escaped}%");
                let own = like(sql, "search_text", &part)
                    .push(" OR id IN (SELECT event FROM changes WHERE ");
                like(own, "LOWER(subject)", &part).push(")")
            }
            On::Field(EventField::Kind) => like(sql, "kind", &exact),
            On::Field(EventField::Actor) => like(sql, "LOWER(actor)", &exact),
            On::Field(EventField::By) => like(sql, "COALESCE(actor_kind, '')", &exact),
            On::Field(EventField::Server) => {
                mentions(sql, SubjectKind::Server, "'primary', 'master'", &exact)
            }
            On::Field(EventField::Agent) => mentions(sql, SubjectKind::Agent, "''", &exact),
            On::Field(EventField::Check) => mentions(sql, SubjectKind::Check, "''", &exact),
            On::Field(EventField::Group) => {
                mentions(sql, SubjectKind::Group, "'group', 'name'", &exact)
            }
        }
    };
    sql.separated(&term.values, " OR ", matches).push(")")
}

/// A value of a search as a pattern for [`like`], in which `*` stands for anything.
pub(crate) fn pattern(value: &str) -> String {
    let escaped = value.to_lowercase().replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
    escaped.replace('*', "%")
}

pub(crate) fn like(sql: Sql, column: &'static str, pattern: &String) -> Sql {
    sql.push(column).push(" LIKE ").bind(pattern).push(r" ESCAPE '\'")
}

/// Events with a change that is about the thing, or that has it as the value of one of `fields`.
fn mentions(sql: Sql, kind: SubjectKind, fields: &'static str, pattern: &String) -> Sql {
    let sql = sql
        .push("id IN (SELECT event FROM changes WHERE subject_kind = ")
        .bind(&kind)
        .push(" AND ");
    let sql =
        like(sql, "LOWER(subject)", pattern).push(" OR field IN (").push(fields).push(") AND (");
    like(like(sql, "LOWER(was)", pattern).push(" OR "), "LOWER(became)", pattern).push("))")
}
