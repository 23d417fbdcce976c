//! One server's share of the work: the results that it stores, and the monitors that it owns.

use leptos::prelude::*;
use roost_model::{Check, Page, Ranked, Server};

use crate::api;
use crate::tables::{checks, nothing};
use crate::widgets::{Card, Column, Loaded, Table, TableFoot, decimal, fact, link, more, period};

#[component]
pub fn Work(server: Signal<Server>) -> impl IntoView {
    let all = api::query::<Page<Check>>(|| "checks?limit=1000".into());
    let table = move |all: Signal<Page<Check>>| {
        let name = server.read_untracked().name.clone();
        let list = format!("checks?q=owner:{name}");
        let owned = Signal::derive(move || {
            let mut owned = all.get().items;
            owned.retain(|check| check.owner.as_ref() == Some(&name));
            owned
        });
        let columns = vec![
            Column::new("Monitor", |it: Check| link(&it.name))
                .ranked(|it| it.name.rank())
                .usually_ascending(),
            Column::new("Status", checks::status).ranked(|it| it.status.rank()),
            Column::new("Target", |it: Check| checks::target(&it.spec))
                .ranked(|it| it.spec.target.rank())
                .prose(),
            Column::new("Every", |it: Check| period(it.spec.interval_ms))
                .ranked(|it| it.spec.interval_ms.rank())
                .numeric(),
            Column::new("Epoch", |it: Check| it.epoch).ranked(|it| it.epoch.rank()).numeric(),
        ];
        let empty = nothing("This server runs no monitor now.");
        view! {
            <Table label="Monitors" rows=owned key=checks::key columns empty />
            <TableFoot of=list />
        }
    };
    view! {
        <Card title="Results and monitors" aside=|| more("All checks", "/checks")>
            <dl class="facts work">
                {fact("Results a second", move || decimal(server.read().results_per_second))}
            </dl>
            <Loaded query=all children=table />
        </Card>
    }
}
