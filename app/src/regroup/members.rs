//! Members on the page: how they are drawn, clicked and walked through with the keyboard.
//!
//! Tab goes to the next list. The arrows, Home and End walk it, and with Shift they select on the way. On a touch
//! screen, a member is tapped first and then dragged.

use leptos::ev::{KeyboardEvent, MouseEvent};
use leptos::prelude::*;
use roost_model::{Agent, AgentName, AgentState, Place};
use web_sys::HtmlElement;

use super::{Member, Selection};
use crate::browser;
use crate::widgets::{BadgeState, Icon, agent_tone};

pub(super) const MEMBER: &str = "[data-member]";
const LIST: &str = "[role=listbox]";
/// The longest name that fits a narrow mark.
const SHORT_NAME: usize = 8;

/// The element that stands for `member`.
pub fn member_element(member: &Member) -> Option<HtmlElement> {
    browser::find(&format!("[data-member='{member}']"))
}

/// A list of members, which is one stop for the Tab key however long it is.
#[component]
pub fn MemberList(#[prop(into)] label: String, children: Children) -> impl IntoView {
    let selection = Selection::current();
    view! {
        <div
            class="members"
            role="listbox"
            aria-multiselectable="true"
            aria-label=label
            tabindex="0"
            on:keydown=move |event| _ = on_key(&event, selection)
        >
            {children()}
        </div>
    }
}

/// One agent in a [`MemberList`].
#[component]
pub fn AgentMark(agent: Signal<Agent>) -> impl IntoView {
    let selection = Selection::current();
    let name = agent.read_untracked().name.clone();
    let member = Member::Agent(name.clone());
    view! {
        <span
            class="mark"
            role="option"
            tabindex="-1"
            data-member=member.to_string()
            data-long={name.as_str().len() > SHORT_NAME}
            data-state=move || agent.read().state.word()
            data-tone=move || agent_tone(&agent.read()).as_str()
            aria-label=name.to_string()
            aria-selected=move || selection.has(&member).to_string()
            title=move || {
                let (primary, is_pinned) = agent.with(|it| (it.primary().cloned(), it.is_group_pinned()));
                let Agent { name, group, server, state, .. } = agent.get();
                let pin = if is_pinned { "; pinned here" } else { "" };
                format!("{name}: {}{pin}", whereabouts(&Place { group, server, primary, state }))
            }
        >
            <span>{name.to_string()}</span>
            {move || agent.read().is_group_pinned().then(|| Icon::Pin.view())}
        </span>
    }
}

/// The checkbox that selects an agent in a table.
pub fn agent_checkbox(name: AgentName, selection: Selection) -> impl IntoView {
    let label = format!("Select {name}");
    let member = StoredValue::new(Member::Agent(name));
    view! {
        <input
            type="checkbox"
            aria-label=label
            prop:checked=move || selection.has(&member.read_value())
            on:change=move |event| selection.set([member.get_value()], event_target_checked(&event))
        />
    }
}

/// "away on east-2; its primary is east-1".
pub fn whereabouts(Place { server, primary, state, .. }: &Place) -> String {
    match (server, primary) {
        (Some(server), Some(primary)) if *state == AgentState::Away => {
            format!("away on {server}; its primary is {primary}")
        }
        (Some(server), _) => format!("{state} on {server}"),
        (None, _) => state.to_string(),
    }
}

/// A click adds a member to the selection or takes it out; with Shift, it adds all from `anchor`,
/// which is the member that was clicked last.
pub(super) fn on_click(
    event: &MouseEvent,
    selection: Selection,
    anchor: StoredValue<Option<Member>>,
) -> Option<()> {
    let member = Member::of(&*browser::closest(event, MEMBER)?)?;
    let from = anchor.write_value().replace(member.clone()).filter(|_| event.shift_key());
    match from.and_then(|from| range(&browser::closest(event, LIST)?, &from, &member)) {
        Some(range) => selection.set(range, true),
        None => selection.set([member.clone()], !selection.has(&member)),
    }
    Some(())
}

fn range(list: &HtmlElement, from: &Member, to: &Member) -> Option<Vec<Member>> {
    let all = members_of(&browser::find_all(list, MEMBER));
    let position = |wanted| all.iter().position(|member| member == wanted);
    let (from, to) = (position(from)?, position(to)?);
    Some(all[from.min(to)..=from.max(to)].to_vec())
}

fn members_of<'a>(elements: impl IntoIterator<Item = &'a HtmlElement>) -> Vec<Member> {
    elements.into_iter().filter_map(|element| Member::of(element)).collect()
}

fn on_key(event: &KeyboardEvent, selection: Selection) -> Option<()> {
    let all = browser::find_all(&*browser::closest(event, LIST)?, MEMBER);
    let focused = browser::closest(event, MEMBER);
    let at = all.iter().position(|element| Some(element) == focused.as_ref());
    let go = |next: Option<&HtmlElement>| {
        if event.shift_key() {
            selection.set(members_of(focused.iter().chain(next)), true);
        }
        next?.focus().ok()
    };
    match event.key().as_str() {
        "ArrowRight" | "ArrowDown" => _ = go(all.get(at.map_or(0, |at| at + 1))),
        "ArrowLeft" | "ArrowUp" => _ = go(all.get(at.unwrap_or(0).saturating_sub(1))),
        "Home" => _ = go(all.first()),
        "End" => _ = go(all.last()),
        " " | "Enter" => focused?.click(),
        "a" if event.ctrl_key() || event.meta_key() => selection.set(members_of(&all), true),
        _ => return None,
    }
    event.prevent_default();
    Some(())
}
