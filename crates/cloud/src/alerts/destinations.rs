//! Destinations, which each user keeps for themselves. Their URLs and keys never leave a server again.

use std::time::Instant;

use futures::future::join_all;
use roost_model::action::Action;
use roost_model::{
    AlertKind, AlertSubject, Caller, CheckStatus, Destination, DestinationKind, DestinationName,
    DestinationSpec, EventKind, Outcome, Problem, Role, Secret, TestAnswer, millis,
};
use roost_store::{DestinationFields, Maker, Reach, RuleFields, Sink};
use url::Url;
use uuid::Uuid;

use super::receivers::receivers_of;
use super::telling::{new_alert, notice_of};
use super::{mail, send};
use crate::Cloud;
use crate::ledger::View;

const LONGEST_SECRET: usize = 2_000;

impl Cloud {
    /// An operator sees all, in order to join them to rules; a viewer their own.
    pub fn destinations(&self, caller: &Caller) -> Vec<Destination> {
        let view = self.view();
        let visible = view
            .objects::<DestinationFields>()
            .filter(|(_, d)| caller.role >= Role::Operator || d.maker.is(caller, view.cloud.id));
        let mut destinations: Vec<_> =
            visible.map(|(id, fields)| describe(&view, id, fields, caller)).collect();
        destinations.sort_by(|a, b| a.name.cmp(&b.name));
        destinations
    }

    pub fn destination(
        &self,
        caller: &Caller,
        name: &DestinationName,
    ) -> Result<Destination, Problem> {
        let visible = self.destinations(caller).into_iter().find(|it| it.name == *name);
        visible.ok_or_else(|| Problem::no_such("destination", name))
    }

    pub async fn put_destination(
        &self,
        caller: &Caller,
        name: &DestinationName,
        spec: DestinationSpec,
        only_new: bool,
    ) -> Result<Destination, Problem> {
        self.change_for(caller, |draft| {
            let before = draft.view.destination(name).ok();
            match &before {
                Some((id, known))
                    if only_new || !draft.view.may_edit_destination(*id, known, caller) =>
                {
                    return Err(if only_new || !known.maker.is(caller, draft.view.cloud.id) {
                        Problem::name_taken("destination", name)
                    } else {
                        Problem::forbidden(format!(
                            "A rule sends to {name}, so changing it takes the operator role."
                        ))
                    });
                }
                _ => {}
            }
            let (reach, drawn) =
                reach_of(spec, before.as_ref().map(|(_, known)| &known.reach), "url")?;
            let (id, maker) = before.map_or_else(
                || (Uuid::new_v4(), Maker::of(caller, draft.view.cloud.id)),
                |(id, known)| (id, known.maker),
            );
            let fields = DestinationFields { name: name.clone(), maker, reach };
            draft.author(id, Some(&fields))?;
            draft.event(EventKind::NotificationsChanged, format!("Saved the destination {name}."));
            Ok(Destination { secret: drawn, ..describe(&draft.view, id, fields, caller) })
        })
        .await
    }

    pub async fn delete_destination(
        &self,
        caller: &Caller,
        name: &DestinationName,
    ) -> Result<Outcome, Problem> {
        self.change_for(caller, |draft| {
            let (id, known) = draft.view.destination(name)?;
            if caller.role != Role::Admin && !known.maker.is(caller, draft.view.cloud.id) {
                return Err(Problem::forbidden(format!(
                    "{name} is {}'s, and only they or an admin delete it.",
                    known.maker.name
                )));
            }
            draft
                .view
                .check_unused(name, |rule: &RuleFields| rule.sink == Sink::Destination(id))?;
            draft.author::<DestinationFields>(id, None)?;
            Ok(draft.outcome(
                EventKind::NotificationsChanged,
                format!("Deleted the destination {name}."),
            ))
        })
        .await
    }

    pub async fn test_destination(
        &self,
        caller: &Caller,
        name: &DestinationName,
    ) -> Result<TestAnswer, Problem> {
        Action::TestDestinations.allow(caller.role)?;
        let (id, known) = self.view().destination(name)?;
        Ok(self.send_test(caller, id, &known.reach).await)
    }

    /// Sends from this server, whether or not it is the master, and outside the outbox. A receiver that takes
    /// it is no longer failing.
    pub(super) async fn send_test(&self, caller: &Caller, lane: Uuid, reach: &Reach) -> TestAnswer {
        let summary = format!("This is a test from {}, sent by {}.", caller.name, self.name());
        let subject = AlertSubject::of(AlertKind::Test);
        let alert = new_alert(subject, CheckStatus::Ok, summary, self.ledger.now());
        let started = Instant::now();
        let tries = receivers_of(lane, reach).into_iter().map(async |receiver| {
            let sent =
                send::send(&receiver.destination, &[&notice_of(&alert)], send::DEADLINE).await;
            if sent.setback.is_none()
                && let Err(error) = self.ledger.store().note_receiver_works(receiver.id).await
            {
                tracing::warn!("cannot record that a destination took its test: {error}");
            }
            sent
        });
        let worst = join_all(tries).await.into_iter().min_by_key(|sent| sent.setback.is_none());
        TestAnswer {
            delivered: worst.as_ref().is_some_and(|sent| sent.setback.is_none()),
            answer: worst.map(|sent| sent.to_string()).unwrap_or_default(),
            took_ms: millis(started.elapsed()),
        }
    }
}

