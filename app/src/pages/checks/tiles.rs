//! The overview's tiles for checks, and for the database that their results fill.

use leptos::prelude::*;
use roost_model::{Check, DatabaseSize, Page};

use crate::api::{self, Query, State};
use crate::pages::overview::tile;
use crate::tables::checks::{by_status, count, total};
use crate::widgets::{Item, bytes, number, span_ms};

#[component]
pub fn ChecksTile() -> impl IntoView {
    let checks = api::polled::<Page<Check>>(|| "checks?limit=1000".into());
    tile_of("Checks", "/checks", checks, |page| {
        let counts = count(page.items.iter().map(|check| check.status));
        match total(counts) {
            0 => ("None".into(), String::new(), note("Nothing is being watched yet.".into())),
            all => (number(counts.ok), format!("of {} ok", number(all)), by_status(counts)),
        }
    })
}

#[component]
pub fn DatabaseTile() -> impl IntoView {
    let size = api::query::<DatabaseSize>(|| "database".into());
    tile_of("Database size", "/checks", size, |size| {
        (bytes(size.bytes as f64), String::new(), note(growth(*size)))
    })
}

/// A tile that keeps its place in the grid while it has nothing to show.
fn tile_of<T: Item>(
    title: &'static str,
    href: &'static str,
    query: Query<T>,
    contents: fn(&T) -> (String, String, AnyView),
) -> impl IntoView {
    move || {
        let blank = |why| ("–".to_owned(), String::new(), note(why));
        let (figure, unit, detail) = match query.state() {
            State::Ready(data) => data.with(contents),
            State::Loading => blank("Loading…".into()),
            State::Failed(problem) => blank(problem.detail),
        };
        tile(title, href, figure, unit, detail)
    }
}

fn note(text: String) -> AnyView {
    view! { <p class="note">{text}</p> }.into_any()
}

fn growth(size: DatabaseSize) -> String {
    let Some((change, span)) = size.growth_bytes.zip(size.growth_span_ms.map(span_ms)) else {
        return "Its growth is not measured yet.".into();
    };
    match (change, bytes(change.unsigned_abs() as f64)) {
        (0, _) => format!("Unchanged in the last {span}."),
        (1.., amount) => format!("Grew by {amount} in the last {span}."),
        (_, amount) => format!("Shrank by {amount} in the last {span}."),
    }
}
