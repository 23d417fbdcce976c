//! The report's first section: the incident itself, the blackouts, and each failover with its times.

use std::collections::HashMap;

use roost_model::words::{count, measured};
use roost_model::{
    AgentName, AlertKind, Blackout, Failover, FailoverCause, FailoverReport, Incident, Mode,
    Outage, Time, millis,
};

use super::document::Block;
use super::{Findings, Topic, between, left_out, moment};
use crate::alerting::TOGETHER;
use crate::availability::Records;
use crate::rows::AlertRow;

/// How a failover stands to what the report is about. The report lists them in this order, so that a handover
/// shortly before a crash does not read as the start of the trouble.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bearing {
    Failure,
    Planned,
    Unrelated,
}

pub fn failures(Findings { topic, failovers, records, results, .. }: &Findings) -> Vec<Block> {
    let mut blocks = Vec::new();
    if let Topic::Incident(own) = topic {
        blocks.extend(incident(own, records, results.as_ref().ok().and_then(|it| it.last_bad_at)));
    }
    let (related, unrelated) = records.blackouts.iter().partition(|it| match topic {
        Topic::Incident(own) => {
            it.ended_at >= own.began_at && own.resolved_at.is_none_or(|end| it.began_at <= end)
        }
        Topic::Range | Topic::Failover(_) => true,
    });
    blocks.extend(blackouts("Blackout", related));
    let mut reports = Vec::from_iter(
        failovers.items.iter().map(|it| (bearing(&it.failover, topic, records), it)),
    );
    reports.sort_by_key(|(bearing, _)| *bearing);
    blocks.extend(reports.into_iter().flat_map(|(bearing, it)| failover(it, bearing, records)));
    blocks.extend(left_out(failovers.total, failovers.items.len()));
    blocks.extend(blackouts("Also in this range: blackout", unrelated));
    if blocks.is_empty() {
        let none = "No failover or blackout is on record. Other trouble is under Alerts.";
        blocks.push(Block::Paragraph(none.to_owned()));
    }
    blocks
}

fn blackouts(title: &str, all: Vec<&Blackout>) -> Vec<Block> {
    if all.is_empty() {
        return Vec::new();
    }
    let why = "Every server was down or cut off from the database, or the database was down. In that time no \
        alert could open or resolve, except the one about the lost database. So a check that failed only in that time \
        has no alert, and only its results show the failure.";
    vec![
        Block::Subsection(title.to_owned()),
        Block::List(all.iter().map(ToString::to_string).collect()),
        Block::Paragraph(why.to_owned()),
    ]
}

pub fn alerts_of<'a>(
    incident: &Incident,
    records: &'a Records,
) -> impl Iterator<Item = &'a AlertRow> {
    records.alerts.iter().filter(|it| it.incident == Some(incident.id))
}

fn incident(incident: &Incident, records: &Records, last_bad_at: Option<Time>) -> [Block; 3] {
    let after = |at| format!("{}, after {}", moment(at), between(incident.began_at, at));
    let causes = alerts_of(incident, records).filter(|it| !it.is_aftermath());
    let acknowledgements = causes.filter_map(|it| it.acknowledged.as_ref());
    let acknowledged =
        acknowledgements.min_by_key(|it| it.at).map(|it| format!("{}, by {}", after(it.at), it.by));
    let times = [
        ("Began", Some(moment(incident.began_at))),
        ("First alert", Some(after(incident.opened_at))),
        ("Acknowledged", acknowledged.or_else(|| Some("no".to_owned()))),
        ("Last bad result", incident.resolved_at.and(last_bad_at).map(after)),
        ("Resolved", Some(incident.resolved_at.map_or("not yet".to_owned(), after))),
    ];
    let rows =
        times.into_iter().filter_map(|(measure, value)| Some(vec![measure.to_owned(), value?]));
    [
        Block::Subsection(format!("The incident, with {}", count(incident.alert_count, "alert"))),
        Block::Paragraph(match incident.resolved_at {
            Some(_) => format!("It is over. At its worst, it read: {}", incident.summary),
            None => incident.summary.clone(),
        }),
        Block::Table(vec!["Measure", "Value"], rows.collect()),
    ]
}

fn bearing(failover: &Failover, topic: &Topic, records: &Records) -> Bearing {
    match topic {
        Topic::Incident(own) if !is_part_of(failover, own, records) => Bearing::Unrelated,
        _ if failover.cause.is_planned() => Bearing::Planned,
        _ => Bearing::Failure,
    }
}

/// A server that died with the others is part of it even without an alert, which the first to return never gets.
fn is_part_of(failover: &Failover, incident: &Incident, records: &Records) -> bool {
    let around = |at: Time| at - TOGETHER..=at + TOGETHER;
    let (died_at, is_failure) = (died_at(failover), !failover.cause.is_planned());
    let began_with_it = is_failure && around(incident.began_at).contains(&died_at);
    alerts_of(incident, records).any(|alert| match alert.subject.kind {
        AlertKind::ServerDown => {
            began_with_it
                || alert.subject.server.as_ref() == Some(&failover.server)
                    && (incident.began_at..=alert.opened_at).contains(&died_at)
        }
        AlertKind::DatabaseLost => began_with_it,
        AlertKind::MasterChanged => {
            is_failure
                && failover.succession.is_some()
                && around(alert.opened_at).contains(&failover.at)
        }
        _ => false,
    })
}

const fn can_cost_agents_their_server(kind: AlertKind) -> bool {
    use AlertKind::{
        AgentDown, AgentsVanished, DatabaseLost, GroupUnserved, MasterChanged, ServerDown,
    };
    matches!(
        kind,
        ServerDown | AgentDown | AgentsVanished | GroupUnserved | MasterChanged | DatabaseLost
    )
}

