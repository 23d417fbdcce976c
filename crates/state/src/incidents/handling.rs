//! Acknowledging, commenting on and silencing open alerts.

use std::collections::BTreeSet;

use roost_model::search::{AlertField, On, Search, Term};
use roost_model::words::{count, exact_span, one_line};
use roost_model::{
    Acknowledgement, Alert, AlertAction, AlertHandling, AlertKind, AlertSubject, AlertsHandled,
    Comment, EventKind, Problem, Time, WindowSpec,
};
use uuid::Uuid;

use super::listing::named_incident;
use crate::alerting::{Silences, open_silence};
use crate::draft::{Draft, checked_reason};
use crate::rows::{AgentRow, AlertRow};
use crate::state::State;

const MOST_IDS: usize = 1_000;
const MOST_COMMENTS: usize = 50;
const USUAL_SILENCE_MS: u64 = 3_600_000;

/// What a request would cover.
pub fn preview_handling(
    state: &State,
    request: &AlertHandling,
    now: Time,
) -> Result<AlertsHandled, Problem> {
    let (alert_count, agent_count) = coverage(state, request, &chosen(state, request, now)?)?;
    let summary = format!(
        "It covers {} and {}.",
        count(alert_count, "open alert"),
        count(agent_count, "agent")
    );
    Ok(AlertsHandled { summary, alert_count, agent_count, window: None })
}

pub fn handle_alerts(draft: &mut Draft, request: &AlertHandling) -> Result<AlertsHandled, Problem> {
    let state = draft.state().clone();
    let alerts = chosen(&state, request, draft.now)?;
    let (alert_count, agent_count) = coverage(&state, request, &alerts)?;
    let comment = checked_reason(request.comment.as_deref())
        .map_err(|_| Problem::of_field("comment", "must be at most 500 characters"))?;
    let which = match alerts[..] {
        [only] => format!("the alert “{}”", one_line(only.summary.trim_end_matches('.'), 120)),
        _ => count(alert_count, "alert"),
    };
    let mut handled =
        AlertsHandled { summary: String::new(), alert_count, agent_count, window: None };
    handled.summary = match request.action {
        AlertAction::Silence => {
            let duration_ms = request.duration_ms.unwrap_or(USUAL_SILENCE_MS);
            let reason = comment.clone().unwrap_or_else(|| format!("Silenced {which}."));
            let query = silencing_query(request);
            let subjects = silenced_subjects(query.as_deref(), &alerts)?;
            let spec = WindowSpec { reason, query, duration_ms, ..WindowSpec::default() };
            let window = handled.window.insert(open_silence(draft, spec, subjects)?);
            format!("Silenced {which} for {}, as the window {window}.", exact_span(duration_ms))
        }
        AlertAction::Comment if comment.is_none() => {
            return Err(Problem::of_field("comment", "is required"));
        }
        _ if alerts.is_empty() => {
            return Ok(AlertsHandled {
                summary: "There was no alert to change.".to_owned(),
                ..handled
            });
        }
        AlertAction::Acknowledge => format!("Acknowledged {which}."),
        AlertAction::Unacknowledge => format!("Took back the acknowledgement of {which}."),
        AlertAction::Comment => format!("Commented on {which}."),
    };
    if request.action != AlertAction::Silence {
        alerts
            .into_iter()
            .try_for_each(|alert| mark(draft, alert.clone(), request.action, comment.as_deref()))?;
    }
    draft.event(EventKind::AlertsHandled, handled.summary.clone()).reason = comment;
    Ok(handled)
}

/// Acknowledges one alert, or takes that back.
pub fn set_acknowledged(
    draft: &mut Draft,
    id: Uuid,
    is_acknowledged: bool,
) -> Result<Alert, Problem> {
    let action =
        if is_acknowledged { AlertAction::Acknowledge } else { AlertAction::Unacknowledge };
    handle_alerts(
        draft,
        &AlertHandling { action, ids: vec![id], query: None, comment: None, duration_ms: None },
    )?;
    let alert = draft.state().alerts.get(&id).ok_or_else(|| not_open(id))?;
    Ok(Silences::at(draft.state(), draft.now).describe(alert.clone()))
}

fn not_open(id: Uuid) -> Problem {
    Problem::not_found(format!("There is no open alert {id}; it may have resolved."))
}

