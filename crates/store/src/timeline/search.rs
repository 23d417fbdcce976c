//! A search of the timeline, as a condition on events or on the columns of the other sources.

use roost_model::search::{EventField, On, Search, Term, TimelineField};
use roost_model::{DatabaseKind, EntryKind, EntryType};

use super::sources::as_json;
use crate::events::{condition, like, pattern};
use crate::sql::Sql;

/// What is being searched.
#[derive(Debug, Clone, Copy)]
pub enum Searched {
    Events,
    Others(EntryKind),
}

impl Searched {
    /// Appends `AND` and a condition for each term.
    pub fn narrow(self, sql: Sql, search: &Search<TimelineField>, database: DatabaseKind) -> Sql {
        search.terms.iter().fold(sql, |sql, term| {
            if let Some(word) = self.word_for(&term.on) {
                return sql.push(if term.holds_for([word]) { "" } else { " AND FALSE" });
            }
            let either =
                sql.push(" AND (").separated(&term.values, " OR ", |sql, value| match self {
                    Self::Events => of_event(sql, &term.on, value, database),
                    Self::Others(_) => of_other(sql, &term.on, value, database),
                });
            // A comparison with an empty column is neither true nor false.
            either.push(if term.negated { ") IS NOT TRUE" } else { ")" })
        })
    }

    /// The value of a filter, if it is the same for every row.
    fn word_for(self, on: &On<TimelineField>) -> Option<&'static str> {
        match (self, on) {
            (Self::Events, On::Field(TimelineField::Type)) => Some(EntryType::Event.as_str()),
            (Self::Others(kind), On::Field(TimelineField::Type)) => {
                Some(kind.entry_type().as_str())
            }
            (Self::Others(kind), On::Field(TimelineField::Kind)) => Some(kind.as_str()),
            _ => None,
        }
    }
}

fn exact(value: &str) -> String {
    pattern(value).replace('?', "_")
}

fn of_event(sql: Sql, on: &On<TimelineField>, value: &str, database: DatabaseKind) -> Sql {
    let as_in_events = |sql: Sql, on| {
        condition(sql.push("TRUE"), &Term { negated: false, on, values: vec![value.to_owned()] })
    };
    let about = |sql: Sql, kind| {
        let changes = "id IN (SELECT event FROM changes WHERE subject_kind = ";
        sql.push(changes).push(kind).push(" AND subject IN (")
    };
    let field = match on {
        On::Text => return as_in_events(sql, On::Text),
        On::Label(key) => return labelled(about(sql, "'agent'"), key, value, database).push("))"),
        On::Field(TimelineField::Group) => {
            let named = as_in_events(sql, On::Field(EventField::Group)).push(" OR ");
            let servers = members(about(named, "'server'"), "servers", value).push(")) OR ");
            return members(about(servers, "'agent'"), "agents", value).push("))");
        }
        On::Field(TimelineField::Kind) => EventField::Kind,
        On::Field(TimelineField::Actor) => EventField::Actor,
        On::Field(TimelineField::Server) => EventField::Server,
        On::Field(TimelineField::Agent) => EventField::Agent,
        On::Field(TimelineField::Check) => EventField::Check,
        On::Field(_) => return sql.push("FALSE"),
    };
    as_in_events(sql, On::Field(field))
}

fn of_other(sql: Sql, on: &On<TimelineField>, value: &str, database: DatabaseKind) -> Sql {
    const TEXTS: [&str; 7] = [
        "LOWER(subject)",
        "LOWER(summary)",
        "LOWER(detail)",
        "LOWER(origin)",
        "LOWER(target)",
        "LOWER(actor)",
        "cause",
    ];
    let any_of = |sql: Sql, columns: &[&'static str], pattern: String| {
        sql.separated(columns, " OR ", |sql, column| like(sql, column, &pattern))
    };
    let columns: &[&str] = match on {
        On::Text => return any_of(sql, &TEXTS, format!("%{}%", pattern(value))),
        On::Label(key) => return labelled(sql.push("agent IN ("), key, value, database).push(")"),
        On::Field(TimelineField::Group) => {
            let named = like(sql, "LOWER(group_name)", &exact(value));
            let agents = members(named.push(" OR agent IN ("), "agents", value);
            return members(agents.push(") OR server IN ("), "servers", value).push(")");
        }
        On::Field(TimelineField::Server) => &["LOWER(server)", "LOWER(origin)", "LOWER(target)"],
        On::Field(TimelineField::Actor) => &["LOWER(actor)"],
        On::Field(TimelineField::Agent) => &["LOWER(agent)"],
        On::Field(TimelineField::Check) => &["LOWER(check_name)"],
        On::Field(TimelineField::Cause) => &["cause"],
        On::Field(TimelineField::From) => &["LOWER(origin)"],
        On::Field(TimelineField::To) => &["LOWER(target)"],
        On::Field(TimelineField::Rule) => &["LOWER(rule)"],
        On::Field(TimelineField::Type | TimelineField::Kind) => return sql.push("FALSE"),
    };
    any_of(sql, columns, exact(value))
}

/// Appends a `SELECT` of the names of the agents or the servers that are in a group now.
fn members(sql: Sql, table: &'static str, group: &str) -> Sql {
    let members = sql.push("SELECT name FROM ").push(table);
    let groups = members.push(" WHERE group_id IN (SELECT id FROM affinity_groups WHERE ");
    like(groups, "LOWER(name)", &exact(group)).push(")")
}

/// The same for the agents that have a label now.
fn labelled(sql: Sql, key: &str, value: &str, database: DatabaseKind) -> Sql {
    let [open, close] = as_json(database);
    let layers = ["operator_labels", "token_labels", "labels"];
    let label = sql.push("SELECT name FROM agents WHERE COALESCE(").separated(
        layers,
        ", ",
        |sql, layer| {
            let labels = sql.push(open).push("LOWER(").push(layer).push(")").push(close);
            labels.push(" ->> ").bind(&key.to_lowercase())
        },
    );
    like(label, ")", &exact(value))
}
