//! Lists whose items keep their elements, and with them focus and hover, while their contents
//! change.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;

use leptos::prelude::*;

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
    children: impl Fn(Signal<T>) -> V + Clone + Send + 'static,
) -> impl IntoView {
    let items = Memo::new(move |_| items.get());
    let positions: Memo<HashMap<K, usize>> =
        Memo::new(move |_| items.read().iter().map(key).zip(0..).collect());
    let follow = move |first: T| {
        // An item that has left the list may be read once more before its view is dropped.
        let item = Memo::new(move |last| {
            let position = positions.read().get(&key(&first)).copied();
            let present = position.and_then(|position| items.read().get(position).cloned());
            present.unwrap_or_else(|| last.unwrap_or(&first).clone())
        });
        untrack(|| children(item.into()))
    };
    view! { <For each=move || items.get() key=move |item| key(item) children=follow /> }
}

/// `items` with those that were `shown` before put back in that order, in the places that they now
/// fill between them.
pub(super) fn in_shown_order<T: Item, K: Key>(
    items: Vec<T>,
    shown: &[T],
    key: fn(&T) -> K,
) -> Vec<T> {
    let rank: HashMap<K, usize> = shown.iter().map(key).zip(0..).collect();
    let mut known: Vec<&T> = items.iter().filter(|item| rank.contains_key(&key(item))).collect();
    known.sort_by_key(|item| rank.get(&key(item)));
    let mut known = known.into_iter();
    let mut place = |item| if rank.contains_key(&key(item)) { known.next() } else { Some(item) };
    items.iter().filter_map(|item| place(item).cloned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_and_go_but_do_not_pass_each_other() {
        assert_eq!(in_shown_order(vec![9, 3, 8, 1], &[1, 2, 3], |n| *n), [9, 1, 8, 3]);
    }
}
