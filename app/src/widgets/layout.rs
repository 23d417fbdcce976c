//! The boxes that a page is laid out in.

use leptos::prelude::*;
use roost_model::Severity;

use super::Icon;

/// A page's heading, with its actions as children.
#[component]
pub fn PageHeader(
    #[prop(into)] title: Signal<String>,
    /// One sentence on what the page is for.
    #[prop(optional)]
    about: Option<&'static str>,
    /// What stands beside the title of one thing's page.
    #[prop(optional, into)]
    badges: ViewFn,
    /// The title is the name of a server or an agent.
    #[prop(optional)]
    named: bool,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="page-header">
            <div>
                <div class="page-title">
                    <h1 data-named=named>{title}</h1>
                    {move || badges.run()}
                </div>
                {about.map(|about| view! { <p>{about}</p> })}
            </div>
            {children.map(|actions| view! { <div class="cluster">{actions()}</div> })}
        </div>
    }
}

#[component]
pub fn Card(
    #[prop(into)] title: String,
    /// What stands opposite the title, such as a link to more.
    #[prop(optional, into)]
    aside: ViewFn,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="card" aria-label=title.clone()>
            <header>
                <h2>{title.clone()}</h2>
                {aside.run()}
            </header>
            {children()}
        </section>
    }
}

/// A link from a card to the page that has the rest.
pub fn more(words: &'static str, href: impl Into<String>) -> AnyView {
    view! {
        <a class="more" href=href.into()>
            {words}
            {Icon::Arrow.view()}
        </a>
    }
    .into_any()
}

/// One term and its value, inside a `<dl class="facts">`.
pub fn fact(term: &'static str, value: impl IntoView + 'static) -> AnyView {
    view! {
        <div>
            <dt>{term}</dt>
            <dd>{value}</dd>
        </div>
    }
    .into_any()
}

/// Something that the reader should not miss.
#[component]
pub fn Notice(tone: Severity, children: Children) -> impl IntoView {
    view! {
        <div class="notice" data-tone=tone.as_str()>
            {Icon::of(tone).view()}
            <div>{children()}</div>
        </div>
    }
}

/// What stands where there is nothing yet: it says what would, and how to get there.
#[component]
pub fn Empty(icon: Icon, #[prop(into)] title: String, children: Children) -> impl IntoView {
    view! { <div class="empty">{icon.view()} <h2>{title}</h2> {children()}</div> }
}

#[component]
pub fn Brand() -> impl IntoView {
    view! {
        <span class="brand">
            <img src="/assets/favicon.svg" alt="" width="24" height="24" />
            "Roost"
        </span>
    }
}
