//! Answers the requests that brokers hand in. A broker vouches for nothing: all authority comes from
//! the caller's signature and this site's own list.
//!
//! A request is one batch of a command, and has a row of its own under the command's id and the batch's number. A
//! retry finds that row and only follows it. The nonce is spent in the database, where all servers see it.

use std::sync::Arc;

use futures::stream;
use futures::stream::StreamExt;
use roost_federation::{Ask, BATCH, Relayed, Request};
use roost_model::action::Action;
use roost_model::{
    AnswerStep, Audience, BrokerName, Caller, NewCommand, Overview, Paging, Problem, SiteSummary,
    Status,
};
use roost_state::State;
use roost_state::commands::{Dispatch, pick_targets, send_batch};
use roost_state::reports::search_agents;
use roost_store::{NonceRow, Result, callers};

use crate::cloud::Cloud;
use crate::commands::{Steps, follow_batches};
use crate::node::Node;
use crate::overview::{overview, status};

pub async fn answer_caller(cloud: &Cloud, relayed: Relayed) -> Result<Steps, Problem> {
    let node = &cloud.node;
    let (caller, ask) = admit(node, &relayed).await.inspect_err(|problem| {
        tracing::warn!("refused a request through the broker {}: {problem}", relayed.broker);
    })?;
    Action::Read.allow(caller.role)?;
    let answer = match ask {
        Ask::Command { command, batch, batches } => {
            return obey(node, &caller, &command, (batch, batches), relayed.broker).await;
        }
        Ask::Summary => AnswerStep::Summary(Box::new(site_summary(cloud).await)),
        Ask::Search(query) => {
            let state = node.state();
            AnswerStep::Found(
                Paging::default()
                    .cut(search_agents(&state, &query, node.now())?)
                    .map(|it| it.placement()),
            )
        }
    };
    Ok(stream::iter([answer, AnswerStep::Done]).boxed())
}

/// Who is asking, if the request is theirs, meant for here and now, and new.
async fn admit(node: &Node, relayed: &Relayed) -> Result<(Caller, Ask), Problem> {
    let (store, key) = (node.store(), &relayed.signed.key);
    let Request { network, nonce, expires_at, user, ask, .. } = relayed.open(node.now())?;
    let trusted = callers::with_key(store, key).await?.ok_or_else(|| {
        Problem::forbidden(format!(
            "This site does not trust the key {key}; an admin there can add it."
        ))
    })?;
    if let Some(own) = node.settings.network.as_ref().filter(|own| **own != network) {
        return Err(Problem::forbidden(format!(
            "The request is for {network}, and this is {own}."
        )));
    }
    if !callers::spend(store, NonceRow { nonce, expires_at }).await? {
        return Err(Problem::forbidden("The request is a replay: its nonce has been used."));
    }
    let (name, role) = match user {
        Some(user) => (format!("{} via {}", user.name, trusted.name), user.role.min(trusted.role)),
        None => (trusted.name.to_string(), trusted.role),
    };
    Ok((
        Caller {
            name,
            role,
            groups: None,
            user: None,
            token: None,
            origin: Some("federation".to_owned()),
        },
        ask,
    ))
}

async fn obey(
    node: &Arc<Node>,
    caller: &Caller,
    command: &NewCommand,
    (batch, batches): (u32, u32),
    broker: BrokerName,
) -> Result<Steps, Problem> {
    Action::SendCommands.allow(caller.role)?;
    if matches!(&command.to, Audience::Agents(names) if names.len() > BATCH) {
        return Err(Problem::invalid(format!("A batch names at most {BATCH} agents.")));
    }
    let mut dispatch = Dispatch { batch, broker: Some(broker), ..Dispatch::of(command)? };
    if batches > 1 {
        dispatch.audience = format!("agents named in {batches} batches");
    }
    let pick = |state: &State, now| pick_targets(state, &command.instruction, &command.to, now);
    let mut locked = node.journal.lock().await?;
    let known = locked.transaction().nearest_batch(dispatch.id, batch).await?;
    let sent = locked.decide(caller, |draft| send_batch(draft, dispatch, known, pick)).await?;
    Ok(follow_batches(node, sent.as_slice()))
}

async fn site_summary(Cloud { node, storage, contacts, .. }: &Cloud) -> SiteSummary {
    let Overview { severity, headline, servers, agents, .. } =
        overview(node, storage, contacts).await;
    let Status { master, alert_count, served_by, .. } = status(node);
    let state = node.state();
    let endpoint = state
        .server(&served_by)
        .map_or(&node.settings.server.endpoint, |own| &own.endpoint)
        .clone();
    SiteSummary { severity, headline, servers, master, agents, alert_count, served_by, endpoint }
}
