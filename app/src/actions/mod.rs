//! What an operator can do to each kind of thing: its buttons, its dialogs and its requests.

pub mod access;
pub mod agents;
pub mod alerts;
pub mod authority;
pub mod checks;
pub mod commands;
pub mod drills;
mod enrolment;
pub mod events;
pub mod federation;
mod fields;
mod group_limit;
pub mod groups;
pub mod import;
pub mod labels;
pub mod lease;
pub mod maintenance;
pub mod notifications;
pub mod offers;
mod original;
pub mod pacing;
pub mod rename;
pub mod rollouts;
mod row_menu;
pub mod secrets;
pub mod servers;
pub mod sessions;
pub mod settings;
pub mod sites;
pub mod windows;

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::{use_location, use_navigate};

/// Gives a function that goes to `list` if the operator is on a page below it, whose subject has
/// just been removed.
fn use_retreat(list: &'static str) -> impl Fn() + Clone + Send + use<> {
    let navigate = Callback::new({
        let navigate = use_navigate();
        move |()| navigate(list, NavigateOptions::default())
    });
    let path = use_location().pathname;
    move || {
        if path.read_untracked().starts_with(&format!("{list}/")) {
            navigate.try_run(());
        }
    }
}
