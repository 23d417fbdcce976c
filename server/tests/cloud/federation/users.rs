//! A server that calls other sites for its users.

use roost_model::{CommandSummary, Federation, Network, Role, Roundup, Sightings};
use roost_testkit::{Cloud, NatsNode, eventually};
use serde_json::json;

use super::{Desk, Site, fleet};
use crate::commands::responders;
use crate::support::*;

test_on! { [sqlite]:
    a_server_acts_for_its_user_and_never_above_their_role,
}

async fn a_server_acts_for_its_user_and_never_above_their_role(cloud: Cloud) {
    let (mut nats, desk) = (NatsNode::start(&[]).await, Desk::new().await);
    let tokyo = Site::start(sqlite().await, "tokyo", 3, &desk).await;
    let _brokers = [tokyo.reachable_broker(0, &nats).await, tokyo.reachable_broker(1, &nats).await];
    let key = desk.sandbox.path("caller.key");
    let flags = format!("--networks tokyo,mars --nats {} --key {}", nats.url(), key.display());
    let hq = cloud.server(&format!("hq {flags}")).await;
    let setup = || hq.api.get::<Federation>("federation");
    eventually("it has NATS", setup, |it| it.connected).await;
    let viewer = hq.api_for(&cloud.token("viewer").await);
    let operator = hq.api_for(&cloud.token("operator").await);

    let survey = || viewer.all::<Network>("federation/networks");
    let networks = eventually("both brokers show", survey, |all| all[1].brokers.len() == 2).await;
    let [mars, far] = networks.try_into().unwrap();
    assert_eq!(mars.failure.as_deref(), Some("No broker serves this network."));
    let site = far.site.unwrap();
    assert_eq!((site.servers.normal, site.agents.home, site.alert_count), (2, 3, 0));
    assert_eq!(site.master.unwrap(), "tokyo-a");
    assert!(far.round_trip_ms.is_some());

    let found: Vec<Sightings> = viewer.all("federation/agents?q=0002").await.unwrap();
    assert!(found[0].failure.is_some());
    assert_eq!((found[1].agents.total, found[1].agents.items[0].name.as_str()), (1, "tokyo-0002"));

    let (line, ping) =
        ("POST federation/commands?network=tokyo", json!({"action": "ping", "to": "all"}));
    assert_refused(call(&viewer, line, ping.clone()).await, 403, "operator role");
    let send = async |api| {
        serde_json::from_value::<Roundup>(call(api, line, ping.clone()).await.unwrap()).unwrap()
    };
    assert_eq!(responders(&send(&operator).await), fleet("tokyo", 3));
    let record: Vec<CommandSummary> = tokyo.servers[1].api.all("commands").await.unwrap();
    assert_eq!(record.iter().map(|it| &*it.by).collect::<Vec<_>>(), ["operator via hq"]);
    assert_eq!(hq.api.events("kind:command_sent").await.unwrap()[0].actor, "operator");

    // An admin here is no more than the far site lets this server be.
    tokyo.servers[0].trust("hq", &desk.public_key, Role::Viewer).await;
    let refused = send(&hq.api).await;
    assert!(refused.replies.is_empty() && refused.missing[0].reason.contains("yours is viewer"));

    nats.process.kill();
    eventually("it has lost NATS", setup, |it| !it.connected).await;
    let failure = survey().await.unwrap().remove(1).failure;
    assert_eq!(failure.as_deref(), Some("There is no connection to NATS."));
    assert_refused(viewer.all::<Network>("federation/networks?network=z").await, 404, "named z");
    let plain = tokyo.servers[0].api.all::<Network>("federation/networks").await;
    assert_refused(plain, 409, "calls no networks");
}
