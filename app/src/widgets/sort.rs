//! The order that a table was asked for, kept in the URL, and the heading that changes it.

use leptos::prelude::*;
use roost_model::Sortable;

use super::{Icon, Slot, paged};
use crate::url::{PageState, with_query};

/// A column's key, and whether the greatest value comes first.
pub type SortOrder = (String, bool);

/// The parameters of the URL that hold one table's order.
#[derive(Clone, Copy)]
pub struct Sort {
    state: PageState,
    /// The table's label, unless it is the page's paged table.
    table: Option<&'static str>,
}

impl Sort {
    /// `sort` and `descending`, which go with `offset`.
    pub const fn of_page(state: PageState) -> Self {
        Self { state, table: None }
    }

    /// The same two after the table's label, as in `servers_sort`, since a page can have several tables.
    pub const fn of_table(state: PageState, label: &'static str) -> Self {
        Self { state, table: Some(label) }
    }

    fn parameter(self, name: &str) -> String {
        self.table.map_or(name.to_owned(), |label| format!("{}_{name}", Slot::column(label).key))
    }

    pub fn order(self) -> Option<SortOrder> {
        let key = self.state.text(&self.parameter("sort"));
        let descending = self.state.text(&self.parameter("descending")) == "true";
        (!key.is_empty()).then_some((key, descending))
    }

    /// `path` in this order. A key that is not among `keys` is left out, since a link may be older than the page.
    pub fn applied_to(self, path: &str, keys: &[&str]) -> String {
        let (key, descending) =
            self.order().filter(|(key, _)| keys.contains(&&**key)).unwrap_or_default();
        with_query(path, [("sort", &*key), ("descending", if descending { "true" } else { "" })])
    }

    /// A heading that sorts by `key`: upwards, then downwards, then in the usual order again. If that
    /// order is by this very column, `usual` says whether it descends.
    pub fn heading(
        self,
        title: String,
        class: &'static str,
        key: String,
        usual: Option<bool>,
    ) -> AnyView {
        let own = key.clone();
        let descends = Memo::new(move |_| match self.order() {
            Some((key, descending)) => (key == own).then_some(descending),
            None => usual,
        });
        let href = move || {
            let (key, descending) = match descends.get() {
                Some(false) => (&*key, "true"),
                Some(true) if usual.is_none() => ("", ""),
                _ => (&*key, ""),
            };
            // Sorting another table leaves the paged one where it is.
            let offset = self.table.map(|_| self.state.text("offset")).unwrap_or_default();
            self.state.href_with(&[
                (&self.parameter("sort"), key),
                (&self.parameter("descending"), descending),
                ("offset", &offset),
            ])
        };
        let direction =
            move || descends.get().map(|it| if it { "descending" } else { "ascending" });
        view! {
            <th scope="col" class=class aria-sort=direction>
                <a href=href data-noscroll=true>
                    {title}
                    {Icon::Chevron.view()}
                </a>
            </th>
        }
        .into_any()
    }
}

/// The path of the page of a list that the URL asks for, in the order that it asks for.
pub fn sorted_page<T: Sortable>(path: &str, state: PageState) -> String {
    paged(&Sort::of_page(state).applied_to(path, T::KEYS), state)
}
