//! The palette that Ctrl+K opens: one box that finds any thing, page or action.

mod entries;

use leptos::ev::{self, KeyboardEvent, MouseEvent};
use leptos::html;
use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;

use self::entries::{Deed, Entry, Finder};
use crate::browser;
use crate::console::Console;
use crate::widgets::Icon;

const LIST: &str = "palette-list";

/// The button, and the palette while it is open. That is not one of the console's dialogs, since it opens those.
#[component]
pub fn Palette() -> impl IntoView {
    let is_open = RwSignal::new(false);
    let shortcut = RwSignal::new("Ctrl K");
    Effect::new(move || {
        if window().navigator().user_agent().is_ok_and(|agent| agent.contains("Mac OS")) {
            shortcut.set("⌘ K");
        }
    });
    browser::on_window(ev::keydown, move |event: KeyboardEvent| {
        if (event.ctrl_key() || event.meta_key()) && event.key() == "k" {
            event.prevent_default();
            // An action would replace the open dialog, and what was typed into that would be lost.
            if browser::find("dialog[open]").is_none() {
                is_open.set(true);
            }
        }
    });
    view! {
        <button
            type="button"
            class="button palette-button"
            aria-haspopup="dialog"
            aria-keyshortcuts="Control+K Meta+K"
            on:click=move |_| is_open.set(true)
        >
            {Icon::Search.view()}
            "Find anything"
            <kbd aria-hidden="true">{move || shortcut.get()}</kbd>
        </button>
        {move || is_open.get().then(|| untrack(|| dialog(is_open)))}
    }
}

fn dialog(is_open: RwSignal<bool>) -> AnyView {
    let console = Console::current();
    let element = NodeRef::<html::Dialog>::new();
    Effect::new(move || _ = element.get().map(|dialog| dialog.show_modal()));
    let close = move || _ = element.get_untracked().map(|dialog| dialog.close());
    let navigate = use_navigate();
    let visit = Callback::new(move |href: String| navigate(&href, NavigateOptions::default()));

    let typed = RwSignal::new(String::new());
    let finder = Finder::new(console, typed);
    // An entry is marked by what it is, so an answer that arrives late cannot put another under Enter.
    let marked = RwSignal::new(None::<String>);
    let active = Memo::new(move |_| {
        let marked = marked.get();
        finder.entries().iter().position(|entry| Some(entry.key()) == marked).unwrap_or(0)
    });

    let choose = move |entry: &Entry| {
        if entry.refusal.is_some() {
            return;
        }
        close();
        match &entry.deed {
            Deed::Visit(href) => visit.run(href.clone()),
            Deed::Run(run) => run(console),
        }
    };
    let on_key = move |event: KeyboardEvent| {
        let (entries, at) = (untrack(|| finder.entries()), active.get_untracked());
        let next = match event.key().as_str() {
            _ if event.is_composing() || entries.is_empty() => return,
            "ArrowDown" => (at + 1) % entries.len(),
            "ArrowUp" => (at + entries.len() - 1) % entries.len(),
            "Enter" => {
                event.prevent_default();
                if let Some(entry) = entries.get(at) {
                    choose(entry);
                }
                return;
            }
            _ => return,
        };
        event.prevent_default();
        marked.set(entries.get(next).map(Entry::key));
        bring_into_view(next);
    };
    let on_input = move |event: ev::Event| {
        typed.set(event_target_value(&event));
        marked.set(None);
        bring_into_view(0);
    };
    let option = move |(at, entry): (usize, Entry)| {
        let Entry { title, kind, icon, refusal, .. } = entry.clone();
        let is_disabled = refusal.is_some().then_some("true");
        view! {
            <li
                id=option_id(at)
                role="option"
                aria-selected=move || (active.get() == at).to_string()
                aria-disabled=is_disabled
                on:click=move |_| choose(&entry)
            >
                {icon.view()}
                <span>{title} " " {refusal.map(|why| view! { <small>{why}</small> })}</span>
                " "
                <small>{kind}</small>
            </li>
        }
    };
    // The dialog has no padding, so a click on nothing inside it is one on the backdrop.
    let dismiss = move |event: MouseEvent| {
        if browser::closest(&event, ".palette > *").is_none() {
            close();
        }
    };

    view! {
        <dialog
            class="dialog palette"
            node_ref=element
            aria-label="Find anything"
            on:close=move |_: ev::Event| is_open.set(false)
            on:click=dismiss
        >
            <div class="palette-box">
                {Icon::Search.view()}
                <input
                    type="text"
                    role="combobox"
                    aria-label="Find an agent, server, group, check, page or action"
                    aria-autocomplete="list"
                    aria-expanded="true"
                    aria-controls=LIST
                    aria-activedescendant=move || option_id(active.get())
                    placeholder="Find an agent, server, group, check, page or action"
                    maxlength="100"
                    autocomplete="off"
                    autocapitalize="none"
                    spellcheck="false"
                    on:input=on_input
                    on:keydown=on_key
                />
            </div>
            // The focus stays in the box while the pointer chooses.
            <ul
                id=LIST
                role="listbox"
                aria-label="Found"
                on:mousedown=|event: MouseEvent| event.prevent_default()
            >
                {move || finder.entries().into_iter().enumerate().map(option).collect_view()}
            </ul>
            <p role="status">{move || finder.note()}</p>
        </dialog>
    }
    .into_any()
}

fn option_id(at: usize) -> String {
    format!("palette-option-{at}")
}

fn bring_into_view(at: usize) {
    let found = |id: &str| document().get_element_by_id(id);
    let Some((list, option)) = found(LIST).zip(found(&option_id(at))) else { return };
    let (outer, inner) = (list.get_bounding_client_rect(), option.get_bounding_client_rect());
    if inner.top() < outer.top() || inner.bottom() > outer.bottom() {
        option.scroll_into_view_with_bool(inner.top() < outer.top());
    }
}
