//! Calls other sites for this cloud's users, in their name and never above their role.

use futures::future::join_all;
use roost_federation::User;
use roost_model::search::{AgentField, Search};
use roost_model::{
    Caller, EventKind, Federation, Network, NetworkName, NetworkQuery, NewCommand, Problem,
    Roundup, Sightings, words,
};
use roost_store::Result;
use uuid::Uuid;

use crate::node::Node;

pub fn describe_federation(node: &Node) -> Federation {
    node.settings.caller.as_ref().map_or_else(Federation::default, |own| Federation {
        networks: own.networks().to_vec(),
        public_key: Some(own.public_key().clone()),
        connected: own.is_connected(),
    })
}

pub async fn list_networks(
    node: &Node,
    caller: &Caller,
    which: &NetworkQuery,
) -> Result<Vec<Network>, Problem> {
    let (own, networks) = calling(node, caller, which)?;
    Ok(join_all(networks.iter().map(|network| own.survey(network))).await)
}

pub async fn search_networks(
    node: &Node,
    caller: &Caller,
    which: &NetworkQuery,
    query: &str,
) -> Result<Vec<Sightings>, Problem> {
    Search::<AgentField>::checked(query)?;
    let (own, networks) = calling(node, caller, which)?;
    Ok(join_all(networks.iter().map(|network| own.search(network, query))).await)
}

/// Sends a command, and waits for all that comes of it. Both this site and those keep a record.
pub async fn call_networks(
    node: &Node,
    caller: &Caller,
    which: &NetworkQuery,
    command: NewCommand,
) -> Result<Roundup, Problem> {
    command.validate()?;
    let (own, networks) = calling(node, caller, which)?;
    let id = command.id.unwrap_or_else(Uuid::new_v4);
    node.journal
        .decide(caller, |draft| {
            let summary = format!("Called {} with {}.", words::list(networks), command.instruction);
            draft.event(EventKind::CommandSent, summary).reason = Some(format!("Its id is {id}."));
            Ok(())
        })
        .await?;
    Ok(own.call(networks, &NewCommand { id: Some(id), ..command }, &|_| {}).await)
}

/// This server's caller, acting for a user, and the networks that the user means.
pub fn calling<'a>(
    node: &'a Node,
    caller: &Caller,
    which: &'a NetworkQuery,
) -> Result<(roost_federation::Caller, &'a [NetworkName]), Problem> {
    let own = node.settings.caller.as_ref().ok_or_else(|| {
        let name = node.name();
        Problem::conflict(format!(
            "{name} calls no networks; start it with --nats, --networks and --key."
        ))
    })?;
    let networks = match &which.network {
        Some(one) if own.networks().contains(one) => std::slice::from_ref(one),
        Some(one) => return Err(Problem::no_such("network", one)),
        None => own.networks(),
    };
    let user =
        User { name: caller.name.parse().map_err(Problem::invalid)?, role: caller.cloud_role() };
    Ok((own.acting_for(user), networks))
}
