//! People see and end their own sessions, and admins see who was last here.

use roost_model::{Role, Session, Token, User};
use serde_json::{Value, json};

use crate::server::{Server, assert_refused, call};

const FIREFOX: &str = "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/140.0";

/// Signs a user in once more, as a browser, and returns the cookie.
async fn sign_in(server: &Server, name: &str) -> String {
    let request = server.anonymous("POST", "/api/v1/sign-in").header("user-agent", FIREFOX);
    let answer = request.json(&json!({"name": name, "password": "long enough"})).send().await;
    let answer = answer.unwrap();
    answer.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}

async fn works(server: &Server, cookie: &str) -> bool {
    let request = server.anonymous("GET", "/api/v1/me").header("cookie", cookie);
    request.send().await.unwrap().status().is_success()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_user_sees_and_ends_their_own_sessions_and_nobody_else_s() {
    let server = Server::start().await;
    let ada = server.user("ada", Role::Viewer).await;
    let bob = server.user("bob", Role::Operator).await;
    let laptop = sign_in(&server, "ada").await;

    let listed: Vec<Session> = ada.all("me/sessions").await.unwrap();
    assert_eq!(Vec::from_iter(listed.iter().map(|it| it.current)), [true, false]);
    let other = &listed[1];
    assert_eq!(other.client.as_deref(), Some("Firefox on Linux"));
    assert_eq!(other.last_used_from.as_deref(), Some("127.0.0.1"));
    assert!(other.first_used_at.unwrap() < other.expires_at.unwrap());
    assert!(!json!(listed).to_string().contains(laptop.split_once('=').unwrap().1));

    let end = format!("DELETE me/sessions/{}", other.id);
    assert_refused(call(&bob, &end, json!({})).await, 404, "no session");
    assert!(works(&server, &laptop).await);
    let ended = call(&ada, &end, json!({})).await.unwrap();
    assert_eq!(ended["summary"], "Ended a session of ada.");
    assert!(!works(&server, &laptop).await);
    assert_refused(call(&ada, &end, json!({})).await, 404, "may have ended");

    let more = [sign_in(&server, "ada").await, sign_in(&server, "ada").await];
    let ended = call(&ada, "DELETE me/sessions", json!({})).await.unwrap();
    assert_eq!(ended["summary"], "Ended 2 sessions of ada.");
    for cookie in &more {
        assert!(!works(&server, cookie).await);
    }
    for user in [&ada, &bob] {
        assert_eq!(user.all::<Session>("me/sessions").await.unwrap().len(), 1);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_admin_ends_anyone_s_sessions_and_that_is_recorded() {
    let server = Server::start().await;
    let ada = server.user("ada", Role::Viewer).await;
    let bob = server.user("bob", Role::Viewer).await;
    let session = server.api.all::<Session>("users/ada/sessions").await.unwrap().remove(0);

    let of_bob = format!("DELETE users/bob/sessions/{}", session.id);
    assert_refused(call(&server.api, &of_bob, json!({})).await, 404, "no session");
    assert_refused(call(&server.api, "DELETE me/sessions", json!({})).await, 400, "A token has");
    server.api.delete(&format!("users/ada/sessions/{}", session.id)).await.unwrap();
    assert_refused(ada.status().await, 401, "no longer valid");
    bob.status().await.unwrap();
    server.api.delete("users/bob/sessions").await.unwrap();
    assert_refused(bob.status().await, 401, "no longer valid");

    let events = server.api.events("kind:signed_out actor:admin").await.unwrap();
    let summaries = Vec::from_iter(events.iter().map(|it| it.summary.as_str()));
    assert_eq!(summaries, ["Ended 1 session of bob.", "Ended a session of ada."]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn users_and_tokens_show_their_last_use_which_is_no_change() {
    let server = Server::start().await;
    let _signed_in_and_left = server.user("ada", Role::Viewer).await;
    let script = server.client(Role::Viewer).await;
    let from = async || {
        let tokens: Vec<Token> = server.api.all("tokens").await.unwrap();
        tokens.into_iter().find(|it| it.role == Role::Viewer).unwrap().last_used_from
    };
    assert_eq!(from().await, None);
    let credentials = server.cloud.state().credentials.clone();

    script.get::<Value>("servers").await.unwrap();

    assert_eq!(from().await.as_deref(), Some("127.0.0.1"));
    let ada = server.api.all::<User>("users").await.unwrap().remove(0);
    assert!(ada.last_used_at.is_some(), "{ada:?}");
    assert_eq!(ada.last_used_from.as_deref(), Some("127.0.0.1"));
    assert!(server.cloud.state().credentials.values().eq(credentials.values()));
}
