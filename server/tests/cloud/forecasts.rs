//! Previews, what-ifs and proven lists, each held against what then really happens.

use std::collections::BTreeMap;

use roost_model::{Agent, AgentName, Forecast, Intent, Mode, Preview, Reachability, ServerName};
use roost_testkit::{Cloud, Proxy, Server, eventually};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]:
    preview_what_if_and_drill_say_what_then_happens,
    a_stale_preview_is_refused_and_a_connect_stales_none,
}

test_on! { [sqlite]:
    a_preview_names_checks_and_dangers,
    a_dry_run_is_never_taken_for_a_change,
    a_way_that_breaks_is_found_before_it_is_needed,
    capacity_bounds_how_many_can_fail,
}

type Places = BTreeMap<AgentName, Option<ServerName>>;

async fn places(through: &Server) -> roost_client::Result<Places> {
    Ok(through.api.agents().await?.into_iter().map(|agent| (agent.name, agent.server)).collect())
}

/// Brings about what was forecast, and demands that every agent and every load comes to be as it said.
async fn comes_true(through: &Server, forecast: &Forecast, event: impl Future) {
    let mut foretold = places(through).await.unwrap();
    assert!(!forecast.moves.is_empty(), "{forecast:?}");
    for it in &forecast.moves {
        assert_eq!(foretold.insert(it.agent.clone(), it.to.clone()), Some(it.from.clone()));
    }
    event.await;
    eventually("all are where it was foretold", || places(through), |seen| *seen == foretold).await;
    for server in through.api.servers().await.unwrap() {
        let load = forecast.loads.iter().find(|load| load.server == server.name).unwrap();
        assert_eq!(server.agent_count, load.after, "{}", server.name);
    }
    assert_eq!(through.api.rebalance().await.unwrap(), None, "nobody is still to move");
}

async fn preview(through: &Server, line: &str, body: &Value) -> Preview {
    let answer = call(&through.api, &format!("{line}?dry_run=true"), body.clone()).await;
    serde_json::from_value(answer.unwrap()).unwrap()
}

async fn preview_what_if_and_drill_say_what_then_happens(cloud: Cloud) {
    let [mut a, mut b, c, d] = cloud
        .servers(["a --group east", "b --group east", "c --group west", "d --group west"])
        .await;
    let token = cloud.token("agent --group east").await;
    let _east = cloud.swarm(&format!("web --token {}", token.expose()), 18, &a).await;
    let _loose = cloud.swarm("db", 7, &c).await;
    d.sees_agents_home(25).await;

    let dragged = json!({"agents": ["web-0001", "web-0002", "web-0003"]});
    for (line, body) in [
        ("POST groups/west/members", dragged),
        ("PATCH servers/b", json!({"weight": 3})),
        ("PATCH servers/a", json!({"mode": "maintenance"})),
        ("PATCH servers/a", json!({"mode": "normal"})),
        ("POST servers/c/drain", json!({})),
        ("PATCH servers/c", json!({"mode": "normal"})),
    ] {
        let events = d.api.events("").await.unwrap().len();
        let seen = preview(&d, line, &body).await;
        assert_eq!(d.api.events("").await.unwrap().len(), events, "{line} was only previewed");
        let line = format!("{line}?if_version={}", seen.version);
        comes_true(&d, &seen.forecast, async { call(&d.api, &line, body).await.unwrap() }).await;
        if line.contains("drain") {
            d.sees("c", Mode::Maintenance).await;
        }
    }

    let forecast = d.api.what_if("b", "").await.unwrap();
    let mut id = Value::Null;
    let drill = json!({"server": "b", "hold_ms": 3_600_000});
    comes_true(&d, &forecast, async {
        id = call(&d.api, "POST drills", drill).await.unwrap()["id"].take()
    })
    .await;
    let receipt = call(&d.api, &format!("POST drills/{id}/stop"), json!({})).await.unwrap();
    assert_eq!(receipt["as_predicted"], forecast.moves.len());
    assert_eq!(receipt["agent_count"], forecast.moves.len());
    d.sees_agents_home(25).await;

    let forecast = d.api.what_if("", "east").await.unwrap();
    assert_eq!((forecast.outside_group.len(), forecast.stranded.len()), (15, 0));
    comes_true(&d, &forecast, async { (a.process.kill(), b.process.kill()) }).await;

    d.sees("a", Mode::Down).await;
    d.sees("b", Mode::Down).await;
    a.restart().await;
    d.sees_agents_without(25, "b").await;
    let removal = preview(&d, "DELETE servers/b", &json!({})).await;
    comes_true(&d, &removal.forecast, async { d.api.delete("servers/b").await.unwrap() }).await;
}

async fn a_stale_preview_is_refused_and_a_connect_stales_none(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let mut agents = cloud.swarm("web", 4, &a).await;
    a.sees_agents_home(4).await;
    let heavier = json!({"weight": 3});
    let seen = preview(&a, "PATCH servers/a", &heavier).await;

    agents.stop().await;
    a.sees_agents(4, "gone", |agent| agent.server.is_none()).await;
    agents.restart();
    b.sees_agents_home(4).await;
    assert_eq!(preview(&b, "PATCH servers/a", &heavier).await, seen);

    call(&b.api, "PATCH servers/b", json!({"weight": 2})).await.unwrap();
    let late = call(&a.api, &format!("PATCH servers/a?if_version={}", seen.version), heavier).await;
    assert!(assert_refused(late, 409, "has changed since").is_stale());
    assert_eq!(a.api.server("a").await.unwrap().weight.get(), 1);
}

