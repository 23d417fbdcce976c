//! Gives moves, alerts, notifications and windows the same columns, so that one search and one count serve all.

use roost_model::{DatabaseKind, EntryKind};

use super::LastingOutage;
use crate::Result;
use crate::connection::Connection;
use crate::sql::{Sql, json_elements};

const COLUMNS: [&str; 17] = [
    "id",
    "at",
    "cause",
    "scope",
    "generation",
    "subject",
    "origin",
    "target",
    "summary",
    "detail",
    "actor",
    "worst",
    "agent",
    "server",
    "check_name",
    "group_name",
    "rule",
];
const NONE: &str = "CAST(NULL AS TEXT)";
const ZERO: &str = "CAST(0 AS BIGINT)";

/// A burst of moves is named by the server that its agents had to leave, or else by the one that they went home to.
const MOVE_SCOPE: &str = "CASE WHEN cause = 'home' THEN 'to:' || to_server \
    WHEN cause IN ('started', 'reassigned', 'switch') THEN '' \
    ELSE COALESCE('from:' || from_server, '') END";
/// Only where the origin names the burst does its generation divide it, since generations differ among servers.
const MOVE_GENERATION: &str = "CASE WHEN cause IN ('home', 'started', 'reassigned', 'switch') THEN -1 \
    WHEN unknown_ms > 0 THEN -2 ELSE COALESCE(from_stint, -1) END";
/// The generation that [`MOVE_GENERATION`] gives to agents that had gone silent on a server which was running.
pub const AFTER_SILENCE: i64 = -2;

/// As `Notice::verb`. SQLite reads JSON's `true` as 1.
const NOTICE_VERB: &str = "CASE \
    WHEN CAST(about -> 'incident' ->> 'acknowledged' AS TEXT) IN ('true', '1') THEN 'acknowledged' \
    WHEN CAST(about ->> 'reminder' AS TEXT) IN ('true', '1') THEN 'reminder' \
    ELSE about ->> 'state' END";

/// One occurrence of a window may be on record as several runs, each of which begins before the last has ended.
const FIRST_RUNS: &str = "window_runs run WHERE NOT EXISTS (SELECT 1 FROM window_runs \
    WHERE name = run.name AND began_at < run.began_at AND ended_at >= run.began_at)";
const LAST_RUNS: &str = "window_runs run WHERE NOT EXISTS (SELECT 1 FROM window_runs \
    WHERE name = run.name AND began_at > run.began_at AND began_at <= run.ended_at)";

/// What makes JSON of the text in a column: it stands before the column's name, and after it.
pub const fn as_json(database: DatabaseKind) -> [&'static str; 2] {
    match database {
        DatabaseKind::Sqlite => ["(", ")"],
        DatabaseKind::Postgres => ["CAST(", " AS json)"],
    }
}

/// Appends the definition of the table `outages`: the long ones that a move has ended, and those that are `lasting`.
pub fn with_outages(sql: Sql, connection: &Connection, lasting: &[LastingOutage]) -> Result<Sql> {
    let [elements, end] = json_elements(connection);
    // The 5000 is that of the index `moves_by_loss`, and of `LONG_OUTAGE`.
    let both = sql.push(
        "WITH outages AS (SELECT agent, from_server, at - gap_ms AS at, gap_ms, CAST(NULL AS TEXT) AS lasting \
         FROM moves WHERE gap_ms >= 5000 AND from_server IS NOT NULL \
         UNION ALL SELECT value ->> 0, value ->> 1, CAST(value ->> 2 AS BIGINT), CAST(value ->> 3 AS BIGINT), 'lasting' FROM ",
    );
    let rows = Vec::from_iter(
        lasting.iter().map(|it| (&it.agent, &it.server, it.began_at.millis(), it.length_ms)),
    );
    Ok(both.push(elements).bind(&serde_json::to_string(&rows)?).push(end).push(") "))
}

/// Appends a `SELECT` of [`COLUMNS`] for every entry of a kind.
pub fn source(sql: Sql, kind: EntryKind, database: DatabaseKind) -> Sql {
    let is_end = matches!(kind, EntryKind::AlertResolved | EntryKind::WindowEnded);
    let [open, close] = as_json(database);
    let (values, table): (&[(&str, &'static str)], &[&'static str]) = match kind {
        EntryKind::Moved => (
            &[
                ("id", "CAST(rev AS TEXT) || ' ' || agent"),
                ("at", "at"),
                ("cause", "cause"),
                ("scope", MOVE_SCOPE),
                ("generation", MOVE_GENERATION),
                ("subject", "agent"),
                ("origin", "from_server"),
                ("target", "to_server"),
                ("worst", "gap_ms"),
                ("agent", "agent"),
            ],
            &["moves"],
        ),
        EntryKind::LinkLost => (
            &[
                ("id", "agent || ' ' || CAST(at AS TEXT)"),
                ("at", "at"),
                ("detail", "lasting"),
                ("subject", "agent"),
                ("origin", "from_server"),
                ("worst", "gap_ms"),
                ("agent", "agent"),
            ],
            &["outages"],
        ),
        EntryKind::AlertOpened | EntryKind::AlertResolved => (
            &[
                ("id", "id"),
                ("at", if is_end { "resolved_at" } else { "opened_at" }),
                ("cause", "COALESCE(about ->> 'later_kind', about ->> 'kind')"),
                (
                    "scope",
                    "COALESCE('check:' || (about ->> 'check'), 'server:' || (about ->> 'server'), '')",
                ),
                ("summary", "summary"),
                ("worst", "CAST(CASE WHEN severity = 'critical' THEN 1 ELSE 0 END AS BIGINT)"),
            ],
            &["(SELECT *, ", open, "subject", close, " AS about FROM alerts) alerts"],
        ),
        EntryKind::Notified => (
            &[
                ("id", "CAST(rev AS TEXT) || ' ' || CAST(place AS TEXT)"),
                ("at", "COALESCE(attempted_at, queued_at)"),
                ("cause", "CASE WHEN cancelled = 1 THEN 'cancelled' ELSE delivery END"),
                ("scope", "'rule:' || rule"),
                ("subject", "rule"),
                ("summary", "about ->> 'summary'"),
                ("detail", NOTICE_VERB),
                ("actor", "attempted_by"),
                ("rule", "rule"),
            ],
            &["(SELECT *, ", open, "notice", close, " AS about FROM notifications) notifications"],
        ),
        EntryKind::WindowBegan | EntryKind::WindowEnded => (
            &[
                ("id", "name || ' ' || CAST(began_at AS TEXT)"),
                ("at", if is_end { "ended_at" } else { "began_at" }),
                ("subject", "name"),
                ("detail", "query"),
                ("server", "server"),
            ],
            if is_end { &[LAST_RUNS] } else { &[FIRST_RUNS] },
        ),
    };
    let is_about_an_alert = table.len() > 1;
    let value_of = |column: &str| match values.iter().find(|(name, _)| *name == column) {
        Some((_, value)) => *value,
        None => match column {
            "cause" | "scope" => "CAST('' AS TEXT)",
            "generation" | "worst" => ZERO,
            "agent" if is_about_an_alert => "about ->> 'agent'",
            "server" if is_about_an_alert => "about ->> 'server'",
            "check_name" if is_about_an_alert => "about ->> 'check'",
            "group_name" if is_about_an_alert => "about ->> 'group'",
            _ => NONE,
        },
    };
    sql.push("SELECT ")
        .separated(COLUMNS, ", ", |sql, column| {
            sql.push(value_of(column)).push(" AS ").push(column)
        })
        .push(" FROM ")
        .separated(table, "", |sql, part| sql.push(part))
}
