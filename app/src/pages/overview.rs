//! The overview: the answer first, then what needs attention, then counts, then tables.

use leptos::prelude::*;
use roost_model::{
    AgentCounts, AgentState, Connections, Detection, Finding, Mode, Overview, Page, Ranked,
    Resilience, Server, ServerCounts, Severity, words,
};

use super::checks::{ChecksTile, DatabaseTile};
use crate::actions::agents::NoAgents;
use crate::console::Console;
use crate::pages::heartbeats::StateOverTime;
use crate::tables::events::History;
use crate::tables::{Listing, nothing, servers};
use crate::widgets::{
    BadgeState, Card, Column, Icon, Loaded, Meter, Part, breakdown, link_or, localized, more,
    number, server_badges,
};
use crate::{api, url};

#[component]
pub fn OverviewPage() -> impl IntoView {
    let overview = api::query::<Overview>(|| "overview".into());
    let all_servers = api::query::<Page<Server>>(|| "servers?limit=1000".into());
    let has_no_agents =
        Memo::new(move |_| overview.with(|it| it.agents) == Some(AgentCounts::default()));
    let columns = || {
        vec![
            Column::new("Name", servers::identity).ranked(|it| it.name.rank()).usually_ascending(),
            Column::new("Mode", |it: Server| server_badges(&it)).ranked(|it| it.mode.rank()),
            Column::new("Group", |it: Server| link_or(it.group.as_ref(), "none"))
                .ranked(|it| it.group.rank()),
            Column::new("Agents", servers::connected).ranked(|it| it.agent_count.rank()).numeric(),
        ]
    };

    view! {
        <Loaded query=overview let:overview>
            {move || verdict(overview.get())}
            <div class="tiles">
                {move || server_tile(overview.read().servers)}
                {move || overview.with(|it| agent_tile(it.agents, it.group_count))} <ChecksTile />
                <MasterTile /> {move || connection_tile(overview.read().connections)}
                <DatabaseTile />
                {move || overview.with(|it| prospects(it.resilience.clone(), it.detection))}
            </div>
        </Loaded>
        <Show when=move || has_no_agents.get()>
            <div class="card">
                <NoAgents />
            </div>
        </Show>
        <div class="columns">
            <div class="stack">
                <Card title="Servers" aside=|| more("Topology", "/topology")>
                    <Listing
                        label="Servers"
                        query=all_servers
                        key={|it: &Server| it.name.clone()}
                        columns
                        empty=nothing("No server has joined.")
                    />
                </Card>
                <StateOverTime />
            </div>
            <History title="Latest events" search=String::new() limit=6 />
        </div>
    }
}

pub(super) fn verdict(Overview { severity, headline, findings, .. }: Overview) -> impl IntoView {
    let now = Console::current().now();
    let finding = |Finding { severity, text, link }| {
        view! {
            <li data-tone=severity
                .as_str()>
                {Icon::of(severity).view()} <p>
                    <span class="unseen">{format!("{severity}: ")}</span>
                    {localized(&text, now)}
                </p> {link.map(|href| more("Show", href))}
            </li>
        }
    };
    view! {
        <section class="card verdict" aria-label="Health">
            <div data-tone=severity.as_str()>{Icon::of(severity).view()} <h1>{localized(&headline, now)}</h1></div>
            <ul aria-label="Needs attention" hidden=findings.is_empty()>
                {findings.clone().into_iter().map(finding).collect_view()}
            </ul>
        </section>
    }
}

pub(super) fn tile(
    title: &'static str,
    href: &'static str,
    figure: String,
    unit: String,
    detail: AnyView,
) -> AnyView {
    view! {
        <section class="card tile" aria-label=title>
            <h2>
                <a href=href>{title}</a>
            </h2>
            <p class="figure">{figure} " " <small>{unit}</small></p>
            {detail}
        </section>
    }
    .into_any()
}

pub(super) fn server_tile(ServerCounts { normal, maintenance, down }: ServerCounts) -> AnyView {
    let parts = [(Mode::Normal, normal), (Mode::Maintenance, maintenance), (Mode::Down, down)]
        .map(|(mode, count)| Part { word: mode.word(), count, tone: mode.tone(), href: None });
    let unit = format!("of {} normal", normal + maintenance + down);
    tile("Servers", "/servers", number(normal), unit, breakdown(parts))
}

pub(super) fn agent_tile(
    AgentCounts { home, away, searching, down }: AgentCounts,
    groups: usize,
) -> AnyView {
    let counts = [home, away, searching, down];
    let parts = AgentState::ALL.iter().zip(counts).map(|(state, count)| Part {
        word: state.word(),
        count,
        tone: state.tone(),
        href: Some(url::agents(format_args!("state:{state}"))),
    });
    let mut unit = format!("of {} connected", number(counts.iter().sum()));
    if groups > 0 {
        unit += &format!(", in {}", words::count(groups, "group"));
    }
    tile("Agents", "/agents", number(home + away), unit, breakdown(parts))
}

fn prospects(
    Resilience { servers, can_fail, limit, worst_loss }: Resilience,
    detection: Detection,
) -> AnyView {
    let worst = worst_loss.map(|loss| {
        view! {
            <div>
                <h2>
                    <a href=url::what_if(&loss.server)>"The loss that hurts most"</a>
                </h2>
                <p class="figure">{loss.server.to_string()}</p>
                <p class="note">{loss.summary}</p>
            </div>
        }
    });
    view! {
        <section class="card tile prospects" aria-label="If servers fail">
            <div>
                <h2>
                    <a href=url::what_if("")>"Servers that can fail"</a>
                </h2>
                <p class="figure">{can_fail} " " <small>{format!("of {servers}, at once")}</small></p>
                <p class="note">{limit}</p>
                <p class="note">{detection.to_string()}</p>
            </div>
            {worst}
        </section>
    }
    .into_any()
}

#[component]
fn MasterTile() -> impl IntoView {
    let status = Console::current().feed.status;
    let lease = Memo::new(move |_| status.with(|it| (it.master.clone(), it.epoch)));
    move || {
        let (master, epoch) = lease.get();
        let (figure, note) = match master {
            Some(name) => (name.to_string(), "Raises alerts and sends notifications."),
            None => ("None".to_owned(), "No server holds the lease."),
        };
        tile(
            "Master",
            "/master-state",
            figure,
            format!("epoch {epoch}"),
            view! { <p class="note">{note}</p> }.into_any(),
        )
    }
}

fn connection_tile(Connections { open, cap, limit }: Connections) -> AnyView {
    let (unit, note) = match limit {
        Some(limit) => {
            (format!("of the database's {limit}"), format!("The servers open at most {cap}."))
        }
        None => (format!("of at most {cap}"), "SQLite sets no limit of its own.".to_owned()),
    };
    let tone =
        if limit.is_some_and(|limit| cap > limit) { Severity::Warning } else { Severity::Note };
    let detail = view! {
        <div class="breakdown">
            <Meter
                label="Database connections"
                value=u64::from(open)
                limit=u64::from(limit.unwrap_or(cap))
                tone
            />
            <p class="note">{note}</p>
        </div>
    };
    tile("Database connections", "/heartbeats", open.to_string(), unit, detail.into_any())
}
