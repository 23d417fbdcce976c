//! Signing in, tokens and roles.

mod owners;
mod sessions;
mod strangers;

use reqwest::header::{COOKIE, ORIGIN, SET_COOKIE};
use roost_client::Client;
use roost_model::{Caller, Intent, Role, Secret, Token};
use roost_testkit::{Cloud, Server, eventually};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::support::*;

test_on! { [sqlite, postgres]:
    the_first_link_works_once_and_its_sign_in_outlives_the_server,
    a_new_password_or_a_sign_out_ends_a_sign_in,
    shutting_out_cuts_live_feeds_on_every_server,
    a_revoked_token_fails_on_every_server,
    another_sites_page_cannot_use_the_cookie,
}

test_on! { [sqlite]:
    wrong_passwords_are_slowed_for_that_name_alone,
    a_browser_is_answered_only_under_a_known_name,
    a_page_loads_nothing_from_elsewhere_and_cannot_be_framed,
    a_user_changes_their_own_password_and_stays_signed_in,
    an_unknown_query_parameter_is_refused_with_a_suggestion,
}

const PASSWORD: &str = "ünïcode and\0more";

/// Posts a name and a password, and returns the cookie's secret, or else the status of the refusal.
async fn enter(server: &Server, route: &str, name: &str, password: &str) -> Result<Secret, u16> {
    let post = request(&server.port, &format!("POST /api/v1/{route}"));
    let response = post.json(&json!({"name": name, "password": password})).send().await.unwrap();
    let cookie = response.headers().get(SET_COOKIE).ok_or(response.status().as_u16())?;
    let (pair, attributes) = cookie.to_str().unwrap().split_once(';').unwrap();
    assert!(attributes.contains("HttpOnly") && attributes.contains("SameSite"), "{attributes}");
    Ok(pair.strip_prefix("roost_sign_in=").unwrap().into())
}

/// Enters as ada, and returns the cookie.
async fn sign_in(server: &Server, route: &str, password: &str) -> Result<String, u16> {
    Ok(format!("roost_sign_in={}", enter(server, route, "ada", password).await?.expose()))
}

/// Adds a user, and returns a client that is signed in as them.
async fn add_user(server: &Server, name: &str, role: &str) -> Client {
    let user = json!({"name": name, "password": PASSWORD, "role": role});
    call(&server.api, "POST users", user).await.unwrap();
    server.api_for(&enter(server, "sign-in", name, PASSWORD).await.unwrap())
}

async fn sign_in_as_new_admin(server: &Server) -> String {
    let user = json!({"name": "ada", "password": PASSWORD, "role": "admin"});
    call(&server.api, "POST users", user).await.unwrap();
    sign_in(server, "sign-in", PASSWORD).await.unwrap()
}

async fn status_with(cookie: &str, server: &Server, line: &str) -> u16 {
    status_of(request(&server.port, line).header(COOKIE, cookie)).await
}

async fn the_first_link_works_once_and_its_sign_in_outlives_the_server(cloud: Cloud) {
    let [mut a, b] = cloud.servers(["a", "b"]).await;
    let link = format!("invitations/{}", a.process.logs("/welcome/").await);
    let other_link = format!("invitations/{}", b.process.logs("/welcome/").await);
    assert_eq!(sign_in(&a, &link, "short").await, Err(400));

    let cookie = sign_in(&a, &link, PASSWORD).await.unwrap();

    assert_eq!(sign_in(&a, &link, PASSWORD).await, Err(404));
    assert_eq!(sign_in(&a, &other_link, PASSWORD).await, Err(404));
    a.process.kill();
    let me = request(&b.port, "GET /api/v1/me").header(COOKIE, cookie).send().await.unwrap();
    let me: Caller = me.json().await.unwrap();
    assert_eq!((me.name.as_str(), me.role), ("ada", Role::Admin));
    assert_eq!(sign_in(&b, "sign-in", "not the password").await, Err(401));
}

