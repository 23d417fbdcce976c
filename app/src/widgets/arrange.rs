//! The menu that reorders, shows and hides things. It stays open, so each change is seen at once.

use leptos::ev::MouseEvent;
use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;

use super::arrangement::written;
use super::{Arrangement, Icon, Keyed, Menu, Slot};
use crate::browser;
use crate::url::PageState;

#[component]
pub fn ArrangeMenu(
    label: &'static str,
    arrangement: Arrangement,
    /// The things, as they stand when the URL says nothing.
    usual: Signal<Vec<Slot>>,
) -> impl IntoView {
    let state = PageState::current();
    let navigate = use_navigate();
    let slots = Memo::new(move |_| arrangement.of(state, usual.get()));
    let set = Callback::new(move |slots: Vec<Slot>| {
        let text = written(&slots, &usual.read());
        let changes = [(arrangement.parameter(), &*text), ("offset", &*state.text("offset"))];
        let options = NavigateOptions { replace: true, scroll: false, ..Default::default() };
        navigate(&state.href_with(&changes), options);
    });
    let list = List { slots, set, pressed: StoredValue::new(None) };

    // The browser takes the focus from an element that is moved.
    Effect::new(move || {
        _ = slots.read();
        if let Some(id) = list.pressed.write_value().take() {
            request_animation_frame(move || {
                _ = browser::find(&format!("[id='{id}']")).map(|button| button.focus());
            });
        }
    });
    let row = move |slot: Signal<Slot>| {
        let words = slot.read_untracked().words.clone();
        let face = match arrangement {
            Arrangement::Columns => {
                view! { <label>{list.checkbox(slot)} {words}</label> }.into_any()
            }
            Arrangement::Groups => super::name(words),
        };
        view! {
            <span class="menu-row" on:click=|event: MouseEvent| event.stop_propagation()>
                {face}
                {list.mover(slot, "up", -1)}
                {list.mover(slot, "down", 1)}
            </span>
        }
    };
    view! {
        <Menu label>
            <Keyed items=slots key={|slot: &Slot| slot.key.clone()} children=row />
            <small hidden=move || !slots.read().is_empty()>"Nothing to arrange yet"</small>
            <hr />
            <button type="button" class="button" on:click=move |_| set.run(usual.get())>
                "Reset"
            </button>
        </Menu>
    }
}

/// What the rows of one menu share.
#[derive(Clone, Copy)]
struct List {
    slots: Memo<Vec<Slot>>,
    set: Callback<Vec<Slot>>,
    /// The id of the button whose row is about to move.
    pressed: StoredValue<Option<String>>,
}

impl List {
    fn place(self, slot: Signal<Slot>) -> Option<usize> {
        // The list first: read after a memo that is derived from it, its change can be missed.
        let slots = self.slots.get();
        let key = slot.get().key;
        slots.iter().position(|it| it.key == key)
    }

    fn checkbox(self, slot: Signal<Slot>) -> AnyView {
        let is_last = move || {
            let shown = self.slots.read().iter().filter(|it| it.shown).count();
            shown == 1 && slot.get().shown
        };
        let toggle = move |_| {
            let mut slots = self.slots.get();
            if let Some(slot) = self.place(slot).and_then(|at| slots.get_mut(at)) {
                slot.shown ^= true;
                self.set.run(slots);
            }
        };
        view! {
            <input
                type="checkbox"
                prop:checked=move || slot.read().shown
                disabled=is_last
                title=move || is_last().then_some("A table needs one column.")
                on:change=toggle
            />
        }
        .into_any()
    }

    fn mover(self, slot: Signal<Slot>, way: &'static str, by: isize) -> AnyView {
        let Slot { key, words, .. } = slot.get_untracked();
        let id = format!("move-{way}-{key}");
        let own_id = id.clone();
        let places = move || {
            let from = self.place(slot)?;
            let to = from.checked_add_signed(by).filter(|to| *to < self.slots.read().len())?;
            Some((from, to))
        };
        let press = move |_| {
            let Some((from, to)) = places() else { return };
            let mut slots = self.slots.get();
            slots.swap(from, to);
            self.pressed.set_value(Some(own_id.clone()));
            self.set.run(slots);
        };
        view! {
            <button
                type="button"
                class="button"
                id=id
                data-look="quiet"
                data-way=way
                data-repeats
                aria-disabled=move || places().is_none().then_some("true")
                title=move || places().is_none().then_some("It cannot move any further.")
                on:click=press
            >
                {Icon::Arrow.view()}
                <span class="unseen">{format!("Move {words} {way}")}</span>
            </button>
        }
        .into_any()
    }
}
