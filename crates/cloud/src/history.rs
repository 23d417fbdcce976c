//! Reads what has happened: changes, events, moves, terms and failovers.

use std::time::Duration;

use roost_engine::explain;
use roost_engine::steering::FLAP_WINDOW;
use roost_model::search::{EventField, On, Search, Term};
use roost_model::words::{count, exact_span};
use roost_model::{
    AuditQuery, Band, Bands, Caller, ChangePage, ChangeQuery, DatabaseSize, Event, EventKind,
    EventQuery, Failover, FailoverReport, FieldChange, Marker, Move, MoveQuery, Outcome, Page,
    Paging, Period, Problem, Purge, Role, ServerName, Setting, Time, Window, millis,
};
use roost_state::reports::{aftermath_of, describe_failover, describe_term};
use roost_state::rows::ModeChangeRow;
use roost_state::settings::audit_cutoff;
use roost_store::{Result, audit_trail, change_log, events, failovers, moves, size, timeline};

use crate::node::Node;

const AUDIT_BATCH: u32 = 200;

/// The events that stand on a band as operators' actions.
const MARKED: [EventKind; 7] = [
    EventKind::MaintenanceStarted,
    EventKind::MaintenanceEnded,
    EventKind::DrainStarted,
    EventKind::DrainCancelled,
    EventKind::ServerEdited,
    EventKind::ServerStopped,
    EventKind::ServerStarted,
];

/// The changes after a revision that a role may see.
pub async fn changes_after(
    node: &Node,
    query: &ChangeQuery,
    role: Role,
) -> Result<ChangePage, Problem> {
    let after = i64::try_from(query.after).unwrap_or(i64::MAX);
    let mut page = change_log::after(node.store(), after, query.limit.get() as usize).await?;
    if page.through < after {
        return Err(Problem::conflict(format!(
            "The cloud is at revision {}, which is before {after}. Its database may have been restored, so read the state again.",
            page.through
        )));
    }
    page.items.retain(|change| role >= change.fact.role());
    Ok(ChangePage { total: page.items.len(), ..page })
}

pub async fn list_events(
    node: &Node,
    query: &EventQuery,
    paging: Paging,
) -> Result<Page<Event>, Problem> {
    let search = Search::checked(query.q.as_deref().unwrap_or_default())?;
    Ok(events::list(node.store(), &search, (query.since, query.until), paging).await?)
}

pub async fn read_event(node: &Node, id: i64) -> Result<Event, Problem> {
    let missing =
        || Problem::not_found(format!("There is no event {id}; it may have been purged."));
    events::read(node.store(), id).await?.ok_or_else(missing)
}

pub async fn event_changes(
    node: &Node,
    event: i64,
    paging: Paging,
) -> Result<Page<FieldChange>, Problem> {
    read_event(node, event).await?;
    Ok(events::changes(node.store(), event, paging).await?)
}

pub async fn list_moves(
    node: &Node,
    query: &MoveQuery,
    paging: Paging,
) -> Result<Page<Move>, Problem> {
    // Earlier moves under its name are those of an agent that was removed.
    let enrolled_at = |name| Some(node.state().agents.get(name)?.enrolled_at);
    let since = query.agent.as_ref().and_then(enrolled_at).unwrap_or_default();
    Ok(moves::list(node.store(), query, since, paging).await?)
}

pub async fn bands(node: &Node, window: Window) -> Result<Bands, Problem> {
    let (store, to) = (node.store(), node.now());
    let from = to - window.length();
    let changes = moves::mode_changes(store, from).await?;
    let values = MARKED.map(|kind| kind.to_string()).into();
    let marked =
        Search { terms: vec![Term { negated: false, on: On::Field(EventField::Kind), values }] };
    let events = events::list(store, &marked, (Some(from), None), Paging::LONGEST).await?.items;

    let band = |server: &ServerName| {
        let about = |event: &&Event| {
            event.changes.first().is_some_and(|change| change.subject == server.as_str())
        };
        Band {
            server: server.clone(),
            periods: periods(&changes, server, from, to),
            markers: events.iter().rev().filter(about).map(marker).collect(),
        }
    };
    let blackouts = timeline::blackouts(store, from, to).await?;
    Ok(Bands { from, to, servers: node.state().servers.keys().map(band).collect(), blackouts })
}

