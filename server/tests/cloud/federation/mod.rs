//! Commands across sites, over real NATS nodes.

mod brokers;
mod connecting;
mod guards;
mod users;
mod wire;

use roost_model::Role;
use roost_testkit::{Broker, Cloud, NatsNode, Process, Sandbox, Server};

use crate::support::ROOST;

/// Where a caller's key is kept, and its commands are typed.
struct Desk {
    sandbox: Sandbox,
    public_key: String,
}

impl Desk {
    async fn new() -> Self {
        let sandbox = Sandbox::new(ROOST);
        let public_key = sandbox.run("key create caller.key").succeeds().await.trim().to_owned();
        Self { sandbox, public_key }
    }

    /// `ping --networks london`, for example.
    fn run(&self, nats: &NatsNode, line: &str) -> Process {
        self.sandbox.run(&format!("{line} --nats {} --key caller.key --json", nats.url()))
    }
}

/// A cloud of two servers that trusts a desk as the operator `hq`. All is named after the network:
/// `london-a`, `london-0001`, `london-broker-0`.
struct Site {
    network: &'static str,
    _agents: Process,
    servers: [Server; 2],
    cloud: Cloud,
}

impl Site {
    async fn start(cloud: Cloud, network: &'static str, agents: usize, desk: &Desk) -> Self {
        let servers = cloud.servers([&format!("{network}-a"), &format!("{network}-b")]).await;
        let swarm = cloud.swarm(network, agents, &servers[0]).await;
        servers[0].trust("hq", &desk.public_key, Role::Operator).await;
        for server in &servers {
            server.sees_agents_home(agents).await;
        }
        Self { network, _agents: swarm, servers, cloud }
    }

    /// A broker that is told of one NATS node and the first server, and finds the rest by itself.
    async fn broker(&self, number: usize, nats: &NatsNode) -> Broker {
        let flags = format!("--network {} --nats {}", self.network, nats.url());
        let name = format!("{}-broker-{number}", self.network);
        self.cloud.broker(&name, &flags, &self.servers[0]).await
    }

    /// The same, once a caller at that node can reach it, with those before it.
    async fn reachable_broker(&self, number: usize, nats: &NatsNode) -> Broker {
        let broker = self.broker(number, nats).await;
        nats.reaches(self.network, number + 1).await;
        broker
    }
}

/// The first `count` agents of a network's swarm.
fn fleet(network: &str, count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("{network}-{number:04}")).collect()
}
