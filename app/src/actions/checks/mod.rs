//! Creating, editing, running and deleting checks.

mod definition;
mod form;
mod limits;
mod run;

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{Check, Outcome, Problem, words};

pub use limits::Limit;
pub use run::RunButton;

pub(super) use self::form::check_dialog;
use super::rename::rename_dialog;
use super::use_retreat;
use crate::api;
use crate::console::Console;
use crate::tables::checks::{is_monitor, total};
use crate::widgets::{Button, FormDialog, Icon, Look, Menu};

#[component]
pub fn NewCheckButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            look=Look::Primary
            icon=Icon::Plus
            needs=Action::ChangeChecks
            on_press=move || dialogs.open(check_dialog, None)
        >
            "New check"
        </Button>
    }
}

#[component]
pub fn CheckActions(
    check: Signal<Check>,
    /// Folds all but "Run now" into a menu, as a row of a table needs.
    #[prop(optional)]
    compact: bool,
) -> impl IntoView {
    let console = Console::current();
    let dialogs = console.dialogs;
    let possible = Signal::derive(move || console.own_check(&check.read()));
    let name = check.read_untracked().name.clone();
    let label = format!("Actions for {name}");
    let changes = move || {
        let rename =
            move || dialogs.open(rename_dialog, ("monitor", check.read().name.to_string()));
        let rename = is_monitor(&check.read_untracked()).then(|| {
            view! {
                <Button needs=Action::ChangeChecks possible on_press=rename>
                    "Rename…"
                </Button>
            }
        });
        view! {
            <Button
                needs=Action::ChangeChecks
                possible
                on_press=move || dialogs.open(check_dialog, Some(check.get()))
            >
                "Edit…"
            </Button>
            {rename}
            <Button
                look=Look::Danger
                needs=Action::ChangeChecks
                possible
                on_press=move || dialogs.open(delete_dialog, check.get())
            >
                "Delete…"
            </Button>
        }
        .into_any()
    };
    let changes = if compact {
        view! {
            <Menu compact=true label>
                {changes()}
            </Menu>
        }
        .into_any()
    } else {
        changes()
    };
    view! {
        <span class="cluster">
            <RunButton check=name possible=Signal::derive(move || possible.get().and_then(|()| can_run(&check.read()))) />
            {changes}
        </span>
    }
}

fn can_run(check: &Check) -> Result<(), Problem> {
    let obstacle = match is_monitor(check) {
        true if check.elsewhere => "is probed only at other sites. Run it at one of them",
        true if check.owner.is_none() => {
            "has no server to run it. It resumes when a server is in normal mode"
        }
        false if total(check.agents) == 0 => "matches no agent. Edit its query, or add an agent",
        _ => return Ok(()),
    };
    Err(Problem::conflict(format!("{} {obstacle}.", check.name)))
}

pub(super) fn delete_dialog(check: Check) -> impl IntoView {
    let retreat = use_retreat("/checks");
    let title = format!("Delete {}?", check.name);
    let effect = if is_monitor(&check) {
        format!("No server will probe {} for it any more.", check.spec.target)
    } else {
        format!(
            "It stops on {}. Its stored results are kept until the retention period ends.",
            words::count(total(check.agents), "agent"),
        )
    };
    let on_submit = async move |_| {
        let outcome: Outcome = api::delete(&format!("checks/{}", check.name)).await?;
        retreat();
        Ok(outcome.summary)
    };
    view! {
        <FormDialog title submit="Delete check" look=Look::Danger on_submit>
            <p>{effect}</p>
        </FormDialog>
    }
}
