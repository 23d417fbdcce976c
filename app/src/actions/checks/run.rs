//! Running a check now, and watching the replies come in.

use std::cmp::Reverse;
use std::time::Duration;

use gloo_timers::future::sleep;
use leptos::prelude::*;
use leptos::task::{spawn_local, spawn_local_scoped_with_cancellation};
use roost_model::action::Action;
use roost_model::{AgentName, CheckName, Command, Problem, Reply, RunRequest, Severity, words};

use crate::api;
use crate::console::Console;
use crate::tables::checks::{by_status, count, output};
use crate::widgets::{
    Button, Column, Dialog, Icon, Notice, Table, TableFoot, name, number, span_ms, standing,
};

const POLL: Duration = Duration::from_millis(300);
/// How many replies, and how many silent agents, are named.
const SHOWN: usize = 100;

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
    let trouble = RwSignal::new(None::<Problem>);
    spawn_local_scoped_with_cancellation(follow(command, trouble));

    let replies = Signal::derive(move || {
        let mut replies = command.get().replies;
        replies.sort_by_key(|reply| Reverse(reply.observation.status));
        replies.truncate(SHOWN);
        replies
    });
    let columns = vec![
        Column::new("From", |it: Reply| name(it.from)),
        Column::new("Status", |it: Reply| standing(it.observation.status, None)),
        Column::new("Answered in", |it: Reply| span_ms(it.latency_ms)).numeric(),
        Column::new("Output", |it: Reply| output(it.observation.output)).prose(),
    ];
    let statuses = move || {
        let counts = count(command.read().replies.iter().map(|it| it.observation.status));
        (command.read().replies.len() > 1).then(|| by_status(counts))
    };
    let warn = |problem: Problem| {
        view! {
            <Notice tone=Severity::Critical>
                <p>{problem.detail}</p>
            </Notice>
        }
    };

    view! {
        <Dialog title=format!("Run of {check}")>
            <div class="form replies">
                <p role="status">{move || progress(&command.read())}</p>
                {statuses}
                {move || trouble.get().map(warn)}
                {move || silent(&command.read())}
                <Table label="Replies" rows=replies key={|it: &Reply| it.from.clone()} columns />
                <TableFoot of=move || format!("commands/{}?table=replies", command.read().id) />
            </div>
        </Dialog>
    }
}

/// Reads the command again until it is done. Any server can answer for it, so this outlasts a
/// failover.
async fn follow(command: RwSignal<Command>, trouble: RwSignal<Option<Problem>>) {
    let path = format!("commands/{}", command.read_untracked().id);
    while !command.read_untracked().done {
        sleep(POLL).await;
        let problem = api::get(&path).await.map(|newer| command.set(newer)).err();
        let is_final = problem.as_ref().is_some_and(|problem| problem.status < 500);
        trouble.set(problem);
        if is_final {
            return;
        }
    }
}

fn progress(Command { replies, missing, done, expires_at, .. }: &Command) -> String {
    let answered = match (replies.len(), missing.len()) {
        (0, _) if *done => "Nobody answered.".to_owned(),
        (0, _) => "No answer yet.".to_owned(),
        (some, silent) => format!("{} of {} answered.", number(some), number(some + silent)),
    };
    if !done {
        format!("{answered} Waiting until {}.", expires_at.time_of_day())
    } else if replies.len() > SHOWN {
        format!("{answered} The worst {SHOWN} are listed.")
    } else {
        answered
    }
}

fn silent(Command { missing, done, .. }: &Command) -> Option<AnyView> {
    let (tone, verb) =
        if *done { (Severity::Warning, "did not answer") } else { (Severity::Note, "to come") };
    let heading = format!("{} {verb}:", words::count(missing.len(), "agent"));
    let mut names: Vec<_> = missing.iter().take(SHOWN).map(AgentName::as_str).collect();
    names.extend((missing.len() > SHOWN).then_some("…"));
    let names = names.join(", ");
    (!missing.is_empty()).then(|| {
        view! {
            <Notice tone>
                <p>{heading} " " {name(names)}</p>
            </Notice>
        }
        .into_any()
    })
}
