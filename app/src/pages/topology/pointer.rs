//! What a mouse, a pen and fingers do on the picture: hover, select, draw a box, pan and pinch.
//!
//! Carrying marks to a group is `regroup`'s. This only says which mark a press picks up.

use leptos::ev::{self, MouseEvent, PointerEvent, TouchEvent, WheelEvent};
use leptos::prelude::*;
use roost_model::AgentName;
use roost_picture::{Point, Rect};

use super::canvas::Canvas;
use crate::browser;
use crate::regroup::{Member, Selection};

/// A press that wanders less far than this, in pixels, is a click.
const SLACK: f32 = 5.0;
/// Nobody aims at a smaller mark than this, so a press on one does not pick it up unless it is selected.
const SMALLEST_TARGET: f32 = 6.0;

#[derive(Clone, Copy, PartialEq)]
enum Gesture {
    Carry,
    Box,
    Pan,
    /// A finger that the browser scrolls with.
    Scroll,
}

#[derive(Clone, Copy)]
struct Press {
    gesture: Gesture,
    from: Point,
    to: Point,
    has_moved: bool,
}

#[derive(Clone, Copy)]
pub struct Pointer {
    canvas: Canvas,
    selection: Selection,
    /// Every drag draws a box, which is the way to one for a finger.
    pub draws_boxes: RwSignal<bool>,
    press: RwSignal<Option<Press>>,
    /// A browser follows a drag with a click on where it began.
    was_dragged: StoredValue<bool>,
    /// How far apart two fingers last were.
    pinch: StoredValue<Option<f32>>,
}

impl Pointer {
    pub fn start(canvas: Canvas) -> Self {
        let pointer = Self {
            canvas,
            selection: Selection::current(),
            draws_boxes: RwSignal::new(false),
            press: RwSignal::new(None),
            was_dragged: StoredValue::new(false),
            pinch: StoredValue::new(None),
        };
        browser::on_window(ev::pointermove, move |event| pointer.travel(&event));
        browser::on_window(ev::pointerup, move |_| pointer.release());
        browser::on_window(ev::pointercancel, move |_| pointer.press.set(None));
        browser::on_shortcut(move |event| {
            if event.key() == "Escape" {
                pointer.press.set(None);
            }
        });
        pointer
    }

    /// The box that is being drawn.
    pub fn drawn_box(self) -> Option<Rect> {
        let press = self.press.get().filter(|it| it.gesture == Gesture::Box && it.has_moved)?;
        Some(Rect::between(press.from, press.to))
    }

    /// Begins a gesture, and gives the agent that it picks up, if it does.
    pub fn press(self, event: &PointerEvent) -> Option<Member> {
        self.was_dragged.set_value(false);
        if !event.is_primary() {
            self.press.set(None);
            return None;
        }
        browser::closest(event, ".stage")
            .filter(|_| browser::closest(event, "a, button, label").is_none())?;
        let is_finger = event.pointer_type() == "touch";
        let can_carry = |agent: &AgentName| {
            let width =
                self.canvas.look(|picture| picture.spot_of(agent)).map_or(0.0, |it| it.cell.width);
            self.selection.has(&Member::Agent(agent.clone()))
                || !is_finger && width >= SMALLEST_TARGET
        };
        let agent = self.canvas.agent_at(event).filter(can_carry);
        let gesture = match event.button() {
            0 if event.shift_key() || self.draws_boxes.get() => Gesture::Box,
            0 if agent.is_some() => Gesture::Carry,
            0 if is_finger => Gesture::Scroll,
            // With the whole cloud in view, there is nothing to pan.
            0 if self.canvas.zoom.get() <= 1.0 => Gesture::Box,
            0 | 1 => Gesture::Pan,
            _ => return None,
        };
        let from = self.canvas.point_of(event);
        self.press.set(Some(Press { gesture, from, to: from, has_moved: false }));
        agent.filter(|_| gesture == Gesture::Carry).map(Member::Agent)
    }

    fn travel(self, event: &PointerEvent) {
        let press = self.press.get_untracked();
        let can_hover = press.is_none() && event.pointer_type() != "touch";
        let hovered = can_hover.then(|| self.canvas.agent_at(event)).flatten();
        if hovered != *self.canvas.hovered.read_untracked() {
            self.canvas.hovered.set(hovered);
        }

        let Some(Press { gesture, from, to: last, has_moved }) = press else { return };
        let to = self.canvas.point_of(event);
        let has_moved = has_moved || distance(from, to) > SLACK;
        if gesture == Gesture::Pan {
            self.canvas.scroll_by((last.0 - to.0, last.1 - to.1));
        }
        self.was_dragged.set_value(has_moved);
        self.press.set(Some(Press { gesture, from, to, has_moved }));
    }

    fn release(self) {
        if let Some(drawn) = untrack(|| self.drawn_box()) {
            self.select(self.canvas.look(|picture| picture.within(drawn)), true);
            self.draws_boxes.set(false);
        }
        self.press.set(None);
        self.pinch.set_value(None);
    }

    /// A click adds an agent to the selection or takes it out. With Shift, it adds all from the one before.
    pub fn click(self, event: &MouseEvent) -> Option<()> {
        let agent = self.canvas.agent_at(event).filter(|_| !self.was_dragged.get_value())?;
        let last = self.canvas.cursor.write().replace(agent.clone()).filter(|_| event.shift_key());
        match last.and_then(|last| self.canvas.look(|picture| picture.between(&last, &agent))) {
            Some(range) => self.select(range, true),
            None => self.select(vec![agent.clone()], !self.selection.has(&Member::Agent(agent))),
        }
        Some(())
    }

    fn select(self, agents: Vec<AgentName>, selected: bool) {
        self.selection.set(agents.into_iter().map(Member::Agent), selected);
    }

    /// With Ctrl the wheel zooms, and a browser reports a pinch on a touchpad as just that.
    pub fn wheel(self, event: &WheelEvent) {
        if event.ctrl_key() || event.meta_key() {
            event.prevent_default();
            let factor = (-event.delta_y().clamp(-40.0, 40.0) as f32 / 100.0).exp();
            self.canvas.zoom_by(factor, Some(self.canvas.point_of(event)));
        }
    }

    /// Keeps the browser from scrolling while fingers carry, draw a box or pinch.
    pub fn touch(self, event: &TouchEvent) {
        let finger = |index| {
            event.touches().get(index).map(|it| (it.client_x() as f32, it.client_y() as f32))
        };
        let fingers = finger(0).zip(finger(1));
        let is_ours = self.press.get_untracked().is_some_and(|it| it.gesture != Gesture::Scroll);
        if event.cancelable() && (is_ours || fingers.is_some()) {
            event.prevent_default();
        }
        let apart = fingers.map(|(one, other)| distance(one, other).max(1.0));
        let before = std::mem::replace(&mut *self.pinch.write_value(), apart);
        if let Some(((one, other), (apart, before))) = fingers.zip(apart.zip(before)) {
            self.canvas.zoom_by(
                apart / before,
                Some(self.canvas.local(Rect::between(one, other)).centre()),
            );
        }
    }
}

fn distance(one: Point, other: Point) -> f32 {
    ((one.0 - other.0).powi(2) + (one.1 - other.1).powi(2)).sqrt()
}
