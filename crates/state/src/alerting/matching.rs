//! Which alerts a search finds. Lists, rules and windows all ask this.

use std::sync::Arc;

use roost_model::search::{AlertField, On, Search, Term};
use roost_model::{AlertSubject, Labels};

use crate::rows::{AgentRow, AlertRow};
use crate::state::State;

/// The agent that an alert is about, unless that has been removed. Another may have its name by now.
pub fn agent_of<'a>(state: &'a State, alert: &AlertRow) -> Option<&'a Arc<AgentRow>> {
    let agent = state.agents.get(alert.subject.agent.as_ref()?)?;
    (agent.enrolled_at <= alert.opened_at).then_some(agent)
}

/// The labels of an alert's agent: as they are, or as they were if it has been removed.
pub fn labels_of(state: &State, alert: &AlertRow) -> Arc<Labels> {
    let then = alert.agent_then.as_ref().map(|agent| &agent.labels);
    agent_of(state, alert).map(|agent| &agent.labels).or(then).cloned().unwrap_or_default()
}

pub fn alert_matches(
    state: &State,
    alert: &AlertRow,
    search: &Search<AlertField>,
    silenced: bool,
) -> bool {
    let AlertSubject { kind, agent, check, server, group, .. } = &alert.subject;
    let then = alert.agent_then.as_ref().map(|agent| (&agent.labels, agent.group_id));
    let agent_row = agent_of(state, alert).map(|agent| (&agent.labels, agent.group_id)).or(then);
    let holds = |term: &Term<AlertField>| match &term.on {
        On::Text => term.holds_for([alert.summary.as_str()]),
        On::Label(key) => {
            term.holds_for(agent_row.into_iter().flat_map(|(labels, _)| labels.values_of(key)))
        }
        On::Field(AlertField::Kind) => term.holds_for([kind.as_str()]),
        On::Field(AlertField::Severity) => term.holds_for([alert.severity.as_str()]),
        On::Field(AlertField::Agent) => term.holds_for(agent.as_ref().map(|name| name.as_str())),
        On::Field(AlertField::Check) => {
            // A monitor that a clash has made `name@site` keeps the rules that name it.
            let name = check.as_ref().map(|name| name.as_str());
            term.holds_for(name.into_iter().chain(name.and_then(|name| name.split('@').next())))
        }
        On::Field(AlertField::Server) => term.holds_for(server.as_ref().map(|name| name.as_str())),
        On::Field(AlertField::Group) => {
            let of_server = || state.servers.get(server.as_ref()?)?.group_id;
            let member_of = state.group_name(agent_row.map_or_else(of_server, |(_, group)| group));
            term.holds_for(group.as_ref().or(member_of).map(|name| name.as_str()))
        }
        On::Field(AlertField::Incident) => {
            term.holds_for(alert.incident.map(|id| id.to_string()).as_deref())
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
