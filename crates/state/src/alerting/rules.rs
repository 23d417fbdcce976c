//! Notification rules: each joins a search for alerts to a destination.

use roost_model::action::Action;
use roost_model::search::{Search, uncovered_alerts};
use roost_model::{
    Caller, DeliveryState, DestinationKind, DestinationSpec, EventKind, Notification, Outcome,
    Problem, Role, Rule, RuleName, RuleSpec, SavedKind, SavedPage, Secret,
};
use uuid::Uuid;

use super::destinations::{answer_for, checked_transport, find_destination, host_of};
use super::receivers::{lane, query_of, rule_routes, transport_of};
use crate::draft::Draft;
use crate::rows::{
    Authored, DestinationFields, NotificationRow, RuleFields, SavedFields, Sink, Source, Transport,
};
use crate::saved::find_saved;
use crate::settings::check_url;
use crate::state::State;

/// A warning, if no rule covers some of Roost's own critical alerts.
pub fn uncovered_own_alerts(state: &State) -> Option<String> {
    uncovered_alerts(&Vec::from_iter(rule_routes(state).into_iter().map(|route| route.search)))
}

fn find_rule(state: &State, name: &RuleName) -> Result<(Uuid, RuleFields), Problem> {
    state
        .objects::<RuleFields>()
        .find(|(_, rule)| rule.name == *name)
        .ok_or_else(|| Problem::no_such("rule", name))
}

pub fn describe_rules(state: &State, role: Role) -> Vec<Rule> {
    let mut rules: Vec<_> =
        state.objects().map(|(id, rule)| describe_rule(state, id, rule, role)).collect();
    rules.sort_by(|a, b| a.name.cmp(&b.name));
    rules
}

fn describe_rule(
    state: &State,
    id: Uuid,
    RuleFields { name, source, sink, remind_ms, runbook_url }: RuleFields,
    role: Role,
) -> Rule {
    let gone = |what| format!("Its {what} was deleted at another site, or has yet to arrive.");
    let (in_force, transport) = (query_of(state, &source), transport_of(state, id));
    let broken = match &in_force {
        None => Some(gone("saved search")),
        Some(_) if transport.is_none() => Some(gone("destination")),
        Some(query) => Search::of_open_alerts(query).is_err().then(|| {
            "Its query has a part that can never match. Save it again to see which.".to_owned()
        }),
    };
    let (query, search, search_query) = match source {
        Source::Query(query) => (Some(query).filter(|query| !query.is_empty()), None, None),
        // The search may be private, but whoever may edit the rule must know what it does.
        Source::Search(saved) => {
            let name = state.object::<SavedFields>(saved).map(|saved| saved.name);
            (None, name, in_force.filter(|_| Action::ChangeRules.allow(role).is_ok()))
        }
    };
    let destination =
        state.object::<DestinationFields>(lane(id, &sink)).map(|destination| destination.name);
    let host = transport.as_ref().map(host_of).unwrap_or_default();
    Rule {
        name,
        query,
        search,
        search_query,
        destination,
        host,
        remind_ms,
        runbook_url,
        broken,
        secret: None,
    }
}

/// A rule that names the search it had `before` keeps it, even if the caller has another of that name.
fn source_of(
    state: &State,
    caller: &Caller,
    spec: &RuleSpec,
    before: Option<&Source>,
) -> Result<Source, Problem> {
    let query = spec.query.as_deref().unwrap_or_default().trim();
    let Some(name) = &spec.search else {
        Search::of_open_alerts(query).map_err(|problem| problem.in_field("query"))?;
        return Ok(Source::Query(query.to_owned()));
    };
    let kept = match before {
        Some(Source::Search(id)) => state.object::<SavedFields>(*id).map(|saved| (*id, saved)),
        _ => None,
    };
    let kept = kept.filter(|(_, saved)| saved.name == *name);
    match kept.or_else(|| find_saved(state, caller, SavedKind::Searches, name).ok()) {
        _ if !query.is_empty() => {
            Err(Problem::of_field("search", "cannot be given together with a query"))
        }
        Some((id, saved)) if saved.spec.page == SavedPage::Alerts => {
            Search::of_open_alerts(&saved.spec.query).map_err(|it| it.in_field("search"))?;
            Ok(Source::Search(id))
        }
        _ => Err(Problem::of_field("search", "names no saved search of the Alerts page")),
    }
}

