//! Each server's modes over the last hour, day or week, with what operators did to it.

use leptos::prelude::*;
use roost_model::{Band, Bands, Marker, Window};

use crate::api;
use crate::url::{self, PageState};
use crate::widgets::{Card, Lane, Loaded, Pin, Stretch, WindowSwitch, link, timeline};

#[component]
pub fn StateOverTime() -> impl IntoView {
    let state = PageState::current();
    let bands = api::query::<Bands>(move || {
        format!("bands?window={}", state.parsed("window").unwrap_or(Window::Hour))
    });
    view! {
        <Card title="State over time" aside=|| view! { <WindowSwitch default=Window::Hour /> }>
            <Loaded query=bands let:bands>
                {move || chart(bands.get())}
            </Loaded>
        </Card>
    }
}

/// A cloud that is younger than the window gets the whole width for the past that it has.
fn chart(Bands { from, to, servers, blackouts }: Bands) -> AnyView {
    let earliest = servers.iter().filter_map(|band| Some(band.periods.first()?.from)).min();
    let from = earliest.unwrap_or(from);
    let pin = |it: Marker| Pin {
        at: it.at,
        words: format!("{} ({})", it.summary, it.actor),
        href: url::event(it.event),
    };
    let lane = |Band { server, periods, markers }| {
        let unknown = blackouts.iter().map(|it| Stretch::unknown(it, from, to));
        Lane {
            label: link(&server),
            stretches: periods.into_iter().map(Stretch::from).chain(unknown).collect(),
            pins: markers.into_iter().map(pin).collect(),
        }
    };
    timeline(from, to, servers.into_iter().map(lane))
}