async fn a_new_password_or_a_sign_out_ends_a_sign_in(cloud: Cloud) {
    let a = cloud.server("a").await;
    let old = sign_in_as_new_admin(&a).await;
    assert_refused(a.api.delete("users/ada").await, 409, "the last admin");

    let url = cloud.run("user link --name ada").succeeds().await;
    let secret = url.trim().strip_prefix(&format!("{}/welcome/", a.port.url())).unwrap();
    let new = sign_in(&a, &format!("invitations/{secret}"), "a new password").await.unwrap();

    assert_eq!(status_with(&old, &a, "GET /api/v1/me").await, 401);
    assert_eq!(sign_in(&a, "sign-in", PASSWORD).await, Err(401));
    assert_eq!(status_with(&new, &a, "POST /api/v1/sign-out").await, 204);
    assert_eq!(status_with(&new, &a, "GET /api/v1/me").await, 401);
}

async fn a_user_changes_their_own_password_and_stays_signed_in(cloud: Cloud) {
    let a = cloud.server("a").await;
    let elsewhere = add_user(&a, "ada", "viewer").await;
    let cookie = sign_in(&a, "sign-in", PASSWORD).await.unwrap();
    let change = async |current: &str, new: &str| {
        let post = request(&a.port, "POST /api/v1/me/password").header(COOKIE, &cookie);
        status_of(post.json(&json!({"current_password": current, "new_password": new}))).await
    };
    assert_eq!(
        [change("a guess", "a new password").await, change(PASSWORD, "short").await],
        [400; 2]
    );
    elsewhere.status().await.unwrap();

    assert_eq!(change(PASSWORD, "a new password").await, 204);

    assert_refused(elsewhere.status().await, 401, "not known");
    assert_eq!(status_with(&cookie, &a, "GET /api/v1/me").await, 200);
    sign_in(&a, "sign-in", "a new password").await.unwrap();
    let guesses = futures::future::join_all((0..11).map(|_| change(PASSWORD, "a third password")));
    assert!(guesses.await.contains(&429), "a stolen cookie is no way round the limit on guesses");
}

async fn an_unknown_query_parameter_is_refused_with_a_suggestion(cloud: Cloud) {
    let a = cloud.server("a").await;
    for (line, cause) in [
        ("GET events?snce=2001-01-01T00:00:00Z", "Did you mean `since`?"),
        ("GET agents?LIMIT=1", "Did you mean `limit`?"),
        ("GET servers?q=a", "takes limit, offset"),
        ("GET status?limit=1", "unknown field `limit`"),
        ("GET servers?format=xml", "`csv` or `json`"),
        ("GET master?table=standbys", "needs `format=csv`"),
        ("PUT searches/all?craete=true", "Did you mean `create`?"),
        ("POST groups?format=csv", "takes no parameters"),
        ("POST groups?%64ry_run=true", "has no dry run"),
    ] {
        assert_refused(call(&a.api, line, json!({"name": "east"})).await, 400, cause);
    }
    call(&a.api, "POST groups?dry_run=false", json!({"name": "east"})).await.unwrap();
    assert_has(&a.api.csv("groups?&limit=5&offset=0").await.unwrap(), "east");
}

async fn wrong_passwords_are_slowed_for_that_name_alone(cloud: Cloud) {
    let a = cloud.server("a").await;
    let cookie = sign_in_as_new_admin(&a).await;
    let statuses =
        futures::future::join_all((0..14).map(|_| sign_in(&a, "sign-in", "not the password")))
            .await;
    let count = |status| statuses.iter().filter(|it| **it == Err(status)).count();
    assert_eq!([count(401), count(429)], [10, 4]);
    assert_eq!(sign_in(&a, "sign-in", PASSWORD).await, Err(429));
    assert_eq!(status_with(&cookie, &a, "GET /api/v1/me").await, 200);
    let other = request(&a.port, "POST /api/v1/sign-in")
        .json(&json!({"name": "bob", "password": PASSWORD}));
    assert_eq!(status_of(other).await, 401);
}

