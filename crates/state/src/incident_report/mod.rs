//! The incident report: what the record holds of a failover or of a range of time, as one document.

mod document;
mod failures;
mod rollouts;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::time::Duration;

use roost_model::words::{count, measured, number, span, tally};
use roost_model::{
    AgentName, AlertKind, AlertState, Coverage, DeliveryState, Event, FailoverReport, FieldChange,
    Incident, Notice, Notification, Outage, Page, Rollout, Term, Time, millis,
};
use uuid::Uuid;

use self::document::Block;
pub use self::document::Document;
use self::failures::{OtherIncidents, alerts_of, failures};
use self::rollouts::one_event_each;
use crate::access::COMMAND_LINE;
use crate::alerting::TOGETHER;
use crate::availability::{Records, Survey};
use crate::rows::AlertRow;
use crate::state::State;

/// How far back the report looks for what people changed.
pub const LEAD_UP: Duration = Duration::from_hours(1);
/// A result is delayed if it took this much longer to be stored than its agent's quickest.
pub const DELAYED: Duration = Duration::from_secs(5);
/// A table ends after this many rows, and says how many it left out.
const MOST_ROWS: usize = 1_000;

/// What a report is about.
#[derive(Debug)]
pub enum Topic {
    Range,
    /// With the failover's headline.
    Failover(String),
    Incident(Incident),
}

impl Topic {
    /// An incident's range begins and ends with a margin, in which another may have delayed results.
    pub fn own_results<'a>(&self, records: &'a Records, now: Time) -> OwnResults<'a> {
        match self {
            Self::Incident(own) => OwnResults {
                ran: own.began_at - TOGETHER..=own.resolved_at.unwrap_or(now),
                alerts: alerts_of(own, records).collect(),
            },
            Self::Range | Self::Failover(_) => {
                OwnResults { ran: Time::default()..=now, alerts: Vec::new() }
            }
        }
    }

    /// Marks the words of something that belongs to another incident than the report's.
    fn set_apart(&self, incident: Option<Uuid>, words: String) -> String {
        match self {
            Self::Incident(own) if incident != Some(own.id) => {
                format!("Not part of this incident: {words}")
            }
            _ => words,
        }
    }
}

/// All that a report is made from.
#[derive(Debug)]
pub struct Findings {
    pub coverage: Coverage,
    pub topic: Topic,
    pub failovers: Page<FailoverReport>,
    pub terms: Vec<Term>,
    pub records: Records,
    /// Or why they are not known.
    pub results: Result<ResultFigures, String>,
    /// How many results each agent is known to have lost.
    pub losses: Vec<(AgentName, u64)>,
    pub notifications: Page<Notification>,
    /// What users and tokens did in the [`LEAD_UP`]. Both lists are oldest first.
    pub changes_before: Page<Event>,
    pub events: Page<Event>,
    /// The latest, newest first.
    pub rollouts: Vec<Rollout>,
    /// Events from before this have been deleted.
    pub events_since: Time,
}

/// Which results a report counts.
#[derive(Debug)]
pub struct OwnResults<'a> {
    pub ran: RangeInclusive<Time>,
    /// The alerts whose last bad result it gives.
    pub alerts: Vec<&'a AlertRow>,
}

/// What those results say.
#[derive(Debug, Clone, Copy, Default)]
pub struct ResultFigures {
    /// How many were [`DELAYED`], and from how many agents.
    pub delayed: u64,
    pub delayed_agents: usize,
    pub longest_delay_ms: u64,
    /// When a check of the report's incident last failed. After a blackout, its alerts resolve much later.
    pub last_bad_at: Option<Time>,
}

