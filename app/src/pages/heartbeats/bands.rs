//! Each server's modes over the last hour, day or week, with what operators did to it.

use leptos::prelude::*;
use roost_model::{Band, Bands, Marker, Period, Window};

use crate::api;
use crate::url::{self, PageState};
use crate::widgets::{Card, Lane, Loaded, Pin, Standing, Stretch, WindowSwitch, timeline};

#[component]
pub fn StateOverTime() -> impl IntoView {
    let state = PageState::current();
    let bands = api::query::<Bands>(move || {
        format!("bands?window={}", state.parsed("window").unwrap_or(Window::Hour))
    });
    view! {
        <Card title="State over time" aside=|| view! { <WindowSwitch default=Window::Hour /> }>
            <Loaded query=bands let:bands>
                {move || {
                    let Bands { from, to, servers } = bands.get();
                    timeline(from, to, servers.into_iter().map(lane))
                }}
            </Loaded>
        </Card>
    }
}

fn lane(Band { server, periods, markers }: Band) -> Lane {
    let stretch = |Period { mode, from, to }| Stretch {
        from,
        to,
        tone: mode.tone().as_str(),
        words: mode.word().into(),
    };
    let pin = |it: Marker| Pin {
        at: it.at,
        words: format!("{} ({})", it.summary, it.actor),
        href: url::event(it.event),
    };
    Lane {
        server,
        stretches: periods.into_iter().map(stretch).collect(),
        pins: markers.into_iter().map(pin).collect(),
    }
}
