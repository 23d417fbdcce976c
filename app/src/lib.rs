//! The Roost console: rendered first on the server and then in the browser, and a client of the
//! public API.
//!
//! A page in `pages` reads with `api::query` and draws with `widgets` and `tables`; what an
//! operator can do to a thing is in `actions` and `regroup`, and `preview` shows what that would
//! do. `saved` keeps searches, views and layouts, `frame` is what surrounds every page, and `feed`
//! keeps it all current.
//!
//! Every read is a `get` of a path. The browser fetches it from `/api/v1`, and for the first paint the server calls
//! its own router with the visitor's credentials. There is no Suspense: the server renders, fetches what the page
//! asked for, renders again, and embeds the answers by path. The wasm renders the same page from those answers, and
//! replaces the first.

// Where the server's view types are not erased, as in `cargo install --git`, they nest deeply.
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
mod parts;
mod preview;
mod regroup;
mod routes;
mod saved;
#[cfg(feature = "browser")]
mod start;
mod tables;
mod url;
mod widgets;

#[cfg(feature = "ssr")]
pub use document::{Backend, Build, SetStatus, shell};
pub use routes::App;