async fn a_preview_names_checks_and_dangers(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a --group east", "b --group west --capacity 1"]).await;
    let token = cloud.token("agent --group east").await;
    let _agents = cloud.swarm(&format!("web --token {}", token.expose()), 3, &a).await;
    a.sees_agents_home(3).await;
    for group in ["east", "west"] {
        let check =
            json!({"kind": "host", "interval_ms": 60_000, "query": format!("group:{group}")});
        call(&a.api, &format!("PUT checks/{group}-host"), check).await.unwrap();
    }

    let one = preview(&a, "POST groups/west/members", &json!({"agents": ["web-0001"]})).await;
    assert_eq!(
        one.checks.iter().flat_map(|shift| shift.sentences()).collect::<Vec<_>>(),
        ["web-0001 would lose the check east-host.", "web-0001 would gain the check west-host."]
    );
    assert_eq!(one.cautions, [""; 0]);

    let two = json!({"agents": ["web-0001", "web-0002"]});
    let overload = preview(&a, "POST groups/west/members", &two).await;
    assert_eq!(overload.cautions, ["Capacity would be exceeded on b by 1."]);
    let bereft = preview(&a, "POST groups/west/members", &json!({"servers": ["a"]})).await;
    assert!(
        bereft.cautions.contains(&"The group east would have no server for its agents.".into())
    );
}

async fn a_dry_run_is_never_taken_for_a_change(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let viewer = a.api_for(&cloud.token("viewer").await);
    let out = json!({"mode": "maintenance"});
    for (line, cause) in [
        ("PATCH servers/a?dryrun=true", "unknown field `dryrun`"),
        ("PATCH servers/a?dry_run=1", "dry_run"),
        ("POST master/handover?dry_run=true", "has no dry run"),
        ("DELETE events?dry_run=true", "has no dry run"),
        ("POST drills?dry-run=true", "has no dry run"),
    ] {
        assert_refused(call(&a.api, line, out.clone()).await, 400, cause);
    }
    assert_refused(call(&viewer, "PATCH servers/a?dry_run=true", out).await, 403, "operator");
    assert_refused(viewer.what_if("a,nine", "").await, 404, "no server named nine");
    assert_eq!(a.api.server("a").await.unwrap().mode, Mode::Normal);
}

async fn a_way_that_breaks_is_found_before_it_is_needed(cloud: Cloud) {
    let [a, b, _c] = cloud.servers(["a --group east --proof-interval 1s", "b", "c"]).await;
    let way = Proxy::to(&b.port).await;
    call(&a.api, "PATCH servers/b", json!({"port": way.port.address().port()})).await.unwrap();
    let token = cloud.token("agent --group east").await;
    let _agents = cloud.swarm(&format!("web --token {}", token.expose()), 6, &a).await;
    a.sees_agents_on(6, "a").await;
    let reached = |cells: &Vec<Reachability>| cells.iter().map(|it| it.reached).collect::<Vec<_>>();
    eventually("every list is proven", || a.api.reachability(), |it| reached(it) == [6, 6, 6])
        .await;

    // Nothing in the cloud changes, so only the agents' own tries can tell.
    way.black_hole();
    let cells =
        eventually("b is not reached", || a.api.reachability(), |it| it[1].failed == 6).await;
    assert_eq!(reached(&cells), [6, 0, 6]);
    assert!(cells[1].last_error.as_ref().unwrap().starts_with(&way.port.address().to_string()));
    assert!(findings(&a).await.unwrap().contains("3 agents cannot reach their second choice."));
    assert_eq!(a.api.what_if("a,c", "").await.unwrap().stranded.len(), 6);
    assert_eq!(a.api.overview().await.unwrap().resilience.can_fail, 1);

    let forecast = a.api.what_if("a", "").await.unwrap();
    assert!(forecast.summary.starts_with("6 agents would move to c."), "{forecast:?}");
    comes_true(&a, &forecast, async { a.api.set_mode("a", Intent::Maintenance).await.unwrap() })
        .await;

    let prefers_b = |agent: &Agent| agent.failover_list[1] == "b";
    let agents =
        a.sees_agents(6, "sure of b", |it| !prefers_b(it) || !it.unreachable.is_empty()).await;
    let why = a
        .api
        .whereabouts(agents.iter().find(|it| prefers_b(it)).unwrap().name.as_str())
        .await
        .unwrap();
    assert!(why.summary.contains("is on c because its primary, a, is in maintenance"), "{why:?}");
    assert_eq!(why.list_reason, "Its group is east, so a, the one server there, comes first.");
    assert_eq!(why.passed_over.len(), 2);
    assert!(why.passed_over[1].reason.starts_with("cannot be reached at 127.0.0.1:"), "{why:?}");

    way.heal();
    a.sees_agents_without(6, "a").await;
}

async fn capacity_bounds_how_many_can_fail(cloud: Cloud) {
    let [a, _b, _c] = cloud.servers(["a --capacity 6", "b --capacity 6", "c --capacity 6"]).await;
    let _agents = cloud.swarm("web", 12, &a).await;
    a.sees_agents_home(12).await;
    assert_eq!(a.api.overview().await.unwrap().resilience.can_fail, 1);

    call(&a.api, "PATCH servers/b", json!({"capacity": 4})).await.unwrap();
    let overview = a.api.overview().await.unwrap();
    assert_eq!(overview.resilience.can_fail, 0);
    let worst = overview.resilience.worst_loss.unwrap();
    assert_eq!(worst.server, "a");
    assert!(worst.summary.ends_with("Capacity would be exceeded on b by 2."), "{worst:?}");
    assert!(overview.headline.contains("Losing a would be too much"), "{}", overview.headline);
}
