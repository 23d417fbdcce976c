//! Records the links that a server holds, and the disputes over an agent's identity.
//!
//! An agent counts as connected while its link has no end and its server is normal. Each arrival is recorded as a
//! move. A server numbers each unbroken time of holding agents as a generation, and each forced move names the
//! generation that it left. That ties a move to its failover, even though agents leave before any verdict.

use std::sync::Arc;

use roost_model::words::few_or_count;
use roost_model::{
    AgentName, Arrival, EventKind, HostFacts, Labels, Mode, MoveCause, Problem, Report, ServerName,
    Time, millis,
};
use uuid::Uuid;

use crate::audit::note_labels;
use crate::change::AgentChange;
use crate::draft::{Draft, Subject};
use crate::outages::{gap_before, lasting_outage};
use crate::rows::{
    AgentRow, Challenge, Clash, Duty, Life, Link, LinkEnd, MoveRow, SecretHash, ServerRow, Silence,
};

/// On what ground a link's process has its agent's identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    /// It has been on record as the holder.
    Held,
    /// It may take the place of this link, whose process was judged gone, and of no other.
    Follows(Option<(Uuid, u64)>),
}

/// What the database should say of a link.
#[derive(Debug, Clone)]
pub struct LinkFacts {
    pub agent: AgentName,
    pub secret_hash: SecretHash,
    pub boot: Uuid,
    pub number: u64,
    pub place: Option<String>,
    pub claim: Claim,
    /// The time of the last challenge that the agent has answered.
    pub answered: Option<Time>,
    pub address: String,
    pub arrival: Arrival,
    /// In a large failover, this can be many seconds before the link's turn to be recorded.
    pub arrived_at: Time,
    pub version: String,
    pub labels: Labels,
    pub host: Option<HostFacts>,
    pub report: Report,
    pub ordered_at: Option<Time>,
    pub end: Option<End>,
    /// Without the database, this can be long before the end's turn to be recorded.
    pub closed_at: Option<Time>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Lost,
    Silent(Silence),
    Stopped,
}

impl LinkFacts {
    pub fn id(&self) -> (Uuid, u64) {
        (self.boot, self.number)
    }

    /// Whether a later link of this process is on record, or one of a process with a better claim.
    pub fn is_superseded(&self, row: &AgentRow) -> bool {
        row.link.as_ref().is_some_and(|link| match self.claim {
            _ if link.boot == self.boot => link.number > self.number,
            Claim::Held => row.past_boots.contains(&self.boot),
            Claim::Follows(gone) => gone != Some(link.id()),
        })
    }
}

/// Writes down links that the deciding server holds.
pub fn record_links(draft: &mut Draft, links: Vec<LinkFacts>) -> Result<(), Problem> {
    if let Some(own) = draft.own_server().filter(|own| own.mode() == Mode::Normal) {
        let agents = Vec::from_iter(links.iter().map(|facts| facts.agent.clone()));
        links.into_iter().for_each(|facts| record_link(draft, &own, facts));
        let relabelled = Vec::from_iter(agents.iter().filter(|agent| note_labels(draft, agent)));
        if !relabelled.is_empty() {
            let summary =
                format!("{} connected with other labels.", few_or_count(&relabelled, "agent"));
            draft.event(EventKind::LabelsChanged, summary);
        }
    }
    Ok(())
}

/// Whether these facts should be written into the agent's row.
pub fn needs_recording(row: &AgentRow, facts: &LinkFacts, with_proofs: bool) -> bool {
    let differs = match same_link(row, facts) {
        Some(link) if facts.end.is_some() => link.end.is_none(),
        Some(link) => {
            link.end.is_some()
                || link.pinned != facts.report.pinned
                || link.unreachable != facts.report.unreachable
                || with_proofs && link.reached != facts.report.reached
                || link.authorities != facts.report.authorities
                || link.ordered_at != facts.ordered_at
                || link.challenge != challenge_after(link, facts)
        }
        // A link that came and was lost unrecorded is better left out than written over a later one.
        None => matches!(facts.end, None | Some(End::Stopped)),
    };
    differs && !facts.is_superseded(row)
}

fn same_link<'a>(row: &'a AgentRow, facts: &LinkFacts) -> Option<&'a Link> {
    row.link.as_ref().filter(|link| link.id() == facts.id())
}

/// The challenge on record, marked as answered if it has been.
fn challenge_after(link: &Link, facts: &LinkFacts) -> Option<Challenge> {
    let Challenge { at, answered } = link.challenge?;
    Some(Challenge { at, answered: answered || facts.answered == Some(at) })
}

