//! A browser that nobody attends signs in with a viewer's token.

use roost_model::Role;
use serde_json::{Value, json};

use crate::server::Server;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn only_a_viewers_token_becomes_a_cookie_and_that_ends_with_it() {
    let server = Server::start().await;
    let sign_in = async |token: &str| {
        let request = server.anonymous("POST", "/api/v1/sign-in/token");
        request.json(&json!({"token": token})).send().await.unwrap()
    };
    assert_eq!(sign_in("nonesuch").await.status(), 401);
    for role in [Role::Agent, Role::Peer, Role::Operator] {
        let refused = sign_in(server.token(role).await.expose()).await;
        assert_eq!(refused.status(), 403);
        assert!(!refused.headers().contains_key("set-cookie"));
    }

    let answer = sign_in(server.token(Role::Viewer).await.expose()).await;
    let cookie = answer.headers()["set-cookie"].to_str().unwrap().to_owned();
    assert!(cookie.contains("HttpOnly") && cookie.contains("Max-Age=34560000"), "{cookie}");
    let me = || {
        server.anonymous("GET", "/api/v1/me").header("cookie", cookie.split(';').next().unwrap())
    };
    let caller: Value = me().send().await.unwrap().json().await.unwrap();
    assert_eq!(caller["role"], "viewer");

    let revoke = format!("tokens/{}", caller["token"].as_str().unwrap());
    server.api.delete(&revoke).await.unwrap();
    assert_eq!(me().send().await.unwrap().status(), 401);
}
