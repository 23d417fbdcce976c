//! Into maintenance and out again: at one click, with a reason, or gently by a drain.

use std::time::Duration;

use leptos::ev::FocusEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::action::Action;
use roost_model::{
    DrainRequest, Intent, Problem, Server, ServerName, ServerPatch, Severity, Time, words,
};
use web_sys::Element;

use crate::api::Proposal;
use crate::console::Console;
use crate::preview::{self, HoverPreview, Previewed, RateField, Room, rate_in};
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
    let proposal = move || change(&server.read().name, next().0, ServerPatch::default());
    let (hover_preview, is_eyed) = (HoverPreview::current(), RwSignal::new(false));
    let own = move || console.own_server(&server.read());
    hover_preview.follow(move || {
        (is_eyed.get() && console.allow(Action::ChangeMode).and_then(|()| own()).is_ok())
            .then(proposal)
    });
    let eye = move |button: Element| {
        let frame = button.get_bounding_client_rect();
        hover_preview.place((frame.left(), frame.bottom() + 8.0));
        is_eyed.set(true);
    };
    let press = move || {
        let (server, intent, proposal) = (server.get_untracked(), next().0, proposal());
        let seen = hover_preview.seen(&proposal);
        is_eyed.set(false);
        spawn_local(async move {
            let made = match intent {
                Intent::Maintenance => preview::attempt(&proposal, seen).await,
                // The way back needs no preview.
                Intent::Normal => proposal.make(None).await.map(Some),
            };
            match made {
                Ok(Some(server)) => console.report(new_mode(&server)),
                Ok(None) => console.dialogs.open(maintenance_dialog, (server, None)),
                Err(refusal) if refusal.can_be_forced() && intent == Intent::Maintenance => {
                    console.dialogs.open(maintenance_dialog, (server, Some(refusal)));
                }
                Err(refusal) => console.report(refusal),
            }
        });
    };
    let focus = move |event: FocusEvent| {
        let button: Element = event_target(&event);
        if button.matches(":focus-visible") == Ok(true) {
            eye(button);
        }
    };
    view! {
        <Button
            needs=Action::ChangeMode
            possible=own
            on_press=press
            on:pointerenter=move |event| eye(event_target(&event))
            on:pointerleave=move |_| _ = is_eyed.try_set(false)
            on:focus=focus
            on:blur=move |_| _ = is_eyed.try_set(false)
        >
            {move || next().1}
        </Button>
    }
}

fn change(name: &ServerName, mode: Intent, rest: ServerPatch) -> Proposal {
    Proposal::patch(format!("servers/{name}"), &ServerPatch { mode: Some(mode), ..rest })
}

pub(super) fn new_mode(Server { name, mode, maintenance, .. }: &Server) -> String {
    match maintenance {
        Some(_) => format!("{name} is in maintenance."),
        None => format!("{name} is {mode}."),
    }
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
                "It closes its links without warning, and each agent tries the next server on \
                 its failover list. "
                "It goes on serving the console and the API."
            </p>
        }
        .into_any(),
    };
    let forced = ServerPatch { force, ..ServerPatch::default() };
    let start =
        server.maintenance.is_none().then(|| change(&server.name, Intent::Maintenance, forced));
    let previewed = Previewed::following(move || start.clone());
    let title = format!("Maintenance of {}", server.name);
    let present_end = server.maintenance.as_ref().map(|it| it.expected_end);
    let reason = server.maintenance.and_then(|it| it.reason).unwrap_or_default();
    let (name, present_reason) = (server.name, reason.clone());
    let on_submit = async move |fields: Fields| {
        let patch = ServerPatch {
            // Only what was changed is sent, so that a colleague's edit survives this one.
            reason: Some(fields.verbatim("reason")).filter(|typed| *typed != present_reason),
            expected_end: expected_end(&fields, console.now())?,
            force,
            ..ServerPatch::default()
        };
        Ok(new_mode(&previewed.make(&change(&name, Intent::Maintenance, patch)).await?))
    };
    view! {
        <FormDialog title submit look on_submit>
            {effect}
            {previewed.view(Room::Dialog)}
            {plan_fields(reason, present_end)}
        </FormDialog>
    }
}

pub fn drain_dialog(server: Server) -> impl IntoView {
    let console = Console::current();
    let title = format!("Drain {}", server.name);
    let effect = format!(
        "This moves its {} away gradually. Each agent connects to its next server before it \
         leaves. Then {} enters maintenance.",
        words::count(server.agent_count, "agent"),
        server.name,
    );
    let (path, name) = (format!("servers/{}/drain", server.name), server.name);
    let previewed = Previewed::of(Proposal::post(&path, &DrainRequest::default()));
    let on_submit = async move |fields: Fields| {
        let request = DrainRequest {
            reason: fields.optional("reason")?,
            expected_end: expected_end(&fields, console.now())?,
            per_minute: rate_in(&fields)?,
        };
        previewed.make::<Server>(&Proposal::post(&path, &request)).await?;
        Ok(format!("{name} is draining."))
    };
    view! {
        <FormDialog title submit="Drain" on_submit>
            <p>{effect}</p>
            {previewed.view(Room::Dialog)}
            {plan_fields(String::new(), None)}
            <RateField />
        </FormDialog>
    }
}

fn plan_fields(reason: String, present_end: Option<Time>) -> impl IntoView {
    let unchanged = present_end.map(|end| (String::new(), format!("Unchanged: {}", moment(end))));
    let later = [60, 15, 4 * 60, 24 * 60, 7 * 24 * 60].map(|minutes| {
        (minutes.to_string(), format!("In {}", words::span(Duration::from_mins(minutes))))
    });
    view! {
        <Field label="Reason" name="reason" value=reason hint="Optional. It is recorded with the event." />
        <Choice
            label="Expected end"
            name="minutes"
            options={unchanged.into_iter().chain(later).collect()}
            hint="Maintenance does not end by itself. After this time, the overview shows it as \
                overdue."
        />
    }
}

fn expected_end(fields: &Fields, now: Time) -> Result<Option<Time>, Problem> {
    Ok(fields.optional("minutes")?.map(|minutes| now + Duration::from_mins(minutes)))
}