/// A server's modes within a range, from its changes of mode, oldest first.
pub(crate) fn periods(
    changes: &[ModeChangeRow],
    server: &ServerName,
    from: Time,
    to: Time,
) -> Vec<Period> {
    let own: Vec<_> = changes.iter().filter(|change| change.server == *server).collect();
    let ends = own.iter().skip(1).map(|next| next.at.min(to)).chain([to]);
    let periods = own.iter().zip(ends).map(|(change, to)| Period {
        mode: change.mode,
        planned: change.is_planned(),
        from: change.at.max(from),
        to,
    });
    periods.filter(|period| period.from <= period.to).collect()
}

fn marker(event: &Event) -> Marker {
    Marker {
        event: event.id,
        at: event.at,
        kind: event.kind,
        actor: event.actor.clone(),
        summary: event.summary.clone(),
    }
}

/// Deletes events, which no list depends on, and leaves one that says who did. The audit trail stays for its
/// retention.
pub async fn purge_events(
    node: &Node,
    caller: &Caller,
    Purge { before }: Purge,
) -> Result<Outcome, Problem> {
    // Another server may have lengthened the audit retention a moment ago.
    node.journal.catch_up().await?;
    let (store, state, now) = (node.store(), node.state(), node.now());
    // Each server's reading of the database's clock is off by a few milliseconds.
    let everything = now + Duration::from_millis(100);
    let cutoff = before.map_or(everything, |before| before.min(everything));
    let purged = events::purge(store, cutoff, audit_cutoff(&state, now)).await?;
    let kept = match audit_trail::count_before(store, cutoff).await? {
        0 => String::new(),
        kept => format!(
            " The audit trail keeps {} for its retention of {}.",
            count(kept, "event"),
            exact_span(millis(state.setting(Setting::AuditRetention)))
        ),
    };
    if purged == 0 {
        return Ok(Outcome {
            summary: format!("There were no such events to purge.{kept}"),
            event: None,
            moved: 0,
            undo: None,
            reversal: None,
        });
    }
    let summary = format!("Purged {}.{kept}", count(purged as usize, "event"));
    node.journal.decide(caller, |draft| Ok(draft.outcome(EventKind::EventsPurged, summary))).await
}

/// The next few events of the audit trail that `query` asks for, oldest first. None means that there are no more.
pub async fn read_audit_trail(node: &Node, query: &AuditQuery) -> Result<Vec<Event>, Problem> {
    let search = Search::checked(query.q.as_deref().unwrap_or_default())?;
    let after = i64::try_from(query.after.unwrap_or(0)).unwrap_or(i64::MAX);
    let most = query.limit.map_or(AUDIT_BATCH, |limit| limit.min(AUDIT_BATCH));
    Ok(audit_trail::read(node.store(), &search, (query.since, query.until), after, most).await?)
}

pub async fn list_terms(node: &Node, paging: Paging) -> Result<Page<roost_model::Term>, Problem> {
    Ok(node.store().terms(paging).await?.map(describe_term))
}

pub async fn list_failovers(node: &Node, paging: Paging) -> Result<Page<Failover>, Problem> {
    Ok(failovers::list(node.store(), FLAP_WINDOW, paging).await?.map(describe_failover))
}

pub async fn read_failover(node: &Node, id: i64) -> Result<FailoverReport, Problem> {
    let store = node.store();
    let missing = || {
        Problem::not_found(format!(
            "There is no failover {id}. Take an id from the list of failovers."
        ))
    };
    let facts = failovers::read(store, id, FLAP_WINDOW).await?.ok_or_else(missing)?;
    let arrivals = moves::arrivals(store, &facts.row).await?;
    let aftermath = aftermath_of(&node.state(), &facts.row);
    Ok(explain::report(describe_failover(facts), arrivals, aftermath))
}

pub async fn database_size(node: &Node) -> Result<DatabaseSize, Problem> {
    Ok(size::measure(node.store()).await?)
}