/// The open alerts that a request names, and that its action would change. Of several, any may have resolved.
fn chosen<'a>(
    state: &'a State,
    request: &AlertHandling,
    now: Time,
) -> Result<Vec<&'a AlertRow>, Problem> {
    let mut alerts: Vec<_> = match (&request.query, &request.ids[..]) {
        (Some(query), []) => {
            let search = Search::checked(query).map_err(|problem| problem.in_field("query"))?;
            let silences = Silences::at(state, now);
            state.open_alerts().filter(|alert| silences.finds(&search, alert)).collect()
        }
        (None, ids @ [first, ..]) if ids.len() <= MOST_IDS => {
            let known = BTreeSet::from_iter(ids).into_iter().filter_map(|id| state.alerts.get(id));
            let open = Vec::from_iter(known.filter(|alert| alert.resolved_at.is_none()));
            if open.is_empty() {
                return Err(not_open(*first));
            }
            open
        }
        _ => return Err(Problem::invalid("Give either a query or the ids of 1 to 1,000 alerts.")),
    };
    alerts.retain(|alert| match request.action {
        AlertAction::Acknowledge => alert.acknowledged.is_none(),
        AlertAction::Unacknowledge => alert.acknowledged.is_some(),
        AlertAction::Comment | AlertAction::Silence => true,
    });
    Ok(alerts)
}

fn mark(
    draft: &mut Draft,
    mut alert: AlertRow,
    action: AlertAction,
    comment: Option<&str>,
) -> Result<(), Problem> {
    let (by, at) = (draft.actor.clone(), draft.now);
    if let Some(text) = comment {
        if alert.comments.len() >= MOST_COMMENTS {
            let detail = format!(
                "The alert {} has {MOST_COMMENTS} comments, and can take no more.",
                alert.id
            );
            return Err(Problem::conflict(detail));
        }
        alert.comments.push(Comment { by: by.clone(), at, text: text.to_owned() });
    }
    match action {
        AlertAction::Acknowledge => alert.acknowledged = Some(Acknowledgement { by, at }),
        AlertAction::Unacknowledge => alert.acknowledged = None,
        AlertAction::Comment | AlertAction::Silence => {}
    }
    draft.apply(alert);
    Ok(())
}

/// The query of the window, if a request silences all matches. It also covers alerts that open later.
/// A search such as `is:acknowledged` finds no alert as it opens, and so gives none.
fn silencing_query(request: &AlertHandling) -> Option<String> {
    let query = request.query.as_deref().filter(|_| request.action == AlertAction::Silence)?;
    let query = if query.trim().is_empty() { "kind:*" } else { query };
    Search::of_open_alerts(query).is_ok().then(|| query.to_owned())
}

/// What a silence lists beside its query. An alert that opens again is in another incident, so the query of
/// an incident would miss it.
fn silenced_subjects(
    query: Option<&str>,
    alerts: &[&AlertRow],
) -> Result<BTreeSet<AlertSubject>, Problem> {
    let are_listed = match query {
        Some(query) => {
            alerts.len() <= MOST_IDS && named_incident(&Search::of_open_alerts(query)?).is_some()
        }
        None if (1..=MOST_IDS).contains(&alerts.len()) => true,
        None => {
            return Err(Problem::invalid(format!(
                "A search by is:acknowledged or is:silenced can silence 1 to 1,000 alerts, and this one finds {}. \
                 Search by labels or by incident instead.",
                count(alerts.len(), "open alert")
            )));
        }
    };
    Ok(alerts.iter().filter(|_| are_listed).map(|it| it.subject.clone()).collect())
}

/// How many alerts and how many agents a request covers.
fn coverage(
    state: &State,
    request: &AlertHandling,
    alerts: &[&AlertRow],
) -> Result<(usize, usize), Problem> {
    let mut agents =
        BTreeSet::from_iter(alerts.iter().filter_map(|alert| alert.subject.agent.as_ref()));
    if let Some(query) = silencing_query(request) {
        let search = Search::of_open_alerts(&query).map_err(|problem| problem.in_field("query"))?;
        let kinds = [AlertKind::Check, AlertKind::AgentDown, AlertKind::ResultsDropped];
        if kinds.into_iter().any(|kind| search.can_match(kind)) {
            let is_covered =
                |agent: &AgentRow| search.terms.iter().all(|term| could_hold(state, term, agent));
            agents.extend(
                state.agents.values().filter(|agent| is_covered(agent)).map(|agent| &agent.name),
            );
        }
    }
    Ok((alerts.len(), agents.len()))
}

/// Whether a term could hold for some later alert about an agent.
fn could_hold(state: &State, term: &Term<AlertField>, agent: &AgentRow) -> bool {
    match &term.on {
        On::Label(key) => term.holds_for(agent.labels.values_of(key)),
        On::Field(AlertField::Agent) => term.holds_for([agent.name.as_str()]),
        On::Field(AlertField::Group) => {
            term.holds_for(state.group_name(agent.group_id).map(|it| it.as_str()))
        }
        On::Field(AlertField::Kind | AlertField::Severity | AlertField::Is) => true,
        On::Field(AlertField::Check) if !term.negated => state
            .checks
            .values()
            .any(|it| term.holds_for([it.fields.name.as_str()]) && state.runs(agent, it)),
        On::Text | On::Field(AlertField::Check | AlertField::Server | AlertField::Incident) => {
            term.negated
        }
    }
}
