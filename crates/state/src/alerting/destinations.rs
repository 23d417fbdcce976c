//! Destinations, which each user keeps for themselves. Their URLs and keys never leave a server again.

use roost_model::action::Action;
use roost_model::{
    Caller, Destination, DestinationKind, DestinationName, DestinationSpec, EventKind, Outcome,
    Problem, Role, Secret, check_headers, web_url,
};
use url::Url;
use uuid::Uuid;

use crate::draft::Draft;
use crate::rows::{DestinationFields, Maker, RuleFields, Sink, Transport};
use crate::saved::check_unused;
use crate::secrets::{secrets_in_headers, sendable_headers};
use crate::state::State;

const LONGEST_SECRET: usize = 2_000;
const PAGERDUTY_URL: &str = "https://events.pagerduty.com/v2/enqueue";
/// The headers that Roost sets itself.
const OWN_HEADERS: [&str; 2] = ["content-type", "roost-signature"];

pub fn put_destination(
    draft: &mut Draft,
    caller: &Caller,
    name: &DestinationName,
    spec: DestinationSpec,
    only_new: bool,
) -> Result<Destination, Problem> {
    let before = find_destination(draft.state(), name).ok();
    match &before {
        Some((id, known))
            if only_new || !may_edit_destination(draft.state(), *id, known, caller) =>
        {
            return Err(if only_new || !known.maker.is(caller, draft.state().cloud.id) {
                Problem::name_taken("destination", name)
            } else {
                Problem::forbidden(format!(
                    "A rule sends to {name}, so changing it takes the operator role."
                ))
            });
        }
        _ => {}
    }
    let (transport, drawn) =
        checked_transport(spec, before.as_ref().map(|(_, known)| &known.transport), "url")?;
    // Whoever can have a secret sent to a URL of their choice can read it.
    if !secrets_in_headers(&transport).is_empty()
        && Action::ChangeSecrets.allow(caller.cloud_role()).is_err()
    {
        return Err(Problem::forbidden(
            "A destination whose headers use a named secret takes the operator role.",
        ));
    }
    check_headers(&sendable_headers(draft.state(), &transport)?)
        .map_err(|fault| Problem::of_field("headers", fault))?;
    let (id, maker) = before.map_or_else(
        || (draft.new_id(), Maker::of(caller, draft.state().cloud.id)),
        |(id, known)| (id, known.maker),
    );
    let fields = DestinationFields { name: name.clone(), maker, transport };
    draft.author(id, Some(&fields))?;
    draft.event(EventKind::NotificationsChanged, format!("Saved the destination {name}."));
    Ok(Destination { secret: drawn, ..describe(draft.state(), id, fields, caller) })
}

pub fn delete_destination(
    draft: &mut Draft,
    caller: &Caller,
    name: &DestinationName,
) -> Result<Outcome, Problem> {
    let (id, known) = find_destination(draft.state(), name)?;
    if caller.role != Role::Admin && !known.maker.is(caller, draft.state().cloud.id) {
        return Err(Problem::forbidden(format!(
            "{name} is {}'s, and only they or an admin delete it.",
            known.maker.name
        )));
    }
    check_unused(draft.state(), name, |rule: &RuleFields| rule.sink == Sink::Destination(id))?;
    draft.author::<DestinationFields>(id, None)?;
    Ok(draft.outcome(EventKind::NotificationsChanged, format!("Deleted the destination {name}.")))
}

/// While a rule uses it, it decides where alerts go. That is for any operator to change, and for no viewer.
pub fn may_edit_destination(
    state: &State,
    id: Uuid,
    destination: &DestinationFields,
    caller: &Caller,
) -> bool {
    if state.objects::<RuleFields>().any(|(_, rule)| rule.sink == Sink::Destination(id)) {
        return Action::ChangeRules.allow(caller.cloud_role()).is_ok();
    }
    caller.role == Role::Admin || destination.maker.is(caller, state.cloud.id)
}

pub fn find_destination(
    state: &State,
    name: &DestinationName,
) -> Result<(Uuid, DestinationFields), Problem> {
    state
        .objects::<DestinationFields>()
        .find(|(_, d)| d.name == *name)
        .ok_or_else(|| Problem::no_such("destination", name))
}

/// A viewer gets no body of an answer: it could be a page that only a server can reach.
pub fn answer_for(caller: &Caller, answer: String) -> String {
    match answer.split_once(": ") {
        Some((status, _))
            if caller.cloud_role() < Role::Operator
                && (status.starts_with("HTTP") || status.starts_with("SMTP")) =>
        {
            status.to_owned()
        }
        _ => answer,
    }
}

fn describe(state: &State, id: Uuid, fields: DestinationFields, caller: &Caller) -> Destination {
    let (editable, host) =
        (may_edit_destination(state, id, &fields, caller), host_of(&fields.transport));
    let DestinationFields { name, maker, transport: Transport { kind, from, to, headers, .. } } =
        fields;
    let headers = headers.unwrap_or_default().into_keys().collect();
    Destination {
        name,
        kind,
        host,
        from,
        to,
        headers,
        owner: state.name_of(&maker),
        editable,
        secret: None,
    }
}

