//! The selected agent's failover list, drawn in order: a numbered line from its mark to each server.

use leptos::prelude::*;
use roost_model::Agent;
use roost_picture::Rect;

use super::canvas::{Canvas, rect_of};
use crate::regroup::{Member, member_element};

#[derive(Clone, PartialEq)]
struct Line {
    /// The server's place on the failover list.
    place: usize,
    path: String,
    end: (i32, i32),
}

#[component]
pub fn Lines(canvas: Canvas, agent: Signal<Option<Agent>>) -> impl IntoView {
    let lines =
        Memo::new(move |_| agent.get().and_then(|it| measure(canvas, it)).unwrap_or_default());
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

fn measure(canvas: Canvas, agent: Agent) -> Option<Vec<Line>> {
    let top_centre = |rect: Rect| (rect.centre().0 as i32, rect.y as i32);
    let (x, y) = top_centre(canvas.spot_of(&agent.name)?.cell);
    let line = |(server, place)| {
        let (end_x, end_y) =
            top_centre(canvas.local(rect_of(&*member_element(&Member::Server(server))?)));
        let crest = y.min(end_y) - 30;
        let path = format!("M{x} {y}C{x} {} {end_x} {crest} {end_x} {end_y}", (y + crest) / 2);
        Some(Line { place, path, end: (end_x, end_y) })
    };
    Some(agent.failover_list.into_iter().zip(1..).filter_map(line).collect())
}
