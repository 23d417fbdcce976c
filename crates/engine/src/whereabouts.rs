//! Answers "why is this agent here?"

use roost_model::words::{exact_span, list};
use roost_model::{Agent, Mode, Pace, PassedOver, Server, ServerName, Whereabouts};

/// `rebalance` is the pace of the one that is to move this agent, if one is.
pub fn explain(
    agent: Agent,
    group_reason: String,
    servers: &[Server],
    rebalance: Option<Pace>,
) -> Whereabouts {
    let preferred =
        agent.failover_list.iter().take_while(|name| Some(*name) != agent.server.as_ref());
    let passed_over: Vec<_> = preferred
        .filter_map(|name| find(servers, name))
        .map(|server| PassedOver {
            server: server.name.clone(),
            reason: obstacle(&agent, server, rebalance),
        })
        .collect();

    let name = &agent.name;
    let mut summary = match (&agent.server, passed_over.first()) {
        (None, _) => format!("{name} has no server: it is {}.", agent.state),
        (Some(here), _) if agent.pinned => {
            format!("{name} is on {here} because `roost failover --switch` pinned it there.")
        }
        (Some(here), None) => format!("{name} is on {here} because that is its primary."),
        (Some(here), Some(PassedOver { server, reason })) => {
            format!("{name} is on {here} because its primary, {server}, {reason}.")
        }
    };
    if let Some(ms) = agent.ephemeral_ms {
        summary += &format!(
            " It is ephemeral, and is removed once it has been gone for {}.",
            exact_span(ms)
        );
    }
    let list_reason = list_reason(&agent, servers);
    let Agent { group, server, failover_list, .. } = agent;
    Whereabouts { summary, group_reason, list_reason, group, server, failover_list, passed_over }
}

fn find<'a>(servers: &'a [Server], name: &ServerName) -> Option<&'a Server> {
    servers.iter().find(|server| server.name == *name)
}

fn obstacle(agent: &Agent, server: &Server, rebalance: Option<Pace>) -> String {
    let failure = agent.unreachable.iter().find(|failure| failure.server == server.name);
    match (&server.maintenance, failure, rebalance) {
        _ if server.mode == Mode::Down => "is down".to_owned(),
        (Some(maintenance), ..) => {
            let why = maintenance.reason.as_ref().map(|reason| format!(" ({reason})"));
            format!(
                "is in maintenance, at the request of {}{}",
                maintenance.by,
                why.unwrap_or_default()
            )
        }
        _ if server.drain.is_some() => "is draining".to_owned(),
        (_, Some(failure), _) => {
            format!("cannot be reached at {}: {}", failure.endpoint.dialled(), failure.error)
        }
        _ if agent.server.is_none() => "would take it, but has not heard from it".to_owned(),
        _ if agent.pinned => "would take it, once `roost failover --reset` unpins it".to_owned(),
        _ if server.settling => "is back from a crash, and has yet to prove steady".to_owned(),
        (.., Some(pace)) => format!("gets it in a rebalance that is {pace}"),
        (None, None, None) => "is available, and gets it when its turn comes".to_owned(),
    }
}

fn list_reason(agent: &Agent, servers: &[Server]) -> String {
    let Some(group) = &agent.group else {
        return "It is in no group, so its list levels the load of all servers.".to_owned();
    };
    let own: Vec<_> =
        servers.iter().filter(|s| s.group.as_ref() == Some(group)).map(|s| &s.name).collect();
    match &own[..] {
        [] => format!("Its group, {group}, has no server, so its list levels the load of all."),
        _ if agent.primary().is_some_and(|primary| !own.contains(&primary)) => format!(
            "Its group is {group}, but a cancelled rebalance left it a primary outside that. The \
             next rebalance moves it."
        ),
        [only] => format!("Its group is {group}, so {only}, the one server there, comes first."),
        several => format!(
            "Its group is {group}, so {} come first, and share the group's agents by weight.",
            list(several)
        ),
    }
}
