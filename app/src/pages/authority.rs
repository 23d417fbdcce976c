//! The cloud's certificate authority, and who has yet to follow its rotation. It stands on the page of tokens.

use leptos::prelude::*;
use roost_model::{AgentBehind, Authorities, Fingerprint, Page, Severity, Sortable, Time, Token};

use crate::actions::access::RevokeButton;
use crate::actions::authority::rotation_steps;
use crate::api;
use crate::tables::{Listing, nothing};
use crate::url::PageState;
use crate::widgets::{
    Card, Column, Loaded, PAGE, Sort, aged_badge, fact, link, muted, name, relative,
};

const AGENTS: &str = "Agents that have not learned the new authority";
const TOKENS: &str = "Made under an earlier authority";

#[component]
pub fn AuthorityCards() -> impl IntoView {
    let authorities = api::query::<Authorities>(|| "authority".into());
    let has_agents = Memo::new(move |_| authorities.with(|it| it.agents_behind > 0) == Some(true));
    let has_tokens = Memo::new(move |_| authorities.with(|it| it.tokens_behind > 0) == Some(true));
    let aside =
        || view! { <a href="/api/v1/authority" download="roost-authority.json">"Export"</a> };
    view! {
        <Card title="Certificate authority" aside>
            <Loaded query=authorities children=overview />
        </Card>
        <Show when=move || has_agents.get()>
            <AgentsBehind />
        </Show>
        <Show when=move || has_tokens.get()>
            <TokensBehind />
        </Show>
    }
}

fn overview(authorities: Signal<Authorities>) -> AnyView {
    let facts = move || {
        let Authorities { current, next, retired, .. } = authorities.get();
        let mut facts = vec![describe("Current", &current.fingerprint, current.since)];
        facts.extend(next.map(|next| describe("Next", &next.fingerprint, next.since)));
        for it in retired {
            facts.push(describe("Retired", &it.fingerprint, Some(it.retired_at)));
        }
        facts
    };
    let download = move || {
        let pem = authorities.read().bundle().replace(' ', "%20").replace('\n', "%0A");
        format!("data:application/x-pem-file,{pem}")
    };
    view! {
        <p class="padded">{move || authorities.read().summary()}</p>
        <dl class="facts">{facts}</dl>
        <div class="padded cluster">
            {rotation_steps(authorities)}
            <a class="button" href=download download="roost-authority.pem">"Download certificates"</a>
        </div>
    }
    .into_any()
}

fn describe(part: &'static str, fingerprint: &Fingerprint, since: Option<Time>) -> AnyView {
    let short = name(format!("{fingerprint:.12}…"));
    let since = since.map(|since| view! { " " <small>{relative(since)}</small> });
    let whole = fingerprint.to_string();
    fact(part, view! { <span title=whole>{short}</span> {since} }.into_any())
}

#[component]
fn AgentsBehind() -> impl IntoView {
    let sort = Sort::of_table(PageState::current(), AGENTS);
    let agents = api::query::<Page<AgentBehind>>(move || {
        sort.applied_to(&format!("authority/agents?limit={PAGE}"), AgentBehind::KEYS)
    });
    let columns = || {
        vec![
            Column::new("Name", |it: AgentBehind| link(&it.name)).sorted_by("name"),
            Column::new("Version", |it: AgentBehind| it.version).sorted_by("version"),
            Column::new("Link", |it: AgentBehind| match it.connected {
                true => aged_badge(Severity::Ok, "connected", Some(it.since)),
                false => aged_badge(Severity::Warning, "disconnected", Some(it.since)),
            })
            .sorted_by("since")
            .prose(),
            Column::new("What to do", |it: AgentBehind| it.remedy).prose(),
        ]
    };
    let aside = move || move || agents.with(|page| cut_short(page.total)).flatten();
    view! {
        <Card title=AGENTS aside>
            <Listing
                label=AGENTS
                query=agents
                key={|it: &AgentBehind| it.name.clone()}
                columns
                empty=nothing("Every agent has learned it.")
            />
        </Card>
    }
}

#[component]
fn TokensBehind() -> impl IntoView {
    let sort = Sort::of_table(PageState::current(), TOKENS);
    let tokens = api::query::<Page<Token>>(move || {
        sort.applied_to(&format!("authority/tokens?limit={PAGE}"), Token::KEYS)
    });
    let columns = || {
        vec![
            Column::new("Name", |it: Token| name(it.name)).sorted_by("name"),
            Column::new("Role", |it: Token| it.role.as_str()).sorted_by("role"),
            Column::new("Made", |it: Token| relative(it.created_at)).sorted_by("created_at"),
            Column::stable("Actions", |token| view! { <RevokeButton token /> }).actions(),
        ]
    };
    let aside = move || move || tokens.with(|page| cut_short(page.total)).flatten();
    view! {
        <Card title=TOKENS aside>
            <Listing
                label=TOKENS
                query=tokens
                key={|it: &Token| it.id}
                columns
                empty=nothing("Every token names the current authority.")
            />
        </Card>
    }
}

/// Says so, if a list of this length is not shown whole.
fn cut_short(total: usize) -> Option<AnyView> {
    (total > PAGE).then(|| muted(format!("the first {PAGE} of {total}; the export has all")))
}