/// The only part of a destination's URL that is not secret.
pub fn host_of(transport: &Transport) -> String {
    let url = Url::parse(transport.url.expose()).ok();
    url.map(|url| url[url::Position::BeforeHost..url::Position::AfterPort].to_owned())
        .unwrap_or_default()
}

fn is_another_origin(old: &Secret, new: &Secret) -> bool {
    let origin = |url: &Secret| Url::parse(url.expose()).ok().map(|url| url.origin());
    origin(old).zip(origin(new)).is_some_and(|(old, new)| old != new)
}

/// Checks a definition, with the secrets that it leaves out taken from `before`. Also returns the signing
/// key if one had to be drawn. No message repeats a secret; `url_field` is what the caller calls the URL.
pub fn checked_transport(
    spec: DestinationSpec,
    before: Option<&Transport>,
    url_field: &str,
) -> Result<(Transport, Option<Secret>), Problem> {
    let DestinationSpec { kind, url, secret, headers, from, to } = spec;
    let before = before.filter(|before| before.kind == kind);
    let given = |secret: Option<Secret>| {
        secret.map(|s| Secret::from(s.expose().trim())).filter(|s| !s.expose().is_empty())
    };
    let url = given(url)
        .or(before.map(|before| before.url.clone()))
        .or((kind == DestinationKind::PagerDuty).then(|| PAGERDUTY_URL.into()))
        .ok_or_else(|| Problem::of_field(url_field, "is required"))?;
    let secret = given(secret);
    // Otherwise whoever may edit a destination could read them, by pointing it at a host of their own.
    if let Some(before) = before.filter(|before| is_another_origin(&before.url, &url)) {
        let fault = "must be given again when the URL gets another host";
        if kind == DestinationKind::PagerDuty && secret.is_none() {
            return Err(Problem::of_field("secret", fault));
        }
        if before.headers.is_some() && headers.is_none() {
            return Err(Problem::of_field("headers", fault));
        }
    }
    let secret = secret.or(before.and_then(|before| before.secret.clone()));
    for (field, text) in [(url_field, Some(&url)), ("secret", secret.as_ref())] {
        if text.is_some_and(|text| text.expose().len() > LONGEST_SECRET) {
            return Err(Problem::of_field(
                field,
                format!("must be at most {LONGEST_SECRET} bytes"),
            ));
        }
    }

    if kind == DestinationKind::PagerDuty && secret.is_none() {
        return Err(Problem::of_field(
            "secret",
            "is required: it is the integration's routing key",
        ));
    }
    let headers = headers.or(before.and_then(|it| it.headers.clone())).filter(|it| !it.is_empty());
    if headers.is_some() && !kind.takes_headers() {
        return Err(Problem::of_field("headers", "are only for a webhook and for Alertmanager"));
    }
    let is_own = |name: &&String| OWN_HEADERS.iter().any(|own| name.eq_ignore_ascii_case(own));
    if let Some(name) = headers.iter().flat_map(|all| all.keys()).find(is_own) {
        return Err(Problem::of_field("headers", format!("cannot set {name}, which Roost sets")));
    }

    if kind == DestinationKind::Email {
        let is_address = |address: &String| address.len() <= 254;
        if !from.as_ref().is_some_and(is_address) {
            return Err(Problem::of_field("from", "must be an e-mail address"));
        }
        if !((1..=20).contains(&to.len()) && to.iter().all(is_address)) {
            return Err(Problem::of_field("to", "must be 1 to 20 e-mail addresses"));
        }
        return Ok((Transport { kind, url, secret: None, from, to, headers }, None));
    }
    web_url(url.expose()).map_err(|fault| Problem::of_field(url_field, fault))?;
    let drawn = (kind == DestinationKind::Webhook && secret.is_none())
        .then(|| Secret::from(hex::encode(rand::random::<[u8; 24]>())));
    Ok((
        Transport {
            kind,
            url,
            secret: secret.or(drawn.clone()),
            from: None,
            to: Vec::new(),
            headers,
        },
        drawn,
    ))
}

/// An operator sees all, in order to join them to rules; a viewer their own.
pub fn list_destinations(state: &State, caller: &Caller) -> Vec<Destination> {
    let visible = state.objects::<DestinationFields>().filter(|(_, d)| {
        caller.cloud_role() >= Role::Operator || d.maker.is(caller, state.cloud.id)
    });
    let mut destinations: Vec<_> =
        visible.map(|(id, fields)| describe(state, id, fields, caller)).collect();
    destinations.sort_by(|a, b| a.name.cmp(&b.name));
    destinations
}

pub fn read_destination(
    state: &State,
    caller: &Caller,
    name: &DestinationName,
) -> Result<Destination, Problem> {
    let visible = list_destinations(state, caller).into_iter().find(|it| it.name == *name);
    visible.ok_or_else(|| Problem::no_such("destination", name))
}
