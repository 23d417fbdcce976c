//! All that can be done to one server, and how to add another.

use leptos::prelude::*;
use roost_model::action::{self, Action};
use roost_model::{DatabaseKind, Outcome, Problem, Server, ServerName, ServerPatch, words};

use super::drills::DrillButton;
use super::fields::{as_typed, text};
use super::maintenance::{ModeButton, drain_dialog, maintenance_dialog};
use super::use_retreat;
use crate::api::Proposal;
use crate::console::Console;
use crate::preview::{Previewed, RateField, Room, rate_in};
use crate::widgets::{Button, Command, Dialog, Field, Fields, FormDialog, Look, Menu, muted};

/// The mode at one click, and the rest in a menu. `servers` is the whole cloud.
#[component]
pub fn ServerActions(server: Signal<Server>, servers: Signal<Vec<Server>>) -> impl IntoView {
    let console = Console::current();
    let dialogs = console.dialogs;
    let own = move || console.own_server(&server.read());
    let plan = move || {
        let objection = action::enter_maintenance(&server.read(), &servers.read()).err();
        dialogs.open(maintenance_dialog, (server.get(), objection));
    };
    let plan_words = move || match server.read().maintenance {
        Some(_) => "Edit reason and end…",
        None => "Maintenance with a reason…",
    };

    view! {
        <span class="server-actions">
            <ModeButton server />
            <Menu compact=true label=format!("More actions for {}", server.read_untracked().name)>
                <Button needs=Action::ChangeMode possible=own on_press=plan>
                    {plan_words}
                </Button>
                <Button
                    needs=Action::ChangeMode
                    possible=move || own().and_then(|()| action::drain(&server.read(), &servers.read()))
                    on_press=move || dialogs.open(drain_dialog, server.get())
                >
                    "Drain…"
                </Button>
                <DrillButton server servers />
                <Button
                    needs=Action::EditServer
                    possible=own
                    on_press=move || dialogs.open(edit_dialog, server.get())
                >
                    "Edit endpoint and weight…"
                </Button>
                <Button
                    look=Look::Danger
                    needs=Action::RemoveServer
                    possible=move || action::remove_server(&server.read(), &servers.read())
                    on_press=move || dialogs.open(remove_dialog, server.get())
                >
                    "Remove…"
                </Button>
            </Menu>
        </span>
    }
}

pub(super) fn edit_dialog(server: Server) -> impl IntoView {
    let Server { name, endpoint, weight, capacity, .. } = server;
    let path = format!("servers/{name}");
    let before = endpoint.clone();
    // Only what was changed is sent, so that a colleague's edit of another field survives this one.
    let patch_in = move |fields: &Fields| {
        Ok::<_, Problem>(ServerPatch {
            address: changed(fields.required("address")?, &before.address),
            port: changed(fields.required("port")?, &before.port),
            secure_port: changed(secure_port(fields)?, &before.secure_port),
            weight: changed(fields.required("weight")?, &weight),
            capacity: changed(capacity_in(fields)?, &capacity.unwrap_or(0)),
            ..ServerPatch::default()
        })
    };
    let typed = RwSignal::new(Ok::<_, Problem>(ServerPatch::default()));
    let read = move |fields: &Fields| _ = typed.try_set(patch_in(fields));
    let on_input = as_typed(read.clone());
    let previewed = Previewed::following({
        let path = path.clone();
        move || Some(Proposal::patch(&path, &changed(typed.get().ok()?, &ServerPatch::default())?))
    });
    let mistake = move || {
        let why = typed.get().err()?.detail;
        Some(muted(format!("There is no preview until this is corrected: {why}")))
    };
    let title = format!("Edit {name}");
    let on_submit = async move |fields: Fields| {
        read(&fields);
        let change = Proposal::patch(&path, &typed.get_untracked()?);
        previewed.make::<Server>(&change.at(rate_in(&fields)?)).await?;
        Ok(format!("Saved {name}."))
    };
    let secure = Some(endpoint.secure_port).filter(|port| *port != 0).map(|port| port.to_string());
    view! {
        <FormDialog title submit="Save" on_submit>
            <div class="form" on:input=on_input>
                <Field
                    label="Address"
                    name="address"
                    value=endpoint.address.to_string()
                    hint="The address at which agents reach this server. Do not use a load \
                        balancer."
                />
                <div class="field-row">
                    <Field label="Port" name="port" value=endpoint.port.to_string() />
                    <Field
                        label="Secure port"
                        name="secure-port"
                        value=secure.unwrap_or_default()
                        hint="Empty while TLS is off."
                    />
                </div>
                <div class="field-row">
                    <Field
                        label="Weight"
                        name="weight"
                        value=weight.to_string()
                        hint="Its share of its group's agents, relative to the others: 1 to 1000."
                    />
                    <Field
                        label="Capacity"
                        name="capacity"
                        value=text(capacity)
                        placeholder="No limit"
                        hint="How many agents it can hold. Previews and what-ifs warn when it \
                            would hold more."
                    />
                </div>
            </div>
            {mistake}
            {previewed.view(Room::Dialog)}
            <Show when=move || typed.get().is_ok_and(|patch| patch.weight.is_some())>
                <RateField />
            </Show>
        </FormDialog>
    }
}

fn changed<T: PartialEq>(new: T, old: &T) -> Option<T> {
    (new != *old).then_some(new)
}

fn capacity_in(fields: &Fields) -> Result<u32, Problem> {
    let refusal = |_| Problem::of_field("capacity", "must be a whole number of agents");
    Ok(fields.optional("capacity").map_err(refusal)?.unwrap_or(0))
}

fn secure_port(fields: &Fields) -> Result<u16, Problem> {
    if fields.verbatim("secure-port").trim() == "0" {
        return Ok(0);
    }
    Ok(fields.optional("secure-port")?.map_or(0, roost_model::Port::get))
}

pub(super) fn remove_dialog(server: Server) -> impl IntoView {
    let retreat = use_retreat("/servers");
    let name: ServerName = server.name;
    let title = format!("Remove {name}?");
    let effect = format!(
        "{name} leaves every failover list, and {} another primary. If it is running it stops, and \
         it joins again only with --rejoin.",
        words::count_is(server.assigned_count, "agent") + " given",
    );
    let removal = Proposal::delete(format!("servers/{name}"));
    let previewed = Previewed::of(removal.clone());
    let on_submit = async move |_| {
        let outcome: Outcome = previewed.make(&removal).await?;
        retreat();
        Ok(outcome.summary)
    };
    view! {
        <FormDialog title submit="Remove server" look=Look::Danger on_submit>
            <p>{effect}</p>
            {previewed.view(Room::Dialog)}
        </FormDialog>
    }
}

/// A server adds itself, so this only teaches.
pub fn add_dialog(database: DatabaseKind) -> impl IntoView {
    let (place, flags) = match database {
        DatabaseKind::Sqlite => (
            "With SQLite, start it on the same host, with the same data folder and a free port:",
            "--port PORT --data-dir DIR",
        ),
        DatabaseKind::Postgres => (
            "Start it on any host that reaches the same PostgreSQL database:",
            "--bind 0.0.0.0 --address HOST --database-url URL",
        ),
    };
    view! {
        <Dialog title="Add a server">
            <div class="form">
                <p>"A server joins the cloud by starting on its database. " {place}</p>
                <Command text=format!("roost server --name NAME {flags}") />
                <p>
                    "It appears here by itself. With " <code>"--maintenance"</code>
                    " it takes no agents until you say so."
                </p>
            </div>
        </Dialog>
    }
}
