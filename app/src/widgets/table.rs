//! The table. Its rows are keyed, and never pass each other under the pointer.

use std::sync::Arc;

use leptos::ev::PointerEvent;
use leptos::prelude::*;

use super::keyed::in_shown_order;
use super::{Arrangement, Icon, Item, Key, Keyed, Slot};
use crate::url::PageState;

/// One column of a table of `T`.
pub struct Column<T: Item> {
    title: &'static str,
    /// Its class: how it is aligned, and whether its text may wrap.
    kind: &'static str,
    sort: Option<&'static str>,
    head: Option<ViewFn>,
    cell: Arc<dyn Fn(Signal<T>) -> AnyView + Send + Sync>,
}

impl<T: Item> Column<T> {
    /// A column that is drawn again whenever its row changes.
    pub fn new<V: IntoView + 'static>(title: &'static str, cell: fn(T) -> V) -> Self {
        let cell = Arc::new(move |row| cell(row).into_any());
        Self::redrawn(title, cell)
    }

    /// Kept apart from `new`, so that it is compiled once for each table and not for each column.
    fn redrawn(title: &'static str, cell: Arc<dyn Fn(T) -> AnyView + Send + Sync>) -> Self {
        Self::stable(title, move |row| {
            let cell = Arc::clone(&cell);
            Box::new(move || cell(row.get())) as Box<dyn Fn() -> AnyView + Send>
        })
    }

    /// A column that is drawn once, as one with buttons or menus must be.
    pub fn stable<V: IntoView + 'static>(
        title: &'static str,
        cell: impl Fn(Signal<T>) -> V + Send + Sync + 'static,
    ) -> Self {
        let cell = Arc::new(move |row| cell(row).into_any());
        Self { title, kind: "plain", sort: None, head: None, cell }
    }

    pub fn numeric(self) -> Self {
        Self { kind: "numeric", ..self }
    }

    /// Its text wraps, and takes the width that is left.
    pub fn prose(self) -> Self {
        Self { kind: "prose", ..self }
    }

    /// It holds buttons, and only a screen reader hears its title.
    pub fn actions(self) -> Self {
        Self { kind: "actions", ..self }
    }

    /// It holds checkboxes, under the one in `head`.
    pub fn checkboxes(self, head: impl Into<ViewFn>) -> Self {
        Self { kind: "checkboxes", head: Some(head.into()), ..self }
    }

    /// Its title sets `sort` and `descending` in the URL.
    pub fn sorted_by(self, key: &'static str) -> Self {
        Self { sort: Some(key), ..self }
    }

    /// Checkboxes and buttons have none: they are always shown, and stay where they are.
    fn slot(&self) -> Option<Slot> {
        (!matches!(self.kind, "checkboxes" | "actions")).then(|| Slot::column(self.title))
    }
}

/// Those of `columns` that can be moved and hidden.
pub fn slots<T: Item>(columns: &[Column<T>]) -> Vec<Slot> {
    columns.iter().filter_map(Column::slot).collect()
}

#[component]
pub fn Table<T: Item, K: Key>(
    label: &'static str,
    #[prop(into)] rows: Signal<Vec<T>>,
    key: fn(&T) -> K,
    columns: Vec<Column<T>>,
    /// What stands in the place of no rows.
    #[prop(optional, into)]
    empty: ViewFn,
    /// The URL chooses its columns and their order.
    #[prop(optional)]
    arranged: bool,
) -> impl IntoView {
    let pointed_at = RwSignal::new(false);
    let rows = Memo::new(move |shown: Option<&Vec<T>>| match shown {
        Some(shown) if pointed_at.get() => in_shown_order(rows.get(), shown, key),
        _ => rows.get(),
    });
    let is_empty = Memo::new(move |_| rows.read().is_empty());

    let default_sort = columns.iter().find_map(|column| column.sort);
    let order = arranged.then(|| order(columns.iter().map(Column::slot).collect()));
    let count = columns.len();
    let columns = Arc::new(columns);
    let titled = Arc::clone(&columns);
    let draw = move |at: usize| {
        let it = &titled[at];
        head(it.title, it.kind, it.sort.zip(default_sort), it.head.clone())
    };
    let heads = across(count, order, Arc::new(draw));
    let row = move |row: Signal<T>| {
        let columns = Arc::clone(&columns);
        let draw = move |at: usize| {
            let it = &columns[at];
            cell(it.title, it.kind, (it.cell)(row))
        };
        let cells = across(count, order, Arc::new(draw));
        view! { <tr>{cells}</tr> }
    };

    let body = view! { <Keyed items=rows key children=row /> }.into_any();
    frame(label, [heads, body], pointed_at, is_empty, empty)
}

