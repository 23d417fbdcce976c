//! How a preview and a forecast are drawn.

use leptos::prelude::*;
use roost_model::{
    CheckShift, FieldChange, Load, Preview, Problem, Relocation, ServerName, Severity,
};

use crate::widgets::{Notice, from_to, muted, name, number, percent};

/// How much of a preview there is room for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Room {
    HoverPreview,
    Dialog,
    /// Also each field that would change, for a change whose author may not know them.
    Everything,
}

pub(super) fn effect(preview: &Preview, room: Room) -> AnyView {
    let Preview { forecast, events, changes, change_count, checks, cautions, .. } = preview;
    if events.is_empty() {
        return view! { <p>"Nothing would change."</p> }.into_any();
    }
    // The gravest cautions are sentences of the summary, and are said once.
    let summary = cautions.iter().fold(forecast.summary.clone(), |rest, it| rest.replace(it, ""));
    let caution = (!cautions.is_empty()).then(|| {
        let tone = if forecast.is_bearable() { Severity::Warning } else { Severity::Critical };
        let text = cautions.join(" ");
        view! {
            <Notice tone>
                <p>{text}</p>
            </Notice>
        }
    });
    let most = if room == Room::HoverPreview { 4 } else { 200 };
    let is_shown = |load: &&Load| room != Room::HoverPreview || load.before != load.after;
    let shown_loads: Vec<_> =
        forecast.loads.iter().filter(is_shown).take(2 * most).cloned().collect();
    let shifts: Vec<_> = checks.iter().flat_map(CheckShift::sentences).collect();
    let fields = (room == Room::Everything).then(|| {
        let recorded = events.iter().take(most).map(|event| event.clone().into_any());
        (
            part("What is recorded", recorded, events.len()),
            part("What changes", changes.iter().take(most).map(change), *change_count),
        )
    });
    let has_loads = forecast.loads.iter().any(|load| load.before != load.after)
        || changes.iter().any(|change| change.field == "capacity");
    view! {
        {caution}
        {fields}
        <p class="preview-summary">{summary.trim().to_owned()}</p>
        {has_loads.then(|| loads(&shown_loads))}
        {part("Who moves", forecast.moves.iter().take(most).map(relocation), forecast.moves.len())}
        {part("Checks", shifts.iter().take(most).map(|it| it.clone().into_any()), shifts.len())}
    }
    .into_any()
}

/// The first `lines` of `total`, under a heading.
fn part(
    title: &'static str,
    lines: impl Iterator<Item = AnyView>,
    total: usize,
) -> Option<AnyView> {
    let mut lines: Vec<_> = lines.collect();
    if total > lines.len() {
        lines.push(muted(format!("and {} more", number(total - lines.len()))));
    }
    (total > 0).then(|| {
        view! {
            <div class="preview-part">
                <h3>{title}</h3>
                <ul aria-label=title>
                    {lines.into_iter().map(|line| view! { <li>{line}</li> }).collect_view()}
                </ul>
            </div>
        }
        .into_any()
    })
}

fn relocation(Relocation { agent, from, to }: &Relocation) -> AnyView {
    let place =
        |server: &Option<ServerName>| server.as_ref().map_or_else(|| muted("no server"), name);
    (name(agent), " ", from_to(place(from), place(to))).into_any()
}

fn change(FieldChange { subject, field, before, after, .. }: &FieldChange) -> AnyView {
    let value = |value: &Option<String>| value.as_ref().map_or_else(|| muted("none"), name);
    (name(subject), " ", muted(field), " ", from_to(value(before), value(after))).into_any()
}

/// Each server's agents before and after, on one scale.
pub fn loads(loads: &[Load]) -> AnyView {
    let longest = loads.iter().map(|load| load.before.max(load.after)).max().unwrap_or(0) as f64;
    let row = |load: &Load| {
        let Load { before, after, .. } = *load;
        let width = |agents: usize| percent(agents as f64, longest);
        let figures = match before == after {
            true => number(after).into_any(),
            false => from_to(muted(number(before)), number(after).into_any()),
        };
        view! {
            <li data-tone={if load.excess() > 0 { "critical" } else { "accent" }}>
                {name(&load.server)}
                " "
                <span class="load" aria-hidden="true">
                    <span class="kept" style:width=width(before.min(after)) />
                    <span
                        class={if after > before { "gained" } else { "lost" }}
                        style:width=width(before.abs_diff(after))
                        hidden=before == after
                    />
                </span>
                <span>
                    {figures} {load.limit().map(|most| muted(format!(" of {}", number(most as usize))))}
                </span>
            </li>
        }
    };
    view! {
        <ul class="loads" aria-label="Agents on each server">
            {loads.iter().map(row).collect_view()}
        </ul>
    }
    .into_any()
}

pub fn refusal(Problem { detail, errors, .. }: Problem) -> AnyView {
    let faults = errors.iter().map(|it| format!("{} {}", it.field, it.detail).into_any());
    let faults = part("What to correct", faults, errors.len());
    view! {
        <Notice tone=Severity::Critical>
            <p>{detail}</p>
        </Notice>
        {faults}
    }
    .into_any()
}
