//! What the rule in a form would have sent in the last day.

use leptos::prelude::*;
use roost_model::search::Search;
use roost_model::words::count;
use roost_model::{PreviewedIncident, RulePreview};

use crate::widgets::relative;
use crate::{api, url};

pub fn last_day(query: Signal<String>) -> AnyView {
    // While the query is half typed, the last one that a rule could have stays on show.
    let valid = Memo::new(move |last: Option<&String>| {
        let typed = Some(query.get()).filter(|typed| Search::of_open_alerts(typed).is_ok());
        typed.or(last.cloned()).unwrap_or_default()
    });
    let preview =
        api::query::<RulePreview>(move || url::with_query("rule-preview", [("q", &*valid.get())]));
    let shown = move || match preview.with(RulePreview::clone) {
        _ if query.get() != valid.get() => "The query is not complete or not valid.".into_any(),
        Some(preview) => describe(preview),
        None => preview.problem().unwrap_or("Looking at the last day…".into()).into_any(),
    };
    view! { <div class="rule-preview" role="group" aria-label="The last day">{shown}</div> }
        .into_any()
}

fn describe(it: RulePreview) -> AnyView {
    let mut words = match it.alert_count {
        0 => "In the last day it would have sent nothing.".to_owned(),
        alerts => format!(
            "In the last day it would have sent {}{} to Slack, e-mail or PagerDuty, or {} to a webhook or Alertmanager.",
            if it.partial { "at least " } else { "" },
            count(it.incident_count, "incident"),
            count(alerts, "alert"),
        ),
    };
    if it.silenced_count > 0 {
        words += &format!(" Windows silenced {}.", count(it.silenced_count, "more alert"));
    }
    let line =
        |it: PreviewedIncident| view! { <li>{relative(it.opened_at)} ": " {it.summary}</li> };
    view! { <p>{words}</p> <ul>{it.latest.into_iter().map(line).collect_view()}</ul> }.into_any()
}
