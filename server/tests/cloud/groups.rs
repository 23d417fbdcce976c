//! Affinity groups, and taking a move back.

use roost_model::{Agent, MoveCause};
use roost_testkit::Cloud;
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_move_is_followed_and_can_be_undone,
    a_group_is_renamed_and_deleted,
    a_server_that_has_yet_to_see_the_plan_sends_nobody_back,
}

fn groups(agents: &[Agent]) -> Vec<&str> {
    agents.iter().map(|agent| agent.group.as_ref().map_or("none", |group| group.as_str())).collect()
}

async fn a_move_is_followed_and_can_be_undone(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a --group east", "b --group west"]).await;
    let token = cloud.token("agent --group east").await;
    let _agents = cloud.swarm(&format!("web --token {}", token.expose()), 3, &a).await;
    a.sees_agents_home(3).await;
    let members = json!({"agents": ["web-0001", "web-0002"]});

    let outcome = call(&a.api, "POST groups/west/members", members.clone()).await.unwrap();

    assert_eq!(outcome["moved"], 2);
    let agents = a.sees_agents_home(3).await;
    assert_eq!(groups(&agents), ["west", "west", "east"]);
    assert_eq!(lists(&agents), ["b a", "b a", "a b"]);
    assert_eq!(moves(&a, MoveCause::Reassigned).await.len(), 2);
    let again = call(&a.api, "POST groups/west/members", members).await.unwrap();
    assert_eq!(again["event"], json!(null));

    call(&a.api, "POST memberships", outcome["undo"].clone()).await.unwrap();
    assert_eq!(groups(&a.sees_agents_on(3, "a").await), ["east"; 3]);
    assert_eq!(
        a.api.events("kind:members_moved agent:web-0001 group:west").await.unwrap().len(),
        2
    );
}

async fn a_server_that_has_yet_to_see_the_plan_sends_nobody_back(cloud: Cloud) {
    let [a, b] = cloud.servers(["a --group east", "b --group west"]).await;
    let token = cloud.token("agent --group east").await;
    let _agent = cloud.swarm(&format!("web --token {}", token.expose()), 1, &a).await;
    a.sees_agents_home(1).await;

    // Through the server that the agent leaves, which then knows the plan before the other does.
    let there_and_back = [(&a, "west", "b"), (&b, "east", "a")];
    for (from, group, to) in there_and_back.into_iter().cycle().take(12) {
        let line = format!("POST groups/{group}/members");
        call(&from.api, &line, json!({"agents": ["web-0001"]})).await.unwrap();
        a.sees_agents_on(1, to).await;
    }
    assert_eq!(moves(&a, MoveCause::Home).await, []);
}

async fn a_group_is_renamed_and_deleted(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 2, &a).await;
    a.sees_agents_home(2).await;
    call(&a.api, "POST groups", json!({"name": "east"})).await.unwrap();
    let members = json!({"servers": ["b"], "agents": ["web-0001", "web-0002"]});
    call(&a.api, "POST groups/east/members", members).await.unwrap();

    call(&a.api, "PATCH groups/east", json!({"name": "north"})).await.unwrap();
    assert_eq!(groups(&a.sees_agents_on(2, "b").await), ["north"; 2]);

    a.api.delete("groups/north").await.unwrap();
    assert_eq!(groups(&a.sees_agents_home(2).await), ["none"; 2]);
    assert_eq!(loads(&a).await, [1, 1]);
    assert_eq!(a.api.groups().await.unwrap(), []);
    assert_eq!(a.api.server("b").await.unwrap().group, None);
    call(&a.api, "POST groups", json!({"name": "north"})).await.unwrap();
}
