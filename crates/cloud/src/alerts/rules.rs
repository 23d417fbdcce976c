//! Notification rules: each joins a search for alerts to a destination.

use roost_model::action::Action;
use roost_model::search::{AlertField, Search, uncovered_alerts};
use roost_model::words::list;
use roost_model::{
    Caller, DeliveryState, DestinationKind, DestinationSpec, EventKind, Notification, Outcome,
    Page, Paging, Problem, Role, Rule, RuleName, RuleSpec, SavedPage, Secret, Shelf, TestAnswer,
};
use roost_store::{
    DestinationFields, NotificationRow, Reach, ReceiverRow, RuleFields, SavedFields, Sink, Source,
    Told,
};
use uuid::Uuid;

use super::destinations::{answer_for, host_of, reach_of};
use super::receivers::receivers_of;
use crate::Cloud;
use crate::ledger::{Draft, View};

/// A rule, ready to be matched.
#[derive(Debug)]
pub struct Route {
    pub id: Uuid,
    pub name: RuleName,
    pub search: Search<AlertField>,
    /// Its destination, or itself if it has a webhook of its own.
    pub lane: Uuid,
    pub lane_name: String,
    pub receivers: Vec<ReceiverRow>,
}

impl Route {
    /// Its receivers, as an alert notes them once they are told.
    pub(super) fn told(&self) -> impl Iterator<Item = Told> {
        self.receivers.iter().map(|receiver| Told {
            rule: self.id,
            rule_name: self.name.clone(),
            lane: self.lane,
            receiver: receiver.id,
            recipient: receiver.destination.to.first().cloned(),
            outdated: false,
        })
    }
}

impl View {
    pub(super) fn routes(&self) -> Vec<Route> {
        let route = |(id, RuleFields { name, source, sink })| {
            let (lane, search) = (lane(id, &sink), self.query_of(&source)?.parse().ok()?);
            let receivers = receivers_of(lane, &self.reach(id)?);
            let lane_name = self.authored.get(&lane)?.name()?.to_owned();
            Some(Route { id, name, search, lane, lane_name, receivers })
        };
        self.objects().filter_map(route).collect()
    }

    /// A warning, if no rule covers some of Roost's own critical alerts.
    pub(crate) fn uncovered_alerts(&self) -> Option<String> {
        uncovered_alerts(&Vec::from_iter(self.routes().into_iter().map(|route| route.search)))
    }

    /// `None` if it is a saved search that is gone.
    fn query_of(&self, source: &Source) -> Option<String> {
        match source {
            Source::Query(query) => Some(query.clone()),
            Source::Search(saved) => Some(self.object::<SavedFields>(*saved)?.spec.query),
        }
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

    pub(crate) fn describe_rules(&self, role: Role) -> Vec<Rule> {
        let mut rules: Vec<_> =
            self.objects().map(|(id, rule)| self.describe_rule(id, rule, role)).collect();
        rules.sort_by(|a, b| a.name.cmp(&b.name));
        rules
    }

    fn describe_rule(
        &self,
        id: Uuid,
        RuleFields { name, source, sink }: RuleFields,
        role: Role,
    ) -> Rule {
        let gone = |what| format!("Its {what} was deleted at another site, or has yet to arrive.");
        let (in_force, reach) = (self.query_of(&source), self.reach(id));
        let broken = match &in_force {
            None => Some(gone("saved search")),
            Some(_) if reach.is_none() => Some(gone("destination")),
            Some(query) => Search::of_open_alerts(query).is_err().then(|| {
                "Its query has a part that can never match. Save it again to see which.".to_owned()
            }),
        };
        let (query, search, search_query) = match source {
            Source::Query(query) => (Some(query).filter(|query| !query.is_empty()), None, None),
            // The search may be private, but whoever may edit the rule must know what it does.
            Source::Search(saved) => {
                let name = self.object::<SavedFields>(saved).map(|saved| saved.name);
                (None, name, in_force.filter(|_| Action::ChangeRules.allow(role).is_ok()))
            }
        };
        let destination =
            self.object::<DestinationFields>(lane(id, &sink)).map(|destination| destination.name);
        let host = reach.as_ref().map(host_of).unwrap_or_default();
        Rule { name, query, search, search_query, destination, host, broken, secret: None }
    }

    /// A rule that names the search it had `before` keeps it, even if the caller has another of that name.
    fn source(
        &self,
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
            Some(Source::Search(id)) => self.object::<SavedFields>(*id).map(|saved| (*id, saved)),
            _ => None,
        };
        let kept = kept.filter(|(_, saved)| saved.name == *name);
        match kept.or_else(|| self.saved(caller, Shelf::Searches, name).ok()) {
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
        let source = self.view.source(caller, &spec, before.as_ref().map(|rule| &rule.source))?;
        let (sink, drawn) = self.view.sink(spec, before.clone().map(|rule| rule.sink))?;
        let (id, rule) =
            (id.unwrap_or_else(Uuid::new_v4), RuleFields { name: name.clone(), source, sink });
        if before.as_ref() != Some(&rule) {
            self.author(id, Some(&rule))?;
            self.event(EventKind::NotificationsChanged, format!("Saved the rule {name}."));
        }
        Ok(Rule { secret: drawn, ..self.view.describe_rule(id, rule, caller.role) })
    }

    pub(crate) fn delete_rule(&mut self, name: &RuleName) -> Result<Outcome, Problem> {
        self.author::<RuleFields>(self.view.rule(name)?.0, None)?;
        Ok(self.outcome(EventKind::NotificationsChanged, format!("Deleted the rule {name}.")))
    }
}

impl Cloud {
    pub fn rules(&self, caller: &Caller) -> Vec<Rule> {
        self.view().describe_rules(caller.role)
    }

    pub fn rule(&self, caller: &Caller, name: &RuleName) -> Result<Rule, Problem> {
        let view = self.view();
        view.rule(name).map(|(id, rule)| view.describe_rule(id, rule, caller.role))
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
        let (id, rule) = view.rule(name)?;
        let reach = view.reach(id).ok_or_else(|| Problem::conflict("Its destination is gone."))?;
        Ok(self.send_test(caller, lane(id, &rule.sink), &reach).await)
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
                recipient,
                notice,
                delivery,
                cancelled,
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
                recipient: recipient.filter(|_| caller.role >= Role::Operator),
                delivery: if cancelled { DeliveryState::Cancelled } else { delivery },
                queued_at,
                attempts,
                attempted_at,
                attempted_by,
                answer,
            }
        }))
    }
}
