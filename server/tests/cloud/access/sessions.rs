//! Sessions, last uses, sign-in limits and the audit trail, across servers and on both databases.

use futures::future::join_all;
use roost_model::{Event, EventKind, Role, Session, Token, User};
use roost_testkit::{Cloud, eventually};
use serde_json::json;

use super::{PASSWORD, add_user, enter};
use crate::support::*;

test_on! { [sqlite, postgres]:
    wrong_passwords_are_counted_across_servers,
    a_use_at_one_server_shows_at_another_where_the_session_is_ended,
    the_audit_trail_outlasts_the_retention_until_a_server_s_flag_shortens_it,
}

async fn wrong_passwords_are_counted_across_servers(cloud: Cloud) {
    let servers = cloud.servers(["a", "b"]).await;
    add_user(&servers[0], "ada", "viewer").await;
    add_user(&servers[1], "bob", "viewer").await;

    // A name that no user has gets the same answers.
    for name in ["ada", "nobody"] {
        let tries = (0..14).map(|n| enter(&servers[n % 2], "sign-in", name, "not the password"));
        let statuses = join_all(tries).await;
        let count = |status: u16| statuses.iter().filter(|it| **it == Err(status)).count();
        assert_eq!([count(401), count(429)], [10, 4], "{name}");
    }
    for server in &servers {
        assert_eq!(enter(server, "sign-in", "ada", PASSWORD).await, Err(429));
        enter(server, "sign-in", "bob", PASSWORD).await.unwrap();
    }

    let a_minute_later = "UPDATE password_tries SET began_at = began_at - 60000";
    cloud.database.session().await.run(a_minute_later).await;
    enter(&servers[1], "sign-in", "ada", PASSWORD).await.unwrap();
}

async fn a_use_at_one_server_shows_at_another_where_the_session_is_ended(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let ada = add_user(&a, "ada", "viewer").await;
    let _agent = cloud.agent("web", &a).await;

    let here = Some("127.0.0.1");
    let has_ada = |all: &Vec<User>| all.iter().any(|it| it.last_used_from.as_deref() == here);
    eventually("b shows the user's", || b.api.all::<User>("users"), has_ada).await;
    let has_enrolment = |all: &Vec<Token>| {
        all.iter().any(|it| it.role == Role::Agent && it.last_used_from.as_deref() == here)
    };
    eventually("b shows the token's", || b.api.all::<Token>("tokens"), has_enrolment).await;

    let token = cloud.token("admin").await;
    let remote = format!("--server {} --token {}", b.port.url(), token.expose());
    let session = b.api.all::<Session>("users/ada/sessions").await.unwrap().remove(0);
    let listed = cloud.sandbox.run(&format!("session list --user ada {remote}")).succeeds().await;
    assert_has(&listed, &session.id.to_string());
    for command in ["users", "tokens"] {
        assert_has(
            &cloud.sandbox.run(&format!("{command} {remote}")).succeeds().await,
            "127.0.0.1",
        );
    }
    let end = format!("session end {} --user ada {remote}", session.id);
    assert_has(&cloud.sandbox.run(&end).succeeds().await, "Ended a session of ada.");
    let refusal = async || ada.status().await.err().ok_or("it still works");
    assert_refused(
        Err::<(), _>(eventually("a refuses", refusal, |_| true).await),
        401,
        "not known",
    );
}

async fn the_audit_trail_outlasts_the_retention_until_a_server_s_flag_shortens_it(cloud: Cloud) {
    let a = cloud.server("a").await;
    for name in ["east", "west"] {
        call(&a.api, "POST groups", json!({"name": name})).await.unwrap();
    }
    // This is how a server of schema 7 records events.
    let unmarked = "UPDATE events SET audited = NULL, origin = NULL \
        WHERE kind = 'server_joined' OR summary LIKE '%west%'";
    cloud.database.session().await.run(unmarked).await;

    let brief = json!({"retention_ms": 1, "result_retention_ms": 200});
    call(&a.api, "PATCH settings", brief).await.unwrap();
    eventually("the rest is purged", || a.api.events("kind:server_joined"), Vec::is_empty).await;
    let lines = cloud.terminal(&a).await.says("audit kind:group_created").await;
    let kinds = lines.lines().map(|line| serde_json::from_str::<Event>(line).unwrap().kind);
    assert_eq!(Vec::from_iter(kinds), [EventKind::GroupCreated; 2]);

    let _b = cloud.server("b --audit-retention 1ms").await;
    eventually("the trail is purged", || a.api.events("kind:group_created"), Vec::is_empty).await;
}