pub fn write(state: &State, findings: &Findings, now: Time) -> Document {
    let Coverage { from, to, note } = &findings.coverage;
    let site = match state.peers.values().any(|peer| peer.way.is_some()) {
        true => format!(" from the record of {}", state.site_name(state.cloud.id)),
        false => String::new(),
    };
    let covers = format!(
        "This report covers {} to {}, which is {}. It was made{site} at {}.",
        moment(*from),
        moment(*to),
        between(*from, *to),
        moment(now)
    );
    let events_from = |start: Time, page: &Page<Event>, none: &str| {
        if start >= findings.events_since {
            return events(page, none);
        }
        let gap = format!(
            "The record is incomplete: events from before {} have been purged.",
            moment(findings.events_since)
        );
        let mut blocks = vec![Block::Paragraph(gap)];
        blocks.extend(events(page, "What is left of it has nothing to show here."));
        blocks
    };
    let survey = Survey::new(state, &findings.records, *from..*to);
    let sections = [
        ("What failed", failures(findings)),
        ("Who was master", masters(&findings.terms)),
        ("Who was without a server", dark_agents(state, &survey, findings, now)),
        ("Results delayed and lost", results(findings)),
        ("Alerts", alerts(&survey, findings)),
        ("Who was notified", notifications(findings)),
        (
            "Changes in the hour before",
            events_from(
                *from - LEAD_UP,
                &one_event_each(&findings.changes_before, &findings.rollouts),
                "No user or token changed anything in that hour. Later changes are under Events.",
            ),
        ),
        ("Events", events_from(*from, &findings.events, "No event is on record.")),
    ];
    let mut blocks = Vec::from_iter([covers].into_iter().chain(note.clone()).map(Block::Paragraph));
    for (title, section) in sections {
        blocks.push(Block::Section(title));
        blocks.extend(section);
    }
    let about = match (&findings.topic, findings.failovers.total) {
        (Topic::Range, _) => format!("{} to {}", moment(*from), moment(*to)),
        (Topic::Failover(headline), all @ 2..) => {
            format!(
                "{} (one of {} in this range)",
                headline.trim_end_matches('.'),
                count(all, "failover")
            )
        }
        (Topic::Failover(words) | Topic::Incident(Incident { summary: words, .. }), _) => {
            words.trim_end_matches('.').to_owned()
        }
    };
    Document { title: format!("Incident report: {about}"), blocks }
}

/// "2026-03-01 14:03:07 UTC".
fn moment(time: Time) -> String {
    format!("{} {}", time.to_string().split('T').next().unwrap_or_default(), time.time_of_day())
}

fn between(from: Time, to: Time) -> String {
    measured(millis(to.since(from)))
}

