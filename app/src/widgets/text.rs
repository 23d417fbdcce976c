//! Names, numbers and words, each written one way throughout.

use std::fmt::Display;

use leptos::prelude::*;
pub use roost_model::words::number;

use super::Icon;
use crate::url::Linked;

/// A name or an address that leads nowhere.
pub fn name(name: impl Display) -> AnyView {
    view! { <span class="name">{name.to_string()}</span> }.into_any()
}

/// A name that leads to its page.
pub fn link(name: &impl Linked) -> AnyView {
    view! {
        <a class="name" href=name.href()>
            {name.to_string()}
        </a>
    }
    .into_any()
}

pub fn link_or(name: Option<&impl Linked>, absent: &'static str) -> AnyView {
    name.map_or_else(|| muted(absent), link)
}

pub fn muted(text: impl Into<String>) -> AnyView {
    view! { <span class="muted">{text.into()}</span> }.into_any()
}

/// One thing that became another.
pub fn from_to(before: AnyView, after: AnyView) -> AnyView {
    view! {
        <span class="from-to">
            {before} {Icon::Arrow.view()} <span class="unseen">" to "</span> {after}
        </span>
    }
    .into_any()
}

/// "Lease expired", from `lease_expired`.
pub fn sentence_case(word: &str) -> String {
    let mut words = word.replace('_', " ");
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words
}

/// "primary", "2nd choice", and so on: a place on a failover list, counted from one.
pub fn choice(place: usize) -> String {
    let suffix = match (place % 100, place % 10) {
        _ if place == 1 => return "primary".into(),
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{place}{suffix} choice")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_ordinals() {
        assert_eq!(
            [1, 2, 12, 21].map(choice),
            ["primary", "2nd choice", "12th choice", "21st choice"]
        );
    }
}
