//! The servers of the cloud, and what can be done to each.

mod absence;
mod detail;
mod settings;
mod work;
mod workers;

use leptos::prelude::*;
use roost_model::{Page, Ranked, Server};

pub use detail::server_page;

use self::absence::Absence;
use self::settings::Settings;
use crate::actions::pacing::{RebalanceButton, RunningRebalance};
use crate::actions::rollouts::{RolloutBanner, RolloutButton};
use crate::actions::servers::{ServerActions, add_dialog};
use crate::api;
use crate::console::Console;
use crate::pages::heartbeats::StateOverTime;
use crate::tables::versions::Versions;
use crate::tables::{items, servers as cells};
use crate::widgets::{
    Button, Column, Icon, Keyed, Loaded, PageHeader, Table, TableFoot, link_or, name, server_badges,
};

#[component]
pub fn ServersPage() -> impl IntoView {
    let console = Console::current();
    let servers = api::query::<Page<Server>>(|| "servers?limit=1000".into());
    let add = move || console.dialogs.open(add_dialog, console.feed.status.read().database);
    view! {
        <PageHeader
            title="Servers"
            about="To test a failover, put a server into maintenance. Its agents move to the \
                next server on their failover lists."
        >
            <RolloutButton />
            <RebalanceButton />
            <Button icon=Icon::Plus on_press=add>
                "Add server"
            </Button>
        </PageHeader>
        <Loaded query=servers let:page>
            {list(items(page))}
        </Loaded>
        <StateOverTime />
        <Settings />
    }
}

fn list(servers: Signal<Vec<Server>>) -> impl IntoView {
    let key: fn(&Server) -> _ = |server| server.name.clone();
    let columns = vec![
        Column::new("Name", cells::identity).ranked(|it| it.name.rank()).usually_ascending(),
        Column::new("Mode", |it: Server| server_badges(&it)).ranked(|it| it.mode.rank()).prose(),
        Column::new("Endpoint", |it: Server| name(it.endpoint.dialled()))
            .ranked(|it| it.endpoint.dialled().rank()),
        Column::new("Group", |it: Server| link_or(it.group.as_ref(), "none"))
            .ranked(|it| it.group.rank()),
        Column::new("Weight", |it: Server| it.weight.get())
            .ranked(|it| it.weight.get().rank())
            .numeric(),
        Column::new("Connected", cells::connected).ranked(|it| it.agent_count.rank()).numeric(),
        Column::new("Assigned", cells::assigned).ranked(|it| it.assigned_count.rank()).numeric(),
        Column::new("Heartbeat", cells::last_heartbeat)
            .ranked(|it| it.last_heartbeat.rank())
            .numeric(),
        Column::new("Version", |it: Server| it.version).ranked(|it| it.version.rank()),
        Column::stable("Actions", move |server| view! { <ServerActions server servers /> })
            .actions(),
    ];
    view! {
        <div class="card">
            <Table label="Servers" rows=servers key columns />
            <TableFoot of="servers".to_owned() />
        </div>
        <Versions />
        // Below the table, so that no row moves from under the pointer when one appears.
        <Keyed items=servers key let:server>
            <Absence server />
        </Keyed>
        <RolloutBanner />
        <RunningRebalance />
    }
}
