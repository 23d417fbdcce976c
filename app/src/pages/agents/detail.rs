//! One agent: where it is, its failover list, and how it came to be there.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{
    Agent, AgentName, LabelSource, Members, Mode, Move, Page, Server, ServerName, Severity, words,
};

use super::availability::LastDay;
use super::checks::Checks;
use super::host::Host;
use super::ledger::Ledger;
use super::why::Why;
use crate::actions::agents::remove_dialog;
use crate::actions::labels::labels_dialog;
use crate::api;
use crate::console::Console;
use crate::regroup::{MoveMenu, pin_dialog};
use crate::tables::timeline::Slice;
use crate::tables::{Listing, agents, moves, nothing};
use crate::url::PageState;
use crate::widgets::{
    Button, Card, Loaded, Look, Notice, PageHeader, badge, choice, fact, link, link_or, muted,
    name, relative, sorted_page, state_badge,
};

pub fn agent_page(name: AgentName) -> impl IntoView {
    let agent = api::query::<Agent>(move || format!("agents/{name}"));
    view! { <Loaded query=agent children=detail /> }
}

fn detail(agent: Signal<Agent>) -> impl IntoView {
    let console = Console::current();
    let dialogs = console.dialogs;
    let possible = Signal::derive(move || console.own_agent(&agent.read()));
    let state = PageState::current();
    let name = move || agent.read_untracked().name.clone();
    let servers = api::query::<Page<Server>>(|| "servers?limit=1000".into());
    let past = api::query::<Page<Move>>(move || {
        sorted_page::<Move>(&format!("moves?agent={}", name()), state)
    });
    let is_pinned = move || agent.read().is_group_pinned();
    let members = Members { agents: vec![name()], servers: Vec::new() };

    view! {
        <PageHeader
            title=name().to_string()
            named=true
            badges=move || agents::badges(&agent.read())
        >
            <Button needs=Action::EditAgents possible on_press=move || dialogs.open(labels_dialog, vec![name()])>
                "Labels…"
            </Button>
            <MoveMenu members possible />
            <Button needs=Action::EditAgents possible on_press=move || dialogs.open(pin_dialog, (vec![name()], !is_pinned(), None))>
                {move || if is_pinned() { "Unpin…" } else { "Pin…" }}
            </Button>
            <Button
                look=Look::Danger
                needs=Action::RemoveAgents
                on_press=move || dialogs.open(remove_dialog, (vec![name()], None))
            >
                "Remove…"
            </Button>
        </PageHeader>
        {move || conflict(&agent.read())}
        <Why agent=name() />
        <div class="columns">
            <Card title="Failover list">
                {move || servers.with(|page| failover_list(&agent.read(), &page.items))}
            </Card>
            <Card title="Details">{move || facts(agent.get())}</Card>
        </div>
        <Checks agent />
        <div class="columns">
            <Ledger agent=name() />
            <Host agent />
        </div>
        <LastDay agent=name() />
        <Card title="Moves">
            <Listing
                label="Moves"
                query=past
                key=moves::key
                columns=moves::columns
                paged=true
                empty=nothing("No move is on record.")
            />
        </Card>
        <Slice search=format!("agent:{}", name()) since=agent.read_untracked().enrolled_at />
    }
}

fn conflict(agent: &Agent) -> Option<AnyView> {
    let from =
        agent.conflict_address.as_ref().map(|it| format!(", from {it},")).unwrap_or_default();
    let text = format!(
        "A second process{from} has used this agent's identity: a machine was probably cloned with \
         the agent's data. That process is refused, and keeps its results until you start it with a \
         token and a --name of its own."
    );
    agent.conflict.then(|| {
        view! {
            <Notice tone=Severity::Critical>
                <p>{text}</p>
            </Notice>
        }
        .into_any()
    })
}

fn facts(agent: Agent) -> impl IntoView {
    let labels_from = |source: &LabelSource| {
        let labels = match agent.label_sources.values().any(|it| it == source) {
            true => agents::labels(&agent, |it| it == *source),
            false => muted("none"),
        };
        view! {
            <div class="wide">
                <dt>{format!("Labels {}", agents::origin(*source).to_lowercase())}</dt>
                <dd>{labels}</dd>
            </div>
        }
    };
    let removal = agent
        .ephemeral_ms
        .map(|ms| fact("Removed", format!("when gone for {}", words::exact_span(ms))));
    view! {
        <dl class="facts">
            {fact("Connected to", link_or(agent.server.as_ref(), "none"))}
            {fact("Primary", link_or(agent.primary(), "none"))}
            {fact("Group", agents::group(&agent))}
            {fact("Dials from", agent.address.as_ref().map_or_else(|| muted("unknown"), name))}
            {fact("Version", agent.version.clone())} {fact("Enrolled", relative(agent.enrolled_at))}
            {removal}
            {LabelSource::ALL.iter().map(labels_from).collect_view()}
        </dl>
    }
}

/// The servers that `agent` tries, in order, each with what stands in its way.
pub fn failover_list(agent: &Agent, servers: &[Server]) -> AnyView {
    let entry = |(candidate, place): (&ServerName, usize)| {
        let server = servers.iter().find(|server| server.name == *candidate);
        let is_here = agent.server.as_ref() == Some(candidate);
        let out = server.filter(|it| it.mode != Mode::Normal).map(|it| state_badge(it.mode, None));
        let failure = agent.unreachable.iter().find(|it| it.server == *candidate);
        view! {
            <li aria-current=is_here.then_some("true")>
                <span class="place">{place}</span>
                <div>
                    {link(candidate)}
                    <small>
                        {choice(place)}
                        {server
                            .and_then(|it| it.group.as_ref())
                            .map(|group| format!(", in {group}"))}
                        {failure.map(|it| format!("; {}: {}", it.endpoint.dialled(), it.error))}
                    </small>
                </div>
                {is_here.then(|| badge(Severity::Ok, "connected"))}
                {failure.map(|_| badge(Severity::Warning, "unreachable"))}
                {out}
            </li>
        }
    };
    view! {
        <ol class="failover-list" aria-label="Failover list">
            {agent.failover_list.iter().zip(1..).map(entry).collect_view()}
        </ol>
    }
    .into_any()
}
