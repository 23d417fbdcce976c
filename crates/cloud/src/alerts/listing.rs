//! Searching, showing and acknowledging alerts, and which of them are silenced.

use std::cmp::Reverse;
use std::sync::Arc;

use roost_model::action::Action;
use roost_model::search::{AlertField, On, Search, Term};
use roost_model::{
    Acknowledgement, Alert, AlertKind, AlertSubject, Caller, Page, Paging, Problem, SearchQuery,
    StatusCounts, Time, WindowName,
};
use roost_store::{AgentRow, AlertRow, WindowFields};
use uuid::Uuid;

use crate::Cloud;
use crate::ledger::View;

/// How many resolved alerts a list reaches back over.
const REMEMBERED: u32 = 2_000;

/// The windows that are running, with their queries parsed.
pub struct Silences<'a> {
    view: &'a View,
    windows: Vec<(WindowFields, Option<Search<AlertField>>)>,
}

impl<'a> Silences<'a> {
    pub fn at(view: &'a View, now: Time) -> Self {
        let parsed = |window: WindowFields| {
            let search = window.query.as_ref().and_then(|query| query.parse().ok());
            (window, search)
        };
        Self {
            view,
            windows: view.running_windows(now).map(|(window, _)| parsed(window)).collect(),
        }
    }

    /// The windows as they are defined, to tell when what is silenced may have changed.
    pub fn into_windows(self) -> Vec<WindowFields> {
        self.windows.into_iter().map(|(window, _)| window).collect()
    }

    pub fn of(&self, alert: &AlertRow) -> Option<&WindowName> {
        let server = &alert.subject.server;
        let covers = |(window, search): &&(WindowFields, Option<Search<AlertField>>)| {
            let is_picked = |search| self.view.alert_matches(alert, search, false);
            server.is_some() && server.as_ref() == self.view.server_of(window)
                || search.as_ref().is_some_and(is_picked)
        };
        self.windows.iter().find(covers).map(|(window, _)| &window.name)
    }

    fn describe(&self, row: AlertRow) -> Alert {
        let silenced_by = self.of(&row).filter(|_| row.resolved_at.is_none()).cloned();
        let AlertRow {
            id,
            subject,
            severity,
            summary,
            flapping,
            opened_at,
            resolved_at,
            acknowledged,
            ..
        } = row;
        Alert {
            id,
            subject,
            severity,
            summary,
            flapping,
            opened_at,
            resolved_at,
            acknowledged,
            silenced_by,
        }
    }
}

impl View {
    /// The agent that an alert is about, unless that has been removed. Another may have its name by now.
    pub(super) fn agent_of(&self, alert: &AlertRow) -> Option<&Arc<AgentRow>> {
        let agent = self.agents.get(alert.subject.agent.as_ref()?)?;
        (agent.enrolled_at <= alert.opened_at).then_some(agent)
    }

    pub(super) fn alert_matches(
        &self,
        alert: &AlertRow,
        search: &Search<AlertField>,
        silenced: bool,
    ) -> bool {
        let AlertSubject { kind, agent, check, server, group, .. } = &alert.subject;
        let then = alert.agent_then.as_ref().map(|agent| (&agent.labels, agent.group_id));
        let agent_row = self.agent_of(alert).map(|agent| (&agent.labels, agent.group_id)).or(then);
        let holds = |term: &Term<AlertField>| match &term.on {
            On::Text => term.holds_for([alert.summary.as_str()]),
            On::Label(key) => {
                term.holds_for(agent_row.into_iter().flat_map(|(labels, _)| labels.values_of(key)))
            }
            On::Field(AlertField::Kind) => term.holds_for([kind.as_str()]),
            On::Field(AlertField::Severity) => term.holds_for([alert.severity.as_str()]),
            On::Field(AlertField::Agent) => {
                term.holds_for(agent.as_ref().map(|name| name.as_str()))
            }
            On::Field(AlertField::Check) => {
                // A monitor that a clash has made `name@site` keeps the rules that name it.
                let name = check.as_ref().map(|name| name.as_str());
                term.holds_for(name.into_iter().chain(name.and_then(|name| name.split('@').next())))
            }
            On::Field(AlertField::Server) => {
                term.holds_for(server.as_ref().map(|name| name.as_str()))
            }
            On::Field(AlertField::Group) => {
                let of_server = || self.servers.get(server.as_ref()?)?.group_id;
                let member_of =
                    self.group_name(agent_row.map_or_else(of_server, |(_, group)| group));
                term.holds_for(group.as_ref().or(member_of).map(|name| name.as_str()))
            }
            On::Field(AlertField::Is) => {
                let is_open = alert.resolved_at.is_none();
                let states = [
                    ("open", is_open),
                    ("resolved", !is_open),
                    ("acknowledged", alert.acknowledged.is_some()),
                    ("silenced", silenced),
                    ("flapping", alert.flapping),
                ];
                term.holds_for(states.into_iter().filter_map(|(word, holds)| holds.then_some(word)))
            }
        };
        search.terms.iter().all(holds)
    }