/// Not generic, so that the wasm holds it only once.
fn frame(
    label: &'static str,
    [heads, body]: [AnyView; 2],
    pointed_at: RwSignal<bool>,
    is_empty: Memo<bool>,
    empty: ViewFn,
) -> impl IntoView {
    view! {
        <div class="table" hidden=is_empty>
            <table aria-label=label>
                <thead>
                    <tr>{heads}</tr>
                </thead>
                <tbody
                    on:pointerenter=move |event: PointerEvent| {
                        pointed_at.set(event.pointer_type() != "touch")
                    }
                    on:pointerleave=move |_| pointed_at.set(false)
                >
                    {body}
                </tbody>
            </table>
        </div>
        {move || is_empty.get().then(|| empty.run())}
    }
}

/// The indices of the columns that the URL shows, from left to right.
fn order(columns: Vec<Option<Slot>>) -> Memo<Vec<usize>> {
    let state = PageState::current();
    Memo::new(move |_| {
        let slots = Arrangement::Columns.of(state, columns.iter().flatten().cloned().collect());
        let mut slots = slots.into_iter();
        let fill = |(at, column): (usize, &Option<Slot>)| {
            if column.is_none() {
                return Some(at);
            }
            let slot = slots.next().filter(|slot| slot.shown)?;
            columns.iter().position(|it| it.as_ref() == Some(&slot))
        };
        columns.iter().enumerate().filter_map(fill).collect()
    })
}

/// The cells of one row: those of `order`, or without one all `count`.
fn across(
    count: usize,
    order: Option<Memo<Vec<usize>>>,
    draw: Arc<dyn Fn(usize) -> AnyView + Send + Sync>,
) -> AnyView {
    let Some(order) = order else { return (0..count).map(&*draw).collect_view().into_any() };
    let draw = move |at: usize| untrack(|| draw(at));
    view! { <For each=move || order.get() key={|at: &usize| *at} children=draw /> }.into_any()
}

fn cell(title: &'static str, kind: &'static str, content: AnyView) -> AnyView {
    view! {
        <td class=kind data-title=title>
            {content}
        </td>
    }
    .into_any()
}

/// `sort` is the column's key, with the one that the table is in when the URL names none.
fn head(
    title: &'static str,
    kind: &'static str,
    sort: Option<(&'static str, &'static str)>,
    custom: Option<ViewFn>,
) -> AnyView {
    let Some((key, default)) = sort else {
        let content =
            custom.map_or_else(|| view! { <span>{title}</span> }.into_any(), |it| it.run());
        return view! {
            <th scope="col" class=kind>
                {content}
            </th>
        }
        .into_any();
    };
    let state = PageState::current();
    let order = move || {
        let descending = state.parsed("descending").unwrap_or(false);
        let sorted = state.parsed::<String>("sort").as_deref().unwrap_or(default) == key;
        sorted.then_some(if descending { "descending" } else { "ascending" })
    };
    let href = move || {
        let descending = if order() == Some("ascending") { "true" } else { "" };
        state.href_with(&[("sort", key), ("descending", descending)])
    };
    view! {
        <th scope="col" class=kind aria-sort=order>
            <a href=href data-noscroll=true>
                {title}
                {Icon::Chevron.view()}
            </a>
        </th>
    }
    .into_any()
}
