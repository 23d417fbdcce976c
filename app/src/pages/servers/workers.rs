//! A server's background workers.

use leptos::prelude::*;
use roost_model::{Page, Ranked, ServerName, Severity, Worker, WorkerState};

use crate::api;
use crate::tables::{Listing, nothing};
use crate::widgets::{BadgeState, Card, Column, muted, name, state_badge};

impl BadgeState for WorkerState {
    fn word(self) -> &'static str {
        self.as_str()
    }

    fn tone(self) -> Severity {
        match self {
            Self::Running => Severity::Ok,
            Self::Failing => Severity::Critical,
        }
    }
}

#[component]
pub fn Workers(server: ServerName) -> impl IntoView {
    let workers = api::polled::<Page<Worker>>(move || format!("workers?server={server}"));
    let columns = || {
        vec![
            Column::new("Worker", |it: Worker| name(it.name)).ranked(|it| it.name.rank()),
            Column::new("State", |it: Worker| state_badge(it.state, Some(it.since)))
                .ranked(|it| it.state.rank()),
            Column::new("Last round", |it: Worker| it.summary)
                .ranked(|it| it.summary.rank())
                .prose(),
            Column::new("Essential", |it: Worker| match it.essential {
                true => "yes".into_any(),
                false => muted("no"),
            })
            .ranked(|it| it.essential.rank()),
            Column::new("Restarts", |it: Worker| it.restarts).ranked(|it| it.restarts.rank()),
        ]
    };
    let empty = nothing("This server is not running, or has yet to report on its workers.");
    view! {
        <Card title="Workers">
            <Listing label="Workers" query=workers key={|it: &Worker| it.name.clone()} columns empty />
        </Card>
    }
}