/// The sink, and its signing key if one was drawn.
fn sink_of(
    state: &State,
    spec: RuleSpec,
    before: Option<Sink>,
) -> Result<(Sink, Option<Secret>), Problem> {
    if let Some(name) = &spec.destination {
        if spec.webhook.is_some() || spec.secret.is_some() {
            return Err(Problem::of_field(
                "destination",
                "cannot be given together with a webhook or its secret",
            ));
        }
        let (id, _) = find_destination(state, name)
            .map_err(|_| Problem::of_field("destination", "names no destination"))?;
        return Ok((Sink::Destination(id), None));
    }
    let own = if let Some(Sink::Own(transport)) = &before { Some(transport) } else { None };
    let webhook = DestinationSpec {
        kind: DestinationKind::Webhook,
        url: spec.webhook,
        secret: spec.secret,
        headers: None,
        from: None,
        to: Vec::new(),
    };
    checked_transport(webhook, own, "webhook")
        .map(|(transport, drawn)| (Sink::Own(transport), drawn))
}

pub fn define_rule(
    draft: &mut Draft,
    caller: &Caller,
    name: &RuleName,
    spec: RuleSpec,
) -> Result<Rule, Problem> {
    let (id, before) = find_rule(draft.state(), name).ok().unzip();
    let source = source_of(draft.state(), caller, &spec, before.as_ref().map(|rule| &rule.source))?;
    let (remind_ms, runbook_url) = (spec.remind_ms, spec.runbook_url.as_deref().map(str::trim));
    if remind_ms.is_some_and(|ms| !(1_000..=7 * 86_400_000).contains(&ms)) {
        return Err(Problem::of_field("remind_ms", "must be from a second to a week"));
    }
    check_url("runbook_url", runbook_url)?;
    let runbook_url = runbook_url.filter(|url| !url.is_empty()).map(str::to_owned);
    let (sink, drawn) = sink_of(draft.state(), spec, before.clone().map(|rule| rule.sink))?;
    let (id, rule) = (
        id.unwrap_or_else(|| draft.new_id()),
        RuleFields { name: name.clone(), source, sink, remind_ms, runbook_url },
    );
    if before.as_ref() != Some(&rule) {
        draft.author(id, Some(&rule))?;
        draft.event(EventKind::NotificationsChanged, format!("Saved the rule {name}."));
    }
    Ok(Rule { secret: drawn, ..describe_rule(draft.state(), id, rule, caller.cloud_role()) })
}

pub fn delete_rule(draft: &mut Draft, name: &RuleName) -> Result<Outcome, Problem> {
    draft.author::<RuleFields>(find_rule(draft.state(), name)?.0, None)?;
    Ok(draft.outcome(EventKind::NotificationsChanged, format!("Deleted the rule {name}.")))
}

pub fn put_rule(
    draft: &mut Draft,
    caller: &Caller,
    name: &RuleName,
    spec: RuleSpec,
    only_new: bool,
) -> Result<Rule, Problem> {
    if only_new && find_rule(draft.state(), name).is_ok() {
        return Err(Problem::name_taken("rule", name));
    }
    define_rule(draft, caller, name, spec)
}

pub fn read_rule(state: &State, name: &RuleName, role: Role) -> Result<Rule, Problem> {
    find_rule(state, name).map(|(id, rule)| describe_rule(state, id, rule, role))
}

/// A rule's lane, and how to send to it.
pub fn rule_destination(state: &State, name: &RuleName) -> Result<(Uuid, Transport), Problem> {
    let (id, rule) = find_rule(state, name)?;
    let transport =
        transport_of(state, id).ok_or_else(|| Problem::conflict("Its destination is gone."))?;
    Ok((lane(id, &rule.sink), transport))
}

/// A line of the delivery log, as the caller may see it.
pub fn describe_notification(state: &State, row: NotificationRow, caller: &Caller) -> Notification {
    // The rule may send elsewhere by now, so only the row's lane says where this went.
    let queued_for = match state.authored.get(&row.lane) {
        Some(lane) if lane.row.kind == RuleFields::KIND => None,
        lane => Some(lane.and_then(|it| it.name()).unwrap_or("(deleted)").to_owned()),
    };
    let NotificationRow { rule, notice, queued_at, attempts, attempted_at, attempted_by, .. } = row;
    Notification {
        notice,
        rule,
        queued_for,
        recipient: row.recipient.filter(|_| caller.cloud_role() >= Role::Operator),
        delivery: if row.cancelled { DeliveryState::Cancelled } else { row.delivery },
        queued_at,
        attempts,
        attempted_at,
        attempted_by,
        answer: row.answer.map(|answer| answer_for(caller, answer)),
    }
}
