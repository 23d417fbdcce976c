//! Dragging members to a group, with pointer events, so that mouse, pen and finger are one case.

use std::time::Duration;

use leptos::ev::{self, PointerEvent};
use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{GroupName, Members};

use super::members::{MEMBER, on_click};
use super::selection::{describe, gather};
use super::{Member, Selection, SupposedMoves, Transfer, title};
use crate::browser;
use crate::console::{Console, OwnMembers};
use crate::preview::HoverPreview;

/// A press that wanders less far than this, in pixels, is a click.
const SLACK: f64 = 5.0;
/// This near the top or the bottom of the window, a drag scrolls the page.
const EDGE: f64 = 48.0;
const SCROLL_STEP: f64 = 14.0;
const SCROLL_EVERY: Duration = Duration::from_millis(30);
/// Where the preview floats, from the pointer: below the name of what is carried.
const BESIDE: Point = (12.0, 44.0);

type Point = (f64, f64);

/// Finds the member that a press picks up, where members are drawn and have no element.
type Grab = Callback<PointerEvent, Option<Member>>;

/// A place to drop on: a group, or no group.
#[derive(Clone, PartialEq)]
struct Zone(Option<GroupName>);

#[derive(Clone, Default, PartialEq)]
enum Phase {
    #[default]
    Idle,
    Pressed {
        member: Member,
        at: Point,
    },
    Carrying {
        members: Members,
        from_selection: bool,
    },
}

/// Context: the drag that is under way.
#[derive(Clone, Copy)]
struct Drag {
    console: Console,
    own: OwnMembers,
    selection: Selection,
    supposed: Option<SupposedMoves>,
    hover_preview: HoverPreview,
    phase: RwSignal<Phase>,
    pointer: RwSignal<Point>,
    over: RwSignal<Option<Zone>>,
}

impl Drag {
    fn is_carrying(self) -> bool {
        matches!(*self.phase.read(), Phase::Carrying { .. })
    }

    fn press(self, event: &PointerEvent, grab: Option<Grab>) {
        let member = browser::closest(event, MEMBER).and_then(|element| Member::of(&element));
        let member = member.or_else(|| grab?.run(event.clone()));
        if let Some(member) = member.filter(|_| event.is_primary() && event.button() == 0) {
            self.phase.set(Phase::Pressed { member, at: point(event) });
        }
    }

    fn travel(self, (x, y): Point) {
        if !self.is_carrying()
            && let Phase::Pressed { member, at } = self.phase.get()
            && (x - at.0).hypot(y - at.1) > SLACK
        {
            self.lift(member);
        }
        if self.is_carrying() {
            self.pointer.set((x, y));
            self.hover_preview.place((x + BESIDE.0, y + BESIDE.1));
            let zone = zone_at(x, y);
            if zone != self.over.get_untracked() {
                self.over.set(zone);
            }
        }
    }

    /// A selected member brings the whole selection along; any other travels alone.
    fn lift(self, member: Member) {
        let from_selection = self.selection.has(&member);
        let members = if from_selection { self.selection.members() } else { gather([member]) };
        let allowed = self.console.allow(Action::ChangeGroups);
        if let Err(refusal) = allowed.and_then(|()| self.own.permit(&members)) {
            self.console.toasts.show(refusal);
            return self.cancel();
        }
        self.phase.set(Phase::Carrying { members, from_selection });
    }

    /// What a drop would do now.
    fn transfer(self) -> Option<Transfer> {
        let Phase::Carrying { members, from_selection } = self.phase.get() else { return None };
        let Zone(group) = self.over.get()?;
        Some(Transfer { group, members, selection: from_selection.then_some(self.selection) })
    }

    fn release(self) {
        if let Some(transfer) = self.transfer() {
            let seen = self.hover_preview.seen(&transfer.proposal());
            transfer.make(self.console, self.supposed, seen);
        }
        self.cancel();
    }

    fn cancel(self) {
        if *self.phase.read_untracked() == Phase::Idle {
            return;
        }
        self.phase.set(Phase::Idle);
        self.over.set(None);
    }

    fn scroll_at_the_edges(self) {
        if !self.is_carrying() {
            return;
        }
        let (x, y) = self.pointer.get();
        let height = window().inner_height().ok().and_then(|it| it.as_f64()).unwrap_or(f64::MAX);
        let direction = f64::from(y > height - EDGE) - f64::from(y < EDGE);
        window().scroll_by_with_x_and_y(0.0, direction * SCROLL_STEP);
        self.travel((x, y));
    }
}

