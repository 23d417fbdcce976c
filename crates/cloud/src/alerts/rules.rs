//! Notification rules: each joins a search for alerts to a destination.

use roost_model::action::Action;
use roost_model::search::{AlertField, Search};
use roost_model::words::list;
use roost_model::{
    Caller, DestinationKind, DestinationSpec, EventKind, Notification, Outcome, Page, Paging,
    Problem, Rule, RuleName, RuleSpec, SavedPage, Secret, Shelf, TestAnswer,
};
use roost_store::{
    AlertRow, DestinationFields, NotificationRow, Reach, RuleFields, SavedFields, Sink, Source,
};
use uuid::Uuid;

use super::destinations::{answer_for, host_of, reach_of};
use crate::Cloud;
use crate::ledger::{Draft, View};

/// A rule, ready to be matched.
#[derive(Debug)]
pub struct Route {
    pub id: Uuid,
    pub name: RuleName,
    pub search: Search<AlertField>,
    pub lane: Uuid,
}

impl Route {
    /// Whether this rule has yet to be told that an open alert fires.
    pub(super) fn is_due(&self, view: &View, alert: &AlertRow) -> bool {
        alert.acknowledged.is_none()
            && !alert.notified.contains(&self.id)
            && view.alert_matches(alert, &self.search, false)
    }
}

impl View {
    pub(super) fn routes(&self) -> Vec<Route> {
        let route = |(id, RuleFields { name, source, sink })| {
            let query = match source {
                Source::Query(query) => query,
                Source::Search(saved) => self.object::<SavedFields>(saved)?.spec.query,
            };
            self.reach(id)?;
            Some(Route { id, name, search: query.parse().ok()?, lane: lane(id, &sink) })
        };
        self.objects().filter_map(route).collect()
    }

    /// How to send to a lane, unless its destination is gone.
    pub(super) fn reach(&self, lane: Uuid) -> Option<Reach> {
        match self.object::<RuleFields>(lane).map(|rule| rule.sink) {
            Some(Sink::Own(reach)) => Some(reach),
            Some(Sink::Destination(id)) => self.object::<DestinationFields>(id).map(|to| to.reach),
            None => self.object::<DestinationFields>(lane).map(|destination| destination.reach),
        }
    }

    /// Refuses to let go of something that a rule `uses`: its alerts would silently go nowhere.
    pub(crate) fn check_unused(
        &self,
        name: impl std::fmt::Display,
        uses: impl Fn(&RuleFields) -> bool,
    ) -> Result<(), Problem> {
        match list(
            self.objects::<RuleFields>().filter(|(_, rule)| uses(rule)).map(|(_, rule)| rule.name),
        ) {
            none if none.is_empty() => Ok(()),
            rules => Err(Problem::conflict(format!(
                "{name} is in use by the rule {rules}. Change or delete that first."
            ))),
        }
    }

    fn rule(&self, name: &RuleName) -> Result<(Uuid, RuleFields), Problem> {
        self.objects::<RuleFields>()
            .find(|(_, rule)| rule.name == *name)
            .ok_or_else(|| Problem::no_such("rule", name))
    }

    pub(crate) fn describe_rules(&self) -> Vec<Rule> {
        let mut rules: Vec<_> =
            self.objects().map(|(id, rule)| self.describe_rule(id, rule, None)).collect();
        rules.sort_by(|a, b| a.name.cmp(&b.name));
        rules
    }

    fn describe_rule(
        &self,
        id: Uuid,
        RuleFields { name, source, sink }: RuleFields,
        secret: Option<Secret>,
    ) -> Rule {
        let broken = match (&source, self.reach(id)) {
            (Source::Search(id), _) if self.object::<SavedFields>(*id).is_none() => {
                Some("saved search")
            }
            (_, None) => Some("destination"),
            (_, Some(_)) => None,
        };
        let (query, search) = match source {
            Source::Query(query) => (Some(query).filter(|query| !query.is_empty()), None),
            Source::Search(saved) => {
                (None, self.object::<SavedFields>(saved).map(|saved| saved.name))
            }
        };
        let destination =
            self.object::<DestinationFields>(lane(id, &sink)).map(|destination| destination.name);
        Rule {
            name,
            query,
            search,
            destination,
            host: self.reach(id).as_ref().map(host_of).unwrap_or_default(),
            broken: broken.map(|what| {
                format!("Its {what} was deleted at another site, or has yet to arrive.")
            }),
            secret,
        }
    }

