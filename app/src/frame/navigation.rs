//! The map of the console, from which the navigation, the breadcrumbs and the title are all drawn.

use leptos::prelude::*;
use roost_model::Severity;

use crate::console::Console;
use crate::url;
use crate::widgets::{Icon, number};

struct Section {
    name: Option<&'static str>,
    entries: &'static [Entry],
}

struct Entry {
    name: &'static str,
    path: &'static str,
    icon: Icon,
    /// What stands before the key of a page below this one: "Event " makes "Event 12".
    prefix: &'static str,
}

const fn entry(name: &'static str, path: &'static str, icon: Icon) -> Entry {
    Entry { name, path, icon, prefix: "" }
}

const SECTIONS: &[Section] = &[
    Section { name: None, entries: &[entry("Overview", "/", Icon::Gauge)] },
    Section {
        name: Some("Administration"),
        entries: &[
            entry("Servers", "/servers", Icon::Server),
            entry("Agents", "/agents", Icon::Agents),
            entry("Affinity Groups", "/groups", Icon::Columns),
            entry("Topology", "/topology", Icon::Tree),
            Entry { prefix: "Event ", ..entry("Partition Events", "/events", Icon::Log) },
        ],
    },
    Section {
        name: Some("Monitoring"),
        entries: &[
            entry("Checks", "/checks", Icon::Check),
            entry("Alerts", url::ALERTS, Icon::Bell),
            entry("Notifications", "/notifications", Icon::Send),
            entry("Maintenance", "/maintenance", Icon::Calendar),
        ],
    },
    Section {
        name: Some("Control"),
        entries: &[
            entry("Commands", "/commands", Icon::Prompt),
            entry("Federation", "/federation", Icon::Hub),
        ],
    },
    Section {
        name: Some("Availability"),
        entries: &[
            entry("Heartbeats", "/heartbeats", Icon::Pulse),
            entry("Master State", "/master-state", Icon::Crown),
            Entry { prefix: "Failover ", ..entry("Failovers", "/failovers", Icon::Swap) },
            entry("Reachability", "/reachability", Icon::Grid),
            Entry { prefix: "Drill ", ..entry("Drills", "/drills", Icon::Flag) },
            entry("Sites", "/sites", Icon::Globe),
        ],
    },
    Section {
        name: Some("Access"),
        entries: &[entry("Users", "/users", Icon::Person), entry("Tokens", "/tokens", Icon::Token)],
    },
];

/// Where a path lies on the map.
struct Place {
    section: &'static Section,
    entry: &'static Entry,
    detail: Option<String>,
}

impl Place {
    fn of(path: &str) -> Option<Self> {
        let (top, key) = path.trim_start_matches('/').split_once('/').unwrap_or((path, ""));
        SECTIONS.iter().find_map(|section| {
            let is_top = |entry: &&Entry| entry.path[1..] == *top.trim_start_matches('/');
            let entry = section.entries.iter().find(is_top)?;
            let detail = (!key.is_empty()).then(|| format!("{}{key}", entry.prefix));
            Some(Self { section, entry, detail })
        })
    }
}

/// The title of the document at `path`.
pub fn title_of(path: &str) -> String {
    match Place::of(path) {
        Some(Place { entry, detail: Some(detail), .. }) => {
            format!("{detail} · {} · Roost", entry.name)
        }
        Some(Place { entry, .. }) => format!("{} · Roost", entry.name),
        None if url::is_open(path) => "Sign in · Roost".into(),
        None => "Not found · Roost".into(),
    }
}

/// How many alerts wait for someone, for the navigation.
fn alert_count() -> AnyView {
    let status = Console::current().feed.status;
    let count = Memo::new(move |_| status.read().alert_count);
    view! {
        <span
            class="badge alert-count"
            data-tone=Severity::Critical.as_str()
            title="Open, and neither acknowledged nor silenced"
            hidden=move || count.get() == 0
        >
            {move || number(count.get())}
        </span>
    }
    .into_any()
}

#[component]
pub fn Navigation(path: Memo<String>) -> impl IntoView {
    let link = move |entry: &'static Entry| {
        let is_here = move || Place::of(&path.read()).is_some_and(|at| at.entry.path == entry.path);
        view! {
            <li>
                <a href=entry.path aria-current=move || is_here().then_some("page")>
                    {entry.icon.view()}
                    {entry.name}
                    {(entry.path == url::ALERTS).then(alert_count)}
                </a>
            </li>
        }
    };
    let section = move |section: &'static Section| {
        view! {
            {section.name.map(|name| view! { <p>{name}</p> })}
            <ul aria-label=section.name>{section.entries.iter().map(link).collect_view()}</ul>
        }
    };
    view! {
        <nav class="navigation" aria-label="Main">
            {SECTIONS.iter().map(section).collect_view()}
        </nav>
    }
}

#[component]
pub fn Breadcrumbs(path: Memo<String>) -> impl IntoView {
    let crumbs = |Place { section, entry, detail }| {
        let parent = detail.is_some().then(|| {
            view! {
                <li>
                    <a href=entry.path>{entry.name}</a>
                </li>
            }
        });
        view! {
            {section.name.map(|name| view! { <li>{name}</li> })}
            {parent}
            <li aria-current="page">{detail.unwrap_or_else(|| entry.name.to_owned())}</li>
        }
    };
    view! {
        <nav class="breadcrumbs" aria-label="Breadcrumbs">
            <ol>{move || Place::of(&path.read()).map(crumbs)}</ol>
        </nav>
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_runs_from_the_thing_to_the_product() {
        assert_eq!(title_of("/"), "Overview · Roost");
        assert_eq!(title_of("/servers/"), "Servers · Roost");
        assert_eq!(title_of("/events/12"), "Event 12 · Partition Events · Roost");
        assert_eq!(title_of("/welcome/secret"), "Sign in · Roost");
        assert_eq!(title_of("/serverless"), "Not found · Roost");
    }
}
