//! The form that creates or edits a destination. It shows only the fields of the chosen kind.

use std::collections::BTreeMap;

use leptos::prelude::*;
use roost_model::{
    Destination, DestinationKind, DestinationName, DestinationSpec, Problem, Secret,
};

use super::secret::{conclude, secret_field, url_field};
use crate::actions::fields::{
    follow, headers_in, headings, lines, name_in, options, path_of, saved, text,
};
use crate::actions::original::Original;
use crate::api;
use crate::console::Console;
use crate::widgets::{Choice, Dialog, Field, Fields, Form};

pub const fn kind_in_words(kind: DestinationKind) -> &'static str {
    match kind {
        DestinationKind::Webhook => "Webhook",
        DestinationKind::Slack => "Slack",
        DestinationKind::Email => "E-mail",
        DestinationKind::PagerDuty => "PagerDuty",
        DestinationKind::Alertmanager => "Alertmanager",
    }
}

pub fn destination_dialog(present: Option<Destination>) -> impl IntoView {
    let console = Console::current();
    let original = Original::of("destinations", present.as_ref(), &["owner", "editable"]);
    let is_new = present.is_none();
    let name = present.as_ref().map(|it| it.name.clone());
    let (title, submit) = headings("destination", name.as_ref());
    let kind = RwSignal::new(present.as_ref().map_or(DestinationKind::Webhook, |it| it.kind));
    let kinds = options(DestinationKind::ALL.iter().map(|&kind| (kind, kind_in_words(kind))));

    let on_submit = async move |fields: Fields| {
        let name: DestinationName = name_in(&fields)?;
        let spec = DestinationSpec {
            kind: fields.required("kind")?,
            url: fields.optional::<String>("url")?.map(Secret::from),
            secret: fields.optional::<String>("secret")?.map(Secret::from),
            headers: headers(&fields)?,
            from: fields.optional("from")?,
            to: recipients(&fields.verbatim("to")),
        };
        original.confirm().await?;
        let made: Destination = api::put(&path_of("destinations", &name, is_new), &spec).await?;
        conclude(console, saved(name, is_new), made.secret);
        Ok(())
    };
    let details = move || {
        let kind = kind.get();
        untrack(|| kind_fields(kind, present.as_ref().filter(|it| it.kind == kind)))
    };

    view! {
        <Dialog title>
            <Form submit on_submit>
                <div class="field-row">
                    <Field label="Name" name="name" value=text(name) required=true readonly=!is_new />
                    <div class="field" on:change=follow(kind)>
                        <Choice
                            label="Kind"
                            name="kind"
                            options=kinds
                            value=kind.get_untracked().as_str()
                        />
                    </div>
                </div>
                {details}
            </Form>
        </Dialog>
    }
}

fn kind_fields(kind: DestinationKind, present: Option<&Destination>) -> AnyView {
    let kept = present.is_some();
    let (hint, rest) = match kind {
        DestinationKind::Webhook => (
            "Roost sends a POST to this URL for each alert. The URL is never shown again.",
            Some((secret_field(kept), header_fields(present)).into_any()),
        ),
        DestinationKind::Alertmanager => {
            ("Its base URL, such as http://alertmanager:9093.", Some(header_fields(present)))
        }
        DestinationKind::PagerDuty => return pagerduty_fields(kept),
        DestinationKind::Slack => {
            ("A Slack-compatible incoming webhook. It is never shown again.", None)
        }
        DestinationKind::Email => (
            "The mail server: smtps://USER:PASSWORD@HOST, or with STARTTLS \
             smtp://USER:PASSWORD@HOST:587. It is never shown again.",
            Some(address_fields(present)),
        ),
    };
    (url_field("url", hint, kept), rest).into_any()
}

fn pagerduty_fields(kept: bool) -> AnyView {
    let unless_kept = |otherwise| if kept { "unchanged" } else { otherwise };
    view! {
        <Field
            label="Routing key"
            name="secret"
            required=!kept
            placeholder=unless_kept("")
            hint="The key of an Events API v2 integration. It is never shown again."
        />
        <Field
            label="URL"
            name="url"
            placeholder=unless_kept("PagerDuty's own")
            hint="An account in Europe needs https://events.eu.pagerduty.com/v2/enqueue."
        />
    }
    .into_any()
}

fn header_fields(present: Option<&Destination>) -> AnyView {
    let names = present.map(|it| it.headers.join(", ")).filter(|names| !names.is_empty());
    let choice = names.map(|names| {
        let options = vec![(String::new(), format!("Keep {names}")), ("yes".into(), "Remove them".into())];
        view! { <Choice label="Present headers" name="drop_headers" options hint="New ones replace them." /> }
    });
    let hint = "One on each line, such as Authorization: Bearer ${secret:NAME}";
    (choice, lines("Headers", "headers", String::new(), hint)).into_any()
}

/// `None` keeps those that it has.
fn headers(fields: &Fields) -> Result<Option<BTreeMap<String, Secret>>, Problem> {
    let typed = headers_in(&fields.verbatim("headers"))?;
    let is_changed = !typed.is_empty() || !fields.verbatim("drop_headers").is_empty();
    let typed =
        typed.into_iter().map(|(name, value)| (name, value.as_str().unwrap_or_default().into()));
    Ok(is_changed.then(|| typed.collect()))
}

fn address_fields(present: Option<&Destination>) -> AnyView {
    let from = text(present.and_then(|it| it.from.as_ref()));
    let to = text(present.map(|it| it.to.join(", ")));
    view! {
        <Field label="From" name="from" value=from required=true />
        <Field label="To" name="to" value=to required=true hint="Up to 20, with commas between." />
    }
    .into_any()
}

fn recipients(typed: &str) -> Vec<String> {
    typed.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
}
