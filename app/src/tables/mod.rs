//! How each kind of thing is listed, for the lists that stand on more than one page.

pub mod agents;
pub mod alerts;
pub mod availability;
pub mod checks;
pub mod deliveries;
pub mod events;
pub mod moves;
pub mod servers;
pub mod timeline;
pub mod versions;

use leptos::prelude::*;
use roost_model::Page;

use crate::api::Query;
use crate::widgets::{Column, Item, Key, Loaded, Pager, Table, TableFoot};

/// The items of a page, as a table takes them.
pub fn items<T: Item>(page: Signal<Page<T>>) -> Signal<Vec<T>> {
    Signal::derive(move || page.read().items.clone())
}

/// What stands in a card whose list is empty.
pub fn nothing(words: &'static str) -> ViewFn {
    ViewFn::from(move || view! { <p class="padded muted">{words}</p> })
}

/// A table of what a query lists.
#[component]
pub fn Listing<T: Item, K: Key>(
    label: &'static str,
    query: Query<Page<T>>,
    key: fn(&T) -> K,
    columns: impl Fn() -> Vec<Column<T>> + Send + 'static,
    #[prop(into)] empty: ViewFn,
    /// The query follows the page's position and order, so offer the other pages.
    #[prop(optional)]
    paged: bool,
    /// The URL chooses its columns and their order.
    #[prop(optional)]
    arranged: bool,
) -> impl IntoView {
    view! {
        <Loaded query let:page>
            <Table label rows=items(page) key columns=columns() empty=empty.clone() arranged paged />
            <TableFoot of=query.path()>
                {paged.then(|| view! { <Pager total=move || page.read().total /> })}
            </TableFoot>
        </Loaded>
    }
}
