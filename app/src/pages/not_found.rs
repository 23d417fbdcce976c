//! The page at a path that has none.

use leptos::prelude::*;

use crate::widgets::not_found;

#[component]
pub fn NotFound() -> impl IntoView {
    not_found("There is no page at this address.".into())
}
