//! The table. Its rows are keyed and sorted as the URL says, and never pass each other under the pointer.

use std::sync::Arc;

use leptos::prelude::*;
use roost_model::sorted_indices;

use super::column::{AnyColumn, Row};
use super::{
    Arrangement, Column, Item, Key, Keyed, Pointer, Position, Slot, Sort, SortOrder,
    in_shown_order, on_page,
};
use crate::url::PageState;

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
    /// It is the page's paged table, whose order is `sort` in the URL.
    #[prop(optional)]
    paged: bool,
    /// The browser has the whole list in `rows`, and shows the page at this position once it has sorted that.
    #[prop(optional)]
    position: Option<Position>,
) -> impl IntoView {
    let row = move |item: T| Row::new(key(&item).to_string(), item);
    let rows = Box::new(move || rows.get().into_iter().map(row).collect::<Vec<_>>());
    let columns = columns.into_iter().map(|it| it.0).collect();
    table(label, rows, columns, empty, arranged, paged, position)
}

/// Not generic, so that the wasm holds it only once.
fn table(
    label: &'static str,
    rows: Box<dyn Fn() -> Vec<Row> + Send + Sync>,
    columns: Vec<AnyColumn>,
    empty: ViewFn,
    arranged: bool,
    paged: bool,
    position: Option<Position>,
) -> AnyView {
    let state = PageState::current();
    let sort = if paged { Sort::of_page(state) } else { Sort::of_table(state, label) };
    let shown = arranged.then(|| order(columns.iter().map(AnyColumn::slot).collect()));
    let (count, columns) = (columns.len(), Arc::new(columns));

    let (titled, ranked) = (Arc::clone(&columns), Arc::clone(&columns));
    let is_sorted_here = columns.iter().any(|column| column.rank.is_some());
    let latest = Memo::new(move |_| {
        if !is_sorted_here {
            // The server's answer brings the new order, so until then the rows are in the old one.
            return (untrack(|| sort.order()), rows());
        }
        let order = sort.order();
        let rows = sorted(rows(), &ranked, order.as_ref());
        match position {
            Some(position) => (order, on_page(rows, position)),
            None => (order, rows),
        }
    });
    let pointer = Pointer::default();
    let held = Memo::new(move |before: Option<&(Option<SortOrder>, Vec<Row>)>| {
        let ((order, rows), is_held) = (latest.get(), pointer.is_over());
        match before {
            Some((same, shown)) if is_held && *same == order => {
                (order, in_shown_order(rows, shown, |row| row.key.clone()))
            }
            _ => (order, rows),
        }
    });
    let is_empty = Memo::new(move |_| held.read().1.is_empty());

    let heads = across(count, shown, Arc::new(move |at| head(&titled[at], sort)));
    let row = move |row: Signal<Row>| {
        let columns = Arc::clone(&columns);
        let draw = move |at: usize| {
            let it = &columns[at];
            cell(it.title, it.kind, (it.cell)(row))
        };
        view! { <tr>{across(count, shown, Arc::new(draw))}</tr> }
    };
    view! {
        <div class="table" hidden=is_empty>
            <table aria-label=label>
                <thead>
                    <tr>{heads}</tr>
                </thead>
                <tbody
                    on:pointerenter=move |event| pointer.arrive(&event)
                    on:pointermove=move |event| pointer.arrive(&event)
                    on:pointerleave=move |_| pointer.leave()
                >
                    <Keyed items=move || held.get().1 key={|row: &Row| row.key.clone()} children=row />
                </tbody>
            </table>
        </div>
        {move || is_empty.get().then(|| empty.run())}
    }
    .into_any()
}

fn sorted(rows: Vec<Row>, columns: &[AnyColumn], order: Option<&SortOrder>) -> Vec<Row> {
    let Some((key, descending)) = order else { return rows };
    let column = columns.iter().find(|column| column.sort_key.as_ref() == Some(key));
    let Some(rank) = column.and_then(|column| column.rank.as_ref()) else { return rows };
    let ranks: Vec<_> = rows.iter().map(rank).collect();
    sorted_indices(&ranks, *descending).into_iter().map(|at| rows[at].clone()).collect()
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

fn head(column: &AnyColumn, sort: Sort) -> AnyView {
    let AnyColumn { title, kind, usual, .. } = *column;
    if let Some(key) = column.sort_key.clone() {
        return sort.heading(title.to_owned(), kind, key, usual);
    }
    let plain = || view! { <span>{title}</span> }.into_any();
    view! {
        <th scope="col" class=kind>
            {column.head.as_ref().map_or_else(plain, ViewFn::run)}
        </th>
    }
    .into_any()
}
