//! The codes of `roost login`, and a server whose password sign-in is off.

use roost_client::Client;
use roost_cloud::SignInSettings;
use roost_cloud::access::{approve_login, authorities, begin_rotation, manage, retire_authority};
use roost_model::{Caller, Login, Role, Session};
use roost_state::access;
use roost_state::rows::SecretHash;
use serde_json::{Value, json};

use crate::fixtures::admin;
use crate::server::{Server, assert_refused, call};

const VERIFIER: &str = "only the command line knows this";

fn request() -> Value {
    json!({"challenge": SecretHash::of(&VERIFIER.into()), "port": 4321})
}

async fn approve(user: &Client) -> String {
    let next = call(user, "POST me/logins", request()).await.unwrap();
    let page = format!("http://127.0.0.1:4321/{}?code=", request()["challenge"].as_str().unwrap());
    next["url"].as_str().unwrap().strip_prefix(page.as_str()).unwrap().to_owned()
}

async fn redeem(server: &Server, code: &str, verifier: &str) -> Option<Login> {
    let body = json!({"code": code, "verifier": verifier});
    let answer = server.anonymous("POST", "/api/v1/sign-in/code").json(&body).send().await.unwrap();
    if answer.status() == 401 { None } else { Some(answer.json().await.unwrap()) }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_code_works_once_and_only_with_its_verifier() {
    let server = Server::start().await;
    let ada = server.user("ada", Role::Operator).await;
    let code = approve(&ada).await;
    assert!(redeem(&server, &code, "a guess").await.is_none());
    let login = redeem(&server, &code, VERIFIER).await.unwrap();
    assert!(redeem(&server, &code, VERIFIER).await.is_none());

    let me = server.anonymous("GET", "/api/v1/me").bearer_auth(login.secret.expose());
    let me: Caller = me.send().await.unwrap().json().await.unwrap();
    assert_eq!((me.name.as_str(), me.role), ("ada", Role::Operator));
    assert!(login.expires_at.since(server.cloud.now()).as_secs() <= 12 * 3600);

    let late = approve(&ada).await;
    ada.sign_out().await.unwrap();
    assert!(redeem(&server, &late, VERIFIER).await.is_none());
    assert_refused(call(&server.api, "POST me/logins", request()).await, 400, "A token cannot");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_limited_operator_s_login_is_as_limited_and_is_one_of_their_sessions() {
    let server = Server::start().await;
    let ada = server.user("ada", Role::Operator).await;
    call(&server.api, "PATCH users/ada", json!({"groups": ["east"]})).await.unwrap();
    let login = redeem(&server, &approve(&ada).await, VERIFIER).await.unwrap();

    // It says where it is from before it has been used.
    let session = ada.all::<Session>("me/sessions").await.unwrap().remove(1);
    assert_eq!(session.last_used_from.as_deref(), Some("127.0.0.1"));

    let terminal = Client::new(&server.url, login.secret).unwrap();
    let me: Value = terminal.get("me").await.unwrap();
    assert_eq!(me["groups"], json!(["east"]));
    call(&ada, &format!("DELETE me/sessions/{}", session.id), json!({})).await.unwrap();
    assert_refused(terminal.status().await, 401, "no longer valid");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_code_names_the_new_authority_at_a_server_that_has_not_heard_of_the_retirement() {
    let a = Server::start().await;
    let b = a.beside("b", "west").await;
    let ada: Caller = a.user("ada", Role::Operator).await.get("me").await.unwrap();
    let journal = a.cloud.journal();
    begin_rotation(journal, &admin("eve")).await.unwrap();
    b.cloud.journal().catch_up().await.unwrap();
    b.cloud.halt();
    retire_authority(journal, &admin("eve")).await.unwrap();

    let asked = serde_json::from_value(request()).unwrap();
    let step = approve_login(&b.cloud.node, None, &ada, &"her own".into(), asked).await.unwrap();
    let new = authorities(journal).await.unwrap().current.fingerprint;
    assert!(step.next.url.ends_with(&format!(".{new}")), "{}", step.next.url);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn with_passwords_off_only_a_link_from_the_host_lets_anyone_in() {
    let server =
        Server::start_with(SignInSettings { provider: None, refuses_passwords: true }).await;
    let invitation = json!({"role": "admin"});
    assert_refused(
        call(&server.api, "POST invitations", invitation.clone()).await,
        403,
        "turned off",
    );

    let by_token: Caller = server.api.get("me").await.unwrap();
    let on_host = Caller { token: None, ..by_token.clone() };
    let sign_in = json!({"name": "ada", "password": "long enough"});
    for (maker, status) in [(by_token, 403), (on_host, 200)] {
        let new = serde_json::from_value(invitation.clone()).unwrap();
        let link =
            manage(server.cloud.journal(), &maker, |draft| access::invite(draft, &maker, new));
        let path = link.await.unwrap().path.replace("/welcome/", "/api/v1/invitations/");
        let answer = server.anonymous("POST", &path).json(&sign_in).send().await.unwrap();
        assert_eq!(answer.status().as_u16(), status);
    }
    let answer = server.anonymous("POST", "/api/v1/sign-in").json(&sign_in).send().await.unwrap();
    assert_eq!(answer.status().as_u16(), 403);
    let patch = json!({"password": "longer still"});
    assert_refused(call(&server.api, "PATCH users/ada", patch).await, 403, "turned off");
}