/// Knows which outages of agents belong to another incident than the report's.
#[derive(Default)]
pub struct OtherIncidents<'a> {
    /// The report's, if it is about one.
    own: Option<&'a Incident>,
    /// When each `agent_down` alert opened, and whether it is another incident's.
    alerts: HashMap<&'a AgentName, Vec<(Time, bool)>>,
    failovers: Vec<&'a Failover>,
}

impl<'a> OtherIncidents<'a> {
    pub fn of(Findings { topic, failovers, records, .. }: &'a Findings) -> Self {
        let mut others = Self::default();
        let Topic::Incident(own) = topic else { return others };
        others.own = Some(own);
        for alert in records.alerts.iter().filter(|it| it.subject.kind == AlertKind::AgentDown) {
            if let Some(agent) = &alert.subject.agent {
                let opened = (alert.opened_at, alert.incident != Some(own.id));
                others.alerts.entry(agent).or_default().push(opened);
            }
        }
        let failovers = failovers.items.iter().map(|it| &it.failover);
        others.failovers.extend(failovers.filter(|it| !is_part_of(it, own, records)));
        others
    }

    /// An outage with an alert goes by that alert, and any other by when and in which failover it began.
    pub fn explain(&self, agent: &AgentName, outage: &Outage) -> bool {
        let Some(own) = self.own else { return false };
        let could_be_own = can_cost_agents_their_server(own.kind)
            && own.began_at - TOGETHER <= outage.began_at
            && own.resolved_at.is_none_or(|end| outage.began_at <= end);
        let is_during =
            |at: Time| outage.began_at <= at && outage.ended_at.is_none_or(|end| at <= end);
        let is_its_start = |failover: &&Failover| {
            let around = died_at(failover) - TOGETHER..=failover.at + TOGETHER;
            failover.server == outage.server && around.contains(&outage.began_at)
        };
        match self.alerts.get(agent).into_iter().flatten().find(|(at, _)| is_during(*at)) {
            Some((_, is_other)) => *is_other,
            None => !could_be_own || self.failovers.iter().any(is_its_start),
        }
    }
}

fn died_at(failover: &Failover) -> Time {
    failover.evidence.last_heartbeat.unwrap_or(failover.at)
}

fn failover(
    FailoverReport { failover, headline, story, arrivals, .. }: &FailoverReport,
    bearing: Bearing,
    records: &Records,
) -> [Block; 3] {
    let (evidence, mut times) = (&failover.evidence, Vec::new());
    // A failure came some time after the last heartbeat, so what is counted from that is an upper bound.
    let (began, bound, since) = match evidence.last_heartbeat.filter(|_| {
        matches!(failover.cause, FailoverCause::ProcessGone | FailoverCause::LeaseExpired)
    }) {
        Some(last) => {
            times.push([
                "Last heartbeat".to_owned(),
                format!("{}, on the host {}", moment(last), evidence.host),
            ]);
            let detection = between(last, failover.at);
            times.push([
                "Detection".to_owned(),
                format!("at most {detection} after that heartbeat"),
            ]);
            (last, "at most ", " after that heartbeat")
        }
        None => (failover.at, "", ""),
    };
    if let Some(succession) = &failover.succession {
        let vacancy = succession.vacant_ms.map(|ms| format!("{bound}{}", measured(ms)));
        times.push([
            "Without a master".to_owned(),
            vacancy.unwrap_or_else(|| "ever since".to_owned()),
        ]);
    }
    let arrived: usize = arrivals.iter().map(|it| it.agent_count).sum();
    let longest_gap_ms = arrivals.iter().map(|it| it.longest_gap_ms).max().unwrap_or_default();
    let recovery = match arrivals.iter().map(|it| it.last_at).max() {
        _ if failover.cause == FailoverCause::Handover || evidence.agent_count == 0 => {
            "no agent had to move".to_owned()
        }
        Some(last) if arrived == evidence.agent_count => {
            let took = millis(last.since(began)).max(longest_gap_ms);
            format!("the last agent had a server {bound}{}{since}", measured(took))
        }
        _ => format!(
            "not complete: {} did not arrive",
            count(evidence.agent_count - arrived, "agent")
        ),
    };
    times.push(["Recovery".to_owned(), recovery]);
    if failover.cause != FailoverCause::Handover {
        let later = if since.is_empty() { " later" } else { since };
        let back = return_of(failover, records)
            .map(|at| format!("{}, {bound}{}{later}", moment(at), between(began, at)));
        times.push(["Back in service".to_owned(), back.unwrap_or_else(|| "not yet".to_owned())]);
    }
    let title = match bearing {
        Bearing::Failure => "Failover",
        Bearing::Planned => "Planned failover",
        Bearing::Unrelated if failover.cause.is_planned() => "Also in this range: planned failover",
        Bearing::Unrelated => "Also in this range: failover",
    };
    [
        Block::Subsection(format!("{title} {}, {}: {headline}", failover.id, moment(failover.at))),
        Block::List(story.clone()),
        Block::Table(vec!["Measure", "Value"], times.into_iter().map(Vec::from).collect()),
    ]
}

/// When a failover's server was normal again, which is often long after the end of the report's range.
fn return_of(Failover { server, at, .. }: &Failover, records: &Records) -> Option<Time> {
    let mut later = records.mode_changes.iter().filter(|it| it.server == *server && it.at > *at);
    later.find(|it| it.mode == Mode::Normal).map(|back| back.at)
}
