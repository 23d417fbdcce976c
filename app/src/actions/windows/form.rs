//! The form that creates or edits a maintenance window: why, for what, and when.

use leptos::prelude::*;
use roost_model::{MaintenanceWindow, Page, Problem, Server, WindowName, WindowSpec};

use super::schedule::{UNITS, duration_ms, in_units, to_the_minute};
use crate::actions::fields::{follow, headings, name_in, names, options, path_of, saved, text};
use crate::actions::original::Original;
use crate::api;
use crate::console::Console;
use crate::widgets::{Choice, Field, Fields, FormDialog, Loaded};

const FIRST_DURATION_MS: u64 = 3_600_000;

pub fn window_dialog(present: Option<MaintenanceWindow>) -> impl IntoView {
    let original =
        Original::of("windows", present.as_ref(), &["active", "begins_at", "ends_at", "by"]);
    let is_new = present.is_none();
    let name = present.as_ref().map(|it| it.name.clone());
    let (title, submit) = headings("window", name.as_ref());
    let spec = present.map_or_else(
        || WindowSpec { duration_ms: FIRST_DURATION_MS, ..WindowSpec::default() },
        spec_of,
    );
    let (reason, query) = (spec.reason.clone(), text(spec.query.as_ref()));
    let spec = StoredValue::new(spec);
    let hint = match Console::current().caller.read_untracked().group_term() {
        Some(term) => format!("Silences the alerts that match. It must have {term}."),
        None => "Silences the alerts that match, as in role=db or check:shop.".to_owned(),
    };

    let on_submit = async move |fields: Fields| {
        let name: WindowName = name_in(&fields)?;
        let spec = typed(&fields, spec.get_value())?;
        original.confirm().await?;
        api::put::<MaintenanceWindow>(&path_of("windows", &name, is_new), &spec).await?;
        Ok(saved(name, is_new))
    };

    view! {
        <FormDialog title submit on_submit>
            <div class="field-row window-form">
                <Field label="Name" name="name" value=text(name) required=true readonly=!is_new />
                <Field label="Reason" name="reason" value=reason required=true />
            </div>
            <div class="field-row window-form">
                <Field
                    label="Query"
                    name="query"
                    value=query
                    placeholder="none"
                    hint
                />
                {server_field(text(spec.get_value().server))}
            </div>
            {time_fields(spec.get_value())}
        </FormDialog>
    }
}

fn spec_of(window: MaintenanceWindow) -> WindowSpec {
    let MaintenanceWindow { reason, query, server, duration_ms, weekly, .. } = window;
    let (start, time_zone) = (Some(window.start), Some(window.time_zone));
    WindowSpec { reason, query, server, start, time_zone, duration_ms, weekly }
}

/// What the form says. Whatever it does not show stays as it was `before`.
fn typed(fields: &Fields, before: WindowSpec) -> Result<WindowSpec, Problem> {
    let start: Option<String> = fields.optional("start")?;
    let start_is_unchanged = start.as_deref() == before.start.as_deref().map(to_the_minute);
    Ok(WindowSpec {
        reason: fields.required("reason")?,
        query: fields.optional("query")?,
        server: if fields.has("server") { fields.optional("server")? } else { before.server },
        start: if start_is_unchanged { before.start } else { start },
        time_zone: fields.optional("time_zone")?,
        duration_ms: duration_ms(&fields.verbatim("duration_ms"), fields.required("unit")?)
            .ok_or_else(|| Problem::of_field("duration_ms", "must be from a second to a week"))?,
        weekly: fields.required("weekly")?,
    })
}

fn server_field(present: String) -> AnyView {
    let servers = api::query::<Page<Server>>(|| "servers?limit=1000".into());
    let console = Console::current();
    let choice = move |servers: Signal<Page<Server>>| {
        let own = servers.get().items.into_iter().filter(|it| console.own_server(it).is_ok());
        let listed = own.map(|it| it.name.to_string());
        let mut options = names(listed, &present);
        options.insert(0, (String::new(), "None".into()));
        view! {
            <Choice
                label="Server"
                name="server"
                options
                value=present.clone()
                hint="During the window, this server is in maintenance and its alerts are \
                    silenced."
            />
        }
    };
    view! { <Loaded query=servers children=choice /> }.into_any()
}

fn time_fields(spec: WindowSpec) -> AnyView {
    let is_scheduled = RwSignal::new(spec.start.is_some());
    let start = text(spec.start.as_deref().map(to_the_minute));
    let start = move || {
        is_scheduled.get().then(|| {
            view! {
                <Field
                    label="Start"
                    name="start"
                    kind="datetime-local"
                    value=start.clone()
                    required=true
                    hint="Local time in the window's time zone."
                />
            }
        })
    };
    let (amount, (unit, _)) = in_units(spec.duration_ms);
    let units = UNITS.map(|(ms, unit)| (ms.to_string(), format!("{unit}s"))).to_vec();
    view! {
        <div class="field-row">
            <div class="field" on:change=follow(is_scheduled)>
                <Choice
                    label="Begins"
                    name="scheduled"
                    options=options([(false, "Now"), (true, "At a set time")])
                    value=is_scheduled.get_untracked().to_string()
                />
            </div>
            <Choice
                label="Repeats"
                name="weekly"
                options=options([(false, "Never"), (true, "Every week")])
                value=spec.weekly.to_string()
            />
        </div>
        <div class="field-row window-form">
            {start}
            <Field
                label="Time zone"
                name="time_zone"
                value=text(spec.time_zone)
                placeholder="UTC"
                hint="Such as Europe/Berlin."
            />
        </div>
        <div class="field-row">
            <Field label="Duration" name="duration_ms" kind="number" value=amount.to_string() />
            <Choice label="Unit" name="unit" options=units value=unit.to_string() />
        </div>
    }
    .into_any()
}
