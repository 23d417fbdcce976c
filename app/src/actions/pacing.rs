//! Drains and rebalances: their progress, their pace, and beginning a rebalance.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{Outcome, Pace, PacePatch, Problem, Progress, Rebalance, Severity, words};
use serde::de::IgnoredAny;

use crate::api::{self, Proposal};
use crate::console::Console;
use crate::preview::{Previewed, RateField, Room, rate_in};
use crate::widgets::{Button, Fields, FormDialog, Icon, Notice, Part, breakdown, link, relative};

#[component]
pub fn RebalanceButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button icon=Icon::Swap needs=Action::Rebalance on_press=move || dialogs.open(rebalance_dialog, ())>
            "Rebalance…"
        </Button>
    }
}

pub(super) fn rebalance_dialog((): ()) -> impl IntoView {
    let rebalance = Proposal::post("rebalance", &());
    let previewed = Previewed::of(rebalance.clone());
    let on_submit = async move |fields: Fields| {
        Ok(previewed.make::<Outcome>(&rebalance.at(rate_in(&fields)?)).await?.summary)
    };
    view! {
        <FormDialog title="Rebalance" submit="Rebalance" on_submit>
            <p>"This plans every failover list again, and moves as few agents as it takes to \
                balance the servers."</p>
            {previewed.view(Room::Dialog)}
            <RateField />
        </FormDialog>
    }
}

/// The rebalance that is under way, if one is.
#[component]
pub fn RunningRebalance() -> impl IntoView {
    let console = Console::current();
    let running = api::query::<Option<Rebalance>>(|| "rebalance".into());
    let running = Memo::new(move |_| running.with(Option::clone).flatten());
    let origin = Memo::new(move |_| running.read().as_ref().map(|it| (it.by.clone(), it.since)));
    let state =
        Signal::derive(move || running.get().map(|it| (it.pace, it.progress)).unwrap_or_default());
    let possible = Signal::derive(move || {
        running.get().map_or(Ok(()), |rebalance| console.own_rebalance(&rebalance))
    });
    let cancel = move || console.perform(api::delete::<Outcome>("rebalance"));
    move || {
        let (by, since) = origin.get()?;
        Some(view! {
            <section aria-label="Rebalance">
                <Notice tone=Severity::Note>
                    <p>
                        <strong>"Agents are moving to new primaries."</strong>
                        {format!(" Begun by {by} ")}
                        {relative(since)}
                        "."
                    </p>
                    <MoveProgress path="rebalance" needs=Action::Rebalance possible state />
                    <Button needs=Action::Rebalance possible on_press=cancel>
                        "Cancel"
                    </Button>
                </Notice>
            </section>
        })
    }
}

/// How far a drain or a rebalance has come, and the buttons that set its pace. They keep their place as it goes.
#[component]
pub fn MoveProgress(
    #[prop(into)] path: String,
    needs: Action,
    #[prop(into, default = Signal::stored(Ok(())))] possible: Signal<Result<(), Problem>>,
    state: Signal<(Pace, Progress)>,
) -> impl IntoView {
    let console = Console::current();
    let path = StoredValue::new(path);
    let pace = Memo::new(move |_| state.read().0);
    let toggle = move || {
        let paused = !pace.get().paused;
        let patch = PacePatch { paused: Some(paused), per_minute: None };
        let done = if paused { "Paused." } else { "Resumed." };
        console.perform(set_pace(path.get_value(), patch, done.to_owned()));
    };
    view! {
        <div class="move-progress">{move || progress(state.get().1)}</div>
        <Button needs possible on_press=toggle>
            {move || if pace.get().paused { "Resume" } else { "Pause" }}
        </Button>
        <Button needs possible on_press=move || console.dialogs.open(rate_dialog, (path.get_value(), pace.get()))>
            "Set rate…"
        </Button>
        <span class="pace">{move || format!("It is {}.", pace.get())}</span>
    }
}

async fn set_pace(path: String, patch: PacePatch, done: String) -> Result<String, Problem> {
    api::patch::<IgnoredAny>(&path, &patch).await.map(|_| done)
}

fn rate_dialog((path, pace): (String, Pace)) -> impl IntoView {
    let on_submit = async move |fields: Fields| {
        let patch = PacePatch { per_minute: Some(rate_in(&fields)?.unwrap_or(0)), paused: None };
        set_pace(path.clone(), patch, format!("It is {}.", pace.patched(patch))).await
    };
    view! {
        <FormDialog title="Set the rate" submit="Save" on_submit>
            <RateField value=pace.per_minute />
        </FormDialog>
    }
}

fn progress(Progress { moved, moving, remaining, stragglers, .. }: Progress) -> AnyView {
    let parts = [
        ("moved", moved, Severity::Ok),
        ("moving", moving, Severity::Warning),
        ("remaining", remaining, Severity::Note),
    ];
    let late = (!stragglers.is_empty()).then(|| {
        view! {
            <p class="cluster">
                {format!("{} late:", words::count_is(stragglers.len(), "agent"))}
                {stragglers.iter().map(link).collect_view()}
            </p>
        }
    });
    (breakdown(parts.map(|(word, count, tone)| Part { word, count, tone, href: None })), late)
        .into_any()
}
