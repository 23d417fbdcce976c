//! Adding and removing peers, ordering sites, and settling conflicts.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{
    Conflict, Outcome, Page, Peer, PeerName, PeerSpec, Problem, Secret, Site, SiteName, SiteOrder,
};

use super::fields::{headings, name_in, path_of, text};
use super::rename::rename_dialog;
use super::row_menu::confirm_deletion;
use crate::actions::original::Original;
use crate::api::{self, Query};
use crate::console::Console;
use crate::widgets::{Button, Fault, Field, Fields, FormDialog, Icon, Look, Menu};

/// In a form that offers the sites, so that ticking none can be told from not being asked.
pub const SITES_SHOWN: &str = "sites_shown";

#[component]
pub fn AddPeerButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            look=Look::Primary
            icon=Icon::Plus
            needs=Action::ManagePeers
            on_press=move || dialogs.open(peer_dialog, None)
        >
            "Add peer"
        </Button>
    }
}

#[component]
pub fn PeerActions(peer: Signal<Peer>) -> impl IntoView {
    let console = Console::current();
    let needs = Action::ManagePeers;
    let resynchronize = move || {
        let path = format!("peers/{}/resynchronize", peer.read().name);
        tell(console, async move { api::post(&path, &()).await });
    };
    view! {
        <span class="cluster">
            <Button needs on_press=resynchronize>
                "Resynchronize"
            </Button>
            <Menu compact=true label=format!("Actions for peer {}", peer.read_untracked().name)>
                <Button needs on_press=move || console.dialogs.open(peer_dialog, Some(peer.get()))>
                    "Edit…"
                </Button>
                <Button
                    look=Look::Danger
                    needs
                    on_press=move || console.dialogs.open(remove_dialog, peer.get())
                >
                    "Remove…"
                </Button>
            </Menu>
        </span>
    }
}

pub(super) fn peer_dialog(present: Option<Peer>) -> AnyView {
    let passing = &["site", "link", "through", "lag_ms", "last_error", "set_aside"];
    let original = Original::of("peers", present.as_ref(), passing);
    let is_new = present.is_none();
    let name = present.as_ref().map(|it| it.name.clone());
    let (title, submit) = headings("peer", name.as_ref());
    let url = text(present.as_ref().map(|it| &it.url));
    let others = text(present.map(|it| it.other_urls.join(" ")));
    let on_submit = async move |fields: Fields| {
        let name: PeerName = name_in(&fields)?;
        let others = fields.verbatim("other_urls");
        let spec = PeerSpec {
            url: fields.verbatim("url"),
            other_urls: others
                .split([' ', ','])
                .filter(|it| !it.is_empty())
                .map(Into::into)
                .collect(),
            token: fields.optional::<String>("token")?.map(Secret::from),
        };
        original.confirm().await?;
        api::put::<Peer>(&path_of("peers", &name, is_new), &spec).await?;
        Ok(format!("Pulling from {name}. For changes to go both ways, add this site there too."))
    };
    view! {
        <FormDialog title submit on_submit>
            <Field label="Name" name="name" value=text(name) required=true readonly=!is_new />
            <Field
                label="URL"
                name="url"
                value=url
                required=true
                hint="One of its servers, or a load balancer in front of them."
            />
            <Field
                label="Other URLs"
                name="other_urls"
                value=others
                placeholder="none"
                hint="Tried when the first does not answer."
            />
            <Field
                label="Token"
                name="token"
                kind="password"
                required=is_new
                placeholder=if is_new { "" } else { "unchanged, unless a URL is new" }
                hint="Made at that site: roost token create --role peer --name NAME"
            />
        </FormDialog>
    }
    .into_any()
}

fn remove_dialog(Peer { name, .. }: Peer) -> AnyView {
    let effect = "Its changes stop arriving, unless another peer passes them on. Changes that \
        have already arrived are kept. It can pull from this site until its token is revoked.";
    confirm_deletion("peers", name.as_str(), "Remove peer", effect.into())
}

#[component]
pub fn SiteActions(site: Signal<Site>, all: Query<Page<Site>>) -> impl IntoView {
    let console = Console::current();
    let name = move || site.read().name.clone();
    let order = move || {
        all.with(|page| Vec::from_iter(page.items.iter().map(|it| it.name.clone())))
            .unwrap_or_default()
    };
    let place = move || order().iter().position(|it| *it == name()).filter(|place| *place > 0);
    let possible = Signal::derive(move || {
        place().map(drop).ok_or_else(|| Problem::conflict(format!("{} is first already.", name())))
    });
    let move_up = move || {
        let (mut sites, Some(place)) = (order(), place()) else { return };
        sites.swap(place - 1, place);
        tell(console, async move { api::put("site-order", &SiteOrder { sites }).await });
    };
    let forget = |name: SiteName| {
        let effect = "For a site that is gone for good. It leaves this list at every site.";
        confirm_deletion("sites", name.as_str(), "Forget site", effect.into())
    };
    view! {
        <span class="cluster">
            <Button needs=Action::OrderSites possible on_press=move_up>
                "Move up"
            </Button>
            <Menu compact=true label=format!("Actions for site {}", untrack(name))>
                <Button
                    needs=Action::ManagePeers
                    on_press=move || console.dialogs.open(rename_dialog, ("site", name().to_string()))
                >
                    "Rename…"
                </Button>
                <Button
                    look=Look::Danger
                    needs=Action::ManagePeers
                    on_press=move || console.dialogs.open(forget, name())
                >
                    "Forget…"
                </Button>
            </Menu>
        </span>
    }
}

#[component]
pub fn ConflictActions(conflict: Signal<Conflict>) -> impl IntoView {
    let console = Console::current();
    let path = move || format!("conflicts/{}", conflict.read().id);
    let restore = move || {
        let path = format!("{}/restore", path());
        tell(console, async move { api::post(&path, &()).await });
    };
    let dismiss = move || {
        let path = path();
        tell(console, async move { api::delete(&path).await });
    };
    view! {
        <span class="cluster">
            <Button on_press=restore>"Restore"</Button>
            <Button look=Look::Quiet on_press=dismiss>
                "Dismiss"
            </Button>
        </span>
    }
}

fn tell(console: Console, change: impl Future<Output = Result<Outcome, Problem>> + 'static) {
    console.perform(async move { Ok(change.await?.summary) });
}

/// The sites that probe a monitor. With one site there is nothing to ask.
pub fn sites_field(present: Option<Vec<SiteName>>) -> AnyView {
    let sites = api::query::<Page<Site>>(|| "sites?limit=1000".into());
    let known = Memo::new(move |_| {
        sites
            .with(|page| Vec::from_iter(page.items.iter().map(|it| (it.name.clone(), it.here))))
            .unwrap_or_default()
    });
    let fault = Fault::of("sites");
    let hint = "If several sites do, the first in the order of sites sends the notifications.";
    let field = move || {
        let tick = |(name, here): (SiteName, bool)| {
            let checked = present.as_ref().map_or(here, |present| present.contains(&name));
            view! {
                <label>
                    <input type="checkbox" name="sites" value=name.to_string() checked=checked />
                    {name.to_string()}
                </label>
            }
        };
        (known.read().len() > 1).then(|| {
            view! {
                <fieldset class="field ticks">
                    <legend>"Probed at"</legend>
                    <input type="hidden" name=SITES_SHOWN />
                    <div class="cluster">{known.get().into_iter().map(tick).collect_view()}</div>
                    {fault.or_hint("hint-sites".into(), "Probed at", hint.into())}
                </fieldset>
            }
        })
    };
    field.into_any()
}
