//! Drills and their receipts, also when something really fails meanwhile.

use roost_model::{Drill, DrillAgent, DrillState, Mode, NewDrill};
use roost_testkit::{Cloud, Server, Target, eventually};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_drill_leaves_a_receipt,
    a_drill_outlives_the_server_that_began_it,
    a_server_that_dies_in_a_drill_comes_back_normal,
}

test_on! { [sqlite]:
    a_drill_is_refused_when_it_would_do_harm,
    an_operator_keeps_a_server_that_they_take_over,
}

const LONG: u64 = 3_600_000;

async fn begin(through: &Server, server: &str, hold_ms: u64) -> roost_client::Result<Drill> {
    let new = NewDrill { server: server.parse().unwrap(), hold_ms: Some(hold_ms), force: false };
    through.api.begin_drill(&new).await
}

async fn receipt(through: &Server, id: i64) -> Drill {
    eventually("the drill has ended", || through.api.drill(id), |it| it.ended_at.is_some()).await
}

async fn a_drill_leaves_a_receipt(cloud: Cloud) {
    let [a, _b, _c] = cloud.servers(["a", "b", "c"]).await;
    let _agents = cloud.swarm("web", 12, &a).await;
    let before = a.sees_agents_home(12).await;
    let target = Target::start().await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();

    let drill = begin(&a, "b", 2_000).await.unwrap();
    assert_eq!(a.api.server("b").await.unwrap().mode, Mode::Maintenance);
    let receipt = receipt(&a, drill.id).await;
    assert_eq!(receipt.state, DrillState::Passed, "{receipt:?}");
    assert_eq!([receipt.agent_count, receipt.as_predicted, receipt.returned], [4; 3]);
    assert_eq!(
        receipt.landings.iter().map(|it| (it.predicted, it.actual)).collect::<Vec<_>>(),
        [(2, 2); 2]
    );
    assert!(receipt.median_move_ms.unwrap() <= receipt.worst_move_ms.unwrap());
    let results = receipt.results.unwrap();
    assert!(
        results.produced > 0 && results.stored == results.produced && results.lost == 0,
        "{results:?}"
    );

    let agents: Vec<DrillAgent> = a.api.all(&format!("drills/{}/agents", drill.id)).await.unwrap();
    let own = before.iter().filter(|agent| agent.failover_list[0] == "b");
    assert_eq!(
        agents.iter().map(|it| (&it.agent, it.actual.as_ref())).collect::<Vec<_>>(),
        own.map(|it| (&it.name, it.failover_list.get(1))).collect::<Vec<_>>()
    );
    assert_eq!(loads(&a).await, [4, 4, 4]);
    assert_eq!(a.api.all::<Drill>("drills").await.unwrap(), [receipt]);
}

async fn a_drill_outlives_the_server_that_began_it(cloud: Cloud) {
    let [mut a, b, _c] = cloud.servers(["a", "b --group east", "c --group east"]).await;
    let token = cloud.token("agent --group east").await;
    let _agents = cloud.swarm(&format!("web --token {}", token.expose()), 6, &b).await;
    a.sees_agents_home(6).await;

    let drill = begin(&a, "b", 3_000).await.unwrap();
    a.process.kill();
    let receipt = receipt(&b, drill.id).await;
    assert_eq!((receipt.state, receipt.as_predicted), (DrillState::Passed, 3), "{receipt:?}");
    assert_eq!(b.api.server("b").await.unwrap().mode, Mode::Normal);
    assert_eq!(b.api.events("kind:drill_ended").await.unwrap().len(), 1);
}

async fn a_server_that_dies_in_a_drill_comes_back_normal(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 4, &a).await;
    a.sees_agents_home(4).await;

    let drill = begin(&b, "b", LONG).await.unwrap();
    a.sees_agents_on(4, "a").await;
    b.process.kill();
    let receipt = receipt(&a, drill.id).await;
    assert_eq!(receipt.state, DrillState::Interrupted);
    assert_eq!(receipt.interruption.as_deref(), Some("b really went down."));
    assert_eq!(receipt.returned, 0, "{receipt:?}");
    b.restart().await;
    a.sees_agents_home(4).await;
}

async fn a_drill_is_refused_when_it_would_do_harm(cloud: Cloud) {
    let a = cloud.server("a --capacity 3").await;
    assert_refused(begin(&a, "a", LONG).await, 409, "nowhere to go");
    let _b = cloud.server("b").await;
    let _agents = cloud.swarm("web", 4, &a).await;
    a.sees_agents_home(4).await;

    assert_refused(begin(&a, "a", 999).await, 400, "hold_ms must be from a second to an hour");
    assert!(assert_refused(begin(&a, "b", LONG).await, 409, "exceeded on a by 1").can_be_forced());
    let viewer = a.api_for(&cloud.token("viewer").await);
    assert_refused(call(&viewer, "POST drills", json!({"server": "a"})).await, 403, "operator");

    call(&a.api, "POST drills", json!({"server": "b", "hold_ms": LONG, "force": true}))
        .await
        .unwrap();
    assert_refused(begin(&a, "a", LONG).await, 409, "A drill of b is running");
}

async fn an_operator_keeps_a_server_that_they_take_over(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let drill = begin(&a, "b", LONG).await.unwrap();
    call(&a.api, "PATCH servers/b", json!({"mode": "maintenance", "reason": "a bad disk"}))
        .await
        .unwrap();

    assert_eq!(receipt(&a, drill.id).await.state, DrillState::Interrupted);
    assert_eq!(a.api.server("b").await.unwrap().mode, Mode::Maintenance);
}
