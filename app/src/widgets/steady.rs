//! Keeps the items of a list from passing each other under the pointer.

use std::collections::HashMap;

use leptos::ev::PointerEvent;
use leptos::prelude::*;

/// Whether a pointer is over a list.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pointer(RwSignal<bool>);

impl Pointer {
    pub fn is_over(self) -> bool {
        self.0.get()
    }

    /// For entering and also for moving: a pointer that was here before the page came to life never enters.
    pub fn arrive(self, event: &PointerEvent) {
        if event.pointer_type() != "touch" && !self.0.get_untracked() {
            self.0.set(true);
        }
    }

    pub fn leave(self) {
        self.0.set(false);
    }
}

/// `items` with those that were `shown` before put back in that order, in the places that they now
/// fill between them.
pub fn in_shown_order<T: Clone>(items: Vec<T>, shown: &[T], key: fn(&T) -> String) -> Vec<T> {
    let places: HashMap<String, usize> = items.iter().map(key).zip(0..).collect();
    let kept: Vec<usize> = shown.iter().filter_map(|it| places.get(&key(it)).copied()).collect();
    let mut held = items.clone();
    for (place, item) in (0..items.len()).filter(|at| kept.contains(at)).zip(&kept) {
        held[place] = items[*item].clone();
    }
    held
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_come_and_go_but_do_not_pass_each_other() {
        let held = in_shown_order(vec![9, 3, 8, 1], &[1, 2, 3], ToString::to_string);
        assert_eq!(held, [9, 1, 8, 3]);
    }
}