    pub(super) fn open_alerts(&self) -> impl Iterator<Item = &AlertRow> {
        self.alerts.values().filter(|alert| alert.resolved_at.is_none())
    }
}

impl Cloud {
    /// The open alerts and then the resolved, each newest first.
    pub async fn alerts(
        &self,
        query: &SearchQuery,
        paging: Paging,
    ) -> Result<Page<Alert>, Problem> {
        let search = Search::checked(query.q.as_deref().unwrap_or_default())?;
        let view = self.view();
        let resolved = self.if_at_hand(self.ledger.store().resolved_alerts(REMEMBERED)).await;
        let is_over = |alert: &AlertRow| {
            resolved.iter().any(|row| row.id == alert.id && row.rev > view.cloud.revision)
        };
        let mut rows: Vec<_> =
            view.open_alerts().filter(|alert| !is_over(alert)).cloned().collect();
        let is_stored =
            |id| view.alerts.contains_key(&id) || resolved.iter().any(|row| row.id == id);
        rows.extend(self.unstored_alert.get().filter(|alert| !is_stored(alert.id)));
        rows.sort_by_key(|alert| (Reverse(alert.opened_at), alert.subject.clone()));
        rows.extend(resolved);

        let silences = Silences::at(&view, self.ledger.now());
        rows.retain(|row| {
            view.alert_matches(
                row,
                &search,
                row.resolved_at.is_none() && silences.of(row).is_some(),
            )
        });
        Ok(paging.cut(rows).map(|row| silences.describe(row)))
    }

    /// How many alerts nobody has dealt with.
    pub(crate) fn alert_count(&self, view: &View) -> usize {
        let silences = Silences::at(view, self.ledger.now());
        view.open_alerts()
            .filter(|alert| alert.acknowledged.is_none() && silences.of(alert).is_none())
            .count()
    }

    /// The open alerts on checks that no window silences, by severity.
    pub(crate) fn check_alerts(&self, view: &View) -> StatusCounts {
        let (silences, mut counts) =
            (Silences::at(view, self.ledger.now()), StatusCounts::default());
        let on_checks = view.open_alerts().filter(|alert| alert.subject.kind == AlertKind::Check);
        on_checks
            .filter(|alert| silences.of(alert).is_none())
            .for_each(|it| counts.add(it.severity));
        counts
    }

    pub async fn acknowledge(&self, caller: &Caller, id: Uuid) -> Result<Alert, Problem> {
        Action::Acknowledge.allow(caller.role)?;
        self.change_for(caller, |draft| {
            let missing = || {
                Problem::not_found(format!("There is no open alert {id}; it may have resolved."))
            };
            let mut alert =
                draft.view.open_alerts().find(|alert| alert.id == id).ok_or_else(missing)?.clone();
            if alert.acknowledged.is_none() {
                alert.acknowledged =
                    Some(Acknowledgement { by: caller.name.clone(), at: draft.now });
                draft.put_alert(alert.clone());
            }
            Ok(Silences::at(&draft.view, draft.now).describe(alert))
        })
        .await
    }
}
