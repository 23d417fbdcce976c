//! Maintenance windows: defining them, and putting their servers into and out of maintenance.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use roost_engine::calendar;
use roost_engine::calendar::{Schedule, Start};
use roost_model::search::Search;
use roost_model::words::one_line;
use roost_model::{
    AlertSubject, EventKind, Intent, MaintenanceWindow, Outcome, Problem, ServerName, ServerPatch,
    Time, WindowName, WindowSpec,
};
use uuid::Uuid;

use crate::access::{is_within, standing_limit};
use crate::draft::{Draft, checked_reason};
use crate::rows::{Duty, ServerAt, ServerRow, WindowFields};
use crate::servers::{enter_maintenance, return_to_normal};
use crate::state::State;

/// A window acts under this and its name, which no user or token can have.
const ACTOR: &str = "window:";

/// What a server's windows call for.
enum Turn {
    Enter(Box<WindowFields>, Range<Time>),
    Leave(String),
}

pub(super) fn occurrence(window: &WindowFields, now: Time) -> Option<Range<Time>> {
    let zone = calendar::zone(&window.time_zone)?;
    let (start, length) =
        (Start::read(&window.start, &zone)?, Duration::from_millis(window.duration_ms));
    Schedule { start, zone, length, weekly: window.weekly }.occurrence(now)
}

fn describe(state: &State, window: WindowFields, now: Time) -> MaintenanceWindow {
    let (begins_at, ends_at) = occurrence(&window, now).map(|span| (span.start, span.end)).unzip();
    let WindowFields {
        name,
        reason,
        query,
        server,
        start,
        time_zone,
        duration_ms,
        weekly,
        by,
        subjects,
        ..
    } = window;
    let active = begins_at.is_some_and(|begins| begins <= now);
    let elsewhere =
        server.as_ref().map(|server| server.site).filter(|site| *site != state.cloud.id);
    MaintenanceWindow {
        name,
        reason,
        query,
        server: server.map(|server| server.name),
        server_site: elsewhere.map(|site| state.site_name(site)),
        start,
        time_zone,
        duration_ms,
        weekly,
        by,
        subjects: subjects.into_iter().collect(),
        active,
        begins_at,
        ends_at,
    }
}

/// A window's server, unless that is another site's.
pub fn server_of<'a>(state: &State, window: &'a WindowFields) -> Option<&'a ServerName> {
    window.server.as_ref().filter(|server| server.site == state.cloud.id).map(|server| &server.name)
}

pub fn running_windows(
    state: &State,
    now: Time,
) -> impl Iterator<Item = (WindowFields, Range<Time>)> {
    state.objects().filter_map(move |(_, window)| {
        occurrence(&window, now).filter(|span| span.contains(&now)).map(|span| (window, span))
    })
}

fn find_window(state: &State, name: &WindowName) -> Result<(Uuid, WindowFields), Problem> {
    state
        .objects::<WindowFields>()
        .find(|(_, window)| window.name == *name)
        .ok_or_else(|| Problem::no_such("window", name))
}

/// Each occurrence is entered once, so an operator can end it early; and a window ends only a
/// maintenance that a window began.
fn turns(state: &State, now: Time) -> Vec<(ServerName, Turn)> {
    let running: Vec<_> = running_windows(state, now).collect();
    let turn = |server: &ServerRow| {
        let own = running.iter().filter(|(window, _)| {
            server_of(state, window) == Some(&server.name)
                && is_within(window.groups.as_ref(), server.group_id)
        });
        match (own.max_by_key(|(_, span)| span.end), &server.duty) {
            (Some((window, span)), _) if server.window_began != Some(span.start) => {
                Some(Turn::Enter(Box::new(window.clone()), span.clone()))
            }
            // The window has been extended.
            (Some((window, span)), Duty::Maintenance(begun))
                if begun.by.starts_with(ACTOR) && begun.expected_end < span.end =>
            {
                Some(Turn::Enter(Box::new(window.clone()), span.clone()))
            }
            (None, Duty::Maintenance(begun)) if begun.by.starts_with(ACTOR) => {
                Some(Turn::Leave(begun.by.clone()))
            }
            _ => None,
        }
    };
    state.servers.values().filter_map(|server| Some((server.name.clone(), turn(server)?))).collect()
}

pub fn put_window(
    draft: &mut Draft,
    name: &WindowName,
    spec: WindowSpec,
    only_new: bool,
) -> Result<MaintenanceWindow, Problem> {
    let known = find_window(draft.state(), name).ok().map(|(id, _)| id);
    if known.is_some() && only_new {
        return Err(Problem::name_taken("window", name));
    }
    let subjects =
        known.and_then(|id| draft.state().object::<WindowFields>(id)).map(|it| it.subjects);
    let window = checked(draft, name, spec, subjects.unwrap_or_default())?;
    let id = known.unwrap_or_else(|| draft.new_id());
    draft.author(id, Some(&window))?;
    draft.event(EventKind::WindowChanged, format!("Saved the maintenance window {name}.")).reason =
        Some(window.reason.clone());
    Ok(describe(draft.state(), window, draft.now))
}

/// Opens a window under a name of its own, which is deleted when it is over.
pub fn open_silence(
    draft: &mut Draft,
    spec: WindowSpec,
    subjects: BTreeSet<AlertSubject>,
) -> Result<WindowName, Problem> {
    let id = draft.new_id();
    let name = format!("silence-{:08x}", id.as_fields().0).parse().map_err(Problem::invalid)?;
    let window = WindowFields { is_silence: true, ..checked(draft, &name, spec, subjects)? };
    draft.author(id, Some(&window))?;
    Ok(name)
}

