//! Rotates the cloud's certificate authority: begin, retire the old one, and then forget it.
//!
//! No key comes here. The caller makes and signs the certificates, and each step checks that they were made
//! for the state on which it lands.

use roost_model::words::{count, few_or_count};
use roost_model::{
    AgentBehind, Authorities, AuthorityCertificate, EventKind, Fingerprint, Outcome, Problem,
    RetiredAuthority, Time, Token, VERSION,
};

use crate::access::describe_tokens;
use crate::draft::{Draft, Subject, unchanged};
use crate::rows::{AgentRow, AuthoritiesRow};
use crate::state::State;

/// Each adds two certificates to every handshake, and clients follow a chain only so far.
const MOST_RETIRED: usize = 3;

/// The revision in which the authorities last changed.
pub fn last_change(state: &State) -> Option<i64> {
    state.authorities.as_ref().map(|row| row.rev)
}

/// Refuses a state in which no rotation can begin.
pub fn may_begin(state: &State) -> Result<(), Problem> {
    match state.authorities.as_deref() {
        Some(row) if row.next.is_some() => Err(Problem::conflict(
            "A rotation is already under way. Retire the old authority, or cancel the rotation.",
        )),
        Some(row) if row.retired.len() >= MOST_RETIRED => Err(Problem::conflict(format!(
            "Servers already show {MOST_RETIRED} retired authorities, which is the most. Forget \
             them first."
        ))),
        _ => check_versions(state),
    }
}

/// A server of an earlier release would neither tell its agents nor change its certificate.
fn check_versions(state: &State) -> Result<(), Problem> {
    let others = state.servers.values().filter(|server| server.version != VERSION);
    let others = Vec::from_iter(others.map(|server| &server.name));
    if others.is_empty() {
        return Ok(());
    }
    Err(Problem::conflict(format!(
        "A rotation needs every server on the same version, {VERSION}. Upgrade or remove {} first.",
        few_or_count(&others, "server")
    )))
}

/// Has agents trust `next` besides `current`. `seen` is the [`last_change`] from before the new key was stored:
/// a change since then may have deleted that key.
pub fn begin(
    draft: &mut Draft,
    seen: Option<i64>,
    current: AuthorityCertificate,
    next: AuthorityCertificate,
) -> Result<Outcome, Problem> {
    may_begin(draft.state())?;
    if last_change(draft.state()) != seen {
        return Err(overtaken());
    }
    let (current, retired) = match draft.state().authorities.as_deref() {
        Some(row) => (row.current.clone(), row.retired.clone()),
        None => (current, Vec::new()),
    };
    draft.note(Subject::Cloud, "next authority", None, Some(&next.fingerprint));
    let next = Some(AuthorityCertificate { since: Some(draft.now), ..next });
    draft.apply(AuthoritiesRow { id: 1, current, next, retired, rev: 0 });
    let summary = "Began to rotate the certificate authority. Agents now learn the new one.";
    Ok(draft.outcome(EventKind::AuthorityChanged, summary.to_owned()))
}

fn overtaken() -> Problem {
    Problem::conflict("Someone else has just changed the certificate authority. Look again.")
}

/// The authorities, and the next among them.
pub fn under_way(state: &State) -> Result<(AuthoritiesRow, AuthorityCertificate), Problem> {
    let both = state.authorities.as_deref().and_then(|row| Some((row.clone(), row.next.clone()?)));
    both.ok_or_else(|| Problem::conflict("No rotation of the certificate authority is under way."))
}

pub fn cancel(draft: &mut Draft) -> Result<Outcome, Problem> {
    let (row, next) = under_way(draft.state())?;
    draft.note(Subject::Cloud, "next authority", Some(&next.fingerprint), None);
    draft.apply(AuthoritiesRow { next: None, ..row });
    let summary = "Cancelled the rotation of the certificate authority, and deleted the new key.";
    Ok(draft.outcome(EventKind::AuthorityChanged, summary.to_owned()))
}

/// Makes the next authority the current one. Nobody is lost by this, since servers go on to show the old
/// one's `endorsement` of the authority `endorsed`.
pub fn retire(
    draft: &mut Draft,
    endorsed: &Fingerprint,
    endorsement: String,
) -> Result<Outcome, Problem> {
    let (row, next) = under_way(draft.state())?;
    if next.fingerprint != *endorsed {
        return Err(overtaken());
    }
    check_versions(draft.state())?;
    let AuthoritiesRow { current: old, mut retired, .. } = row;
    draft.note(Subject::Cloud, "authority", Some(&old.fingerprint), Some(&next.fingerprint));
    let AuthorityCertificate { fingerprint, certificate, .. } = old;
    let retired_at = draft.now;
    retired.insert(0, RetiredAuthority { fingerprint, certificate, endorsement, retired_at });
    let current = AuthorityCertificate { since: Some(draft.now), ..next };
    draft.apply(AuthoritiesRow { id: 1, current, next: None, retired, rev: 0 });

    let mut summary = "Retired the old certificate authority, and deleted its key.".to_owned();
    let behind = lacking(draft.state(), Some(endorsed)).count();
    if behind > 0 {
        summary += &format!(" Its endorsement keeps {} able to connect.", count(behind, "agent"));
    }
    Ok(draft.outcome(EventKind::AuthorityChanged, summary))
}

