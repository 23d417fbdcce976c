//! Saved searches, table views and topology layouts. Each is a part of a page's URL with a name, so
//! one menu serves all three, and to apply one is to follow a link.

mod dialogs;
mod menu;
mod saved_kind;

use leptos::prelude::*;
use roost_model::{SavedKind, SavedPage, SavedSpec};

use self::menu::SavedMenu;
use crate::url::PageState;
use crate::widgets::{ArrangeMenu, Arrangement, Slot};

/// Stands beside a page's search box.
#[component]
pub fn SavedSearches(page: SavedPage) -> impl IntoView {
    let state = PageState::current();
    let present = Signal::derive(move || SavedSpec {
        page,
        query: state.text("q").trim().to_owned(),
        ..SavedSpec::default()
    });
    view! { <SavedMenu saved_kind=SavedKind::Searches present /> }
}

/// The columns and the saved views of a page's `arranged` table.
#[component]
pub fn TableViews(page: SavedPage, columns: Vec<Slot>) -> impl IntoView {
    let state = PageState::current();
    let usual = Signal::stored(columns);
    let present = Signal::derive(move || SavedSpec {
        page,
        columns: Arrangement::Columns.shown(state, usual),
        sort: state.parsed("sort"),
        descending: state.parsed("descending").unwrap_or(false),
        ..SavedSpec::default()
    });
    view! {
        <span class="cluster">
            <ArrangeMenu label="Columns" arrangement=Arrangement::Columns usual />
            <SavedMenu saved_kind=SavedKind::Views present />
        </span>
    }
}

/// The order of the topology's groups, and its saved layouts.
#[component]
pub fn Layouts(groups: Signal<Vec<Slot>>) -> impl IntoView {
    let state = PageState::current();
    let present = Signal::derive(move || SavedSpec {
        page: SavedPage::Topology,
        order: Arrangement::Groups.shown(state, groups),
        ..SavedSpec::default()
    });
    view! {
        <span class="cluster">
            <ArrangeMenu label="Arrange" arrangement=Arrangement::Groups usual=groups />
            <SavedMenu saved_kind=SavedKind::Layouts present />
        </span>
    }
}
