//! The API's manners: searches, pages, refusals and its description of itself.

use std::collections::BTreeSet;

use reqwest::header::CONTENT_TYPE;
use roost_client::Error;
use roost_model::{Agent, Event, Page};
use roost_testkit::{Cloud, Server};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]:
    agents_are_searched,
    events_are_searched_for_the_very_text,
    every_list_is_paged,
    bad_input_names_its_cause_and_changes_nothing,
}

async fn search_agents(server: &Server, search: &str) -> Result<String, Error> {
    let search: String = url::form_urlencoded::byte_serialize(search.as_bytes()).collect();
    let found: Vec<Agent> = server.api.all(&format!("agents?q={search}")).await?;
    Ok(found.iter().map(|agent| agent.name.as_str()).collect::<Vec<_>>().join(" "))
}

async fn agents_are_searched(cloud: Cloud) {
    let a = cloud.server("a --group east").await;
    let _agents = [
        cloud.agent("db_1 --label env=prod --label disk=50%", &a).await,
        cloud.agent("dbx1 --label env=test --label owner=o'neil", &a).await,
        cloud.agent("web --label env=prod --label city=Örebro", &a).await,
    ];
    a.sees_agents_home(3).await;
    call(&a.api, "POST groups/east/members", json!({"agents": ["web"]})).await.unwrap();

    for (search, expected) in [
        ("", "db_1 dbx1 web"),
        ("DB_", "db_1"),
        ("%", "db_1"),
        ("o'neil", "dbx1"),
        ("örebro", "web"),
        ("city=örebro", "web"),
        ("env=prod -group:*", "db_1"),
        ("group:east server:a state:home web", "web"),
        ("name:web,dbx1", "dbx1 web"),
        ("\"env=prod\"", ""),
    ] {
        assert_eq!(search_agents(&a, search).await.unwrap(), expected, "{search}");
    }
    assert_refused(search_agents(&a, "grop:east").await, 400, "no filter \"grop\"");
    assert_refused(search_agents(&a, "a\0b").await, 400, "A search is text");
}

async fn events_are_searched_for_the_very_text(cloud: Cloud) {
    let a = cloud.server("a").await;
    let reasons =
        ["100% full", "snake_case", "snakeXcase", "it's \\ gone", "ÖREBRO 東京", "a, b: c"];
    for reason in reasons.into_iter().chain(["nul\0byte"]) {
        let patch = json!({"mode": "maintenance", "force": true, "reason": reason});
        call(&a.api, "PATCH servers/a", patch).await.unwrap();
    }

    for (search, expected) in [
        ("%", &["100% full"][..]),
        ("e_c", &["snake_case"]),
        ("it's", &["it's \\ gone"]),
        ("\\", &["it's \\ gone"]),
        ("örebro", &["ÖREBRO 東京"]),
        ("東", &["ÖREBRO 東京"]),
        ("\"a, b: c\"", &["a, b: c"]),
        ("byte", &["nul byte"]),
        ("snake -_", &["snakeXcase"]),
        ("kind:maintenance_started server:A actor:admin", &["100% full"]),
        ("actor:%", &[]),
    ] {
        let found = a.api.events(search).await.unwrap();
        let found: Vec<_> = found.iter().map(|e| e.reason.as_deref().unwrap_or("none")).collect();
        assert_eq!(found, expected, "{search}");
    }
    assert_refused(a.api.events("a\0b").await, 400, "A search is text");
    assert_refused(a.api.events("env=prod").await, 400, "no labels");
}

async fn every_list_is_paged(cloud: Cloud) {
    let a = cloud.server("a").await;
    let _agents = cloud.swarm("web", 3, &a).await;
    a.sees_agents_home(3).await;

    for list in "servers agents groups events events/1/changes moves labels heartbeats \
                 master/history failovers users tokens"
        .split(' ')
    {
        let page = async |query| a.api.get::<Page<Value>>(&format!("{list}?{query}")).await;
        let total = page("limit=1000").await.unwrap().items.len();
        for (query, length) in
            [("limit=0", 0), ("limit=2&offset=1", total.clamp(1, 3) - 1), ("offset=4294967295", 0)]
        {
            let page = page(query).await.unwrap();
            assert_eq!((page.items.len(), page.total), (length, total), "{list}?{query}");
        }
        assert_refused(page("limit=1001").await, 400, "at most 1000");
        assert_refused(page("offset=-1").await, 400, "offset");
    }
    let second: Page<Event> = a.api.get("events?limit=1&offset=1").await.unwrap();
    assert_eq!(second.items, a.api.events("").await.unwrap()[1..2]);
}

