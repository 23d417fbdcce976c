//! A table's columns and rows. Their item's type is erased here, so that the wasm holds the table only once.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use leptos::prelude::*;
use roost_model::Rank;

use super::{Item, Slot};

/// One item of a table, with its key.
#[derive(Clone)]
pub(super) struct Row {
    pub key: String,
    item: Arc<dyn Any + Send + Sync>,
    is_equal: fn(&Self, &Self) -> bool,
}

impl Row {
    pub fn new<T: Item>(key: String, item: T) -> Self {
        Self { key, item: Arc::new(item), is_equal: |a, b| a.item::<T>() == b.item::<T>() }
    }

    /// A table's rows and columns are of one type, so its own columns always find their item.
    fn item<T: Item>(&self) -> Option<&T> {
        self.item.downcast_ref()
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.item, &other.item) || (self.is_equal)(self, other)
    }
}

type Draw = dyn Fn(Signal<Row>) -> AnyView + Send + Sync;
type RankOf = dyn Fn(&Row) -> Rank + Send + Sync;

/// A column of any table.
pub(super) struct AnyColumn {
    pub title: &'static str,
    /// Its class: how it is aligned, and whether its text may wrap.
    pub kind: &'static str,
    /// What the URL calls it, if the table can be sorted by it.
    pub sort_key: Option<String>,
    /// Without this, it is the server that sorts.
    pub rank: Option<Box<RankOf>>,
    /// Whether it descends, if the table's usual order is by this column.
    pub usual: Option<bool>,
    pub head: Option<ViewFn>,
    pub cell: Box<Draw>,
}

impl AnyColumn {
    fn new(title: &'static str, cell: Box<Draw>) -> Self {
        Self { title, kind: "plain", sort_key: None, rank: None, usual: None, head: None, cell }
    }

    fn redrawn(title: &'static str, draw: Arc<dyn Fn(&Row) -> AnyView + Send + Sync>) -> Self {
        let cell = move |row: Signal<Row>| {
            let draw = Arc::clone(&draw);
            (move || draw(&row.get())).into_any()
        };
        Self::new(title, Box::new(cell))
    }

    /// Checkboxes and buttons have none: they are always shown, and stay where they are.
    pub fn slot(&self) -> Option<Slot> {
        (!matches!(self.kind, "checkboxes" | "actions")).then(|| Slot::column(self.title))
    }
}

/// One column of a table of `T`.
pub struct Column<T>(pub(super) AnyColumn, PhantomData<fn(T)>);

impl<T: Item> Column<T> {
    /// A column that is drawn again whenever its row changes.
    pub fn new<V: IntoView + 'static>(title: &'static str, cell: fn(T) -> V) -> Self {
        let draw =
            move |row: &Row| row.item::<T>().cloned().map_or_else(blank, |it| cell(it).into_any());
        Self(AnyColumn::redrawn(title, Arc::new(draw)), PhantomData)
    }

    /// A column that is drawn once, as one with buttons or menus must be.
    pub fn stable<V: IntoView + 'static>(
        title: &'static str,
        cell: impl Fn(Signal<T>) -> V + Send + Sync + 'static,
    ) -> Self {
        let draw = move |row: Signal<Row>| {
            typed::<T>(row).map_or_else(blank, |item| cell(item).into_any())
        };
        Self(AnyColumn::new(title, Box::new(draw)), PhantomData)
    }

    pub fn numeric(self) -> Self {
        self.of_kind("numeric")
    }

    /// Its text wraps, and takes the width that is left.
    pub fn prose(self) -> Self {
        self.of_kind("prose")
    }

    /// It holds buttons, and only a screen reader hears its title.
    pub fn actions(self) -> Self {
        self.of_kind("actions")
    }

    /// It holds checkboxes, under the one in `head`.
    pub fn checkboxes(mut self, head: impl Into<ViewFn>) -> Self {
        self.0.head = Some(head.into());
        self.of_kind("checkboxes")
    }

    /// The server sorts by it, as `key`.
    pub fn sorted_by(mut self, key: &'static str) -> Self {
        self.0.sort_key = Some(key.to_owned());
        self
    }

    /// The browser has the whole list, and sorts it by `rank`.
    pub fn ranked(mut self, rank: fn(&T) -> Rank) -> Self {
        self.0.sort_key = self.0.slot().map(|slot| slot.key);
        self.0.rank = Some(Box::new(move |row: &Row| row.item::<T>().map_or(Rank::Absent, rank)));
        self
    }

    /// Unless it is asked for another order, the list is sorted by this column, upwards.
    pub fn usually_ascending(mut self) -> Self {
        self.0.usual = Some(false);
        self
    }

    /// The same, downwards: for a time, that is newest first.
    pub fn usually_descending(mut self) -> Self {
        self.0.usual = Some(true);
        self
    }

    fn of_kind(mut self, kind: &'static str) -> Self {
        self.0.kind = kind;
        self
    }
}

fn typed<T: Item>(row: Signal<Row>) -> Option<Signal<T>> {
    let first: T = row.get_untracked().item::<T>().cloned()?;
    Some(Signal::derive(move || row.get().item::<T>().unwrap_or(&first).clone()))
}

fn blank() -> AnyView {
    ().into_any()
}

/// Those of `columns` that can be moved and hidden.
pub fn slots<T>(columns: &[Column<T>]) -> Vec<Slot> {
    columns.iter().filter_map(|column| column.0.slot()).collect()
}
