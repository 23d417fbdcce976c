//! The federation: the networks that this server calls, and the callers that this site trusts.

mod callers;
mod network;
mod search;

use leptos::prelude::*;
use roost_model::{Federation, NetworkName, Severity};

use self::callers::Callers;
use self::network::NetworkCard;
use self::search::AgentSearch;
use crate::actions::commands::progress::notice;
use crate::actions::federation::CallButton;
use crate::api;
use crate::widgets::{Card, Command, Empty, Icon, Loaded, PageHeader};

#[component]
pub fn FederationPage() -> impl IntoView {
    let federation = api::polled::<Federation>(|| "federation".into());
    let networks =
        Memo::new(move |_| federation.with(|it| it.networks.clone()).unwrap_or_default());
    let call = move || {
        let networks = networks.get();
        (!networks.is_empty()).then(|| view! { <CallButton networks /> })
    };
    let content = move |federation: Signal<Federation>| {
        move || match networks.get() {
            none if none.is_empty() => no_networks().into_any(),
            networks => untrack(|| called(networks, federation)).into_any(),
        }
    };
    view! {
        <PageHeader
            title="Federation"
            about="Search and command other sites through NATS and their brokers. Requests carry \
                your name, and never have more rights than your role."
        >
            {call}
        </PageHeader>
        <Loaded query=federation children=content />
        <Callers />
    }
}

fn called(networks: Vec<NetworkName>, federation: Signal<Federation>) -> impl IntoView + use<> {
    // Only the browser asks the networks, so that a slow one does not hold up the first paint.
    let is_live = RwSignal::new(false);
    Effect::new(move || is_live.set(true));
    let card = |network: &NetworkName| view! { <NetworkCard network=network.clone() is_live /> };
    let cards = networks.iter().map(card).collect_view();
    let cut_off = move || {
        let text = "This server has no connection to NATS, and keeps trying. The rest of Roost \
            is not affected.";
        (!federation.read().connected).then(|| notice(Severity::Critical, text.into_any()))
    };
    let key = Memo::new(move |_| federation.get().public_key);
    view! {
        {cut_off}
        <AgentSearch networks is_live />
        <div class="columns">{cards}</div>
        <Card title="This server's key">
            <div class="padded own-key">
                <p class="muted">"A site answers once one of its admins has trusted it as a caller."</p>
                {move || key.get().map(|key| view! { <Command text=key.to_string() /> })}
            </div>
        </Card>
    }
}

fn no_networks() -> impl IntoView {
    view! {
        <div class="card">
            <Empty icon=Icon::Hub title="Federation is not set up on this server">
                <p>"Make a key, and have each site trust what this prints:"</p>
                <Command text="roost key create caller.key" />
                <p>"Run a broker at each site:"</p>
                <Command text="roost broker --network tokyo --nats URL --server URL --token TOKEN" />
                <p>"Then start this server with:"</p>
                <Command text="--networks london,tokyo --nats URL --key caller.key" />
            </Empty>
        </div>
    }
}
