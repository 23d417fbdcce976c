//! The demo's agents.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use roost_client::{Client, Method};
use roost_model::{Group, GroupName, GroupPatch, Secret};
use tokio::time::{Instant, sleep};

use super::Args;
use super::autoscaled::{EPHEMERAL, Host};
use super::child::Child;
use super::sites::Site;
use super::tokens::rule_of;

/// This many agents get a process each; any more share one swarm for each server.
const OWN_PROCESSES: u32 = 120;
const ROLES: [&str; 4] = ["web", "db", "web", "cache"];
/// So many of those are ephemeral, in a demo that has at least this many agents.
const AUTOSCALED: usize = 3;
const AUTOSCALED_FROM: usize = 20;
/// The demo opens after this long even if some agents are still on their way.
const PATIENCE: Duration = Duration::from_secs(60);

/// Starts the agents, dealt out over the servers' groups, and waits until they have connected.
pub async fn start(
    args: &Args,
    Site { servers, tokens, spawner, data_centre, .. }: &Site,
    children: &mut Vec<Child>,
    autoscaled: &mut Vec<(Host, Child)>,
) -> Result<()> {
    let first = servers.first()?;
    let ruled = servers.all().last().map(|server| &server.group);
    if let Some(group) = ruled {
        define_rule(&first.client, group).await?;
    }
    let mut token_of: BTreeMap<&GroupName, Secret> = BTreeMap::new();
    for server in servers.all() {
        if !token_of.contains_key(&server.group) {
            token_of.insert(
                &server.group,
                tokens.for_agents_of(&server.group, ruled == Some(&server.group), None).await?,
            );
        }
    }
    let homes: Vec<_> = servers
        .all()
        .iter()
        .map(|s| (s, format!("http://127.0.0.1:{}", s.port), &token_of[&s.group]))
        .collect();

    let mut keep = |group: &GroupName, process: Child| {
        if ruled == Some(group) {
            data_centre.admit(rule_of(group), &process);
        }
        children.push(process);
    };

    let mut numbers: BTreeMap<&str, u32> = BTreeMap::new();
    let singles = args.agents.min(OWN_PROCESSES) as usize;
    let lasting = if singles < AUTOSCALED_FROM { singles } else { singles - AUTOSCALED };
    let enrolled = tokens.journal.state().agents.clone();
    let places = ROLES.into_iter().cycle().zip(homes.iter().cycle()).take(singles);
    for (place, (role, (server, url, token))) in places.enumerate() {
        let number = numbers.entry(role).and_modify(|number| *number += 1).or_insert(1);
        let mut host = Host {
            name: format!("{role}-{number:02}"),
            role,
            env: if number.is_multiple_of(5) { "staging" } else { "prod" },
            server: url.clone(),
            token: Secret::clone(token),
            spawner: spawner.clone(),
        };
        // An earlier run may have enrolled it for good, and the cloud would then miss it for ever.
        let is_kept = enrolled.get(host.name.as_str()).is_some_and(|it| it.ephemeral_ms.is_none());
        if place < lasting || is_kept {
            keep(&server.group, host.start()?);
        } else {
            host.token = tokens
                .for_agents_of(&server.group, ruled == Some(&server.group), Some(EPHEMERAL))
                .await?;
            let process = host.start()?;
            autoscaled.push((host, process));
        }
    }

    let rest = args.agents as usize - singles;
    for (place, (server, url, token)) in homes.iter().enumerate().take(rest) {
        let (prefix, size) =
            (format!("node-{}", server.name), (rest - place).div_ceil(homes.len()).to_string());
        let arguments = [
            "swarm",
            "--prefix",
            &prefix,
            "--agents",
            &size,
            "--server",
            url,
            "--label",
            "role=node",
        ];
        keep(&server.group, spawner.agent(&prefix, &arguments, token)?);
    }

    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let overview = first.client.overview().await?;
        // An agent that was removed in an earlier run ends at once.
        let all = children.iter().chain(autoscaled.iter().map(|(_, process)| process));
        let ended = all.filter(|child| child.has_ended()).count();
        if overview.agents.home + overview.agents.away + ended >= args.agents as usize
            || overview.servers.normal == 0
        {
            break;
        }
        sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// What a person has done to the group or its rule in an earlier run stays so.
async fn define_rule(client: &Client, group: &GroupName) -> Result<()> {
    let exists = client.groups().await?.iter().any(|it| it.name == *group);
    if exists && client.events(&format!("kind:group_rule_changed group:{group}")).await?.is_empty()
    {
        let patch = GroupPatch { query: Some(rule_of(group)), ..GroupPatch::default() };
        client.send::<Group>(Method::PATCH, &format!("groups/{group}"), &patch).await?;
    }
    Ok(())
}
