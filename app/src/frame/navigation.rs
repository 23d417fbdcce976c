//! The ways from page to page: the navigation, the tabs of a place and the breadcrumbs.

use leptos::prelude::*;
use roost_model::Severity;

use super::map::{Place, SECTIONS, Section, Spot, Tab, places};
use crate::console::Console;
use crate::url;
use crate::widgets::number;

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
    let here = Memo::new(move |_| Spot::of(&path.read()).map(|at| at.place.name));
    let link = move |place: &'static Place| {
        let first = &place.tabs[0];
        let current = move || (here.get() == Some(place.name)).then_some("page");
        view! {
            <li>
                <a href=first.path aria-current=current>
                    {first.icon.view()}
                    {place.name}
                    {(first.path == url::ALERTS).then(alert_count)}
                </a>
            </li>
        }
    };
    let section = move |section: &'static Section| {
        view! {
            <p>{section.name}</p>
            <ul aria-label=section.name>{section.places.iter().map(link).collect_view()}</ul>
        }
    };
    view! {
        <nav class="navigation" aria-label="Main">
            {SECTIONS.iter().map(section).collect_view()}
        </nav>
    }
}

/// The pages of the present place, if it has several. The page of one thing has breadcrumbs instead.
#[component]
pub fn Tabs(path: Memo<String>) -> impl IntoView {
    // The tabs are drawn once for a place, so the one that was pressed keeps the focus.
    let here = Memo::new(move |_| {
        let at = Spot::of(&path.read())?;
        (at.detail.is_none() && at.place.tabs.len() > 1).then_some(at.place.name)
    });
    let link = move |tab: &'static Tab| {
        let is_here = move || Spot::of(&path.read()).is_some_and(|at| at.tab.path == tab.path);
        view! {
            <a href=tab.path aria-current=move || is_here().then_some("page")>
                {tab.name}
            </a>
        }
    };
    move || {
        let name = here.get()?;
        let place = places().find(|place| place.name == name)?;
        Some(view! {
            <nav class="tabs" aria-label="Tabs">
                {place.tabs.iter().map(link).collect_view()}
            </nav>
        })
    }
}

#[component]
pub fn Breadcrumbs(path: Memo<String>) -> impl IntoView {
    let crumbs = |Spot { section, tab, detail, .. }: Spot| {
        let parent = detail.is_some().then(|| {
            view! {
                <li>
                    <a href=tab.path>{tab.name}</a>
                </li>
            }
        });
        view! {
            <li>{section.name}</li>
            {parent}
            <li aria-current="page">{detail.unwrap_or_else(|| tab.name.to_owned())}</li>
        }
    };
    view! {
        <nav class="breadcrumbs" aria-label="Breadcrumbs">
            <ol>{move || Spot::of(&path.read()).map(crumbs)}</ol>
        </nav>
    }
}