    fn source(&self, caller: &Caller, spec: &RuleSpec) -> Result<Source, Problem> {
        let query = spec.query.as_deref().unwrap_or_default().trim();
        let Some(name) = &spec.search else {
            query.parse::<Search<AlertField>>().map_err(|problem| problem.in_field("query"))?;
            return Ok(Source::Query(query.to_owned()));
        };
        match self.saved(caller, Shelf::Searches, name) {
            _ if !query.is_empty() => {
                Err(Problem::of_field("search", "cannot be given together with a query"))
            }
            Ok((id, saved)) if saved.spec.page == SavedPage::Alerts => Ok(Source::Search(id)),
            _ => Err(Problem::of_field("search", "names no saved search of the Alerts page")),
        }
    }

    /// The sink, and its signing key if one was drawn.
    fn sink(
        &self,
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
            let (id, _) = self
                .destination(name)
                .map_err(|_| Problem::of_field("destination", "names no destination"))?;
            return Ok((Sink::Destination(id), None));
        }
        let own = if let Some(Sink::Own(reach)) = &before { Some(reach) } else { None };
        let webhook = DestinationSpec {
            kind: DestinationKind::Webhook,
            url: spec.webhook,
            secret: spec.secret,
            from: None,
            to: Vec::new(),
        };
        reach_of(webhook, own, "webhook").map(|(reach, drawn)| (Sink::Own(reach), drawn))
    }
}

fn lane(rule: Uuid, sink: &Sink) -> Uuid {
    if let Sink::Destination(id) = sink { *id } else { rule }
}

impl Draft<'_> {
    pub(crate) fn define_rule(
        &mut self,
        caller: &Caller,
        name: &RuleName,
        spec: RuleSpec,
    ) -> Result<Rule, Problem> {
        let (id, before) = self.view.rule(name).ok().unzip();
        let source = self.view.source(caller, &spec)?;
        let (sink, drawn) = self.view.sink(spec, before.clone().map(|rule| rule.sink))?;
        let (id, rule) =
            (id.unwrap_or_else(Uuid::new_v4), RuleFields { name: name.clone(), source, sink });
        if before.as_ref() != Some(&rule) {
            self.author(id, Some(&rule))?;
            self.event(EventKind::NotificationsChanged, format!("Saved the rule {name}."));
        }
        Ok(self.view.describe_rule(id, rule, drawn))
    }

    pub(crate) fn delete_rule(&mut self, name: &RuleName) -> Result<Outcome, Problem> {
        self.author::<RuleFields>(self.view.rule(name)?.0, None)?;
        Ok(self.outcome(EventKind::NotificationsChanged, format!("Deleted the rule {name}.")))
    }
}

impl Cloud {
    pub fn rules(&self) -> Vec<Rule> {
        self.view().describe_rules()
    }

    pub fn rule(&self, name: &RuleName) -> Result<Rule, Problem> {
        let view = self.view();
        view.rule(name).map(|(id, rule)| view.describe_rule(id, rule, None))
    }

    pub async fn put_rule(
        &self,
        caller: &Caller,
        name: &RuleName,
        spec: RuleSpec,
        only_new: bool,
    ) -> Result<Rule, Problem> {
        Action::ChangeRules.allow(caller.role)?;
        self.change_for(caller, |draft| {
            if only_new && draft.view.rule(name).is_ok() {
                return Err(Problem::name_taken("rule", name));
            }
            draft.define_rule(caller, name, spec)
        })
        .await
    }

    pub async fn delete_rule(&self, caller: &Caller, name: &RuleName) -> Result<Outcome, Problem> {
        Action::ChangeRules.allow(caller.role)?;
        self.change_for(caller, |draft| draft.delete_rule(name)).await
    }

    pub async fn test_rule(&self, caller: &Caller, name: &RuleName) -> Result<TestAnswer, Problem> {
        Action::ChangeRules.allow(caller.role)?;
        let view = self.view();
        let reach = view
            .reach(view.rule(name)?.0)
            .ok_or_else(|| Problem::conflict("Its destination is gone."))?;
        Ok(self.send_test(caller, &reach).await)
    }

    /// The delivery log, newest first.
    pub async fn notifications(
        &self,
        caller: &Caller,
        paging: Paging,
    ) -> Result<Page<Notification>, Problem> {
        Ok(self.ledger.store().notifications(paging).await?.map(|row| {
            let NotificationRow {
                rule,
                notice,
                delivery,
                queued_at,
                attempts,
                attempted_at,
                attempted_by,
                answer,
                ..
            } = row;
            let answer = answer.map(|answer| answer_for(caller, answer));
            Notification {
                notice,
                rule,
                delivery,
                queued_at,
                attempts,
                attempted_at,
                attempted_by,
                answer,
            }
        }))
    }
}
