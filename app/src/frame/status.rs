//! Who serves the page, who is master, how the database is, and whether what is shown is live.

use leptos::prelude::*;
use leptos_router::hooks::use_location;
use roost_model::{Alternative, DatabaseKind, Severity};

use crate::console::Console;
use crate::feed::Link;
use crate::widgets::{Notice, moment, time_of_day};

#[component]
pub fn StatusBar() -> impl IntoView {
    let feed = Console::current().feed;
    let status = feed.status;
    let master = move || status.read().master.as_ref().map_or("none".into(), ToString::to_string);
    let database_lost = move || status.read().database_lost_at.is_some();
    let database = move || {
        let kind = match status.read().database {
            DatabaseKind::Sqlite => "SQLite",
            DatabaseKind::Postgres => "PostgreSQL",
        };
        let state = match feed.link.get() {
            Link::Lost => "unknown",
            _ if database_lost() => "unreachable",
            _ => "connected",
        };
        format!("{kind}, {state}")
    };
    let liveness = Memo::new(move |_| match (feed.stale_since(), feed.link.get()) {
        (Some(since), _) => (Severity::Warning, format!("Not live, as of {}", time_of_day(since))),
        (None, Link::Live) if feed.ages.oldest().is_some() => {
            (Severity::Warning, "Partly out of date".to_owned())
        }
        (None, Link::Live) => (Severity::Ok, "Live".to_owned()),
        (None, _) => (Severity::Note, "Connecting".to_owned()),
    });

    view! {
        <div class="statusbar">
            <dl>
                <div>
                    <dt>"Served by"</dt>
                    <dd class="name">{move || status.read().served_by.to_string()}</dd>
                </div>
                <div>
                    <dt>"Master"</dt>
                    <dd class="name" data-alarm=move || status.read().master.is_none()>
                        {master}
                    </dd>
                </div>
                <div>
                    <dt>"Database"</dt>
                    <dd data-alarm=database_lost>{database}</dd>
                </div>
            </dl>
            <span
                class="badge"
                role="status"
                aria-label="Connection"
                data-tone=move || liveness.read().0.as_str()
            >
                {move || liveness.get().1}
            </span>
        </div>
    }
}

/// Says why the page is grey, and offers the other servers.
#[component]
pub fn StaleBanner() -> impl IntoView {
    let feed = Console::current().feed;
    let path = use_location().pathname;
    let explanation = Memo::new(move |_| {
        let status = feed.status.read();
        let (trouble, checks) = match feed.link.get() {
            Link::Lost => ("does not answer", ""),
            _ if status.database_lost_at.is_some() => {
                ("cannot reach the database", ", except that checks count as unknown")
            }
            _ => return None,
        };
        let since = moment(feed.stale_since()?);
        let text = format!(
            "{} {trouble}. This is the cloud as it was at {since}{checks}. The page catches up by itself.",
            status.served_by
        );
        Some((text, status.alternatives.clone()))
    });
    let offer = move |Alternative { name, endpoint }| {
        let href = move || format!("{}{}", endpoint.url(), path.read());
        view! {
            <a class="button" href=href rel="external">
                {format!("Open on {name}")}
            </a>
        }
    };

    move || {
        explanation.get().map(|(text, alternatives)| {
            view! {
                <div class="banner" role="alert">
                    <Notice tone=Severity::Warning>
                        <p>{text}</p>
                        {alternatives.into_iter().map(offer).collect_view()}
                    </Notice>
                </div>
            }
        })
    }
}
