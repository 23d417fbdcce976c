//! The notifications: which alerts go where, and what became of each that was sent.

mod log;

use leptos::prelude::*;
use roost_model::{Destination, Page, Ranked, Rule, Severity};

use self::log::DeliveryLog;
use crate::actions::notifications::{
    DestinationActions, NewDestinationButton, NewRuleButton, RuleActions, kind_in_words,
};
use crate::tables::{Listing, nothing};
use crate::widgets::{Card, Column, Empty, Icon, PageHeader, badge, muted, name, tag};
use crate::{api, url};

#[component]
pub fn NotificationsPage() -> impl IntoView {
    let rules = api::query::<Page<Rule>>(|| "rules?limit=1000".into());
    let destinations = api::query::<Page<Destination>>(|| "destinations?limit=1000".into());
    let no_destinations = nothing(
        "None yet. A destination is PagerDuty, Alertmanager, a webhook, a Slack channel or a list of \
         e-mail addresses that any number of rules can share.",
    );
    view! {
        <PageHeader
            title="Notifications"
            about="A rule sends the alerts that match it to a destination, when they open and when \
            they resolve."
        >
            <NewDestinationButton />
            <NewRuleButton />
        </PageHeader>
        <Card title="Rules">
            <Listing
                label="Rules"
                query=rules
                key={|it: &Rule| it.name.clone()}
                columns=rule_columns
                empty=no_rules
            />
        </Card>
        <Card title="Destinations">
            <Listing
                label="Destinations"
                query=destinations
                key={|it: &Destination| it.name.clone()}
                columns=destination_columns
                empty=no_destinations
            />
        </Card>
        <DeliveryLog />
    }
}

fn rule_columns() -> Vec<Column<Rule>> {
    vec![
        Column::new("Name", |it: Rule| {
            let broken = it.broken.map(|why| {
                (" ", badge(Severity::Critical, "broken"), view! { <small>{why}</small> })
            });
            (name(it.name), broken)
        })
        .ranked(|it| it.name.rank()),
        Column::new("Alerts", which_alerts)
            .ranked(|it| it.search_query.clone().or(it.query.clone()).rank())
            .prose(),
        Column::new("Destination", |it: Rule| {
            it.destination.map_or_else(|| muted("its own webhook"), name)
        })
        .ranked(|it| it.destination.rank()),
        Column::new("Host", |it: Rule| name(it.host)).ranked(|it| it.host.rank()),
        Column::stable("Actions", |rule| view! { <RuleActions rule /> }).actions(),
    ]
}

fn which_alerts(Rule { query, search, search_query, .. }: Rule) -> AnyView {
    if let Some(search) = search {
        return view! {
            <span class="cluster">{name(search)} {tag("saved search")}</span>
            {search_query.map(|query| view! { <small>{query}</small> })}
        }
        .into_any();
    }
    let query = query.filter(|query| !query.is_empty());
    let href = url::alerts(query.as_deref().unwrap_or_default());
    let class = query.is_some().then_some("name");
    view! {
        <a class=class href=href>
            {query.unwrap_or_else(|| "every alert".into())}
        </a>
    }
    .into_any()
}

fn destination_columns() -> Vec<Column<Destination>> {
    vec![
        Column::new("Name", |it: Destination| name(it.name)).ranked(|it| it.name.rank()),
        Column::new("Kind", |it: Destination| kind_in_words(it.kind))
            .ranked(|it| kind_in_words(it.kind).rank()),
        Column::new("Goes to", |it: Destination| {
            (
                name(it.host),
                (!it.to.is_empty()).then(|| view! { <small>{it.to.join(", ")}</small> }),
            )
        })
        .ranked(|it| it.host.rank())
        .prose(),
        Column::new("Owner", |it: Destination| name(it.owner)).ranked(|it| it.owner.rank()),
        Column::stable("Actions", |destination| view! { <DestinationActions destination /> })
            .actions(),
    ]
}

fn no_rules() -> impl IntoView {
    view! {
        <Empty icon=Icon::Send title="Nobody is told yet">
            <p>
                "Without a rule, alerts show only in this console. Add a destination, send it a \
                 test, then add a rule for the alerts that it should get, such as \
                 severity:critical."
            </p>
            <NewRuleButton />
        </Empty>
    }
}