/// A table of the first of `total` rows, or the sentence for `none`.
fn table<const N: usize>(
    titles: [&'static str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    total: usize,
    none: &str,
) -> Vec<Block> {
    let rows = Vec::from_iter(rows.into_iter().take(MOST_ROWS).map(Vec::from));
    if rows.is_empty() {
        return vec![Block::Paragraph(none.to_owned())];
    }
    let rest = left_out(total, rows.len());
    [Block::Table(titles.into(), rows)].into_iter().chain(rest).collect()
}

fn left_out(total: usize, shown: usize) -> Option<Block> {
    let words =
        || format!("These are {} of {}. A shorter range shows more.", number(shown), number(total));
    (total > shown).then(|| Block::Paragraph(words()))
}

fn masters(terms: &[Term]) -> Vec<Block> {
    let row = |it: &Term| {
        let end = it.ended_at.map_or("still master".to_owned(), moment);
        [
            it.epoch.to_string(),
            it.name.to_string(),
            it.cause.in_words().to_owned(),
            moment(it.began_at),
            end,
        ]
    };
    table(
        ["Epoch", "Master", "Why it took over", "From", "To"],
        terms.iter().map(row),
        terms.len(),
        "No term is on record.",
    )
}

/// One row for each outage that reaches into the range, with its whole length.
fn dark_agents(state: &State, survey: &Survey, findings: &Findings, now: Time) -> Vec<Block> {
    let Findings { records, coverage, topic, .. } = findings;
    let moved = records.moves.iter().map(|it| &it.agent);
    let removed = records.former_agents.iter().map(|it| &it.name);
    let names =
        BTreeSet::from_iter(moved.chain(removed).chain(state.unconnected().map(|it| &it.name)));
    let end = |outage: &Outage| outage.ended_at.unwrap_or(now);
    let length_ms = |outage: &Outage| millis(end(outage).since(outage.began_at));
    let of_agent = |name| survey.outages_of(name).into_iter().map(move |outage| (name, outage));
    let mut outages = Vec::from_iter(names.into_iter().flat_map(of_agent));
    outages.retain(|(_, it)| it.began_at.max(coverage.from) < end(it).min(coverage.to));
    outages.sort_by_key(|(_, it)| Reverse(length_ms(it)));
    let others = OtherIncidents::of(findings);
    let (apart, own): (Vec<_>, Vec<_>) =
        outages.iter().partition(|(name, it)| others.explain(name, it));

    let agents = BTreeSet::from_iter(own.iter().map(|(name, _)| name)).len();
    let scope =
        if matches!(topic, Topic::Incident(_)) { "In this incident" } else { "In this range" };
    let summary = match own.first() {
        Some((_, longest)) => Some(format!(
            "{scope}, {} had no server at some time. The longest outage was {}.",
            count(agents, "agent"),
            measured(length_ms(longest))
        )),
        None => (!apart.is_empty()).then(|| format!("{scope}, no agent was without a server.")),
    };
    let rows = own.iter().chain(&apart).enumerate().map(|(place, (name, outage))| {
        let length = match (measured(length_ms(outage)), outage.unknown_ms) {
            (length, 0) => length,
            (length, unknown_ms) => format!("{length}, and perhaps {} more", measured(unknown_ms)),
        };
        let back = match outage.ended_at {
            None => "not yet".to_owned(),
            Some(at) if survey.ended_in_removal(name, outage) => {
                format!("never: removed at {}", moment(at))
            }
            Some(at) => moment(at),
        };
        let agent = match place < own.len() {
            true => name.to_string(),
            false => format!("{name} (not part of this incident)"),
        };
        [agent, length, moment(outage.began_at), outage.server.to_string(), back]
    });
    let titles = ["Agent", "Without a server", "From", "Server lost", "Back"];
    let rows = table(titles, rows, outages.len(), "No agent was without a server.");
    summary.map(Block::Paragraph).into_iter().chain(rows).collect()
}

fn results(Findings { results, losses, topic, .. }: &Findings) -> Vec<Block> {
    let limit = span(DELAYED);
    let delayed = match results {
        Ok(ResultFigures { delayed: 0, .. }) => {
            format!("No result was delayed by {limit} or more.")
        }
        Ok(ResultFigures { delayed, delayed_agents, longest_delay_ms, .. }) => format!(
            "Results that were delayed by {limit} or more: {}, from {}. The longest delay was {}.",
            tally(*delayed),
            count(*delayed_agents, "agent"),
            measured(*longest_delay_ms)
        ),
        Err(why) => format!("It is not known how many results were delayed: {why}."),
    };
    let rows = losses.iter().map(|(agent, lost)| [agent.to_string(), tally(*lost)]);
    let mut blocks = vec![Block::Paragraph(delayed)];
    if matches!(topic, Topic::Incident(_)) {
        let own = "This counts only the results that any check made while the incident lasted. A report on the whole range may count more.";
        blocks.push(Block::Paragraph(own.to_owned()));
    }
    blocks.extend(table(
        ["Agent", "Results lost"],
        rows,
        losses.len(),
        "No agent reported a lost result.",
    ));
    blocks.push(Block::Paragraph("Delays and losses are counted when the agent delivers, which may be after the end of the range. A check that did not run has no result to count.".to_owned()));
    blocks
}

fn alerts(survey: &Survey, Findings { records, topic, .. }: &Findings) -> Vec<Block> {
    let alerts = &records.alerts;
    let rows = alerts.iter().map(|it| {
        let resolved = it.resolved_at.map_or("still open".to_owned(), moment);
        let by = it.acknowledged.as_ref().map(|it| it.by.clone()).unwrap_or_default();
        [
            moment(it.opened_at),
            survey.worst_severity(it).to_string(),
            topic.set_apart(it.incident, it.summary.clone()),
            resolved,
            by,
        ]
    });
    table(
        ["Opened", "Worst severity", "Alert", "Resolved", "Acknowledged by"],
        rows,
        alerts.len(),
        "No alert was open.",
    )
}

fn notifications(Findings { notifications, records, topic, .. }: &Findings) -> Vec<Block> {
    let Page { items, total } = notifications;
    let ends = HashMap::<_, _>::from_iter(
        records.alerts.iter().filter_map(|it| Some((it.id, it.resolved_at?))),
    );
    let is_too_late = |Notice { state, alert_id, incident, .. }: &Notice, at: Time| {
        let end = match (incident, topic) {
            (None, _) => ends.get(alert_id).copied(),
            (Some(_), Topic::Incident(own)) if own.id == *alert_id => own.resolved_at,
            (Some(_), _) => None,
        };
        *state == AlertState::Firing && end.is_some_and(|end| end < at)
    };
    let rows = items.iter().map(|it| {
        let outcome = match (it.delivery, it.attempted_at) {
            (DeliveryState::Delivered, Some(at)) => {
                let late =
                    if is_too_late(&it.notice, at) { ", when it had already resolved" } else { "" };
                format!("delivered after {}{late}", between(it.queued_at, at))
            }
            (delivery, _) => {
                format!("{delivery}, after {}", count(it.attempts as usize, "attempt"))
            }
        };
        [
            moment(it.queued_at),
            it.rule.to_string(),
            it.receiver(),
            topic.set_apart(
                it.notice.incident_id,
                format!("{}: {}", it.notice.verb(), it.notice.summary),
            ),
            outcome,
        ]
    });
    let titles = ["Queued", "Rule", "To", "Message", "Outcome"];
    let mut blocks = table(titles, rows, *total, "No notification is on record.");
    let is_loss_recorded =
        records.alerts.iter().any(|it| it.subject.kind == AlertKind::DatabaseLost);
    if !records.blackouts.is_empty() && !is_loss_recorded {
        let unrecorded = "If the last master told the destinations that it had lost the database, and stopped before \
            the database was back, only the destinations have those notifications.";
        blocks.push(Block::Paragraph(unrecorded.to_owned()));
    }
    blocks
}

fn who(Event { actor, actor_kind, origin, .. }: &Event) -> String {
    match (actor_kind, origin) {
        (Some(kind), Some(origin)) => format!("{actor} ({kind}, {origin})"),
        (None, Some(_)) if actor == COMMAND_LINE => "a command on a server's host".to_owned(),
        (None, Some(origin)) => format!("{actor} ({origin})"),
        (_, None) => actor.clone(),
    }
}

fn events(Page { items, total }: &Page<Event>, none: &str) -> Vec<Block> {
    let change = |FieldChange { subject, field, before, after, .. }: &FieldChange| {
        let [before, after] = [before, after].map(|it| it.as_deref().unwrap_or("none"));
        format!("{subject}, {field}: {before} → {after}")
    };
    let rows = items.iter().map(|it| {
        let what =
            it.reason.as_ref().map_or(it.summary.clone(), |why| format!("{} ({why})", it.summary));
        let more = it.change_count.checked_sub(it.changes.len()).filter(|more| *more > 0);
        let changes = it
            .changes
            .iter()
            .map(change)
            .chain(more.map(|more| format!("and {} more", number(more))));
        [moment(it.at), who(it), what, Vec::from_iter(changes).join("; ")]
    });
    table(["When", "Who", "What and why", "Before and after"], rows, *total, none)
}
