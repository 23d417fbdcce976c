//! The sites that replicate with this one: how each link stands, who notifies, and what conflicted.

use leptos::prelude::*;
use roost_model::{
    Conflict, Contender, Page, Peer, PeerLink, Ranked, SetAside, Severity, Site, words,
};

use crate::actions::sites::{AddPeerButton, ConflictActions, PeerActions, SiteActions};
use crate::api;
use crate::tables::{Listing, nothing};
use crate::url::PageState;
use crate::widgets::{
    Card, Column, Empty, Icon, Notice, PageHeader, badge, muted, name, relative, sorted_page,
    span_ms, tag,
};

#[component]
pub fn SitesPage() -> impl IntoView {
    let state = PageState::current();
    let peers = api::polled::<Page<Peer>>(|| "peers?limit=1000".into());
    let sites = api::polled::<Page<Site>>(|| "sites?limit=1000".into());
    let conflicts =
        api::query::<Page<Conflict>>(move || sorted_page::<Conflict>("conflicts", state));
    let site_columns = move || {
        vec![
            Column::new("Site", |it: Site| {
                view! { <span class="cluster">{name(it.name)} {it.here.then(|| tag("this site"))}</span> }
            }).ranked(|it| it.name.rank()),
            Column::new("Last heard", |it: Site| match it.heard_at {
                Some(at) => relative(at),
                None => muted(if it.here { "now" } else { "not yet" }),
            }).ranked(|it| it.heard_at.rank()),
            Column::new("Shared monitors", |it: Site| {
                if it.notifying { badge(Severity::Ok, "notifies") } else { muted("stands by") }
            }).ranked(|it| it.notifying.rank())
            .prose(),
            Column::stable("Actions", move |site| view! { <SiteActions site all=sites /> })
                .actions(),
        ]
    };
    view! {
        <PageHeader
            title="Sites"
            about="Each site has its own database, and you can make changes at any site. Users, \
                monitors, rules, windows and saved searches are copied to every site."
        >
            <AddPeerButton />
        </PageHeader>
        {move || peers.with(|page| page.items.iter().filter_map(set_aside).collect_view())}
        <Card title="Peers">
            <Listing
                label="Peers"
                query=peers
                key={|it: &Peer| it.name.clone()}
                columns=peer_columns
                empty=no_peers
            />
        </Card>
        <Card title="Order of notifying" aside=|| muted("The first site heard from in the last 10 s notifies.")>
            <Listing
                label="Sites"
                query=sites
                key={|it: &Site| it.name.clone()}
                columns=site_columns
                empty=nothing("No site is known.")
            />
        </Card>
        <Card title="Conflicts">
            <Listing
                label="Conflicts"
                query=conflicts
                key={|it: &Conflict| it.id.clone()}
                columns=conflict_columns
                paged=true
                empty=nothing("None. When two sites change the same thing at once, the change \
                    that lost is kept here.")
            />
        </Card>
    }
}

fn peer_columns() -> Vec<Column<Peer>> {
    vec![
        Column::new("Name", |it: Peer| {
            (name(it.name), view! { <small>{it.through.unwrap_or(it.url)}</small> })
        })
        .ranked(|it| it.name.rank()),
        Column::new("Link", |it: Peer| {
            let tone = match it.link {
                PeerLink::Up => Severity::Ok,
                PeerLink::Connecting => Severity::Note,
                PeerLink::Down => Severity::Critical,
            };
            badge(tone, it.link.as_str())
        })
        .ranked(|it| it.link.rank()),
        Column::new("Lag", |it: Peer| match it.lag_ms {
            Some(..1_000) => "<1 s".into_any(),
            Some(lag) => span_ms(lag).into_any(),
            None => muted("unknown"),
        })
        .ranked(|it| it.lag_ms.rank())
        .numeric(),
        Column::new("Last error", |it: Peer| match it.last_error {
            Some(error) => (error.detail, view! { <small>{relative(error.at)}</small> }).into_any(),
            None => muted("none"),
        })
        .ranked(|it| it.last_error.as_ref().map(|error| error.at).rank())
        .prose(),
        Column::stable("Actions", |peer| view! { <PeerActions peer /> }).actions(),
    ]
}

fn conflict_columns() -> Vec<Column<Conflict>> {
    vec![
        Column::new("Object", |it: Conflict| (name(it.name), view! { <small>{it.kind}</small> }))
            .sorted_by("name"),
        Column::new("Field", |it: Conflict| {
            it.label.map_or_else(|| muted("all"), IntoAny::into_any)
        })
        .sorted_by("field"),
        Column::new("Kept", |it: Conflict| it.kept.map_or_else(|| "its deletion".into_any(), side))
            .sorted_by("kept.site")
            .prose(),
        Column::new("Lost", |it: Conflict| side(it.lost)).sorted_by("lost.site").prose(),
        Column::stable("Actions", |conflict| view! { <ConflictActions conflict /> }).actions(),
    ]
}

fn side(Contender { site, value, hint }: Contender) -> AnyView {
    (
        value.map_or_else(|| muted(hint.unwrap_or("an edit".into())), name),
        view! { <small>"from " {site.to_string()}</small> },
    )
        .into_any()
}

fn set_aside(peer: &Peer) -> Option<AnyView> {
    let item = |SetAside { at, id, reason }: SetAside| {
        view! { <li>{relative(at)} ": " {reason} {id.map(|id| (" ", muted(format!("(object {id})"))))}</li> }
    };
    let changes = words::count_is(peer.set_aside.len(), "malformed change");
    let lead = format!("From {}, {changes} set aside. Resynchronize to try again.", peer.name);
    let items = peer.set_aside.iter().take(10).cloned().map(item).collect_view();
    let notice = || {
        view! {
            <Notice tone=Severity::Warning>
                <p>{lead}</p>
                <ul>{items}</ul>
            </Notice>
        }
    };
    (!peer.set_aside.is_empty()).then(|| notice().into_any())
}

fn no_peers() -> impl IntoView {
    view! {
        <Empty icon=Icon::Globe title="This site stands alone">
            <p>
                "To replicate with another cloud, make a token there with "
                <code>"roost token create --role peer --name NAME"</code>
                " and add that cloud here. Then do the same the other way round."
            </p>
            <AddPeerButton />
        </Empty>
    }
}