fn point(event: &PointerEvent) -> Point {
    (event.client_x().into(), event.client_y().into())
}

fn zone_at(x: f64, y: f64) -> Option<Zone> {
    let zone = document().element_from_point(x as f32, y as f32)?.closest("[data-zone]").ok()??;
    Some(Zone(
        zone.get_attribute("data-zone")?.strip_prefix("group:").and_then(|it| it.parse().ok()),
    ))
}

/// Makes the members among its children selectable and draggable.
#[component]
pub fn DragArea(#[prop(optional)] grab: Option<Grab>, children: Children) -> impl IntoView {
    let drag = Drag {
        console: Console::current(),
        own: Console::current().own_members(),
        selection: Selection::current(),
        supposed: use_context(),
        hover_preview: HoverPreview::current(),
        phase: RwSignal::default(),
        pointer: RwSignal::default(),
        over: RwSignal::default(),
    };
    provide_context(drag);
    drag.hover_preview.follow(move || {
        let is_real = drag.supposed.and_then(SupposedMoves::if_on).is_none();
        Some(drag.transfer().filter(|_| is_real)?.proposal())
    });
    let anchor = StoredValue::new(None);
    // A browser may follow a drag with a click on where it began.
    let was_dragged = StoredValue::new(false);

    browser::on_window(ev::pointermove, move |event| drag.travel(point(&event)));
    browser::on_window(ev::pointercancel, move |_| drag.cancel());
    browser::on_window(ev::pointerup, move |_| {
        was_dragged.set_value(drag.is_carrying());
        drag.release();
    });
    browser::on_shortcut(move |event| {
        if event.key() == "Escape" {
            drag.cancel();
        }
    });
    browser::every(SCROLL_EVERY, move || untrack(|| drag.scroll_at_the_edges()));
    let click = move |event: ev::MouseEvent| {
        let is_from_keyboard = event.detail() == 0;
        if is_from_keyboard || !was_dragged.get_value() {
            on_click(&event, drag.selection, anchor);
        }
    };
    let cargo = move || match &*drag.phase.read() {
        Phase::Carrying { members, .. } => describe(members),
        Phase::Idle | Phase::Pressed { .. } => String::new(),
    };
    let destination = move || drag.over.get().map(|zone| format!(" to {}", title(zone.0.as_ref())));

    view! {
        <div
            class="drag-area"
            data-carrying=move || drag.is_carrying()
            on:pointerdown=move |event| drag.press(&event, grab)
            on:click=click
        >
            {children()}
            <div
                class="cargo"
                aria-hidden="true"
                style:translate=move || drag.pointer.with(|(x, y)| format!("{x}px {y}px"))
            >
                <strong>{cargo}</strong>
                {destination}
            </div>
        </div>
    }
}

/// The box of one group, or of those in none. What is dropped on it joins it.
#[component]
pub fn DropZone(
    group: Option<GroupName>,
    /// What stands beside its name, such as its size.
    #[prop(into)]
    about: Signal<String>,
    #[prop(optional, into)] actions: ViewFn,
    children: Children,
) -> impl IntoView {
    let title = title(group.as_ref());
    let (key, is_over) = zone(group);
    view! {
        <section
            class="zone"
            aria-label=title.clone()
            data-zone=key
            data-over=is_over
        >
            <header>
                <h2 title=title.clone()>{title.clone()}</h2>
                <p>{about}</p>
                {actions.run()}
            </header>
            {children()}
        </section>
    }
}

/// A small place to drop on, for when a group's own box may be out of view.
#[component]
pub fn DropTarget(group: Option<GroupName>) -> impl IntoView {
    let title = title(group.as_ref());
    let (key, is_over) = zone(group);
    view! {
        <span class="zone name" data-zone=key data-over=is_over>
            {title}
        </span>
    }
}

/// A group's `data-zone`, and whether a drag is over it. Outside a [`DragArea`], none ever is.
fn zone(group: Option<GroupName>) -> (String, Signal<bool>) {
    let key = group.as_ref().map_or("none".to_owned(), |group| format!("group:{group}"));
    let (drag, zone) = (use_context::<Drag>(), Some(Zone(group)));
    (key, Signal::derive(move || drag.is_some_and(|drag| *drag.over.read() == zone)))
}
