//! Giving users, links and tokens their groups.

use roost_client::{Client, Error};
use roost_model::Role;
use serde_json::{Value, json};

use crate::server::{Server, assert_refused, call};

async fn rights(client: &Client) -> Value {
    let me: Value = client.get("me").await.unwrap();
    json!([me["role"], me["groups"]])
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn only_an_operator_has_groups_and_they_must_exist() {
    let a = Server::start().await;
    for (role, groups, cause) in [
        ("admin", json!(["east"]), "only the operator role"),
        ("operator", json!([]), "must name a group"),
        ("operator", json!(["eats"]), "eats, which is no group"),
    ] {
        let new = json!({"name": "ada", "role": role, "groups": groups});
        for line in ["POST tokens", "POST invitations"] {
            assert_refused(call(&a.api, line, new.clone()).await, 400, cause);
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_right_follows_a_rename_and_ends_with_its_group() {
    let a = Server::start().await;
    let limited = Client::new(&a.url, a.limited_token(&["east"]).await).unwrap();
    call(&a.api, "PATCH groups/east", json!({"name": "south"})).await.unwrap();
    assert_eq!(rights(&limited).await, json!(["operator", ["south"]]));

    a.api.delete("groups/south").await.unwrap();
    call(&a.api, "POST groups", json!({"name": "south"})).await.unwrap();
    call(&a.api, "POST groups/south/members", json!({"servers": ["a"]})).await.unwrap();
    let edit = call(&limited, "PATCH servers/a", json!({"weight": 2})).await;
    assert_refused(edit, 403, "an operator of no group");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_user_s_limit_applies_at_once_and_to_their_tokens() {
    let a = Server::start().await;
    let (_keeper, ada) = (a.user("keeper", Role::Admin).await, a.user("ada", Role::Admin).await);
    let made = call(&ada, "POST tokens", json!({"name": "hers", "role": "admin"})).await.unwrap();
    let token = Client::new(&a.url, made["token"].as_str().unwrap().into()).unwrap();
    for (patch, expected) in [
        (json!({"role": "operator", "groups": ["east"]}), json!(["operator", ["east"]])),
        (json!({"role": "operator"}), json!(["operator", ["east"]])),
        (json!({"groups": null}), json!(["operator", null])),
        (json!({"groups": ["east"]}), json!(["operator", ["east"]])),
        (json!({"role": "viewer"}), json!(["viewer", null])),
        (json!({"role": "operator", "groups": ["east"]}), json!(["operator", ["east"]])),
    ] {
        call(&a.api, "PATCH users/ada", patch).await.unwrap();
        assert_eq!([rights(&ada).await, rights(&token).await], [expected.clone(), expected]);
    }
    let file = a.api.text("users?format=csv").await.unwrap();
    assert!(file.contains(r#""ada","operator","east""#), "{file}");

    // Their own account is still theirs.
    for (path, body) in [
        ("me/password", json!({"current_password": "long enough", "new_password": "longer still"})),
        ("sign-out", Value::Null),
    ] {
        // These answer with no body, which the client cannot read as JSON.
        let answer = ada.post::<Value>(path, &body).await;
        assert!(!matches!(answer, Err(Error::Refused(_))), "{path}: {answer:?}");
    }
    assert_refused(ada.get::<Value>("me").await, 401, "session");
    let again = json!({"name": "ada", "password": "longer still"});
    let answer = a.anonymous("POST", "/api/v1/sign-in").json(&again).send().await.unwrap();
    assert!(answer.status().is_success());
}
