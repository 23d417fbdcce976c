//! The callers that this site trusts.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{Page, Ranked, TrustedCaller};

use crate::actions::federation::{CallerActions, TrustButton};
use crate::api;
use crate::console::Console;
use crate::tables::{Listing, nothing};
use crate::widgets::{Card, Column, name, relative, tag};

#[component]
pub fn Callers() -> impl IntoView {
    let console = Console::current();
    let allowed = Memo::new(move |_| console.allow(Action::ManageCallers));
    let content = move || match allowed.get() {
        Ok(()) => untrack(listing).into_any(),
        Err(refusal) => view! { <p class="padded muted">{refusal.detail}</p> }.into_any(),
    };
    view! {
        <Card title="Trusted callers" aside=|| view! { <TrustButton /> }>
            {content}
        </Card>
    }
}

fn listing() -> impl IntoView {
    let callers = api::query::<Page<TrustedCaller>>(|| "callers?limit=1000".into());
    let columns = || {
        vec![
            Column::new("Name", |it: TrustedCaller| name(it.name)).ranked(|it| it.name.rank()),
            Column::new("Role", |it: TrustedCaller| tag(it.role.as_str()))
                .ranked(|it| it.role.rank()),
            Column::new("Public key", |it: TrustedCaller| name(it.public_key)).prose(),
            Column::new("Trusted", |it: TrustedCaller| relative(it.trusted_at))
                .ranked(|it| it.trusted_at.rank()),
            Column::new("By", |it: TrustedCaller| name(it.trusted_by))
                .ranked(|it| it.trusted_by.rank()),
            Column::stable("Actions", |caller| view! { <CallerActions caller /> }).actions(),
        ]
    };
    view! {
        <Listing
            label="Trusted callers"
            query=callers
            key={|it: &TrustedCaller| it.name.clone()}
            columns
            empty=nothing("This site trusts no caller, so it refuses every request from its brokers.")
        />
    }
}
