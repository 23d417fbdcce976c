//! Rolling restarts: beginning one, and the banner that follows and steers it.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{
    NewRollout, Page, Problem, Rollout, RolloutPatch, RolloutServer, RolloutState, RolloutStep,
    Server, ServerName, Severity, words,
};

use crate::api;
use crate::console::Console;
use crate::preview::{RateField, rate_in};
use crate::widgets::{
    Button, Command, Field, Fields, FormDialog, Icon, Look, badge, from_to, link, name, relative,
};

/// How long the banner stays after the end, so that whoever looked away learns how it went.
const AFTERWARDS: Duration = Duration::from_mins(2);

#[component]
pub fn RolloutButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button icon=Icon::Play needs=Action::Rollout on_press=move || dialogs.open(rollout_dialog, ())>
            "Rolling restart…"
        </Button>
    }
}

pub(super) fn rollout_dialog((): ()) -> impl IntoView {
    let caller = Console::current().caller.get_untracked();
    let is_limited = caller.groups.is_some();
    let servers = api::query::<Page<Server>>(|| "servers?limit=1000".into());
    let own = Memo::new(move |_| {
        let all = servers.with(|page| page.items.clone()).unwrap_or_default();
        Vec::from_iter(
            all.into_iter().filter(|it| caller.operates(it.group.as_ref())).map(|it| it.name),
        )
    });
    let limit = move || {
        let words = match words::list(own.get()) {
            none if none.is_empty() => "Your groups have no server to restart.".to_owned(),
            names => format!("The rollout covers only the servers of your groups: {names}."),
        };
        is_limited.then(|| view! { <p>{words}</p> })
    };
    let on_submit = async move |fields: Fields| {
        let new = NewRollout {
            servers: is_limited.then(|| own.get_untracked()),
            reason: fields.optional("reason")?,
            per_minute: rate_in(&fields)?,
            ..NewRollout::default()
        };
        let rollout: Rollout = api::post("rollouts", &new).await?;
        Ok(format!("The rollout has begun. {}", rollout.summary))
    };
    view! {
        <FormDialog title="Rolling restart" submit="Begin rollout" on_submit>
            <p>
                "Roost drains the servers one at a time, the master last, and tells you when to restart each. \
                 It brings a server's agents home before it goes on, and halts on any new trouble."
            </p>
            {limit}
            <Field label="Reason" name="reason" hint="Optional, such as the version that you install." />
            <RateField />
            <p>"To have the restarts done for you too, run this in a terminal, before or after you begin:"</p>
            <Command text="roost rollout --restart 'ssh {address} sudo systemctl restart roost-server'" />
        </FormDialog>
    }
}

/// The rollout that is under way or has just ended, if there is one.
#[component]
pub fn RolloutBanner() -> impl IntoView {
    let console = Console::current();
    let latest = api::query::<Page<Rollout>>(|| "rollouts?limit=1".into());
    let shown = Memo::new(move |_| {
        let rollout = latest.with(|page| page.items.first().cloned()).flatten();
        rollout.filter(|it| it.ended_at.is_none_or(|at| console.now().since(at) < AFTERWARDS))
    });
    let id = Memo::new(move |_| shown.read().as_ref().map(|it| it.id));
    let state = Memo::new(move |_| shown.read().as_ref().map_or(RolloutState::Done, |it| it.state));
    move || {
        let id = id.get()?;
        let turns = shown.get_untracked().map(|it| it.servers).unwrap_or_default();
        let servers = Vec::from_iter(turns.into_iter().map(|it| it.server));
        Some(view! {
            <section class="rollout" aria-label="Rollout" data-tone=move || tone_of(state.get()).as_str()>
                <div role="status">{move || shown.get().map(account)}</div>
                <div class="cluster" hidden=move || state.get().is_over()>
                    {controls(id, state, servers)}
                </div>
                <ol aria-label="Turns">
                    {move || shown.get().map(|it| it.servers.into_iter().map(turn).collect_view())}
                </ol>
            </section>
        })
    }
}

/// One that is done is not green, since its servers may have failed since.
fn tone_of(state: RolloutState) -> Severity {
    match state {
        RolloutState::Running | RolloutState::Ended | RolloutState::Done => Severity::Note,
        RolloutState::Paused => Severity::Warning,
        RolloutState::Halted => Severity::Critical,
    }
}

fn account(Rollout { state, summary, troubles, by, reason, began_at, .. }: Rollout) -> AnyView {
    view! {
        <p class="cluster">
            <strong>"Rolling restart"</strong>
            {badge(tone_of(state), state.as_str())}
            <span>{summary}</span>
        </p>
        {troubles.into_iter().map(|trouble| view! { <p class="trouble">{trouble}</p> }).collect_view()}
        <p class="muted">
            {format!("Begun by {by} ")} {relative(began_at)} {reason.map_or(".".to_owned(), |it| format!(": {it}"))}
        </p>
    }
    .into_any()
}

fn turn(
    RolloutServer { server, step, version_before, version_after, .. }: RolloutServer,
) -> AnyView {
    let tone = match step {
        RolloutStep::Done | RolloutStep::Pending | RolloutStep::Skipped => Severity::Note,
        _ => Severity::Warning,
    };
    let version = match version_after.filter(|after| *after != version_before) {
        Some(after) => from_to(name(version_before), name(after)),
        None => name(version_before),
    };
    view! {
        <li aria-current=step.is_current().then_some("step")>
            {link(&server)} {badge(tone, step.as_str())} <small>{version}</small>
        </li>
    }
    .into_any()
}

fn controls(id: i64, state: Memo<RolloutState>, servers: Vec<ServerName>) -> AnyView {
    let console = Console::current();
    let possible = untrack(|| console.own_servers(servers));
    let toggle = move || console.perform(set_paused(id, state.get() == RolloutState::Running));
    let words = move || match state.get() {
        RolloutState::Running => "Pause rollout",
        RolloutState::Halted => "Go on anyway",
        _ => "Resume rollout",
    };
    view! {
        <Button needs=Action::Rollout possible on_press=toggle>
            {words}
        </Button>
        <Button needs=Action::Rollout possible on_press=move || console.dialogs.open(end_dialog, id)>
            "End rollout…"
        </Button>
    }
    .into_any()
}

async fn set_paused(id: i64, paused: bool) -> Result<String, Problem> {
    let patch = RolloutPatch { paused: Some(paused) };
    let rollout: Rollout = api::patch(&format!("rollouts/{id}"), &patch).await?;
    Ok(format!("The rollout is {}.", rollout.state))
}

fn end_dialog(id: i64) -> impl IntoView {
    let on_submit = async move |_| {
        let rollout: Rollout = api::post(&format!("rollouts/{id}/end"), &()).await?;
        Ok(format!("The rollout was ended. {}", rollout.summary))
    };
    view! {
        <FormDialog title="End the rollout?" submit="End rollout" look=Look::Danger on_submit>
            <p>
                "No further server is drained. The current server returns to normal if it is \
                 running, and otherwise stays in maintenance."
            </p>
        </FormDialog>
    }
}
