//! Into maintenance and out again: at one click, with a reason, or gently by a drain.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::action::Action;
use roost_model::{
    DrainRequest, Intent, Problem, Server, ServerName, ServerPatch, Severity, Time, words,
};

use crate::api;
use crate::console::Console;
use crate::widgets::{Button, Choice, Field, Fields, FormDialog, Look, Notice, moment};

/// The one click: Maintenance, or the way back.
#[component]
pub fn ModeButton(server: Signal<Server>) -> impl IntoView {
    let console = Console::current();
    let next = move || match &*server.read() {
        Server { drain: Some(_), .. } => (Intent::Normal, "Cancel drain"),
        Server { maintenance: Some(_), .. } => (Intent::Normal, "Normal"),
        _ => (Intent::Maintenance, "Maintenance"),
    };
    let press = move || {
        let server = server.get_untracked();
        let patch = ServerPatch { mode: Some(next().0), ..ServerPatch::default() };
        spawn_local(async move {
            match set_mode(&server.name, patch).await {
                Ok(done) => console.report(done),
                Err(refusal) if refusal.can_be_forced() => {
                    console.dialogs.open(maintenance_dialog, (server, Some(refusal)));
                }
                Err(refusal) => console.report(refusal),
            }
        });
    };
    view! {
        <Button needs=Action::ChangeMode on_press=press>
            {move || next().1}
        </Button>
    }
}

async fn set_mode(name: &ServerName, patch: ServerPatch) -> Result<String, Problem> {
    let server: Server = api::patch(&format!("servers/{name}"), &patch).await?;
    Ok(match server.maintenance {
        Some(_) => format!("{name} is in maintenance."),
        None => format!("{name} is {}.", server.mode),
    })
}

/// Begins a maintenance or amends one. With an `objection`, it asks whether to force it.
pub fn maintenance_dialog((server, objection): (Server, Option<Problem>)) -> impl IntoView {
    let console = Console::current();
    let force = objection.is_some();
    let (submit, look) = match &server.maintenance {
        _ if force => ("Force maintenance", Look::Danger),
        Some(_) => ("Save", Look::Primary),
        None => ("Start maintenance", Look::Primary),
    };
    let effect = match objection {
        Some(objection) => view! {
            <Notice tone=Severity::Critical>
                <p>{objection.detail}</p>
            </Notice>
        }
        .into_any(),
        None if server.maintenance.is_some() => ().into_any(),
        None => view! {
            <p>
                "It drops its links unannounced, and its agents walk their own failover lists. "
                "It goes on serving the console and the API."
            </p>
        }
        .into_any(),
    };
    let title = format!("Maintenance of {}", server.name);
    let present_end = server.maintenance.as_ref().map(|it| it.expected_end);
    let reason = server.maintenance.and_then(|it| it.reason).unwrap_or_default();
    let name = server.name;
    let on_submit = async move |fields: Fields| {
        let patch = ServerPatch {
            mode: Some(Intent::Maintenance),
            // Even a blank one is sent, as that is what takes the present reason away.
            reason: Some(fields.verbatim("reason")),
            expected_end: expected_end(&fields, console.now())?.or(present_end),
            force,
            ..ServerPatch::default()
        };
        set_mode(&name, patch).await
    };
    view! {
        <FormDialog title submit look on_submit>
            {effect}
            {plan_fields(reason, present_end)}
        </FormDialog>
    }
}

pub fn drain_dialog(server: Server) -> impl IntoView {
    let console = Console::current();
    let title = format!("Drain {}", server.name);
    let effect = format!(
        "This moves its {} away at a pace, each connecting to its next server before it leaves. \
         Then {} enters maintenance.",
        words::count(server.agent_count, "agent"),
        server.name,
    );
    let name = server.name;
    let on_submit = async move |fields: Fields| {
        let request = DrainRequest {
            reason: fields.optional("reason")?,
            expected_end: expected_end(&fields, console.now())?,
        };
        api::post::<Server>(&format!("servers/{name}/drain"), &request).await?;
        Ok(format!("{name} is draining."))
    };
    view! {
        <FormDialog title submit="Drain" on_submit>
            <p>{effect}</p>
            {plan_fields(String::new(), None)}
        </FormDialog>
    }
}

fn plan_fields(reason: String, present_end: Option<Time>) -> impl IntoView {
    let unchanged = present_end.map(|end| (String::new(), format!("Unchanged: {}", moment(end))));
    let later = [60, 15, 4 * 60, 24 * 60, 7 * 24 * 60].map(|minutes| {
        (minutes.to_string(), format!("In {}", words::span(Duration::from_mins(minutes))))
    });
    view! {
        <Field label="Reason" name="reason" value=reason hint="Optional. It goes on the record." />
        <Choice
            label="Expected end"
            name="minutes"
            options={unchanged.into_iter().chain(later).collect()}
            hint="Nothing ends by itself. Past this time, the overview calls it overdue."
        />
    }
}

fn expected_end(fields: &Fields, now: Time) -> Result<Option<Time>, Problem> {
    Ok(fields.optional("minutes")?.map(|minutes| now + Duration::from_mins(minutes)))
}