async fn bad_input_names_its_cause_and_changes_nothing(cloud: Cloud) {
    let [a, b] = cloud.servers(["a --group east", "b"]).await;
    b.process.logs("/welcome/").await;
    // A change that finds nothing to do still brings a's view up to date.
    call(&a.api, "POST rebalance", json!({})).await.unwrap();
    let revision = a.api.status().await.unwrap().revision;
    let (edit, past) = ("PATCH servers/a", "2001-01-01T00:00:00Z");

    for (line, body, status, cause) in [
        (edit, json!({"port": 0}), 400, "use 1 to 65535"),
        (edit, json!({"port": "80"}), 400, "port"),
        (edit, json!({"weight": 2, "port": b.port.number()}), 409, "is taken by b"),
        (edit, json!({"secure_port": a.port.number()}), 400, "must differ"),
        (edit, json!({"address": "http://a"}), 400, "not a valid address"),
        (edit, json!({"weight": 0.5}), 400, "not a valid weight"),
        (edit, json!({"mode": "down"}), 400, "not one of: normal, maintenance"),
        (edit, json!({"wieght": 2}), 400, "unknown field `wieght`"),
        (edit, json!({"weight": 2, "mode": "maintenance", "expected_end": past}), 400, "the past"),
        (edit, json!({"mode": "maintenance", "reason": "x".repeat(501)}), 400, "at most 500"),
        (edit, json!([]), 400, "JSON object"),
        (edit, json!(["maintenance"]), 400, "JSON object"),
        ("PATCH servers/z", json!({}), 404, "no server named z"),
        ("GET agents/%00", json!({}), 400, "not a valid agent name"),
        ("GET events/many", json!({}), 400, "many"),
        ("GET failovers/7", json!({}), 404, "no failover 7"),
        ("GET bands?window=year", json!({}), 400, "one of: hour"),
        ("DELETE events?befor=2001-01-01T00:00:00Z", json!({}), 400, "befor"),
        ("POST groups", json!({"name": "EAST"}), 409, "already a group east"),
        ("POST groups", json!({"name": "<b>東京</b>"}), 400, "ASCII letters"),
        ("POST groups", json!({}), 400, "missing field `name`"),
        (
            "POST groups/east/members",
            json!({"servers": ["b"], "agents": ["z"]}),
            404,
            "agent named z",
        ),
        ("POST tokens", json!({"name": "t", "role": "agent", "group": "z"}), 404, "group named z"),
        ("POST users", json!({"name": "u", "role": "admin", "password": "x"}), 400, "password"),
        ("PUT servers", json!({}), 405, "does not take PUT"),
        ("GET nothing", json!({}), 404, "no route"),
    ] {
        assert_refused(call(&a.api, line, body).await, status, cause);
    }
    let garbled = request(&a.port, "POST /api/v1/sign-in").body("{").send().await.unwrap();
    assert_eq!(garbled.status(), 400);
    assert_eq!(garbled.headers()[CONTENT_TYPE], "application/problem+json");

    assert_eq!(a.api.status().await.unwrap().revision, revision);
}

#[tokio::test]
async fn it_describes_itself() {
    let cloud = sqlite().await;
    let a = cloud.server("a").await;

    let served = request(&a.port, "GET /api/v1/openapi.json").send().await.unwrap();
    let document: Value = served.json().await.unwrap();

    let text = serde_json::to_string_pretty(&document).unwrap();
    let references: Vec<_> = text.split("\"$ref\": \"#").skip(1).collect();
    assert!(!references.is_empty() && references.len() == text.matches("\"$ref\"").count());
    for target in references.iter().filter_map(|rest| rest.split('"').next()) {
        assert!(document.pointer(target).is_some(), "{target} is not in the document");
    }
    for (name, schema) in document["components"]["schemas"].as_object().unwrap() {
        let mut keys = keys_of(&document, schema);
        keys.sort_unstable();
        let repeated: Vec<_> = keys.windows(2).filter(|pair| pair[0] == pair[1]).collect();
        assert!(repeated.is_empty(), "{name} would be written with a key twice: {repeated:?}");
    }
    insta::assert_snapshot!("openapi", text);
}

/// The keys that an object of this schema can have. A key that two of its flattened parts share is listed twice.
fn keys_of<'a>(document: &'a Value, schema: &'a Value) -> Vec<&'a String> {
    if let Some(target) = schema["$ref"].as_str() {
        return keys_of(document, document.pointer(&target[1..]).unwrap());
    }
    let under = |keyword: &str| {
        schema[keyword].as_array().into_iter().flatten().flat_map(|part| keys_of(document, part))
    };
    let alternatives: BTreeSet<_> = under("oneOf").collect();
    let own = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
    own.chain(under("allOf")).chain(alternatives).collect()
}
