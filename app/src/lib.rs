//! The Roost console: rendered on the server, hydrated in the browser, and a client of the public
//! API.
//!
//! A page in `pages` reads with `api::query` and draws with `widgets` and `tables`; what an
//! operator can do to a thing is in `actions` and `regroup`, and `preview` shows what that would
//! do. `saved` keeps searches, views and layouts, `frame` is what surrounds every page, and `feed`
//! keeps it all current.

// Where view types are not erased, as in `cargo install --git`, they nest deeply.
#![recursion_limit = "512"]

mod actions;
mod api;
mod browser;
mod console;
#[cfg(feature = "ssr")]
mod document;
mod feed;
mod frame;
mod pages;
mod preview;
mod regroup;
mod routes;
mod saved;
mod tables;
mod url;
mod widgets;

#[cfg(feature = "ssr")]
pub use document::{Backend, SetStatus, shell};
pub use routes::App;

/// Brings the page that the server rendered to life.
#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    let first_paint = api::FirstPaint::from_document();
    leptos::mount::hydrate_body({
        let first_paint = first_paint.clone();
        move || {
            leptos::context::provide_context(first_paint);
            App()
        }
    });
    first_paint.forget();
}
