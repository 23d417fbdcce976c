//! Says why an agent is in its group.

use roost_model::words::list;

use crate::rows::{AgentRow, GroupRow, Membership};
use crate::state::State;

pub fn group_reason(state: &State, agent: &AgentRow) -> String {
    let own = agent.group_id.and_then(|id| state.groups.get(&id));
    let mut sentences = vec![match (agent.membership, own) {
        (Membership::Pinned { .. }, _) => of_pin(state, agent, own),
        (Membership::Rule { .. }, Some(GroupRow { name, query: Some(query), .. })) => {
            format!("It is in {name} by that group's rule, “{query}”.")
        }
        (_, Some(GroupRow { name, .. })) => {
            format!("It enrolled in {name}, and no group's rule takes it elsewhere.")
        }
        (_, None) => "It enrolled in no group, and no group's rule matches it.".to_owned(),
    }];
    if let (Membership::Rule { .. }, Some(own)) = (agent.membership, own) {
        let rivals = state.group_rules().matching(agent).filter(|id| *id != own.id);
        sentences.extend(rivals.filter_map(|id| state.groups.get(&id)).map(|rival| {
            let why = if own.priority > rival.priority {
                "has a higher priority"
            } else {
                "comes first by name"
            };
            format!("The rule of {} matches too, but {} {why}.", rival.name, own.name)
        }));
    }
    let withheld = state.checks.values().filter(|check| state.withholds(agent, check));
    let withheld = list(withheld.map(|check| &check.fields.name));
    if !withheld.is_empty() {
        sentences.push(format!(
            "Only its host's own word puts it there, so it gets no check with a secret for that group: \
             {withheld}. Pin it, or give it the rule's labels centrally."
        ));
    }
    sentences.join(" ")
}

fn of_pin(state: &State, agent: &AgentRow, own: Option<&GroupRow>) -> String {
    let place = own.map_or("outside every group".to_owned(), |group| format!("to {}", group.name));
    let (otherwise, _) = state.unpinned_place(agent);
    let then = match state.group_name(otherwise) {
        _ if otherwise == agent.group_id => "stay there".to_owned(),
        Some(group) => format!("go to {group}"),
        None => "be in no group".to_owned(),
    };
    format!("An operator has pinned it {place}, so no rule moves it. Unpinned, it would {then}.")
}
