//! Agents' moves between servers, in a list.

use leptos::prelude::*;
use roost_model::{Move, MoveCause};

use crate::widgets::{Column, choice, from_to, link, link_or, muted, relative, span_ms};

pub fn key(it: &Move) -> String {
    format!("{} {}", it.revision, it.agent)
}

pub fn columns() -> Vec<Column<Move>> {
    vec![
        Column::new("When", |it: Move| relative(it.at)).sorted_by("at").usually_descending(),
        Column::new("Agent", |it: Move| link(&it.agent)).sorted_by("agent"),
        Column::new("Move", |it: Move| from_to(link_or(it.from.as_ref(), "none"), link(&it.to)))
            .sorted_by("to"),
        Column::new("Landed on", |it: Move| choice(it.choice as usize)).sorted_by("choice"),
        Column::new("Why", |it: Move| why(it.cause)).sorted_by("cause"),
        Column::new("Without a server", |it: Move| match (it.gap_ms, it.unknown_ms) {
            (0, _) => muted("never"),
            (gap, 0) => span_ms(gap).into_any(),
            (gap, more) => format!("{} to {}", span_ms(gap), span_ms(gap + more)).into_any(),
        })
        .sorted_by("gap_ms")
        .numeric(),
    ]
}

/// The cause, where its word alone would not read as one.
pub fn why(cause: MoveCause) -> &'static str {
    match cause {
        MoveCause::Home => "going home",
        MoveCause::Switch => "switched by hand",
        MoveCause::Unhealthy => "server had no database",
        _ => cause.as_str(),
    }
}
