//! Lines from the selected agent to the servers that it would try next.

use leptos::ev;
use leptos::prelude::*;
use roost_model::Agent;
use web_sys::DomRect;

use crate::api::Query;
use crate::browser;
use crate::regroup::{Member, member_element};

/// Lines to any more of the list would only tangle.
const MOST: usize = 4;

#[derive(Clone, PartialEq)]
struct Line {
    /// The server's place on the failover list.
    place: usize,
    path: String,
    end: (f64, f64),
}

/// Lies over the picture. `moved` is read so that the lines follow whatever shifts their ends.
#[component]
pub fn Lines(agent: Query<Agent>, moved: Trigger) -> impl IntoView {
    let lines = RwSignal::new(Vec::new());
    browser::on_window(ev::resize, move |_| moved.notify());
    Effect::new(move || {
        moved.track();
        let agent = agent.with(Agent::clone);
        request_animation_frame(move || {
            _ = lines.try_set(agent.and_then(measure).unwrap_or_default())
        });
    });
    let draw = |Line { place, path, end: (x, y) }| {
        view! {
            <g>
                <path d=path />
                <circle cx=x cy=y r="9" />
                <text x=x y=y>
                    {place}
                </text>
            </g>
        }
    };
    view! {
        <svg class="lines" aria-hidden="true">
            {move || lines.get().into_iter().map(draw).collect_view()}
        </svg>
    }
}

fn measure(agent: Agent) -> Option<Vec<Line>> {
    let origin = browser::find(".topology")?.get_bounding_client_rect();
    let top_centre =
        |rect: DomRect| (rect.x() + rect.width() / 2.0 - origin.x(), rect.y() - origin.y());
    let (x, y) = top_centre(member_element(&Member::Agent(agent.name))?.get_bounding_client_rect());
    let line = |(server, place)| {
        let end = top_centre(member_element(&Member::Server(server))?.get_bounding_client_rect());
        let crest = y.min(end.1) - 36.0;
        let path = format!("M{x} {y}C{x} {crest} {0} {crest} {0} {1}", end.0, end.1);
        Some(Line { place, path, end })
    };
    let others = agent
        .failover_list
        .into_iter()
        .zip(1..)
        .filter(|(it, _)| Some(it) != agent.server.as_ref());
    Some(others.take(MOST).filter_map(line).collect())
}
