//! Why a server is out of service or on its way out: its maintenance, or the progress of its drain.

use leptos::prelude::*;
use roost_model::{Drain, Maintenance, Server, Severity, words};

use crate::console::Console;
use crate::widgets::{Notice, Part, badge, breakdown, link, relative};

#[component]
pub fn Absence(server: Signal<Server>) -> impl IntoView {
    let name = server.read_untracked().name.clone();
    let absence = Memo::new(move |_| server.with(|it| (it.drain.clone(), it.maintenance.clone())));
    move || {
        let (state, plan, progress) = match absence.get() {
            (Some(drain), _) => ("is draining", drain.maintenance.clone(), Some(progress(drain))),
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
                    {progress}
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

fn progress(Drain { moved, moving, remaining, stragglers, .. }: Drain) -> AnyView {
    let parts = [
        ("moved", moved, Severity::Ok),
        ("moving", moving, Severity::Warning),
        ("remaining", remaining, Severity::Note),
    ];
    let late = (!stragglers.is_empty()).then(|| {
        view! {
            <p class="cluster">
                {format!("{} late:", words::count_is(stragglers.len(), "agent"))}
                {stragglers.iter().map(link).collect_view()}
            </p>
        }
    });
    (breakdown(parts.map(|(word, count, tone)| Part { word, count, tone, href: None })), late)
        .into_any()
}
