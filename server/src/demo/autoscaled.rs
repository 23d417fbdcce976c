//! The demo's hosts that come and go: each in turn stops, is removed by the cloud, and is followed by a new one.

use std::time::Duration;

use anyhow::Result;
use roost_model::Secret;
use tokio::time::sleep;

use super::child::{Child, Spawner};

/// How long the cloud keeps one that is gone.
pub const EPHEMERAL: Duration = Duration::from_secs(10);
/// Successors are numbered from here, above every other agent of the demo.
const FIRST_NUMBER: u32 = 201;

/// All that it takes to start one of the demo's agents.
pub struct Host {
    pub name: String,
    pub role: &'static str,
    pub env: &'static str,
    pub server: String,
    pub token: Secret,
    pub spawner: Spawner,
}

impl Host {
    pub fn start(&self) -> Result<Child> {
        let Self { name, server, .. } = self;
        let (role, env) = (format!("role={}", self.role), format!("env={}", self.env));
        let arguments =
            ["agent", "--name", name, "--server", server, "--label", &role, "--label", &env];
        self.spawner.agent(name, &arguments, &self.token)
    }
}

/// Replaces one of the hosts after each `pause`, for ever.
pub async fn keep_replacing(hosts: &mut [(Host, Child)], pause: Duration) -> Result<()> {
    for (place, number) in (0..hosts.len()).cycle().zip(FIRST_NUMBER..) {
        sleep(pause).await;
        let (host, process) = &mut hosts[place];
        process.stop().await;
        host.spawner.discard_agent(&host.name);
        sleep(EPHEMERAL + Duration::from_secs(1)).await;
        host.name = format!("{}-{number}", host.role);
        *process = host.start()?;
    }
    Ok(())
}
