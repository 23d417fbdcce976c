//! Reads the timeline: one list of all that happened in a range, and the bands over that range.
//!
//! The timeline stores nothing. It reads the tables of events, moves, alerts, notifications and windows, and has
//! the database count bursts.

mod bursts;
mod entries;

use std::cmp::Reverse;
use std::time::Duration;

use roost_model::search::{On, Search, TimelineField};
use roost_model::{
    Coverage, EntryKind, EntryType, Event, EventKind, Problem, RangeQuery, RecordedRange,
    SearchQuery, ServerBand, SortedInMemory, SubjectKind, Time, TimelineBands, TimelineEntry,
    TimelineMarker, WindowPeriod,
};
use roost_state::State;
use roost_state::reports::describe_term;
use roost_state::rows::{ServerRow, WindowRunRow};
use roost_store::moves;
use roost_store::timeline::{self, LastingOutage, Selection};

use crate::availability::read_range;
use crate::history::periods;
use crate::node::Node;
use crate::replay::{self, retained};

/// How many rows are read of each kind. It is above the moves of a server with a third of 100,000 agents.
const MOST_ROWS: usize = 50_000;
const MOST_MARKERS: usize = 300;
/// Each server's reading of the database's clock is off by a few milliseconds.
const JUST_NOW: Duration = Duration::from_millis(100);

/// What servers record of themselves that is marked on their bands, beside failovers.
const MARKED: [EventKind; 4] = [
    EventKind::ServerStarted,
    EventKind::ServerStopped,
    EventKind::ClockStepped,
    EventKind::DatabaseWentBack,
];

/// What can set agents moving at a pace, beside people's changes.
const STARTS: [EventKind; 2] = [EventKind::DrainStarted, EventKind::Rebalanced];

/// The range and the search of a request. A range that only overlaps the record is cut to it.
async fn select(
    node: &Node,
    range: &RangeQuery,
    search: &SearchQuery,
) -> Result<Selection, Problem> {
    let search = Search::checked(search.q.as_deref().unwrap_or_default())?;
    let mut times = read_range(node, range)?;
    if range.to.is_none() {
        times.end = times.end + JUST_NOW;
    }
    let RecordedRange { oldest, now } = retained(node, timeline::oldest(node.store()).await?);
    let Coverage { from, to, .. } =
        Coverage::of(times, RecordedRange { oldest, now: now + JUST_NOW })?;
    Ok(Selection { from, to, search })
}

/// Newest first. With `each`, no entry is a burst.
pub async fn list(
    node: &Node,
    range: &RangeQuery,
    search: &SearchQuery,
    each: bool,
) -> Result<Vec<TimelineEntry>, Problem> {
    let (store, selection) = (node.store(), select(node, range, search).await?);
    let events = timeline::events(store, &selection, MOST_ROWS).await?;
    let mut cut_at = events.get(MOST_ROWS - 1).map(|oldest| oldest.at);
    let mut all = Vec::from_iter(events.into_iter().map(entries::of_event));
    let starts = if each { Vec::new() } else { starts_within(node, &selection).await? };
    let lasting = LastingOutage::within(&node.state(), selection.from..=selection.to, node.now());
    for &kind in EntryKind::ALL {
        let each = each || kind.entry_type() == EntryType::Window;
        let tallies = timeline::tallies(store, kind, &selection, &lasting, each, MOST_ROWS).await?;
        cut_at = cut_at.max(tallies.get(MOST_ROWS - 1).map(|oldest| oldest.at));
        let tallies = if each { tallies } else { bursts::join(tallies, &starts) };
        all.extend(tallies.into_iter().map(|tally| entries::of_tally(kind, tally)));
    }
    all.retain(|entry| Some(entry.until) >= cut_at);
    all.sort_by_cached_key(|entry| Reverse(entry.rank_by("at")));
    all.extend(cut_at.map(entries::overflow));
    Ok(all)
}

/// When a drain or a rebalance may have begun, whatever the search.
async fn starts_within(node: &Node, selection: &Selection) -> Result<Vec<Time>, Problem> {
    let everything = Selection { search: Search { terms: Vec::new() }, ..*selection };
    let starts = timeline::marked_events(node.store(), &everything, &STARTS, MOST_MARKERS).await?;
    Ok(starts.iter().map(|event| event.at).collect())
}

pub async fn bands(
    node: &Node,
    range: &RangeQuery,
    search: &SearchQuery,
) -> Result<TimelineBands, Problem> {
    let (store, state, selection) =
        (node.store(), node.state(), select(node, range, search).await?);
    let to = selection.to.min(node.now());
    let from = selection.from.min(to);
    let changes = moves::mode_changes(store, from).await?;
    let band = |server: &ServerRow| {
        let end = server.removed.as_ref().map_or(to, |removal| removal.at.min(to));
        ServerBand {
            server: server.name.clone(),
            periods: periods(&changes, &server.name, from, end),
        }
    };
    let servers = state.servers.values().chain(state.removed_servers.values());
    let servers = servers.filter(|server| is_asked_for(&state, server, &selection.search));
    let terms = timeline::terms(store, from, to).await?.into_iter().map(describe_term);
    let mut events = timeline::marked_events(store, &selection, &MARKED, MOST_MARKERS).await?;
    events.sort_by_key(|event| event.id);
    Ok(TimelineBands {
        from,
        to,
        replay_from: replay::range(node).await?.oldest,
        servers: servers.map(band).filter(|band| !band.periods.is_empty()).collect(),
        terms: terms.filter(|term| term.ended_at.is_none_or(|end| end >= from)).collect(),
        windows: whole_periods(timeline::window_runs(store, from, to).await?),
        blackouts: timeline::blackouts(store, from, to).await?,
        markers: events.into_iter().map(marker).collect(),
    })
}

/// Joins the runs of a window that follow each other without a break.
fn whole_periods(runs: Vec<WindowRunRow>) -> Vec<WindowPeriod> {
    let mut periods = Vec::<WindowPeriod>::new();
    for WindowRunRow { name, began_at: from, ended_at: to, .. } in runs {
        match periods.iter_mut().rfind(|it| it.name == name).filter(|it| it.to >= from) {
            Some(period) => period.to = to,
            None => periods.push(WindowPeriod { name, from, to }),
        }
    }
    periods
}

/// Only the terms that name servers or groups choose among the bands.
fn is_asked_for(state: &State, server: &ServerRow, search: &Search<TimelineField>) -> bool {
    search.terms.iter().all(|term| match term.on {
        On::Field(TimelineField::Server) => term.holds_for([server.name.as_str()]),
        On::Field(TimelineField::Group) => {
            term.holds_for(state.group_name(server.group_id).map(|name| name.as_str()))
        }
        _ => true,
    })
}

fn marker(Event { id, at, actor, summary, changes, failover, .. }: Event) -> TimelineMarker {
    let subject = changes.first().filter(|change| change.subject_kind == SubjectKind::Server);
    let server = subject.and_then(|change| change.subject.parse().ok());
    TimelineMarker {
        event: id,
        at,
        actor,
        summary,
        server,
        failover: failover.filter(|it| *it == id),
    }
}
