//! The demo's agents.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use roost_model::{GroupName, Secret};
use tokio::time::{Instant, sleep};

use super::child::{Child, Spawner};
use super::servers::Servers;
use super::{Args, Tokens};

/// This many agents get a process each; any more share one swarm for each server.
const OWN_PROCESSES: u32 = 120;
const ROLES: [&str; 4] = ["web", "db", "web", "cache"];
/// The demo opens after this long even if some agents are still on their way.
const PATIENCE: Duration = Duration::from_secs(60);

/// Starts the agents, dealt out over the servers' groups, and waits until they have connected.
pub async fn start(
    args: &Args,
    servers: &Servers,
    tokens: &Tokens,
    spawner: &Spawner,
    children: &mut Vec<Child>,
) -> Result<()> {
    let first = servers.first()?;
    let mut token_of: BTreeMap<&GroupName, Secret> = BTreeMap::new();
    for server in servers.all() {
        if !token_of.contains_key(&server.group) {
            token_of.insert(&server.group, tokens.for_agents_of(&server.group).await?);
        }
    }
    let homes: Vec<_> = servers
        .all()
        .iter()
        .map(|s| (s, format!("http://127.0.0.1:{}", s.port), &token_of[&s.group]))
        .collect();

    let mut numbers: BTreeMap<&str, u32> = BTreeMap::new();
    let singles = args.agents.min(OWN_PROCESSES) as usize;
    for (role, (_, url, token)) in ROLES.into_iter().cycle().zip(homes.iter().cycle()).take(singles)
    {
        let number = numbers.entry(role).and_modify(|number| *number += 1).or_insert(1);
        let (name, role) = (format!("{role}-{number:02}"), format!("role={role}"));
        let env = if number.is_multiple_of(5) { "env=staging" } else { "env=prod" };
        let arguments =
            ["agent", "--name", &name, "--server", url, "--label", &role, "--label", env];
        children.push(spawner.agent(&name, &arguments, token)?);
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
        children.push(spawner.agent(&prefix, &arguments, token)?);
    }

    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let overview = first.client.overview().await?;
        // An agent that was removed in an earlier run ends at once.
        let ended = children.iter().filter(|child| child.has_ended()).count();
        if overview.agents.home + overview.agents.away + ended >= args.agents as usize
            || overview.servers.normal == 0
        {
            break;
        }
        sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}
