//! Sending a command to other sites. Each network is a request of its own, so none waits for another.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::action::Action;
use roost_model::{
    AgentName, Audience, CarriedReply, NetworkName, NewCommand, Problem, Roundup, Severity,
};

use crate::actions::commands::form::{CommandFields, command_in};
use crate::actions::commands::progress::{SHOWN, absent};
use crate::actions::fields::text;
use crate::api;
use crate::console::Console;
use crate::tables::checks::output;
use crate::widgets::{
    Button, Choice, Column, Dialog, Fields, Form, Icon, Look, Table, badge, name, number, span_ms,
    state_badge,
};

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
            needs=Action::SendCommands
            on_press=move || dialogs.open(call_dialog, networks.clone())
        >
            "Call the networks"
        </Button>
    }
}

fn call_dialog(networks: Vec<NetworkName>) -> impl IntoView {
    let sent = RwSignal::new(None::<NewCommand>);
    let answers = RwSignal::new(Answers::new());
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
                    <Choice label="Network" name="network" options />
                    <CommandFields />
                </Form>
            }
            .into_any()
        }
    };
    view! { <Dialog title="Call the networks">{content}</Dialog> }
}

fn roundup(command: NewCommand, answers: RwSignal<Answers>) -> impl IntoView {
    let replies = Memo::new(move |_| {
        let answers = answers.read();
        let mut replies: Vec<_> = roundups(&answers).flat_map(|it| &it.replies).collect();
        replies.sort_by_key(|it| Reverse(it.reply.observation.status));
        (replies.len(), replies.into_iter().take(SHOWN).cloned().collect::<Vec<_>>())
    });
    let columns = vec![
        Column::new("Network", |it: CarriedReply| name(text(it.network))),
        Column::new("From", |it: CarriedReply| name(it.reply.responder())),
        Column::new("Status", |it: CarriedReply| state_badge(it.reply.observation.status, None)),
        Column::new("Output", |it: CarriedReply| output(it.reply.observation.output)).prose(),
        Column::new("Through", |it: CarriedReply| {
            name(format!("{}, {}", text(it.broker), it.reply.server))
        }),
        Column::new("In", |it: CarriedReply| span_ms(it.reply.latency_ms)).numeric(),
    ];
    let sent = command.instruction.to_string();
    let outcomes = move || answers.read().iter().map(outcome).collect_view();
    let unknown = move || {
        let agents = unknown(&command.to, &answers.read());
        absent(Severity::Warning, "not found in any network that answered", &agents)
    };
    view! {
        <div class="form replies roundup">
            <p>"Sent " {name(sent)} "."</p>
            <ul aria-label="Networks" aria-live="polite">
                {outcomes}
            </ul>
            {unknown}
            <p hidden=move || replies.read().0 <= SHOWN>
                {format!("The worst {SHOWN} replies are listed.")}
            </p>
            <Table
                label="Replies"
                rows=move || replies.get().1
                key={|it: &CarriedReply| format!("{}/{}", text(it.network.as_ref()), it.reply.responder())}
                columns
            />
        </div>
    }
}

fn roundups(answers: &Answers) -> impl Iterator<Item = &Roundup> {
    answers.values().flatten().flatten()
}

fn outcome((network, answer): (&NetworkName, &Option<Result<Roundup, Problem>>)) -> AnyView {
    let (mut silent, mut said) = (Vec::new(), Vec::new());
    let (tone, word) = match answer {
        None => (Severity::Note, "waiting"),
        Some(Err(problem)) => {
            said.push(problem.detail.clone());
            (Severity::Critical, "failed")
        }
        Some(Ok(Roundup { networks, replies, missing, .. })) => {
            let own = || missing.iter().filter(|it| it.network.is_some());
            silent.extend(own().filter_map(|it| it.agent.clone()));
            for it in networks {
                if it.asked > 0 || it.failure.is_none() {
                    let (some, all) = (number(it.answered), number(it.asked));
                    said.push(format!("{some} of {all} answered in {}.", span_ms(it.elapsed_ms)));
                }
                said.extend(it.failure.clone());
            }
            match own().next() {
                None => (Severity::Ok, "complete"),
                Some(_) if replies.is_empty() => (Severity::Critical, "failed"),
                Some(_) => (Severity::Warning, "partial"),
            }
        }
    };
    view! {
        <li>
            {name(network)} {badge(tone, word)} <span>{said.join(" ")}</span>
            {absent(Severity::Warning, "did not answer", &silent)}
        </li>
    }
    .into_any()
}

/// The names that no network has, once all have answered.
fn unknown(to: &Audience, answers: &Answers) -> Vec<AgentName> {
    let (Audience::Agents(names), true) = (to, answers.values().all(Option::is_some)) else {
        return Vec::new();
    };
    let mut unknown: BTreeSet<_> = names.iter().collect();
    for Roundup { replies, missing, .. } in roundups(answers) {
        let silent = missing.iter().filter(|it| it.network.is_some()).map(|it| &it.agent);
        for known in replies.iter().map(|it| &it.reply.agent).chain(silent).flatten() {
            unknown.remove(known);
        }
    }
    unknown.into_iter().cloned().collect()
}
