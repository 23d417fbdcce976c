//! Beginning a drill: at one click, or from a dialog that shows what is predicted.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::action::{self, Action};
use roost_model::{Drill, Forecast, NewDrill, Server, ServerName, Severity, millis, words};

use super::fields::follow;
use crate::console::Console;
use crate::preview::loads;
use crate::widgets::{Button, Choice, Fields, FormDialog, Loaded, Notice};
use crate::{api, url};

/// The one click. `servers` is the whole cloud.
#[component]
pub fn DrillButton(server: Signal<Server>, servers: Signal<Vec<Server>>) -> impl IntoView {
    let (console, visit) = (Console::current(), use_visit());
    let press = move || {
        let new = NewDrill { server: server.get().name, hold_ms: None, force: false };
        spawn_local(async move {
            match api::post("drills", &new).await {
                Ok(drill) => _ = visit.try_run(drill),
                Err(refusal) if refusal.can_be_forced() => {
                    console.dialogs.open(drill_dialog, (new.server.clone(), vec![new.server]));
                }
                Err(refusal) => console.report(refusal),
            }
        });
    };
    view! {
        <Button
            needs=Action::Drill
            possible=move || console.own_server(&server.read()).and_then(|()| action::drill(&server.read(), &servers.read()))
            on_press=press
        >
            "Run a drill"
        </Button>
    }
}

fn use_visit() -> Callback<Drill> {
    let navigate = use_navigate();
    Callback::new(move |drill: Drill| navigate(&url::drill(drill.id), NavigateOptions::default()))
}

/// Drills the `first` of `servers`, unless another is chosen.
pub fn drill_dialog((first, servers): (ServerName, Vec<ServerName>)) -> impl IntoView {
    let (chosen, visit) = (RwSignal::new(first), use_visit());
    let forecast = api::query::<Forecast>(move || format!("what-if?servers={}", chosen.read()));
    let is_harmful = Memo::new(move |_| forecast.with(Forecast::is_bearable) == Some(false));
    let on_submit = async move |fields: Fields| {
        let (server, hold_ms) = (fields.required("server")?, fields.optional("hold_ms")?);
        let new = NewDrill { server, hold_ms, force: is_harmful.get_untracked() };
        visit.try_run(api::post("drills", &new).await?);
        Ok(format!("The drill of {} has begun.", new.server))
    };
    let options = servers.iter().map(|name| (name.to_string(), name.to_string())).collect();
    let holds = [3, 10, 30, 60, 300, 900].map(Duration::from_secs);
    let holds = holds.map(|hold| (millis(hold).to_string(), words::span(hold))).to_vec();
    view! {
        <FormDialog title="Run a drill" submit="Begin drill" on_submit>
            <p>"The server enters maintenance without warning its agents, and returns to normal \
                by itself."</p>
            <div class="field-row">
                <Choice label="Server" name="server" options on:change=follow(chosen) />
                <Choice label="Stays out for" name="hold_ms" options=holds value="10000" />
            </div>
            <Show when=move || is_harmful.get()>
                <Notice tone=Severity::Critical>
                    <p>"The cloud cannot spare this server. If you begin, the drill runs anyway."</p>
                </Notice>
            </Show>
            <section class="preview" aria-label="Prediction">
                <Loaded query=forecast let:forecast>
                    <p class="preview-summary">{move || forecast.get().summary}</p>
                    {move || loads(&forecast.read().loads)}
                </Loaded>
            </section>
        </FormDialog>
    }
}
