//! Failover lists as the cloud around them changes.

use roost_link::{AgentFrame, Enrol, Frame, PROTOCOL};
use roost_model::{Agent, Labels, Secret};
use roost_testkit::{Cloud, Server};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_third_server_evens_its_group_out_while_a_standby_idles,
    a_thousand_enrolled_one_by_one_are_as_even_as_one_plan,
    two_operators_moving_one_agent_leave_one_group_and_one_list,
    purging_events_changes_no_list,
    load_follows_weight,
}

async fn a_third_server_evens_its_group_out_while_a_standby_idles(cloud: Cloud) {
    let [a, _b, _idle] = cloud.servers(["a --group east", "b --group east", "idle"]).await;
    let token = cloud.token("agent --group east").await;
    let _agents = cloud.swarm(&format!("web --token {}", token.expose()), 12, &a).await;
    a.sees_agents_home(12).await;
    assert_eq!(loads(&a).await, [6, 6, 0]);

    let c = cloud.server("c --group east").await;

    let agents = c.sees_agents_home(12).await;
    assert_eq!(loads(&c).await, [4, 4, 4, 0]);
    assert!(lists(&agents).iter().all(|list| list.ends_with(" idle")));
    assert!(c.api.server("idle").await.unwrap().standby);
    assert_eq!(c.api.events("kind:server_joined").await.unwrap()[0].moved, 4);
}

async fn a_thousand_enrolled_one_by_one_are_as_even_as_one_plan(cloud: Cloud) {
    let names = ["a", "b", "c", "d"];
    let [a, mut rest @ ..] = cloud.servers(names).await;
    // A server that is down keeps its place in the lists, and costs this test no time.
    for server in &mut rest {
        server.process.stop().await;
    }

    for number in 0..1_000 {
        enrol(&a, cloud.agent_token().await, &format!("web-{number}")).await;
    }

    let agents = a.api.agents().await.unwrap();
    let load = |server: &str, lost: &str| {
        let is_on = |agent: &&Agent| {
            agent.failover_list.iter().find(|s| **s != lost).is_some_and(|s| *s == server)
        };
        agents.iter().filter(is_on).count()
    };
    assert_eq!(names.map(|server| load(server, "none")), [250; 4]);
    for lost in names {
        let survivors = names.iter().filter(|s| **s != lost).map(|server| load(server, lost));
        let (least, most) = (survivors.clone().min().unwrap(), survivors.max().unwrap());
        assert!(most - least <= 2, "without {lost}, the others have {least} to {most}");
    }
    assert_eq!(call(&a.api, "POST rebalance", json!({})).await.unwrap()["moved"], 0);
}

/// Enrols as an agent does, and goes no further.
async fn enrol(server: &Server, token: &Secret, name: &str) {
    let request = AgentFrame::Enrol(Box::new(Enrol {
        protocol: PROTOCOL,
        token: token.clone(),
        agent: name.parse().unwrap(),
        secret: format!("the secret of {name}").into(),
        version: roost_model::VERSION.to_owned(),
        labels: Labels::default(),
    }));
    welcomed(server, request.encode().unwrap()).await;
}

async fn two_operators_moving_one_agent_leave_one_group_and_one_list(cloud: Cloud) {
    let [east, west] = cloud.servers(["east --group east", "west --group west"]).await;
    let _agent = cloud.agent("web", &east).await;
    east.sees_agents_home(1).await;

    for _ in 0..5 {
        let (one, other) = tokio::join!(
            call(&east.api, "POST groups/east/members", json!({"agents": ["web"]})),
            call(&west.api, "POST groups/west/members", json!({"agents": ["web"]})),
        );
        let [one, other] = [one, other].map(|outcome| outcome.unwrap()["event"].as_i64());
        let (group, list) = if one > other { ("east", "east west") } else { ("west", "west east") };

        for server in [&east, &west] {
            let obeys_the_later = |agent: &Agent| {
                agent.group == group.parse().ok() && agent.server == group.parse().ok()
            };
            assert_eq!(lists(&server.sees_agents(1, group, obeys_the_later).await), [list]);
        }
    }
}

async fn purging_events_changes_no_list(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a --audit-retention 1ms", "b"]).await;
    let _agents = cloud.swarm("web", 6, &a).await;
    let before = lists(&a.sees_agents_home(6).await);

    a.api.delete("events").await.unwrap();

    let left: Vec<_> = a.api.events("").await.unwrap().iter().map(|e| e.kind.as_str()).collect();
    assert_eq!(left, ["events_purged"]);
    // A new start knows only what the database does.
    b.process.stop().await;
    b.restart().await;
    assert_eq!(lists(&b.sees_agents_home(6).await), before);
}

async fn load_follows_weight(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a --weight 3", "b"]).await;
    let _agents = cloud.swarm("web", 8, &a).await;
    a.sees_agents_home(8).await;
    assert_eq!(loads(&a).await, [6, 2]);

    call(&a.api, "PATCH servers/b", json!({"weight": 3})).await.unwrap();

    a.sees_agents_home(8).await;
    assert_eq!(loads(&a).await, [4, 4]);
}