impl View {
    /// While a rule uses it, it decides where alerts go. That is for any operator to change, and for no viewer.
    pub(crate) fn may_edit_destination(
        &self,
        id: Uuid,
        destination: &DestinationFields,
        caller: &Caller,
    ) -> bool {
        if self.objects::<RuleFields>().any(|(_, rule)| rule.sink == Sink::Destination(id)) {
            return Action::ChangeRules.allow(caller.role).is_ok();
        }
        caller.role == Role::Admin || destination.maker.is(caller, self.cloud.id)
    }

    pub(super) fn destination(
        &self,
        name: &DestinationName,
    ) -> Result<(Uuid, DestinationFields), Problem> {
        self.objects::<DestinationFields>()
            .find(|(_, d)| d.name == *name)
            .ok_or_else(|| Problem::no_such("destination", name))
    }
}

/// A viewer gets no body of an answer: it could be a page that only a server can reach.
pub(super) fn answer_for(caller: &Caller, answer: String) -> String {
    match answer.split_once(": ") {
        Some((status, _))
            if caller.role < Role::Operator
                && (status.starts_with("HTTP") || status.starts_with("SMTP")) =>
        {
            status.to_owned()
        }
        _ => answer,
    }
}

fn describe(view: &View, id: Uuid, fields: DestinationFields, caller: &Caller) -> Destination {
    let (editable, host) = (view.may_edit_destination(id, &fields, caller), host_of(&fields.reach));
    let DestinationFields { name, maker, reach: Reach { kind, from, to, .. } } = fields;
    Destination { name, kind, host, from, to, owner: view.name_of(&maker), editable, secret: None }
}

/// The only part of a destination's URL that is not secret.
pub(super) fn host_of(reach: &Reach) -> String {
    let url = Url::parse(reach.url.expose()).ok();
    url.map(|url| url[url::Position::BeforeHost..url::Position::AfterPort].to_owned())
        .unwrap_or_default()
}

/// Checks a definition, with the secrets that it leaves out taken from `before`. Also returns the signing
/// key if one had to be drawn. No message repeats a secret; `url_field` is what the caller calls the URL.
pub(super) fn reach_of(
    spec: DestinationSpec,
    before: Option<&Reach>,
    url_field: &str,
) -> Result<(Reach, Option<Secret>), Problem> {
    let DestinationSpec { kind, url, secret, from, to } = spec;
    let before = before.filter(|before| before.kind == kind);
    let given = |secret: Option<Secret>| {
        secret.map(|s| Secret::from(s.expose().trim())).filter(|s| !s.expose().is_empty())
    };
    let url = given(url)
        .or(before.map(|before| before.url.clone()))
        .ok_or_else(|| Problem::of_field(url_field, "is required"))?;
    let secret = given(secret).or(before.and_then(|before| before.secret.clone()));
    for (field, text) in [(url_field, Some(&url)), ("secret", secret.as_ref())] {
        if text.is_some_and(|text| text.expose().len() > LONGEST_SECRET) {
            return Err(Problem::of_field(
                field,
                format!("must be at most {LONGEST_SECRET} bytes"),
            ));
        }
    }

    if kind == DestinationKind::Email {
        mail::mailer(&url).map_err(|fault| Problem::of_field(url_field, fault))?;
        let is_address = |address: &String| {
            address.len() <= 254 && address.parse::<lettre::message::Mailbox>().is_ok()
        };
        if !from.as_ref().is_some_and(is_address) {
            return Err(Problem::of_field("from", "must be an e-mail address"));
        }
        if !((1..=20).contains(&to.len()) && to.iter().all(is_address)) {
            return Err(Problem::of_field("to", "must be 1 to 20 e-mail addresses"));
        }
        return Ok((Reach { kind, url, secret: None, from, to }, None));
    }
    roost_probe::web_url(url.expose()).map_err(|fault| Problem::of_field(url_field, fault))?;
    let drawn = (kind == DestinationKind::Webhook && secret.is_none())
        .then(|| Secret::from(hex::encode(rand::random::<[u8; 24]>())));
    Ok((Reach { kind, url, secret: secret.or(drawn.clone()), from: None, to: Vec::new() }, drawn))
}
