//! The menu that downloads an incident report.

use leptos::prelude::*;

use super::{Icon, Menu};
use crate::url::API;

#[component]
pub fn IncidentReportMenu(
    /// Says what the report is about: `?failover=12`, or a range.
    #[prop(into)]
    query: Signal<String>,
) -> impl IntoView {
    let item = move |words: &'static str, ending: &'static str| {
        view! {
            <a href=move || format!("{API}/incident-report.{ending}{}", query.read()) download>
                <span>{words}</span>
                {Icon::Download.view()}
            </a>
        }
    };
    view! { <Menu label="Incident report">{item("As HTML", "html")} {item("As Markdown", "md")}</Menu> }
}
