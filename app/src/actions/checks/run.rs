//! Running a check now, and watching the replies come in.

use std::cmp::Reverse;

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::action::Action;
use roost_model::{AgentName, CheckName, Command, Problem, Reply, RunRequest};

use crate::actions::commands::progress::{SHOWN, follow, progress, silent};
use crate::api;
use crate::console::Console;
use crate::tables::checks::{by_status, count, output};
use crate::widgets::{Button, Column, Dialog, Icon, Table, TableFoot, name, span_ms, state_badge};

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
        // A double click must not probe twice.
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
    let replies = Signal::derive(move || {
        let mut replies = command.get().replies;
        replies.sort_by_key(|reply| Reverse(reply.observation.status));
        replies.truncate(SHOWN);
        replies
    });
    let columns = vec![
        Column::new("From", |it: Reply| name(it.responder())),
        Column::new("Status", |it: Reply| state_badge(it.observation.status, None)),
        Column::new("Answered in", |it: Reply| span_ms(it.latency_ms)).numeric(),
        Column::new("Output", |it: Reply| output(it.observation.output)).prose(),
    ];
    let statuses = move || {
        let counts = count(command.read().replies.iter().map(|it| it.observation.status));
        (command.read().replies.len() > 1).then(|| by_status(counts))
    };
    let status = move || {
        let is_cut = command.read().replies.len() > SHOWN;
        let cut = is_cut.then(|| format!(" The worst {SHOWN} are listed."));
        progress(&command.read()) + &cut.unwrap_or_default()
    };

    view! {
        <Dialog title=format!("Run of {check}")>
            <div class="form replies">
                <p role="status">{status}</p>
                {statuses}
                {follow(command)}
                {move || silent(&command.read())}
                <Table label="Replies" rows=replies key={|it: &Reply| it.responder().to_owned()} columns />
                <TableFoot of=move || format!("commands/{}?table=replies", command.read().summary.id) />
            </div>
        </Dialog>
    }
}
