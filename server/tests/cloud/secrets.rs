//! A secret reaches its probe, and is never read back: not by any route, page, event, export or log line.

use std::time::Duration;

use roost_model::{Check, CheckStatus, Secret};
use roost_testkit::{Cloud, Receiver, Server, eventually, throughout, until};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite]:
    no_route_shows_a_secret_that_was_planted_in_any_field,
    a_check_with_a_secret_goes_only_where_an_operator_has_sent_it,
}

/// What no role may read begins so. What begins with `PRIVATE` is an operator's own text, and no viewer's.
const NEVER: &str = "NEVER";
const PRIVATE: &str = "PRIVATE";

async fn plant(cloud: &Cloud, server: &Server, at: &Receiver) {
    let url = at.port.url();
    put(server, "secrets/key", json!({"value": "NEVER named/value"})).await;
    let http = |runs_on| {
        json!({
            "kind": "http", "runs_on": runs_on, "interval_ms": 200,
            "target": format!("{url}/PRIVATEpath?api_key=PRIVATEquery&named=${{secret:key}}#PRIVATEtail"),
            "headers": {"X-Key": "NEVERheader", "X-Named": "${secret:key}", "User-Agent": "PRIVATEagent"},
            "username": "PRIVATEuser", "password": "NEVERpassword", "body": "PRIVATEbody",
        })
    };
    let plugin = |words: &str| json!({"kind": "plugin", "target": words, "interval_ms": 200, "alert_after": 1});
    let mail = json!({
        "kind": "email", "url": "smtp://user:NEVERsmtp@127.0.0.1:1", "from": "a@example.com", "to": ["b@example.com"],
    });
    for (path, body) in [
        ("checks/monitor", http("cloud")),
        ("checks/http", http("agents")),
        ("checks/echo", plugin("check_dummy 2 ${secret:key}")),
        ("checks/login", plugin("check_dummy 0 fine -p PRIVATEargument")),
        ("checks/login", plugin("check_dummy 0 fine -p PRIVATEchanged")),
        ("checks/gone", plugin("check_dummy 0 fine -p PRIVATEgone")),
        (
            "destinations/hook",
            json!({"kind": "webhook", "url": format!("{url}/NEVERhook"), "secret": "NEVERkey"}),
        ),
        ("destinations/chat", json!({"kind": "slack", "url": format!("{url}/chat?t=NEVERslack")})),
        ("destinations/mail", mail),
        ("rules/own", json!({"webhook": format!("{url}/NEVERrule"), "secret": "NEVERsigning"})),
        ("rules/mail", json!({"destination": "mail"})),
        ("peers/far", json!({"url": "http://127.0.0.1:1", "token": "NEVERpeer"})),
    ] {
        put(server, path, body).await;
    }
    server.api.delete("checks/gone").await.unwrap();
    let user = json!({"name": "ops", "role": "viewer", "password": "NEVER a password"});
    call(&server.api, "POST users", user).await.unwrap();
    call(&server.api, "PATCH settings", json!({"dead_man_url": format!("{url}/NEVERping")}))
        .await
        .unwrap();
    // Schema 7 wrote whole targets into its events.
    let old = "UPDATE changes SET became = 'check_x -p PRIVATEold' WHERE field = 'target' AND subject = 'login'; \
               UPDATE events SET preview = REPLACE(preview, '[hidden]', 'PRIVATEold') WHERE summary LIKE '%login%'";
    cloud.database.session().await.run(old).await;
}

/// Every path that can be read, with each parameter filled by all that it could name.
async fn readable_paths(server: &Server) -> Vec<String> {
    let document: Value = server.api.get("openapi.json").await.unwrap();
    let mut paths = vec!["/metrics".to_owned(), "/api/v1/checks?q=PRIVATEquery".to_owned()];
    for (path, operations) in document["paths"].as_object().unwrap() {
        let path = format!("/api/v1{}", path.trim_start_matches("/api/v1"));
        if operations["get"].is_null() || path.ends_with("/live") {
            continue;
        }
        let Some((list, rest)) = path.split_once("/{") else {
            paths.extend([format!("{path}?format=csv"), path]);
            continue;
        };
        let (key, tail) = rest.split_once('}').unwrap();
        let items =
            server.api.all::<Value>(list.trim_start_matches("/api/v1/")).await.unwrap_or_default();
        for item in items {
            let id = item[key].to_string().replace('"', "");
            paths.extend([
                format!("{list}/{id}{tail}"),
                format!("{}/{id}", list.trim_start_matches("/api/v1")),
            ]);
        }
    }
    paths.extend(
        ["/", "/checks", "/events", "/alerts", "/notifications", "/servers", "/sites"]
            .map(String::from),
    );
    paths
}

