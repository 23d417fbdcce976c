//! Creating, editing, trying and deleting notification rules and their destinations.

mod destination;
mod last_day;
mod rule;
mod secret;
mod trial;

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{Destination, Problem, Rule};

pub use destination::kind_in_words;

pub(super) use self::destination::destination_dialog;
pub(super) use self::rule::rule_dialog;
use self::trial::trial_dialog;
use super::row_menu::{RowMenu, confirm_deletion};
use crate::console::Console;
use crate::widgets::{Button, Icon, Look};

#[component]
pub fn NewRuleButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            look=Look::Primary
            icon=Icon::Plus
            needs=Action::ChangeRules
            on_press=move || dialogs.open(rule_dialog, None)
        >
            "New rule"
        </Button>
    }
}

#[component]
pub fn NewDestinationButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button icon=Icon::Plus on_press=move || dialogs.open(destination_dialog, None)>
            "New destination"
        </Button>
    }
}

#[component]
pub fn RuleActions(rule: Signal<Rule>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let name = rule.read_untracked().name.clone();
    let of = name.to_string();
    view! {
        <span class="cluster">
            <Button
                needs=Action::ChangeRules
                on_press=move || dialogs.open(trial_dialog, ("rules", name.to_string()))
            >
                "Send a test"
            </Button>
            <RowMenu
                kind="rule"
                name=of
                needs=Action::ChangeRules
                on_edit=move || dialogs.open(rule_dialog, Some(rule.get()))
                on_delete=move || dialogs.open(delete_rule_dialog, rule.get())
            />
        </span>
    }
}

#[component]
pub fn DestinationActions(destination: Signal<Destination>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let name = destination.read_untracked().name.clone();
    let of = name.to_string();
    let possible = Signal::derive(move || match &*destination.read() {
        Destination { editable: true, .. } => Ok(()),
        Destination { name, owner, .. } => Err(Problem::forbidden(format!(
            "{name} belongs to {owner}. Only its owner or an admin can change it. While a rule \
             uses it, any operator can, and no viewer."
        ))),
    });
    view! {
        <span class="cluster">
            <Button
                needs=Action::TestDestinations
                on_press=move || dialogs.open(trial_dialog, ("destinations", name.to_string()))
            >
                "Send a test"
            </Button>
            <RowMenu
                kind="destination"
                name=of
                possible
                on_edit=move || dialogs.open(destination_dialog, Some(destination.get()))
                on_delete=move || dialogs.open(delete_destination_dialog, destination.get())
            />
        </span>
    }
}

fn delete_rule_dialog(Rule { name, host, .. }: Rule) -> AnyView {
    let effect = format!(
        "No new alert will be sent to {host}. It is still notified when the alerts that it \
         already has are resolved."
    );
    confirm_deletion("rules", name.as_str(), "Delete rule", effect)
}

fn delete_destination_dialog(Destination { name, host, .. }: Destination) -> AnyView {
    let effect = format!("Its URL at {host} and its secrets are deleted permanently.");
    confirm_deletion("destinations", name.as_str(), "Delete destination", effect)
}
