//! The checks: what is watched, from where, and how it stands.

mod detail;
mod monitor;
mod secrets;
mod tiles;

use leptos::prelude::*;
use roost_model::search::CheckField;
use roost_model::{Check, Page, SavedPage};

pub use detail::check_page;
pub use tiles::{ChecksTile, DatabaseTile};

use self::secrets::Secrets;
use crate::actions::checks::{CheckActions, NewCheckButton};
use crate::api;
use crate::saved::{SavedSearches, TableViews};
use crate::tables::{Listing, checks};
use crate::url::{self, PageState};
use crate::widgets::{
    Column, Command, Empty, Icon, PageHeader, SearchBox, check_search, link, link_or, muted,
    period, slots, sorted_page, tag,
};

const FIRST_CHECK: &str = r#"curl -X PUT http://HOST:PORT/api/v1/checks/host --oauth2-bearer TOKEN --json '{"kind": "host", "interval_ms": 30000}'"#;

#[component]
pub fn ChecksPage() -> impl IntoView {
    let state = PageState::current();
    let search = Memo::new(move |_| state.text("q"));
    let found = api::polled::<Page<Check>>(move || {
        sorted_page::<Check>(&url::with_query("checks", [("q", &*search.get())]), state)
    });
    let empty = move || if search.read().is_empty() { no_checks().into_any() } else { no_match() };
    let columns = || {
        vec![
            Column::new("Name", |it: Check| link(&it.name)).sorted_by("name").usually_ascending(),
            Column::new("Status", checks::status).sorted_by("status"),
            Column::new("Kind", |it: Check| it.spec.kind.as_str()).sorted_by("kind"),
            Column::new("Target", |it: Check| checks::target(&it.spec)).sorted_by("target").prose(),
            Column::new("Every", |it: Check| period(it.spec.interval_ms))
                .sorted_by("interval_ms")
                .numeric(),
            Column::new("Runs on", place).sorted_by("runs_on"),
            Column::new("Agents", agents).sorted_by("agents"),
            Column::stable("Actions", |check| view! { <CheckActions check compact=true /> })
                .actions(),
        ]
    };
    view! {
        <PageHeader
            title="Checks"
            about="A check runs on each agent that matches its query. A monitor is a check that \
                one server runs instead."
        >
            <NewCheckButton />
        </PageHeader>
        <div class="toolbar">
            <SearchBox
                check={check_search::<CheckField>}
                label="Search checks"
                example="status:critical kind:http on:cloud web"
            />
            <SavedSearches page=SavedPage::Checks />
            <TableViews page=SavedPage::Checks columns=slots(&columns()) />
        </div>
        <div class="card checks">
            <Listing
                label="Checks"
                query=found
                key=checks::key
                columns
                empty
                paged=true
                arranged=true
            />
        </div>
        <Secrets />
    }
}

fn place(check: Check) -> AnyView {
    if !checks::is_monitor(&check) {
        return checks::picked(&check.spec);
    }
    let owner = link_or(check.owner.as_ref(), "no server");
    view! { <span class="cluster">{owner} {tag("monitor")}</span> }.into_any()
}

fn agents(check: Check) -> AnyView {
    match checks::total(check.agents) {
        _ if checks::is_monitor(&check) => muted("–"),
        0 => muted("none"),
        _ => checks::by_status(check.agents),
    }
}

fn no_match() -> AnyView {
    view! {
        <Empty icon=Icon::Search title="No check matches">
            <p>
                "A result must match every term. Mix text with the filters name:, kind:, \
                 status:, on: and owner:."
            </p>
            <a class="button" href="/checks">
                "Show all checks"
            </a>
        </Empty>
    }
    .into_any()
}

fn no_checks() -> impl IntoView {
    view! {
        <Empty icon=Icon::Check title="No checks yet">
            <p>
                "A check probes a URL, a port or the host itself, or runs a Nagios plugin. Agents \
                 keep their results on disk until a server has stored them, so a failover loses \
                 none. This one watches every host:"
            </p>
            <Command text=FIRST_CHECK />
            <NewCheckButton />
        </Empty>
    }
}
