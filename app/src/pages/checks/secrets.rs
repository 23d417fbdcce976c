//! The named secrets that checks use.

use leptos::prelude::*;
use roost_model::secrets::NamedSecret;
use roost_model::{Page, Ranked};

use crate::actions::secrets::{NewSecretButton, SecretActions};
use crate::api;
use crate::tables::{Listing, nothing};
use crate::widgets::{Card, Column, link, muted, name, relative};

#[component]
pub fn Secrets() -> impl IntoView {
    let secrets = api::query::<Page<NamedSecret>>(|| "secrets?limit=1000".into());
    let columns = || {
        vec![
            Column::new("Name", |it: NamedSecret| name(it.name)).ranked(|it| it.name.rank()),
            Column::new("Used by", |it: NamedSecret| match &it.used_by[..] {
                [] if it.destinations.is_empty() => muted("no check"),
                checks => {
                    view! { <span class="cluster">{checks.iter().map(link).collect_view()} {it.destinations.iter().map(name).collect_view()}</span> }
                        .into_any()
                }
            })
            .ranked(|it| it.used_by.len().rank())
            .prose(),
            Column::new("Set", |it: NamedSecret| relative(it.changed_at))
                .ranked(|it| it.changed_at.rank()),
            Column::new("By", |it: NamedSecret| name(it.changed_by))
                .ranked(|it| it.changed_by.rank()),
            Column::stable("Actions", |secret| view! { <SecretActions secret /> }).actions(),
        ]
    };
    let empty = nothing(
        "None yet. A secret is a password or a key that a check uses as ${secret:NAME}, in its URL, \
         a header or a plugin's argument. Nobody can read it back.",
    );
    view! {
        <Card title="Secrets" aside=NewSecretButton>
            <Listing label="Secrets" query=secrets key={|it: &NamedSecret| it.name.clone()} columns empty />
        </Card>
    }
}
