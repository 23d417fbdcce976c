//! Signing in, tokens and roles.

use reqwest::header::{COOKIE, ORIGIN, SET_COOKIE};
use roost_model::{Caller, Intent, Role, Token};
use roost_testkit::{Cloud, Server, eventually};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::support::*;

test_on! { [sqlite, postgres]:
    the_first_link_works_once_and_its_sign_in_outlives_the_server,
    a_new_password_or_a_sign_out_ends_a_sign_in,
    each_role_may_do_only_its_share,
    a_revoked_token_fails_on_every_server,
    another_sites_page_cannot_use_the_cookie,
}

const PASSWORD: &str = "ünïcode and\0more";

/// Posts ada's name and a password, and returns the cookie, or else the status of the refusal.
async fn sign_in(server: &Server, route: &str, password: &str) -> Result<String, u16> {
    let post = request(&server.port, &format!("POST /api/v1/{route}"));
    let response = post.json(&json!({"name": "ada", "password": password})).send().await.unwrap();
    let cookie = response.headers().get(SET_COOKIE).ok_or(response.status().as_u16())?;
    let (pair, attributes) = cookie.to_str().unwrap().split_once(';').unwrap();
    assert!(attributes.contains("HttpOnly") && attributes.contains("SameSite"), "{attributes}");
    Ok(pair.to_owned())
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

async fn each_role_may_do_only_its_share(cloud: Cloud) {
    let a = cloud.server("a").await;
    // Each of these is harmless, or else names something that does not exist.
    let table = [
        (Role::Viewer, "GET servers", json!({})),
        (Role::Viewer, "GET events", json!({})),
        (Role::Operator, "PATCH servers/z", json!({"mode": "maintenance"})),
        (Role::Operator, "PATCH servers/z", json!({"weight": 2})),
        (Role::Operator, "POST servers/z/drain", json!({})),
        (Role::Operator, "POST groups", json!({"name": "east"})),
        (Role::Operator, "PATCH groups/z", json!({"name": "y"})),
        (Role::Operator, "DELETE groups/z", json!({})),
        (Role::Operator, "POST groups/z/members", json!({})),
        (Role::Operator, "POST rebalance", json!({})),
        (Role::Operator, "POST master/handover", json!({"to": "z"})),
        (Role::Admin, "DELETE servers/z", json!({})),
        (Role::Admin, "DELETE agents/z", json!({})),
        (Role::Admin, "DELETE events?before=2000-01-01T00:00:00Z", json!({})),
        (Role::Admin, "GET tokens", json!({})),
        (Role::Admin, "POST tokens", json!({"name": "t", "role": "viewer"})),
        (Role::Admin, "GET users", json!({})),
        (Role::Admin, "PATCH users/z", json!({"role": "admin"})),
        (Role::Admin, "POST invitations", json!({"role": "viewer"})),
    ];
    for role in Role::ALL {
        let token = cloud.token(role.as_str()).await;
        for (needed, line, body) in &table {
            let anonymous = request(&a.port, &line.replacen(' ', " /api/v1/", 1)).json(body);
            assert_eq!(status_of(anonymous.try_clone().unwrap()).await, 401, "{line}");
            let status = status_of(anonymous.bearer_auth(token.expose())).await;
            let expected: &[u16] = if role < needed { &[403] } else { &[200, 201, 404, 409] };
            assert!(expected.contains(&status), "{line} as {role} gave {status}");
        }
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
