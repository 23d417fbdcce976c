//! Why a server is out of service or on its way out: its maintenance, or the progress of its drain.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{Maintenance, Server, Severity};

use crate::actions::pacing::MoveProgress;
use crate::console::Console;
use crate::widgets::{Notice, badge, relative};

#[component]
pub fn Absence(server: Signal<Server>) -> impl IntoView {
    let name = server.read_untracked().name.clone();
    let console = Console::current();
    let possible = Signal::derive(move || console.own_server(&server.read()));
    let drain = Memo::new(move |_| server.read().drain.clone());
    let pace =
        Signal::derive(move || drain.get().map(|it| (it.pace, it.progress)).unwrap_or_default());
    let absence =
        Memo::new(move |_| (drain.get().map(|it| it.maintenance), server.get().maintenance));
    move || {
        let (state, plan, path) = match absence.get() {
            (Some(plan), _) => ("is draining", plan, Some(format!("servers/{name}/drain"))),
            (None, maintenance) => ("is in maintenance", maintenance?, None),
        };
        let title = format!("{name} {state}");
        let label = title.clone();
        Some(view! {
            <section aria-label=label>
                <Notice tone=Severity::Warning>
                    <p>
                        <strong>{title} "."</strong>
                        " "
                        {account(plan)}
                    </p>
                    {path.map(|path| view! { <MoveProgress path needs=Action::ChangeMode possible state=pace /> })}
                </Notice>
            </section>
        })
    }
}

fn account(Maintenance { by, reason, since, expected_end }: Maintenance) -> impl IntoView {
    let now = Console::current().feed.now;
    let overdue = Memo::new(move |_| now.get() > expected_end);
    view! {
        {format!("Asked for by {by} ")}
        {relative(since)}
        "; expected back to normal "
        {relative(expected_end)}
        ". "
        {move || overdue.get().then(|| badge(Severity::Critical, "overdue"))}
        {reason.map(|reason| view! { <q>{reason}</q> })}
    }
}