async fn no_route_shows_a_secret_that_was_planted_in_any_field(cloud: Cloud) {
    let (server, receiver) = (cloud.server("a --log debug").await, Receiver::start().await);
    let agent = cloud.agent("web --log debug --plugin-dir /usr/lib/nagios/plugins", &server).await;
    plant(&cloud, &server, &receiver).await;

    let sent =
        || Vec::from_iter(receiver.calls().into_iter().map(|it| it.head + &it.body)).concat();
    let sent = until("the alert is told", sent, |sent| sent.contains("CRITICAL: [hidden]")).await;
    assert_has(&sent, "&named=NEVER%20named%2Fvalue ");
    assert_has(&sent, ": NEVER named/value\r\n");
    let run = call(&server.api, "POST checks/echo/run", json!({})).await.unwrap();
    let path = format!("commands/{}", run["id"].as_str().unwrap());
    eventually("it replies", || server.api.get::<Value>(&path), |it| it["done"] == true).await;

    let paths = readable_paths(&server).await;
    assert!(paths.len() > 150, "only {} paths were found", paths.len());
    let mut leaks = Vec::new();
    for role in ["agent", "viewer", "operator", "admin"] {
        let token: Secret = cloud.token(role).await;
        // Peers are given the destinations, to notify in this site's place, and an admin can make a peer.
        for path in paths.iter().filter(|path| role != "admin" || !path.starts_with("/api/v1/feed"))
        {
            let answer = request(&server.port, &format!("GET {path}")).bearer_auth(token.expose());
            let text = answer.send().await.unwrap().text().await.unwrap();
            let may_edit = matches!(role, "operator" | "admin");
            if text.contains(NEVER) || !may_edit && text.contains(PRIVATE) {
                leaks.push(format!("{path} as {role}"));
            }
        }
    }
    assert_eq!(leaks, [""; 0]);
    let viewer = server.api_for(&cloud.token("viewer").await);
    assert_eq!(viewer.all::<Check>("checks?q=PRIVATEquery").await.unwrap(), []);
    for log in [server.process.log(), agent.log()] {
        assert!(!log.contains(NEVER) && !log.contains(PRIVATE), "{log}");
    }

    // What was read can be put back, and loses nothing.
    let exported = viewer.get::<Value>("configuration").await.unwrap();
    assert_eq!(
        call(&server.api, "PUT configuration", exported).await.unwrap()["events"],
        json!([])
    );
}

async fn a_check_with_a_secret_goes_only_where_an_operator_has_sent_it(cloud: Cloud) {
    let (server, target) = (cloud.server("a --group db").await, Receiver::start().await);
    let token = cloud.token("agent --group db").await;
    let _member = cloud.agent(&format!("member --token {}", token.expose()), &server).await;
    let _intruder = cloud.agent("db-9 --label role=db --label group=db", &server).await;
    server.sees_agents_home(2).await;
    let check = |query: &str| {
        let target = format!("{}/?key=${{secret:db}}", target.port.url());
        json!({"kind": "http", "target": target, "interval_ms": 100, "query": query})
    };
    assert_refused(
        call(&server.api, "PUT checks/db", check("group:db")).await,
        400,
        "secret db, which is not set",
    );
    put(&server, "secrets/db", json!({"value": "first"})).await;
    for query in ["role=db", "db", "name:db-*", "group:db role=db"] {
        assert_refused(
            call(&server.api, "PUT checks/db", check(query)).await,
            400,
            "can give itself any label",
        );
    }

    put(&server, "checks/db", check("group:db")).await;
    eventually("it runs", || server.api.check("db"), |it| it.status == CheckStatus::Ok).await;
    put(&server, "secrets/db", json!({"value": "second"})).await;
    until(
        "the new value is used",
        || target.calls(),
        |all| all.iter().any(|it| it.head.contains("key=second")),
    )
    .await;
    let cached = async || {
        std::fs::read_to_string(cloud.sandbox.path("db-9/checks.json"))
            .or(Ok::<_, ()>(String::new()))
    };
    throughout(Duration::from_millis(300), "the intruder has none", cached, |it| {
        !it.contains("key=")
    })
    .await;
    assert_refused(server.api.delete("secrets/db").await, 409, "in use by the check db");
}