fn record_link(draft: &mut Draft, own: &ServerRow, facts: LinkFacts) {
    let row = draft.state().enrolled(&facts.agent, facts.secret_hash);
    let Some(row) = row.filter(|row| needs_recording(row, &facts, true)) else { return };
    let row = Arc::clone(row);
    let challenge = same_link(&row, &facts).and_then(|link| challenge_after(link, &facts));
    let (since, fled) = match same_link(&row, &facts) {
        Some(link) => {
            if link.end.is_some() {
                record_return(draft, &row, own, &facts);
            }
            (link.since, link.fled.clone())
        }
        None => (draft.now, record_move(draft, &row, own, &facts)),
    };

    let link = Link {
        server: own.name.clone(),
        boot: facts.boot,
        number: facts.number,
        address: facts.address,
        pinned: facts.report.pinned,
        unreachable: facts.report.unreachable,
        reached: facts.report.reached,
        authorities: facts.report.authorities,
        ordered_at: facts.ordered_at,
        end: facts.end.map(|end| LinkEnd {
            at: draft.now,
            closed_at: facts.closed_at,
            stopped: end == End::Stopped,
            generation: own.generation,
            silence: match end {
                End::Silent(silence) => Some(silence),
                End::Lost | End::Stopped => None,
            },
        }),
        place: facts.place,
        challenge,
        since,
        fled,
    };
    draft.change_agent(&row.name, AgentChange::Link(Box::new(link)));
    if (&*row.host_labels, &row.facts, &row.version) != (&facts.labels, &facts.host, &facts.version)
    {
        let (labels, version) = (facts.labels.into(), facts.version);
        draft.change_agent(
            &row.name,
            AgentChange::Description { labels, facts: facts.host.map(Box::new), version },
        );
    }
}

/// A link can outlast its server's time out of service, as when both its ends were frozen. The agent then has
/// nothing to report, although it had no server all that time.
fn record_return(draft: &mut Draft, agent: &AgentRow, own: &ServerRow, facts: &LinkFacts) {
    let Some(outage) = lasting_outage(draft.state(), agent) else { return };
    let has_crashed = own.crashes.last().is_some_and(|at| *at >= outage.began_at);
    let cause = if has_crashed { MoveCause::Failover } else { MoveCause::Maintenance };
    let arrival = Arrival { cause, gap_ms: millis(draft.now.since(outage.began_at)) };
    record_move(draft, agent, own, &LinkFacts { arrival, arrived_at: draft.now, ..facts.clone() });
}

/// Returns the server and generation that the agent fled, if it failed over.
fn record_move(
    draft: &mut Draft,
    agent: &AgentRow,
    own: &ServerRow,
    facts: &LinkFacts,
) -> Option<(ServerName, i64)> {
    let before = agent.link.as_ref();
    let origin = before.and_then(|link| draft.state().servers.get(&link.server));
    let generation = before
        .and_then(|link| link.end)
        .map(|end| end.generation)
        .or(origin.map(|origin| origin.generation));
    // An agent knows only that its link is gone; the cloud may know why.
    let cause = match (facts.arrival.cause, origin.map(|origin| (origin.life, &origin.duty))) {
        (
            MoveCause::Failover,
            Some((Life::Stopping | Life::Down { crashed: false, .. }, Duty::Normal)),
        ) => MoveCause::Shutdown,
        (MoveCause::Failover, Some((_, Duty::Maintenance(_)))) => MoveCause::Maintenance,
        (cause, _) => cause,
    };
    let failed_over = matches!(cause, MoveCause::Failover | MoveCause::Unhealthy);
    let forced = failed_over
        || matches!(cause, MoveCause::Maintenance | MoveCause::Shutdown | MoveCause::Started)
        || origin.is_some_and(|origin| origin.mode() != Mode::Normal);
    let at = facts.arrived_at.min(draft.now);
    let (gap_ms, unknown_ms) = gap_before(draft.state(), before, facts.boot, facts.arrival, at);
    let from_server = before.map(|link| link.server.clone());
    let place = agent.failover_list.iter().take_while(|server| **server != own.name).count();

    let rev = draft.revision();
    draft.history.moves.push(MoveRow {
        rev,
        agent: agent.name.clone(),
        at,
        from_server: from_server.clone(),
        from_generation: generation.filter(|_| forced),
        to_server: own.name.clone(),
        cause,
        gap_ms,
        unknown_ms,
        choice: place as u32 + 1,
    });
    from_server.zip(generation).filter(|_| failed_over)
}

/// Has the server of `seen` ask its process whether it is there, unless the link has changed since.
pub fn challenge_link(draft: &mut Draft, agent: &AgentName, seen: &Link) -> Result<(), Problem> {
    let is_as_seen = |link: &Link| (link.id(), link.challenge) == (seen.id(), seen.challenge);
    if let Some(link) = draft.state().agent(agent)?.link.clone().filter(is_as_seen) {
        let challenge = Some(Challenge { at: draft.now, answered: false });
        draft.change_agent(agent, AgentChange::Link(Box::new(Link { challenge, ..link })));
    }
    Ok(())
}

/// Notes that a second process has dialled with an agent's identity, and was refused.
pub fn flag_clash(
    draft: &mut Draft,
    name: &AgentName,
    boot: Uuid,
    address: &str,
) -> Result<(), Problem> {
    if draft.state().agent(name)?.clash_at(draft.now).is_none() {
        draft.note(Subject::Agent(name), "conflict", None, Some(address));
        let summary = format!("Two processes claim to be {name}.");
        draft.event(EventKind::AgentConflict, summary).reason =
            Some(format!("The second dialled from {address}, and was refused."));
    }
    let clash = Clash { heard_at: draft.now, address: address.to_owned(), boot: Some(boot) };
    draft.change_agent(name, AgentChange::Clash(Box::new(clash)));
    Ok(())
}
