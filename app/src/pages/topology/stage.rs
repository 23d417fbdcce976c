//! The picture on the page: the cards, the canvas over them, and the controls of the zoom.

use leptos::prelude::*;
use roost_model::GroupName;

use super::canvas::Canvas;
use super::cards::Boxes;
use super::colours::samples;
use super::pointer::Pointer;
use super::what_if::WhatIf;
use crate::browser;
use crate::regroup::DropTarget;
use crate::widgets::{Icon, Keyed};

const ZOOM_STEP: f32 = 2.0;

#[component]
pub fn Viewport(canvas: Canvas, what_if: Option<WhatIf>) -> impl IntoView {
    // A sample's colour changes by a transition, whose end tells of a new theme or of a page that is not live.
    view! {
        <div
            class="viewport"
            node_ref=canvas.viewport
            on:scroll=move |_| canvas.redraw()
            on:transitionend=move |_| canvas.redraw()
        >
            <div class="over-the-stage">
                <canvas node_ref=canvas.element aria-hidden="true" />
                {samples()}
            </div>
            <div class="stage">
                <Boxes canvas what_if />
            </div>
        </div>
    }
}

/// Every group as a place to drop on, while zooming hides some of their boxes.
#[component]
pub fn DropTargets(canvas: Canvas) -> impl IntoView {
    let names =
        move || canvas.source.groups.get().into_iter().map(|it| it.name).collect::<Vec<_>>();
    view! {
        <div class="drop-targets" aria-hidden="true" hidden={move || canvas.zoom.get() <= 1.0}>
            <Keyed items=names key=GroupName::clone let:name>
                <DropTarget group=Some(name.get_untracked()) />
            </Keyed>
            <DropTarget group=None />
        </div>
    }
}

#[component]
pub fn ZoomControls(canvas: Canvas, pointer: Pointer) -> impl IntoView {
    browser::on_shortcut(move |event| {
        match event.key().as_str() {
            _ if event.ctrl_key() || event.meta_key() || event.alt_key() => None,
            "+" | "=" => canvas.zoom_by(ZOOM_STEP, None),
            "-" => canvas.zoom_by(1.0 / ZOOM_STEP, None),
            "0" => canvas.zoom_by(0.0, None),
            _ => None,
        };
    });
    let button = move |label: &'static str, face: AnyView, factor: Option<f32>| {
        let zoom = move |_| match factor {
            Some(factor) => _ = canvas.zoom_by(factor, None),
            None => canvas.zoom_to_names(),
        };
        view! {
            <button type="button" data-repeats aria-label=label title=label on:click=zoom>
                {face}
            </button>
        }
    };
    view! {
        <div class="segments" role="group" aria-label="Zoom">
            {button("All of the cloud", "All".into_any(), Some(0.0))}
            {button("Zoom out", Icon::Minus.view(), Some(1.0 / ZOOM_STEP))}
            {button("Zoom in", Icon::Plus.view(), Some(ZOOM_STEP))}
            {button("Names of agents", "Names".into_any(), None)}
        </div>
        <button
            type="button"
            class="button"
            title="Drag a box around agents to select them. You can also hold Shift and drag."
            aria-pressed=move || pointer.draws_boxes.get().to_string()
            on:click=move |_| *pointer.draws_boxes.write() ^= true
        >
            "Select area"
        </button>
    }
}
