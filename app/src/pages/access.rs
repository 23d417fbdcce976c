//! Who may come in: users, one-time links and tokens.

use leptos::prelude::*;
use roost_model::{Page, PendingInvitation, Ranked, Severity, Time, Token, User, words};

use super::authority::AuthorityCards;
use crate::actions::access::{
    InviteButton, NewTokenButton, RevokeButton, RevokeLinkButton, UserActions, links_are_possible,
};
use crate::api;
use crate::console::Console;
use crate::tables::{Listing, nothing};
use crate::url::PageState;
use crate::widgets::{
    Card, Column, PageHeader, badge, link_or, muted, name, relative, sorted_page, tag,
};

fn last_use(at: Option<Time>, from: Option<String>) -> AnyView {
    match at.zip(from) {
        Some((at, from)) => (relative(at), view! { <small>"from " {from}</small> }).into_any(),
        None => muted("not yet"),
    }
}

#[component]
pub fn UsersPage() -> impl IntoView {
    let state = PageState::current();
    let users = api::query::<Page<User>>(move || sorted_page::<User>("users", state));
    let links = links_are_possible();
    let columns =
        move || {
            vec![
            Column::new("Name", |it: User| {
                let is_own = Console::current().caller.read().user == Some(it.id);
                view! { <span class="cluster">{name(it.name)} {is_own.then(|| tag("you"))}</span> }
            }).sorted_by("name").usually_ascending(),
            Column::new("Role", |it: User| it.role.within(it.groups.as_deref())).sorted_by("role"),
            Column::new("Signs in with", |it: User| match it.issuer {
                Some(issuer) => view! { <span title=issuer>"single sign-on"</span> }.into_any(),
                None => "a password".into_any(),
            })
            .sorted_by("issuer")
            .prose(),
            Column::new("State", |it: User| match it.disabled {
                true => badge(Severity::Warning, "disabled"),
                false => badge(Severity::Ok, "enabled"),
            }).sorted_by("disabled")
            .prose(),
            Column::new("Last used", |it: User| last_use(it.last_used_at, it.last_used_from))
                .sorted_by("last_used_at"),
            Column::stable("Actions", move |user| view! { <UserActions user links /> }).actions(),
        ]
        };
    view! {
        <PageHeader title="Users" about="People who can sign in. New users join by an invitation or by single sign-on.">
            <InviteButton possible=links />
        </PageHeader>
        <div class="card">
            <Listing
                label="Users"
                query=users
                key={|it: &User| it.name.clone()}
                columns
                paged=true
                empty=nothing("There is no user yet. Press “Invite user” to add the first.")
            />
        </div>
        <PendingLinks />
    }
}

#[component]
fn PendingLinks() -> impl IntoView {
    let links = api::query::<Page<PendingInvitation>>(|| "invitations?limit=1000".into());
    let columns = || {
        vec![
            Column::new("For", |it: PendingInvitation| {
                it.invitation.name.map_or_else(|| muted("whoever holds it"), name)
            })
            .ranked(|it| it.invitation.name.rank()),
            Column::new("Purpose", |it: PendingInvitation| match it.invitation.resets_password {
                true => badge(Severity::Warning, "password reset"),
                false => {
                    format!("new {}", it.invitation.role.within(it.invitation.groups.as_deref()))
                        .into_any()
                }
            })
            .ranked(|it| (!it.invitation.resets_password).then_some(it.invitation.role).rank())
            .prose(),
            Column::new("Made", |it: PendingInvitation| {
                (relative(it.created_at), view! { <small>"by " {it.created_by}</small> })
            })
            .ranked(|it| it.created_at.rank()),
            Column::new("Expires", |it: PendingInvitation| relative(it.invitation.expires_at))
                .ranked(|it| it.invitation.expires_at.rank()),
            Column::stable("Actions", |link| view! { <RevokeLinkButton link /> }).actions(),
        ]
    };
    view! {
        <Card title="Pending links">
            <Listing
                label="Pending links"
                query=links
                key={|it: &PendingInvitation| it.id}
                columns
                empty=nothing("No invitation or password reset is waiting to be used.")
            />
        </Card>
    }
}

/// What a token gives the agents that enrol with it, besides a group.
fn enrolment(token: Token) -> AnyView {
    let labels = token.labels.iter().map(|(key, value)| format!("{key}={value}"));
    let removal = token.ephemeral_ms.map(|ms| format!("ephemeral, {}", words::exact_span(ms)));
    let terms =
        labels.chain(removal).chain(token.reclaims_names.then(|| "reclaim names".to_owned()));
    view! { <span class="cluster labels">{terms.map(tag).collect_view()}</span> }.into_any()
}

#[component]
pub fn TokensPage() -> impl IntoView {
    let state = PageState::current();
    let tokens = api::query::<Page<Token>>(move || sorted_page::<Token>("tokens", state));
    let columns = || {
        vec![
            Column::new("Name", |it: Token| name(it.name)).sorted_by("name"),
            Column::new("Role", |it: Token| {
                let limit = match it.limited_to {
                    _ if it.suspended => Some(badge(Severity::Warning, "suspended")),
                    role => role.map(|role| {
                        badge(
                            Severity::Warning,
                            format!("limited to {}", role.within(it.groups.as_deref())),
                        )
                    }),
                };
                let groups = it.groups.as_deref().filter(|_| it.limited_to.is_none());
                let role = it.role.within(groups);
                view! { <span class="cluster">{role} {limit}</span> }
            })
            .sorted_by("role"),
            Column::new("Owner", |it: Token| {
                let parent = it
                    .parent
                    .map(|it| view! { <small>{format!("ends with the token {it}")}</small> });
                (it.owner.map_or_else(|| muted("the cloud"), name), parent)
            })
            .sorted_by("owner"),
            Column::new("Group", |it: Token| link_or(it.group.as_ref(), "none")).sorted_by("group"),
            Column::new("Its agents", enrolment).prose(),
            Column::new("Made", |it: Token| {
                (relative(it.created_at), view! { <small>"by " {it.created_by}</small> })
            })
            .sorted_by("created_at"),
            Column::new("Last used", |it: Token| last_use(it.last_used_at, it.last_used_from))
                .sorted_by("last_used_at"),
            Column::new("Expires", |it: Token| match it.expires_at {
                Some(end) if end <= Console::current().now() => badge(Severity::Warning, "expired"),
                Some(end) => relative(end),
                None => muted("never"),
            })
            .sorted_by("expires_at")
            .prose(),
            Column::stable("Actions", |token| view! { <RevokeButton token /> }).actions(),
        ]
    };
    view! {
        <PageHeader title="Tokens" about="Secrets for scripts, for other sites, and for agents to enrol with.">
            <NewTokenButton />
        </PageHeader>
        <div class="card">
            <Listing
                label="Tokens"
                query=tokens
                key={|it: &Token| it.id}
                columns
                paged=true
                empty=nothing("There is no token yet. Make one here, or run roost token create.")
            />
        </div>
        <AuthorityCards />
    }
}
