//! Running a check now, and watching the replies come in.

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::action::Action;
use roost_model::{AgentName, CheckName, Command, Problem, RunRequest};

use crate::actions::commands::progress::{follow, progress, silent};
use crate::actions::commands::replies::{own, replies_table};
use crate::api;
use crate::console::Console;
use crate::tables::checks::{by_status, count};
use crate::widgets::{Button, Dialog, Icon, Position, TableFoot};

#[component]
pub fn RunButton(
    check: CheckName,
    /// Runs it on this agent alone.
    #[prop(optional)]
    agent: Option<AgentName>,
    possible: Signal<Result<(), Problem>>,
) -> impl IntoView {
    let console = Console::current();
    let request = RunRequest { agents: agent.into_iter().collect() };
    let sending = ArcStoredValue::new(false);
    let run = move || {
        // A press while a slow answer is awaited must not probe twice.
        if std::mem::replace(&mut *sending.write_value(), true) {
            return;
        }
        let (check, request, sending) = (check.clone(), request.clone(), sending.clone());
        spawn_local(async move {
            match api::post(&format!("checks/{check}/run"), &request).await {
                Ok(command) => console.dialogs.open(replies_dialog, (check, command)),
                Err(problem) => console.toasts.show(problem),
            }
            sending.set_value(false);
        });
    };
    view! {
        <Button icon=Icon::Play needs=Action::SendCommands possible on_press=run>
            "Run now"
        </Button>
    }
}

fn replies_dialog((check, command): (CheckName, Command)) -> impl IntoView {
    let command = RwSignal::new(command);
    let replies = Signal::derive(move || own(&command.read().replies));
    let statuses = move || {
        let counts = count(command.read().replies.iter().map(|it| it.observation.status));
        (command.read().replies.len() > 1).then(|| by_status(counts))
    };

    view! {
        <Dialog title=format!("Run of {check}")>
            <div class="form replies">
                <p role="status">{move || progress(&command.read())}</p>
                {statuses}
                {follow(command)}
                {move || silent(&command.read())}
                {replies_table(replies, Position::Own(RwSignal::new(0)), false)}
                <TableFoot of=move || format!("commands/{}?table=replies", command.read().summary.id) />
            </div>
        </Dialog>
    }
}
