//! The maintenance windows: which keep alerts quiet now, and which will.

use leptos::prelude::*;
use roost_model::{MaintenanceWindow, Page, Severity};

use crate::actions::windows::{NewWindowButton, WindowActions, schedule};
use crate::api;
use crate::tables::Listing;
use crate::tables::alerts::about;
use crate::url::{self, PageState};
use crate::widgets::{
    Column, Empty, Icon, PageHeader, badge, link, moment, muted, name, relative, sorted_page, tag,
};

#[component]
pub fn MaintenancePage() -> impl IntoView {
    let state = PageState::current();
    let windows = api::query::<Page<MaintenanceWindow>>(move || {
        sorted_page::<MaintenanceWindow>("windows", state)
    });
    let columns = || {
        vec![
            Column::new("Name", |it: MaintenanceWindow| name(it.name)).sorted_by("name"),
            Column::new("State", state_badge).sorted_by("active"),
            Column::new("Reason", |it: MaintenanceWindow| {
                (it.reason, view! { <small>"by " {it.by}</small> })
            })
            .sorted_by("reason")
            .prose(),
            Column::new("Covers", covers).sorted_by("query").prose(),
            Column::new("Schedule", planned).sorted_by("start"),
            Column::new("Next", next).sorted_by("begins_at"),
            Column::stable("Actions", |window| view! { <WindowActions window /> }).actions(),
        ]
    };
    view! {
        <PageHeader
            title="Maintenance"
            about="A window silences alerts for a planned time. When it ends, notifications are \
                sent for alerts that are still open."
        >
            <NewWindowButton />
        </PageHeader>
        <div class="card alerting">
            <Listing
                label="Maintenance windows"
                query=windows
                key={|it: &MaintenanceWindow| it.name.clone()}
                columns
                empty=no_windows
                paged=true
            />
        </div>
    }
}

fn state_badge(window: MaintenanceWindow) -> AnyView {
    match window.begins_at {
        _ if window.active => badge(Severity::Warning, "active"),
        Some(_) => badge(Severity::Note, "scheduled"),
        None => tag("over"),
    }
}

fn covers(
    MaintenanceWindow { query, server, server_site, subjects, .. }: MaintenanceWindow,
) -> impl IntoView {
    let server = server.map(|server| match server_site {
        Some(site) => name(format!("{server}@{site}")),
        None => link(&server).into_any(),
    });
    let query = query.map(|query| {
        let href = url::alerts(&query);
        view! {
            <a class="name" href=href>
                {query}
            </a>
        }
    });
    let subjects = match &subjects[..] {
        [] => None,
        [only] => Some(about(only)),
        several => Some(format!("{} selected alerts", several.len()).into_any()),
    };
    view! { <span class="cluster">{server} {query} {subjects}</span> }
}

fn planned(window: MaintenanceWindow) -> impl IntoView {
    let detail = format!("{}, for {}", window.time_zone, schedule::length(window.duration_ms));
    (schedule::recurrence(&window.start, window.weekly), view! { <small>{detail}</small> })
}

fn next(window: MaintenanceWindow) -> AnyView {
    let (verb, at) =
        if window.active { ("ends ", window.ends_at) } else { ("begins ", window.begins_at) };
    let Some(at) = at else { return muted("nothing") };
    (verb, relative(at), view! { <small>{moment(at)}</small> }).into_any()
}

fn no_windows() -> impl IntoView {
    view! {
        <Empty icon=Icon::Calendar title="No maintenance windows">
            <p>
                "Plan one for now or for later, once or every week. It silences the agents and \
                 checks that match a query, such as role=db, or takes a server into maintenance \
                 and out again."
            </p>
            <NewWindowButton />
        </Empty>
    }
}