async fn a_browser_is_answered_only_under_a_known_name(cloud: Cloud) {
    let a = cloud.server("a --console-host Roost.example.com").await;
    for (host, status) in [
        ("roost.example.com:8443", 200),
        ("localhost", 200),
        ("[::1]:1", 200),
        ("rebound.test", 421),
    ] {
        assert_eq!(
            status_of(request(&a.port, "GET /sign-in").header("host", host)).await,
            status,
            "{host}"
        );
    }
    let script = request(&a.port, "GET /api/v1/me").header("host", "any.test");
    assert_eq!(status_of(script.bearer_auth(cloud.token("viewer").await.expose())).await, 200);
}

async fn a_page_loads_nothing_from_elsewhere_and_cannot_be_framed(cloud: Cloud) {
    let a = cloud.server("a").await;
    let page = request(&a.port, "GET /sign-in").send().await.unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    for rule in ["default-src 'self';", "script-src 'self' 'nonce-", "frame-ancestors 'none'"] {
        assert_has(policy, rule);
    }
}

async fn shutting_out_cuts_live_feeds_on_every_server(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    call(&a.api, "POST users", json!({"name": "ada", "password": PASSWORD, "role": "viewer"}))
        .await
        .unwrap();
    let cookie = sign_in(&a, "sign-in", PASSWORD).await.unwrap();
    let bearer = format!("Bearer {}", cloud.token("viewer").await.expose());
    let mut feeds = Vec::new();
    for (header, value) in [("cookie", cookie), ("authorization", bearer)] {
        let mut feed =
            format!("ws://{}/api/v1/live", b.port.address()).into_client_request().unwrap();
        feed.headers_mut().insert(header, value.parse().unwrap());
        feeds.push(tokio_tungstenite::connect_async(feed).await.unwrap().0);
    }

    call(&a.api, "PATCH users/ada", json!({"disabled": true})).await.unwrap();
    let token: Token = a.api.all("tokens").await.unwrap().remove(0);
    a.api.delete(&format!("tokens/{}", token.id)).await.unwrap();

    for feed in &mut feeds {
        let next = async || Ok::<_, ()>(futures::StreamExt::next(feed).await);
        eventually("the feed ends", next, |frame| !matches!(frame, Some(Ok(_)))).await;
    }
}

async fn a_revoked_token_fails_on_every_server(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let secret = cloud.token("viewer").await;
    let (at_a, at_b) = (a.api_for(&secret), b.api_for(&secret));
    tokio::try_join!(at_a.status(), at_b.status()).unwrap();
    let listed: Value = a.api.get("tokens").await.unwrap();
    assert!(!listed.to_string().contains(secret.expose()));

    let newest: Token = a.api.all("tokens").await.unwrap().remove(0);
    a.api.delete(&format!("tokens/{}", newest.id)).await.unwrap();

    assert_refused(at_a.set_mode("a", Intent::Normal).await, 401, "not known");
    let refusal = async || at_b.status().await.err().ok_or("it still works");
    assert_refused(
        Err::<(), _>(eventually("b refuses", refusal, |_| true).await),
        401,
        "not known",
    );
}

async fn another_sites_page_cannot_use_the_cookie(cloud: Cloud) {
    let a = cloud.server("a").await;
    let cookie = sign_in_as_new_admin(&a).await;

    for (origin, is_own) in
        [("http://elsewhere.test", false), ("null", false), (&a.port.url(), true)]
    {
        let write = request(&a.port, "POST /api/v1/groups").json(&json!({"name": "east"}));
        let status = status_of(write.header(COOKIE, &cookie).header(ORIGIN, origin)).await;
        assert_eq!(status, if is_own { 201 } else { 403 }, "{origin}");

        let mut feed =
            format!("ws://{}/api/v1/live", a.port.address()).into_client_request().unwrap();
        feed.headers_mut().insert(COOKIE, cookie.parse().unwrap());
        feed.headers_mut().insert(ORIGIN, origin.parse().unwrap());
        assert_eq!(tokio_tungstenite::connect_async(feed).await.is_ok(), is_own, "{origin}");
    }
}
