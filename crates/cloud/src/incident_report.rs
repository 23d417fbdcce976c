//! Gathers from the record all that an incident report is made from.

use std::ops::Range;
use std::time::Duration;

use roost_model::search::{EventField, On, Search, Term};
use roost_model::words::span;
use roost_model::{
    Caller, Event, EventKind, FailoverReport, Incident, IncidentReportQuery, Order, Page, Paging,
    Problem, RangeQuery, Setting, Time,
};
use roost_state::State;
use roost_state::alerting::describe_notification;
use roost_state::incident_report::{
    Document, Findings, LEAD_UP, OwnResults, ResultFigures, Topic, write,
};
use roost_state::reports::describe_term;
use roost_store::{availability, events, incident_report, rollouts};
use tokio::task::block_in_place;

use crate::alerting::read_incident;
use crate::availability::{open_range, read_range};
use crate::history::read_failover;
use crate::node::Node;

/// The report on a failover goes on for this long after its last agent has arrived, for backlogs and notifications.
const AFTERWARDS: Duration = Duration::from_mins(1);
/// It begins this long before the last heartbeat, since agents may have last heard from the server a little earlier.
const BEFOREHAND: Duration = Duration::from_secs(2);
/// The report on an incident has this much on either side, since trouble begins before it is noticed.
const MARGIN: Duration = Duration::from_mins(1);

pub async fn make(
    node: &Node,
    caller: &Caller,
    IncidentReportQuery { failover, incident }: IncidentReportQuery,
    range: &RangeQuery,
) -> Result<Document, Problem> {
    let (topic, wanted) = match (failover, incident, *range != RangeQuery::default()) {
        (None, None, _) => (Topic::Range, read_range(node, range)?),
        (Some(id), None, false) => {
            let report = read_failover(node, id).await?;
            (Topic::Failover(report.headline.clone()), range_of(&report, node.now()))
        }
        (None, Some(id), false) => {
            let incident = read_incident(node, id).await?;
            let Incident { began_at, resolved_at, .. } = incident;
            let end = resolved_at.map_or(node.now(), |at| node.now().min(at + MARGIN));
            (Topic::Incident(incident), began_at - MARGIN..end)
        }
        _ => {
            let text = "Give only one of a failover, an incident and a range of time.";
            return Err(Problem::invalid(text));
        }
    };
    let (coverage, state) = open_range(node, wanted).await?;
    let (store, range) = (node.store(), coverage.from..coverage.to);
    let mut records = availability::records(store, &range, None).await?;
    records.alerts = availability::alerts(store, &range).await?;
    records.severity_changes = availability::severity_changes(store, &range).await?;
    records.former_agents = availability::former_agents(store, &range).await?;
    let notifications = incident_report::notifications(store, &range)
        .await?
        .map(|row| describe_notification(&state, row, caller));
    let (all, lead_up) =
        (Search { terms: Vec::new() }, (Some(range.start - LEAD_UP), Some(range.start)));
    // Where there are too many, those nearest to the incident's beginning are kept.
    let mut changes_before =
        events::list(store, &by_people(&state), lead_up, Paging::LONGEST).await?;
    changes_before.items.reverse();
    let earliest =
        Paging { order: Some(Order { key: "at", descending: false }), ..Paging::LONGEST };
    let during = events::list(store, &all, (Some(range.start), Some(range.end)), earliest).await?;
    let own = topic.own_results(&records, node.now());
    let since_its_start = range.start.max(*own.ran.start())..range.end;
    let findings = Findings {
        failovers: failovers(node, &range).await?,
        terms: incident_report::terms(store, &range)
            .await?
            .into_iter()
            .map(describe_term)
            .collect(),
        results: result_figures(node, &state, &range, &own).await,
        losses: incident_report::losses(store, &since_its_start).await?,
        changes_before: with_changes(node, changes_before).await?,
        events: with_changes(node, during).await?,
        rollouts: rollouts::list(store, Paging::LONGEST).await?.items,
        events_since: events::complete_since(store).await?,
        coverage,
        topic,
        records,
        notifications,
    };
    Ok(block_in_place(|| write(&state, &findings, node.now())))
}

/// From the first sign of a failover until it is over.
fn range_of(FailoverReport { failover, arrivals, .. }: &FailoverReport, now: Time) -> Range<Time> {
    let last_sign = failover.evidence.last_heartbeat.filter(|_| !failover.cause.is_planned());
    let lost_at = arrivals.iter().map(|it| it.last_at - Duration::from_millis(it.longest_gap_ms));
    let from = lost_at.chain(last_sign).fold(failover.at, Time::min) - BEFOREHAND;
    let vacancy = failover.succession.as_ref().and_then(|it| it.vacant_ms).unwrap_or_default();
    let succeeded = last_sign.unwrap_or(failover.at) + Duration::from_millis(vacancy);
    let over = arrivals.iter().map(|it| it.last_at).fold(failover.at.max(succeeded), Time::max);
    from..now.min(over + AFTERWARDS)
}

async fn failovers(node: &Node, range: &Range<Time>) -> Result<Page<FailoverReport>, Problem> {
    let rows = incident_report::failovers(node.store(), range, Paging::default()).await?;
    let mut items = Vec::new();
    for row in rows.items {
        items.push(read_failover(node, row.id).await?);
    }
    Ok(Page { items, total: rows.total })
}

/// An event is listed with only its first few changes. This gives each a whole page of them.
async fn with_changes(node: &Node, mut page: Page<Event>) -> Result<Page<Event>, Problem> {
    for event in &mut page.items {
        if event.change_count > event.changes.len() {
            event.changes = events::changes(node.store(), event.id, Paging::default()).await?.items;
        }
    }
    Ok(page)
}

/// The results of a long range can be too many to count in time, and the rest of the report is worth having then.
async fn result_figures(
    node: &Node,
    state: &State,
    range: &Range<Time>,
    own: &OwnResults<'_>,
) -> Result<ResultFigures, String> {
    let retention = state.setting(Setting::ResultRetention);
    if range.start < node.now() - retention {
        return Err(format!("results are kept for only {}", span(retention)));
    }
    let counted = incident_report::result_figures(node.store(), range, own).await;
    counted.map_err(|error| format!("they could not be counted ({error}), so try a shorter range"))
}

/// Finds what users and tokens changed. It goes by the actor, since the events of schema 7 have no origin.
fn by_people(state: &State) -> Search<EventField> {
    let servers = state.servers.keys().chain(state.removed_servers.keys()).map(ToString::to_string);
    let sessions = [EventKind::SignedIn, EventKind::SignedOut].map(|kind| kind.to_string());
    let not = |field, values| Term { negated: true, on: On::Field(field), values };
    Search {
        terms: vec![
            not(EventField::Actor, servers.collect()),
            not(EventField::Kind, sessions.into()),
        ],
    }
}
