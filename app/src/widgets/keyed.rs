//! Lists whose items keep their elements, and with them focus and hover, while their contents
//! change.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;
use std::sync::Arc;

use leptos::prelude::*;
use leptos::reactive::graph::{AnySubscriber, Subscriber, ToAnySubscriber};

/// What a list tells its items apart by.
pub trait Key: Clone + Eq + Hash + Display + Send + Sync + 'static {}
impl<K: Clone + Eq + Hash + Display + Send + Sync + 'static> Key for K {}

/// What a list can hold.
pub trait Item: Clone + PartialEq + Send + Sync + 'static {}
impl<T: Clone + PartialEq + Send + Sync + 'static> Item for T {}

/// Draws each item once, from a signal that follows the item with its key.
#[component]
pub fn Keyed<T: Item, K: Key, V: IntoView + 'static>(
    #[prop(into)] items: Signal<Vec<T>>,
    key: fn(&T) -> K,
    children: impl Fn(Signal<T>) -> V + Send + Sync + 'static,
) -> impl IntoView {
    let items = Memo::new(move |_| items.get());
    let keys = move || items.read().iter().map(|item| key(item).to_string()).collect();
    let follow = move |position: Signal<Option<usize>>| {
        let present = move || position.get().and_then(|at| items.read().get(at).cloned());
        let Some(first) = present() else { return ().into_any() };
        // An item that has left the list may be read once more before its view is dropped.
        let item =
            Memo::new(move |last| present().unwrap_or_else(|| last.unwrap_or(&first).clone()));
        leave_on_cleanup(ArcMemo::from(item).to_any_subscriber());
        children(item.into()).into_any()
    };
    by_key(Box::new(keys), Arc::new(follow))
}

/// A signal keeps a record of a reader that is gone, so a list that runs for days would grow with each item.
fn leave_on_cleanup(reader: AnySubscriber) {
    on_cleanup(move || reader.clear_sources(&reader));
}

/// The part of [`Keyed`] that needs no item's type, so that the wasm holds it only once.
fn by_key(
    keys: Box<dyn Fn() -> Vec<String> + Send + Sync>,
    draw: Arc<dyn Fn(Signal<Option<usize>>) -> AnyView + Send + Sync>,
) -> AnyView {
    let keys = Memo::new(move |_| keys());
    let positions: Memo<HashMap<String, usize>> =
        Memo::new(move |_| keys.get().into_iter().zip(0..).collect());
    let follow = move |key: String| {
        untrack(|| draw(Signal::derive(move || positions.read().get(&key).copied())))
    };
    view! { <For each=move || keys.get() key=String::clone children=follow /> }.into_any()
}
