//! Each known way out of the groups is refused with its reason, and the work inside them is not.

use roost_model::{AlertKind, AlertSubject, CheckStatus, Role};
use roost_state::alerting::{Silences, apply_windows, new_alert};
use roost_state::rollouts::advance_rollout;
use roost_state::rows::Duty;
use serde_json::{Value, json};
use uuid::Uuid;

use super::teams::{Teams, check};
use crate::server::{assert_refused, call};

fn drag(group: Option<&str>, members: Value) -> Value {
    json!({"assignments": [{"group": group, "members": members}]})
}

fn window(query: Option<&str>, server: Option<&str>) -> Value {
    json!({"reason": "work", "query": query, "server": server, "duration_ms": 60_000})
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_road_leads_outside_the_groups_and_a_preview_says_the_same() {
    let teams = Teams::start().await;
    let (a, limited) = (&teams.a, &teams.limited);
    let theirs = drag(Some("east"), json!({"agents": ["west-2"]}));
    let reversal = call(&a.api, "POST memberships", theirs).await.unwrap()["reversal"].clone();
    let undone = call(limited, "POST membership-reversals", reversal.clone()).await;
    assert_refused(undone, 403, "Moving the agent west-2 affects the group west");
    call(&a.api, "POST membership-reversals", reversal).await.unwrap();
    let before = teams.outside();

    let (server, agent) =
        ("The server b is in the group west", "The agent west-1 is in the group west");
    let switch = json!({"action": "failover-switch", "server": "b", "to": {"query": "group:east"}});
    for (line, body, cause) in [
        ("PATCH servers/b", json!({"mode": "maintenance"}), server),
        ("PATCH servers/b", json!({"weight": 5}), server),
        ("PATCH servers/a", json!({"address": "localhost"}), "endpoint affects the whole cloud"),
        ("POST servers/b/drain", json!({}), server),
        ("POST memberships", drag(Some("east"), json!({"agents": ["west-1"]})), agent),
        ("POST memberships", drag(Some("east"), json!({"agents": ["loose-1"]})), "is in no group"),
        ("POST memberships", drag(Some("east"), json!({"servers": ["b"]})), server),
        (
            "POST memberships",
            drag(Some("west"), json!({"servers": ["a"]})),
            "affects the group west",
        ),
        ("POST memberships", drag(None, json!({"agents": ["east-1"]})), "leave it in no group"),
        ("PATCH agents/west-1", json!({"labels": {"rack": "4"}}), agent),
        ("PATCH agents/east-1", json!({"labels": {"team": "west"}}), "affects the group west"),
        ("PATCH groups/west", json!({"query": null}), "affects the group west"),
        ("PATCH groups/east", json!({"query": "name:west-1"}), "could later take agents"),
        ("PATCH groups/east", json!({"query": "role=not-yet-there"}), "could later take agents"),
        ("PATCH groups/east", json!({"name": "south"}), "renaming or deleting a group"),
        ("POST commands", json!({"action": "ping", "to": "all"}), "is in no group"),
        ("POST commands", switch, server),
        ("PUT configuration", json!({"servers": {"b": {"weight": 3}}}), server),
        ("PUT configuration", json!({"prune": true}), "you are an operator only of east and north"),
        (
            "POST alert-actions",
            json!({"action": "acknowledge", "ids": [teams.alert_of("west-1")]}),
            agent,
        ),
        (
            "POST alert-actions",
            json!({"action": "silence", "ids": [teams.alert_of("west-1")]}),
            agent,
        ),
        (
            "POST alert-actions",
            json!({"action": "silence", "query": "agent:east-*"}),
            "must have group:east,north",
        ),
    ] {
        assert_refused(
            call(limited, &format!("{line}?dry_run=true"), body.clone()).await,
            403,
            cause,
        );
        assert_refused(call(limited, line, body).await, 403, cause);
    }

    let mut with_secret = check(a, "group:east");
    with_secret["headers"] = json!({"X-Key": "${secret:theirs}"});
    let monitor =
        json!({"kind": "http", "target": a.url, "interval_ms": 60_000, "runs_on": "cloud"});
    for (line, body, cause) in [
        ("POST drills", json!({"server": "b", "force": true}), server),
        ("POST rollouts", json!({"force": true}), server),
        ("PUT checks/mine", check(a, "name:east-*"), "must have group:east,north"),
        ("PUT checks/theirs", check(a, "group:east"), "The check theirs can reach other groups"),
        ("DELETE checks/theirs", Value::Null, "The check theirs can reach other groups"),
        ("POST checks/theirs/run", json!({}), agent),
        ("PUT checks/mine", with_secret, "Using a named secret"),
        ("PUT checks/mine", monitor, "The monitor mine affects the whole cloud"),
        ("PUT windows/mine", window(None, Some("b")), server),
        ("PUT windows/mine", window(Some("kind:*"), Some("a")), "can reach other groups"),
        ("DELETE windows/theirs", Value::Null, "The window theirs can reach other groups"),
        ("DELETE searches/theirs", Value::Null, "takes the operator role"),
    ] {
        assert_refused(call(limited, line, body).await, 403, cause);
    }

    let import = a.anonymous("POST", "/api/v1/imports").bearer_auth(teams.token.expose());
    let answer = import.body("agent,group\neast-1,north\nwest-1,north\n").send().await.unwrap();
    assert_eq!(answer.status().as_u16(), 403);
    assert_eq!(a.api.agent("east-1").await.unwrap().group, "east".parse().ok());
    assert_eq!(teams.outside(), before);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn within_the_groups_they_are_an_operator() {
    let teams = Teams::start().await;
    let (a, limited, before) = (&teams.a, &teams.limited, teams.outside());
    let moved =
        call(limited, "POST memberships", drag(Some("north"), json!({"agents": ["east-1"]}))).await;
    let mut exported: Value = limited.get("configuration").await.unwrap();
    exported["servers"]["a"]["weight"] = json!(2);
    for (line, body) in [
        ("PUT configuration", exported),
        ("POST membership-reversals", moved.unwrap()["reversal"].clone()),
        ("PATCH servers/a", json!({"mode": "maintenance"})),
        ("PATCH servers/a", json!({"mode": "normal", "weight": 50, "force": true})),
        ("POST rebalance", Value::Null),
        ("PATCH agents/east-2", json!({"labels": {"rack": "4"}})),
        ("PATCH groups/north", json!({"query": "name:east-3"})),
        ("PATCH groups/north", json!({"query": "name:east-3 rack=4"})),
        ("PUT checks/mine", check(a, "group:east")),
        ("POST checks/mine/run", json!({})),
        ("POST commands", json!({"action": "ping", "to": {"query": "group:north"}})),
        ("POST alert-actions", json!({"action": "acknowledge", "query": "group:east"})),
        ("POST alert-actions", json!({"action": "silence", "ids": [teams.alert_of("east-1")]})),
        ("PUT windows/mine", window(Some("group:north"), None)),
        ("POST renames", json!({"kind": "window", "name": "mine", "to": "ours"})),
        ("PUT searches/mine", json!({"page": "agents", "query": "group:east"})),
        ("POST rollouts", json!({"servers": ["a", "c"], "force": true})),
    ] {
        let answer = call(limited, line, body).await;
        assert!(answer.is_ok(), "{line}: {answer:?}");
        assert_eq!(teams.outside(), before, "after {line}");
    }

    // They are shown another team's check as a viewer is.
    for (name, is_shown) in [("mine", true), ("theirs", false)] {
        let target = limited.check(name).await.unwrap().spec.target;
        assert_eq!(target.contains("Private1"), is_shown, "{target}");
    }
    // Another site may have a group of the same name, so their windows stay here.
    let feed = a.client(Role::Peer).await.text("feed").await.unwrap();
    assert!(feed.contains("group:west") && !feed.contains("group:north"), "{feed}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_last_normal_server_is_everybody_s() {
    let teams = Teams::start().await;
    for server in ["b", "c"] {
        let line = format!("PATCH servers/{server}");
        call(&teams.a.api, &line, json!({"mode": "maintenance"})).await.unwrap();
    }
    let forced =
        call(&teams.limited, "PATCH servers/a", json!({"mode": "maintenance", "force": true}));
    assert_refused(forced.await, 403, "the last normal server");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn their_window_lets_go_of_a_server_that_leaves_their_groups() {
    let teams = Teams::start().await;
    let cloud = &teams.a.cloud;
    let effects = async || {
        cloud.journal().decide("test", apply_windows).await.unwrap();
        let (state, now) = (cloud.state(), cloud.now());
        let subject =
            AlertSubject { server: "c".parse().ok(), ..AlertSubject::of(AlertKind::ServerDown) };
        let alert = new_alert(Uuid::nil(), subject, CheckStatus::Critical, String::new(), now);
        let is_silenced = Silences::at(&state, now).of(&alert).is_some();
        let is_out = state.server(&"c".parse().unwrap()).unwrap().duty != Duty::Normal;
        (is_silenced, is_out)
    };
    call(&teams.limited, "PUT windows/mine", window(None, Some("c"))).await.unwrap();
    assert_eq!(effects().await, (true, true));

    let handed_over = drag(Some("west"), json!({"servers": ["c"]}));
    call(&teams.a.api, "POST memberships", handed_over).await.unwrap();
    assert_eq!(effects().await, (false, false));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn their_rollout_skips_a_server_that_leaves_their_groups() {
    let teams = Teams::start().await;
    let (admin, cloud) = (&teams.a.api, &teams.a.cloud);
    let advance = async || cloud.journal().decide("test", advance_rollout).await.unwrap();
    let new = json!({"servers": ["c"], "force": true});
    let id = call(&teams.limited, "POST rollouts", new).await.unwrap()["id"].clone();
    let line = format!("PATCH rollouts/{id}");
    // With its maintenance ended, the server waits for its turn again.
    call(admin, &line, json!({"paused": true})).await.unwrap();
    call(admin, "PATCH servers/c", json!({"mode": "normal", "force": true})).await.unwrap();
    advance().await;

    call(admin, "POST memberships", drag(Some("west"), json!({"servers": ["c"]}))).await.unwrap();
    let resumed = call(admin, &line, json!({"paused": false})).await.unwrap();
    assert_eq!(resumed["servers"][0]["step"], "skipped");
}
