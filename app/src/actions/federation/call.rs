//! Sending a command to other sites. Each network is a request of its own, so none waits for another.

use std::collections::{BTreeMap, BTreeSet};

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::action::Action;
use roost_model::{
    AgentName, Audience, NetworkName, NetworkOutcome, NewCommand, Problem, Roundup, Severity, words,
};

use super::reach::reach;
use crate::actions::commands::form::{CommandFields, command_in};
use crate::actions::commands::progress::{absent, answered, standing};
use crate::actions::commands::replies::replies_table;
use crate::actions::fields::follow;
use crate::api;
use crate::console::Console;
use crate::widgets::{Button, Choice, Dialog, Fields, Form, Icon, Look, Position, badge, name};

/// The server answers only when a network is through, which must be before the request is given up.
const TIMEOUT_MS: u64 = 10_000;

/// What each network has answered; `None` while it has not.
type Answers = BTreeMap<NetworkName, Option<Result<Roundup, Problem>>>;

#[component]
pub fn CallButton(networks: Vec<NetworkName>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            look=Look::Primary
            icon=Icon::Send
            needs=Action::CallNetworks
            on_press=move || dialogs.open(call_dialog, networks.clone())
        >
            "Call the networks"
        </Button>
    }
}

fn call_dialog(networks: Vec<NetworkName>) -> impl IntoView {
    let sent = RwSignal::new(None::<NewCommand>);
    let answers = RwSignal::new(Answers::new());
    let (typed, network) = (RwSignal::new(None::<NewCommand>), RwSignal::new(String::new()));
    let mut options = vec![(String::new(), "All networks".to_owned())];
    options.extend(networks.iter().map(|it| (it.to_string(), it.to_string())));

    let on_submit = async move |fields: Fields| {
        let command = NewCommand { timeout_ms: Some(TIMEOUT_MS), ..command_in(&fields)? };
        let chosen = fields.optional("network")?.map_or_else(|| networks.clone(), |one| vec![one]);
        for network in chosen {
            answers.write().insert(network.clone(), None);
            let command = command.clone();
            spawn_local(async move {
                let path = format!("federation/commands?network={network}");
                let answer = api::post(&path, &command).await;
                answers.try_update(|all| all.insert(network, Some(answer)));
            });
        }
        sent.set(Some(command));
        Ok(())
    };
    let content = move || match sent.get() {
        Some(command) => roundup(command, answers).into_any(),
        None => {
            let (on_submit, options) = (on_submit.clone(), options.clone());
            view! {
                <Form submit="Send" on_submit>
                    <div class="field" on:change=follow(network)>
                        <Choice label="Network" name="network" options />
                    </div>
                    <CommandFields typed />
                    {reach(typed, network)}
                </Form>
            }
            .into_any()
        }
    };
    view! { <Dialog title="Call the networks">{content}</Dialog> }
}

fn roundup(command: NewCommand, answers: RwSignal<Answers>) -> impl IntoView {
    let replies = Signal::derive(move || {
        roundups(&answers.read()).flat_map(|it| &it.replies).cloned().collect()
    });
    let sent = command.instruction.to_string();
    let outcomes = move || answers.read().iter().map(outcome).collect_view();
    view! {
        <div class="form replies roundup">
            <p>"Sent " {name(sent)} "."</p>
            <ul aria-label="Networks" aria-live="polite">
                {outcomes}
            </ul>
            {move || unknown(&command.to, &answers.read())}
            {replies_table(replies, Position::Own(RwSignal::new(0)), true)}
        </div>
    }
}

fn roundups(answers: &Answers) -> impl Iterator<Item = &Roundup> {
    answers.values().flatten().flatten()
}

fn outcome((network, answer): (&NetworkName, &Option<Result<Roundup, Problem>>)) -> AnyView {
    let failed = |why: &str| (badge(Severity::Critical, "failed"), why.to_owned());
    let mut silent = Vec::new();
    let (state, said) = match answer {
        None => (standing(false, 0, 0), String::new()),
        Some(Err(problem)) => failed(&problem.detail),
        Some(Ok(Roundup { networks, missing, .. })) => {
            let own = missing.iter().filter(|it| it.network.is_some());
            silent.extend(own.filter_map(|it| it.agent.clone()));
            let NetworkOutcome { asked, answered: some, failure, .. } =
                networks.first().cloned().unwrap_or_default();
            match failure {
                Some(why) if some == 0 => failed(&why),
                // It may have agents that were never asked.
                Some(why) => (
                    badge(Severity::Warning, "partial"),
                    format!("{} {why}", answered(some, asked)),
                ),
                None if asked == 0 => (standing(true, 0, 0), String::new()),
                None => (standing(true, some, asked), answered(some, asked)),
            }
        }
    };
    view! {
        <li>
            {name(network)} {state} <span>{said}</span>
            {absent(Severity::Warning, "did not answer", &silent)}
        </li>
    }
    .into_any()
}

/// The names that no network has, once all are through. Only one that answered in full can say that it lacks them.
fn unknown(to: &Audience, answers: &Answers) -> Option<AnyView> {
    let (Audience::Agents(names), true) = (to, answers.values().all(Option::is_some)) else {
        return None;
    };
    let mut unknown: BTreeSet<&AgentName> = names.iter().collect();
    for Roundup { replies, missing, .. } in roundups(answers) {
        let silent = missing.iter().filter(|it| it.network.is_some()).map(|it| &it.agent);
        for known in replies.iter().map(|it| &it.reply.agent).chain(silent).flatten() {
            unknown.remove(known);
        }
    }
    let whole = roundups(answers).flat_map(|it| &it.networks).filter(|it| it.failure.is_none());
    let searched = words::list(whole.filter_map(|it| it.network.as_ref()));
    let unknown = Vec::from_iter(unknown.into_iter().filter(|_| !searched.is_empty()).cloned());
    absent(Severity::Warning, &format!("not found in {searched}"), &unknown)
}
