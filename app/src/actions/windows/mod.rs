//! Creating, editing and deleting maintenance windows.

mod form;
pub mod schedule;

use leptos::prelude::*;
use roost_model::MaintenanceWindow;
use roost_model::action::Action;

pub(super) use self::form::window_dialog;
use super::row_menu::{RowMenu, confirm_deletion};
use crate::console::Console;
use crate::widgets::{Button, Icon, Look};

#[component]
pub fn NewWindowButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            look=Look::Primary
            icon=Icon::Plus
            needs=Action::ChangeWindows
            on_press=move || dialogs.open(window_dialog, None)
        >
            "New window"
        </Button>
    }
}

#[component]
pub fn WindowActions(window: Signal<MaintenanceWindow>) -> impl IntoView {
    let console = Console::current();
    let dialogs = console.dialogs;
    let own_server = console.own_servers(Vec::from_iter(window.read_untracked().server.clone()));
    let possible = move || {
        let MaintenanceWindow { name, query, .. } = window.get();
        let own = |query: String| {
            console.caller.read().permit_silence(format!("The window {name}"), &query)
        };
        own_server.get().and_then(|()| query.map_or(Ok(()), own))
    };
    view! {
        <RowMenu
            kind="window"
            name=window.read_untracked().name.to_string()
            needs=Action::ChangeWindows
            possible
            on_edit=move || dialogs.open(window_dialog, Some(window.get()))
            on_delete=move || dialogs.open(delete_dialog, window.get())
        />
    }
}

fn delete_dialog(window: MaintenanceWindow) -> AnyView {
    let effect = match window.server {
        Some(server) if window.active => format!(
            "It ends now, and so does the maintenance that it began on {server}. Notifications \
             are sent for alerts that are still open."
        ),
        None if window.active => {
            "It ends now. Notifications are sent for alerts that are still open.".into()
        }
        _ if window.begins_at.is_some() => "It will not begin, and will silence nothing.".into(),
        _ => "It is over, so nothing else changes.".into(),
    };
    confirm_deletion("windows", window.name.as_str(), "Delete window", effect)
}
