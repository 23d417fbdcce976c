//! The order of some named things, and which of them are shown, as one parameter of the URL.
//!
//! The parameter lists their keys, as in `name,-state,group`. A minus hides a thing and keeps its
//! place.

use leptos::prelude::*;

use crate::url::PageState;

/// One of the things that are arranged.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slot {
    pub key: String,
    pub words: String,
    pub shown: bool,
}

impl Slot {
    /// A column, whose key is its title as one word.
    pub fn column(title: &str) -> Self {
        Self { key: title.to_lowercase().replace(' ', "_"), words: title.to_owned(), shown: true }
    }

    /// A thing whose name is its key.
    pub fn named(name: &str) -> Self {
        Self { key: name.to_owned(), words: name.to_owned(), shown: true }
    }
}

/// What is arranged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrangement {
    /// A table's columns. Those that the URL leaves out are hidden.
    Columns,
    /// The topology's groups. None is ever hidden, so a new one cannot go unseen.
    Groups,
}

impl Arrangement {
    pub const fn parameter(self) -> &'static str {
        match self {
            Self::Columns => "columns",
            Self::Groups => "order",
        }
    }

    /// `usual` as the URL arranges it.
    pub fn of(self, state: PageState, usual: Vec<Slot>) -> Vec<Slot> {
        self.read(&state.text(self.parameter()), usual)
    }

    /// The keys of what is shown, in order.
    pub fn shown(self, state: PageState, usual: Signal<Vec<Slot>>) -> Vec<String> {
        self.of(state, usual.get()).into_iter().filter(|it| it.shown).map(|it| it.key).collect()
    }

    /// Keys that name nothing are passed over: a link may be older than the page.
    fn read(self, text: &str, usual: Vec<Slot>) -> Vec<Slot> {
        let can_hide = self == Self::Columns;
        let mut rest = usual.clone();
        let mut slots = Vec::new();
        for word in text.split(',') {
            let key = word.trim_start_matches('-');
            if let Some(at) = rest.iter().position(|slot| slot.key == key) {
                slots.push(Slot { shown: key == word || !can_hide, ..rest.remove(at) });
            }
        }
        if !slots.iter().any(|slot| slot.shown) {
            return usual;
        }
        slots.extend(rest.into_iter().map(|slot| Slot { shown: !can_hide, ..slot }));
        slots
    }
}

/// The parameter that arranges `usual` as `slots`.
pub(super) fn written(slots: &[Slot], usual: &[Slot]) -> String {
    if slots == usual {
        return String::new();
    }
    let word = |slot: &Slot| format!("{}{}", if slot.shown { "" } else { "-" }, slot.key);
    slots.iter().map(word).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tidied(arrangement: Arrangement, text: &str) -> String {
        let usual = ["a", "b", "c"].map(Slot::named);
        written(&arrangement.read(text, usual.to_vec()), &usual)
    }

    #[test]
    fn columns_that_are_left_out_are_hidden_but_never_all() {
        assert_eq!(tidied(Arrangement::Columns, "-b,gone,c,c"), "-b,c,-a");
        assert_eq!(tidied(Arrangement::Columns, "-a,gone"), "");
    }

    #[test]
    fn groups_that_are_left_out_come_last() {
        assert_eq!(tidied(Arrangement::Groups, "c,-b"), "c,b,a");
    }
}