/// Has servers stop showing the retired authorities, which cuts off whoever knows no other.
pub fn forget(draft: &mut Draft, force: bool) -> Result<Outcome, Problem> {
    let row = draft.state().authorities.as_deref().filter(|row| !row.retired.is_empty());
    let Some(row) = row.cloned() else {
        return Ok(unchanged("There is no retired authority to forget."));
    };
    let agents = lacking(draft.state(), Some(&row.current.fingerprint));
    let agents = Vec::from_iter(agents.map(|agent| agent.name.clone()));
    let tokens = tokens_behind(draft.state(), draft.now);
    let tokens = Vec::from_iter(tokens.into_iter().map(|token| token.name));
    let mut losses = Vec::new();
    if !agents.is_empty() {
        losses.push(format!("Agents that depend on it: {}.", few_or_count(&agents, "agent")));
    }
    if !tokens.is_empty() {
        losses.push(format!("Tokens that depend on it: {}.", few_or_count(&tokens, "token")));
    }
    let losses = (!losses.is_empty()).then(|| losses.join(" "));
    if let Some(losses) = losses.as_ref().filter(|_| !force) {
        return Err(Problem::needs_force(format!(
            "Whoever knows only a retired authority could no longer verify the servers. {losses} \
             Start, upgrade or remove such agents, and replace and revoke such tokens."
        )));
    }
    for gone in &row.retired {
        draft.note(Subject::Cloud, "retired authority", Some(&gone.fingerprint), None);
    }
    draft.apply(AuthoritiesRow { retired: Vec::new(), ..row });
    let summary = "Forgot every retired certificate authority.".to_owned();
    let event = draft.event(EventKind::AuthorityChanged, summary.clone());
    event.reason = losses;
    Ok(Outcome { event: Some(event.id), ..unchanged(&summary) })
}

/// The authority that every agent should know, unless that is still the cloud's first.
fn newest(state: &State) -> Option<&Fingerprint> {
    let row = state.authorities.as_deref()?;
    let newest = row.next.as_ref().unwrap_or(&row.current);
    newest.since.is_some().then_some(&newest.fingerprint)
}

/// The agents that have not said that they know `authority`; none if that is `None`.
fn lacking<'a>(
    state: &'a State,
    authority: Option<&'a Fingerprint>,
) -> impl Iterator<Item = &'a AgentRow> {
    authority.into_iter().flat_map(move |authority| {
        state.agents.values().map(|agent| &**agent).filter(move |agent| !knows(agent, authority))
    })
}

fn knows(agent: &AgentRow, authority: &Fingerprint) -> bool {
    agent.link.as_ref().is_some_and(|link| link.authorities.contains(authority))
}

/// The agents that have not said that they know the newest authority, by name.
pub fn agents_behind(state: &State) -> Vec<AgentBehind> {
    let describe = |agent: &AgentRow| {
        let connected = state.connection(agent).is_some();
        let remedy = match connected {
            true => "If this lasts, upgrade it, or see in its log why it cannot save its identity.",
            false if is_cut_off(state, agent) => "Start it with a new agent token.",
            false => "Start it. It learns the new authority when it connects.",
        };
        AgentBehind {
            name: agent.name.clone(),
            version: agent.version.clone(),
            connected,
            since: state.connection_changed_at(agent),
            remedy: remedy.to_owned(),
        }
    };
    lacking(state, newest(state)).map(describe).collect()
}

/// Whether the earlier authorities are forgotten, and the agent has not learned the current one.
fn is_cut_off(state: &State, agent: &AgentRow) -> bool {
    let Some(row) = state.authorities.as_deref() else { return false };
    row.current.since.is_some() && row.retired.is_empty() && !knows(agent, &row.current.fingerprint)
}

/// The unexpired tokens that were made before the current authority took over, and so name an earlier one.
pub fn tokens_behind(state: &State, now: Time) -> Vec<Token> {
    let Some(since) = state.authorities.as_ref().and_then(|row| row.current.since) else {
        return Vec::new();
    };
    let mut tokens = describe_tokens(state, |_| true);
    tokens.retain(|token| token.created_at < since && token.expires_at.is_none_or(|end| end > now));
    tokens
}

/// `first` is the cloud's first authority, which counts if no rotation has ever begun.
pub fn describe(state: &State, first: AuthorityCertificate, now: Time) -> Authorities {
    let (current, next, retired) = match state.authorities.as_deref() {
        Some(row) => (row.current.clone(), row.next.clone(), row.retired.clone()),
        None => (first, None, Vec::new()),
    };
    Authorities {
        current,
        next,
        retired,
        agents_behind: lacking(state, newest(state)).count(),
        tokens_behind: tokens_behind(state, now).len(),
    }
}
