//! A card's room for marks. To the keyboard and a screen reader it is a list, whose one element is the cursor.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use roost_model::{AgentName, ServerName};
use roost_picture::{Listed, Rect, Step};

use super::canvas::{Canvas, style_of};
use super::colours::Colours;
use crate::regroup::{Member, Selection, whereabouts};

const CURSOR: &str = "topology-cursor";

/// "home on east-1", and then its group and its colour's value.
pub fn facts_of(Listed { place, set, .. }: &Listed, colours: Colours) -> Vec<String> {
    let group =
        place.group.as_ref().map_or("in no group".to_owned(), |it| format!("in the group {it}"));
    let colour = colours.title().zip(colours.words_for(*set));
    [whereabouts(place), group]
        .into_iter()
        .chain(colour.map(|(by, it)| format!("{by}: {it}")))
        .collect()
}

/// The marks of a server, or of the agents that have none.
#[component]
pub fn Marks(canvas: Canvas, server: Option<ServerName>) -> impl IntoView {
    let selection = Selection::current();
    let label =
        server.as_ref().map_or("Agents without a server".into(), |it| format!("Agents on {it}"));
    let key = server.as_ref().map(ToString::to_string).unwrap_or_default();
    let server = StoredValue::new(server);
    let cursor = Memo::new(move |_| {
        let spot = canvas.spot_of(canvas.cursor.read().as_ref()?)?;
        let within =
            Rect { x: spot.cell.x - spot.area.x, y: spot.cell.y - spot.area.y, ..spot.cell };
        (spot.card == *server.read_value()).then_some((spot.agent, within))
    });
    // A new element for each agent, so that a screen reader announces it.
    let name = Memo::new(move |_| Some(cursor.get()?.0.name));
    let id = move || name.get().map(|name| format!("{CURSOR}-{name}"));
    let option = move |name: AgentName| {
        let member = Member::Agent(name.clone());
        view! {
            <span
                class="cursor"
                role="option"
                id=untrack(id)
                aria-label=name.to_string()
                aria-description=move || Some(facts_of(&cursor.get()?.0, canvas.colours).join(", "))
                aria-selected=move || selection.has(&member).to_string()
                style=move || cursor.get().map(|(_, within)| style_of(within))
            />
        }
    };
    view! {
        <div
            class="marks"
            data-marks=key
            role="listbox"
            aria-multiselectable="true"
            aria-label=label
            aria-activedescendant=id
            tabindex="0"
            on:keydown=move |event| _ = on_key(&event, canvas, selection, server.get_value())
        >
            {move || name.get().map(option)}
        </div>
    }
}

fn on_key(
    event: &KeyboardEvent,
    canvas: Canvas,
    selection: Selection,
    server: Option<ServerName>,
) -> Option<()> {
    let at = canvas.cursor.get_untracked();
    let step = |step| canvas.look(|picture| picture.step(server.as_ref(), at.as_ref(), step));
    let select_range = |from: Option<&AgentName>, to: &AgentName| {
        let range = canvas.look(|picture| picture.between(from.unwrap_or(to), to));
        selection
            .set(range.unwrap_or_else(|| vec![to.clone()]).into_iter().map(Member::Agent), true);
    };
    let go = |way| {
        let next = step(way)?;
        if event.shift_key() {
            select_range(at.as_ref(), &next);
        }
        canvas.reveal(next)
    };
    let is_command = event.ctrl_key() || event.meta_key();
    match event.key().as_str() {
        "ArrowRight" => go(Step::Right),
        "ArrowLeft" => go(Step::Left),
        "ArrowDown" => go(Step::Down),
        "ArrowUp" => go(Step::Up),
        "Home" => go(Step::First),
        "End" => go(Step::Last),
        "a" if is_command => {
            step(Step::Last).map(|last| select_range(step(Step::First).as_ref(), &last))
        }
        " " | "Enter" => {
            let spot =
                canvas.look(|picture| picture.spot_of(at.as_ref()?)).filter(|it| it.card == server);
            spot.map(|it| Member::Agent(it.agent.name))
                .map(|it| selection.set([it.clone()], !selection.has(&it)))
        }
        _ => return None,
    };
    event.prevent_default();
    Some(())
}

/// The name and the facts of the agent under the pointer, or else of the one at the cursor.
#[component]
pub fn Hint(canvas: Canvas) -> impl IntoView {
    let spot =
        Memo::new(move |_| canvas.spot_of(&canvas.hovered.get().or_else(|| canvas.cursor.get())?));
    let agent = Memo::new(move |_| Some(spot.get()?.agent));
    let text = move |agent: Listed| {
        view! {
            <strong class="name">{agent.name.to_string()}</strong>
            {facts_of(&agent, canvas.colours).into_iter().map(|it| view! { <span>{it}</span> }).collect_view()}
        }
    };
    view! {
        <div
            class="hint"
            aria-hidden="true"
            hidden=move || spot.read().is_none()
            data-hovered=move || canvas.hovered.read().is_some()
            style=move || spot.get().map(|spot| style_of(spot.cell))
        >
            {move || agent.get().map(text)}
        </div>
    }
}