pub fn delete_window(draft: &mut Draft, name: &WindowName) -> Result<Outcome, Problem> {
    draft.author::<WindowFields>(find_window(draft.state(), name)?.0, None)?;
    Ok(draft.outcome(EventKind::WindowChanged, format!("Deleted the maintenance window {name}.")))
}

pub fn apply_windows(draft: &mut Draft) -> Result<(), Problem> {
    let is_over =
        |(_, it): &(Uuid, WindowFields)| it.is_silence && occurrence(it, draft.now).is_none();
    for (id, _) in Vec::from_iter(draft.state().objects().filter(is_over)) {
        draft.author::<WindowFields>(id, None)?;
    }
    turns(draft.state(), draft.now).into_iter().try_for_each(|(server, turn)| match turn {
        Turn::Enter(window, span) => enter_window(draft, &server, *window, span),
        Turn::Leave(actor) => {
            draft.actor = actor;
            draft.put_server(ServerRow {
                window_began: None,
                ..draft.state().server(&server)?.clone()
            });
            return_to_normal(draft, &server)
        }
    })
}

fn enter_window(
    draft: &mut Draft,
    name: &ServerName,
    window: WindowFields,
    span: Range<Time>,
) -> Result<(), Problem> {
    draft.actor = format!("{ACTOR}{}", window.name);
    let server = draft.state().server(name)?.clone();
    let is_an_operator_s = match &server.duty {
        Duty::Normal => false,
        Duty::Draining { then: begun, .. } | Duty::Maintenance(begun) => {
            !begun.by.starts_with(ACTOR)
        }
    };
    draft.put_server(ServerRow { window_began: Some(span.start), ..server });
    let (mode, reason, expected_end) =
        (Some(Intent::Maintenance), Some(window.reason), Some(span.end));
    if !is_an_operator_s
        && let Err(refusal) = enter_maintenance(
            draft,
            name,
            &ServerPatch { mode, reason, expected_end, ..ServerPatch::default() },
        )
    {
        draft
            .event(
                EventKind::WindowChanged,
                format!("{name} stays normal through the window {}.", window.name),
            )
            .reason = Some(refusal.detail);
    }
    Ok(())
}

fn checked(
    draft: &Draft,
    name: &WindowName,
    spec: WindowSpec,
    subjects: BTreeSet<AlertSubject>,
) -> Result<WindowFields, Problem> {
    let WindowSpec { server, duration_ms, weekly, .. } = spec;
    let filled = |text: Option<String>| {
        text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    };
    let reason =
        checked_reason(Some(&spec.reason)).map_err(|problem| problem.in_field("reason"))?;
    let reason = reason.ok_or_else(|| Problem::of_field("reason", "is required"))?;

    let query = filled(spec.query);
    let search = Search::of_open_alerts(query.as_deref().unwrap_or_default())
        .map_err(|problem| problem.in_field("query"))?;
    if search.terms.is_empty() && (query.is_some() || server.is_none() && subjects.is_empty()) {
        return Err(Problem::of_field(
            "query",
            "must pick something, unless a server is given; kind:* picks every alert",
        ));
    }
    let before = find_window(draft.state(), name).ok().map(|(_, window)| window);
    let is_local = before.as_ref().map_or(draft.limited.is_some(), |it| it.is_local);
    let server = match (server, before.clone().and_then(|window| window.server)) {
        (None, _) => None,
        (Some(name), Some(before)) if before.name == name => Some(before),
        (Some(name), _) if draft.state().servers.contains_key(&name) => {
            Some(ServerAt { site: draft.state().cloud.id, name })
        }
        (Some(_), _) => return Err(Problem::of_field("server", "names no server")),
    };
    if !(1_000..=7 * 86_400_000).contains(&duration_ms) {
        return Err(Problem::of_field("duration_ms", "must be from a second to a week"));
    }

    let time_zone = filled(spec.time_zone).unwrap_or_else(|| "UTC".to_owned());
    let unknown = || {
        Problem::of_field(
            "time_zone",
            format!("must be a name such as Europe/Berlin, not {:?}", one_line(&time_zone, 40)),
        )
    };
    let zone = calendar::zone(&time_zone).ok_or_else(unknown)?;
    let start = match filled(spec.start) {
        None => Some(Start::at(Time::from_millis(draft.now.millis() / 1_000 * 1_000), &zone)),
        Some(given) => {
            // A window that is running began at an instant, which another zone only shows differently.
            let rezoned = before.filter(|it| it.start == given && it.time_zone != time_zone);
            match rezoned
                .and_then(|it| occurrence(&it, draft.now))
                .filter(|it| it.contains(&draft.now))
            {
                Some(running) => Some(Start::at(running.start, &zone)),
                None => Start::read(&given, &zone),
            }
        }
    };
    let start = start
        .ok_or_else(|| {
            Problem::of_field("start", "must be a date and time, such as 2027-01-05T02:00")
        })?
        .to_string();

    let window = WindowFields {
        name: name.clone(),
        reason,
        query,
        server,
        start,
        time_zone,
        duration_ms,
        weekly,
        by: draft.actor.clone(),
        subjects,
        is_silence: false,
        is_local,
        groups: standing_limit(draft),
    };
    occurrence(&window, draft.now)
        .map(|_| window)
        .ok_or_else(|| Problem::of_field("start", "is so long ago that the window is over"))
}

pub fn list_windows(state: &State, now: Time) -> Vec<MaintenanceWindow> {
    let mut windows: Vec<_> =
        state.objects().map(|(_, window)| describe(state, window, now)).collect();
    windows
        .sort_by_key(|window| (window.begins_at.is_none(), window.begins_at, window.name.clone()));
    windows
}

pub fn read_window(
    state: &State,
    name: &WindowName,
    now: Time,
) -> Result<MaintenanceWindow, Problem> {
    Ok(describe(state, find_window(state, name)?.1, now))
}
