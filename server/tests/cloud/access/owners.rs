//! One-time links and tokens grant what their maker chose, and end with their maker.

use std::time::Duration;

use roost_client::Client;
use roost_model::{
    Caller, Dependents, IssuedInvitation, IssuedToken, PendingInvitation, Role, Token,
};
use roost_testkit::{Cloud, Server, eventually};
use serde_json::{Value, json};

use super::{PASSWORD, add_user, enter};
use crate::support::*;

test_on! { [sqlite]:
    an_invitation_never_opens_an_existing_account,
    a_password_reset_is_an_action_of_its_own,
    links_are_listed_revoked_and_replaced,
    links_end_with_their_maker_or_their_subject,
    a_token_grants_no_more_than_its_owner_has,
    revoking_a_token_ends_what_it_made,
    new_tokens_expire_unless_told_not_to,
    a_removal_at_another_site_ends_links_and_tokens_here,
}

test_on! { [sqlite, postgres]:
    a_removal_ends_the_users_tokens_and_names_them,
    stored_credentials_without_an_owner_get_one_or_end,
}

/// The route at which a link is used.
fn route(link: &IssuedInvitation) -> String {
    link.path.replace("/welcome/", "invitations/")
}

async fn invite(by: &Client, name: Option<&str>) -> String {
    route(&by.post("invitations", &json!({"name": name, "role": "viewer"})).await.unwrap())
}

async fn reset(by: &Client, name: &str) -> String {
    route(&by.post(&format!("users/{name}/password-reset"), &json!({})).await.unwrap())
}

async fn is_usable(server: &Server, link: &str) -> bool {
    probe(server, &format!("/api/v1/{link}")).await == 200
}

async fn token(by: &Client, name: &str, role: &str) -> IssuedToken {
    by.post("tokens", &json!({"name": name, "role": role})).await.unwrap()
}

async fn role_of(server: &Server, issued: &IssuedToken) -> Option<Role> {
    server.api_for(&issued.token).get::<Caller>("me").await.ok().map(|caller| caller.role)
}

async fn listed(server: &Server, name: &str) -> Token {
    let all: Vec<Token> = server.api.all("tokens").await.unwrap();
    all.into_iter().find(|token| token.name == name).unwrap()
}

async fn an_invitation_never_opens_an_existing_account(cloud: Cloud) {
    let a = cloud.server("a --site here").await;
    let (early, nameless) = (invite(&a.api, Some("Ada")).await, invite(&a.api, None).await);
    add_user(&a, "ada", "admin").await;

    for name in ["ada", "ADA", "ada@here"] {
        let invited =
            call(&a.api, "POST invitations", json!({"name": name, "role": "viewer"})).await;
        assert_refused(invited, 409, "already a user ada");
        assert_eq!(enter(&a, &nameless, name, "another password").await, Err(409));
    }
    assert_eq!(enter(&a, &early, "Ada", "another password").await, Err(404));
    cloud.run("user link --name ADA --role viewer").fails_with("already a user ada").await;

    enter(&a, "sign-in", "ada", PASSWORD).await.unwrap();
    enter(&a, &nameless, "bob", PASSWORD).await.unwrap();
}

async fn a_password_reset_is_an_action_of_its_own(cloud: Cloud) {
    let a = cloud.server("a").await;
    let ada = add_user(&a, "ada", "admin").await;
    let mut replaced = Vec::new();
    for line in ["user link --name Ada", "user reset --name ada"] {
        let mut command = cloud.run(line);
        let url = command.succeeds().await;
        assert_has(&command.log(), "resets the password of the existing admin ada");
        replaced.push(format!("invitations/{}", url.trim().rsplit('/').next().unwrap()));
    }
    cloud.run("user reset --name bob").fails_with("no user named bob").await;

    let link = reset(&a.api, "ADA").await;
    assert_eq!(a.api.get::<Value>(&link).await.unwrap()["resets_password"], true);
    assert!(!is_usable(&a, &replaced[0]).await && !is_usable(&a, &replaced[1]).await);
    assert_eq!(enter(&a, &link, "bob", "another password").await, Err(400));
    enter(&a, &link, "ada", "another password").await.unwrap();
    assert_refused(ada.status().await, 401, "not known");
}

async fn links_are_listed_revoked_and_replaced(cloud: Cloud) {
    let a = cloud.server("a").await;
    let ada = add_user(&a, "ada", "admin").await;
    let (older, newer) = (invite(&ada, Some("bob")).await, invite(&ada, Some("BOB")).await);
    let by_secret = invite(&ada, Some("eve")).await;
    a.api.delete(&by_secret).await.unwrap();

    let pending: Vec<PendingInvitation> = a.api.all("invitations").await.unwrap();
    let [only] = &pending[..] else { panic!("{pending:?}") };
    assert_eq!(
        (&*only.invitation.to_string(), &*only.created_by),
        ("one-time link for BOB", "ada")
    );
    assert!(!is_usable(&a, &older).await && is_usable(&a, &newer).await);
    let by_id = format!("invitations/{}", only.id);
    assert!(!is_usable(&a, &by_id).await);

    a.api.delete(&by_id).await.unwrap();
    assert_eq!(enter(&a, &newer, "BOB", PASSWORD).await, Err(404));
}

async fn links_end_with_their_maker_or_their_subject(cloud: Cloud) {
    let a = cloud.server("a").await;
    add_user(&a, "keeper", "admin").await;
    for (name, method, change) in [
        ("demoted", "PATCH", json!({"role": "operator"})),
        ("disabled", "PATCH", json!({"disabled": true})),
        ("removed", "DELETE", json!({})),
    ] {
        let spare = invite(&a.api, Some(name)).await;
        let user = add_user(&a, name, "admin").await;
        let script = a.api_for(&token(&user, "script", "admin").await.token);
        let links = [
            spare,
            invite(&user, None).await,
            invite(&script, Some("friend")).await,
            reset(&user, "keeper").await,
            reset(&a.api, name).await,
        ];

        call(&a.api, &format!("{method} users/{name}"), change).await.unwrap();
        if method == "PATCH" {
            let undo = json!({"role": "admin", "disabled": false});
            call(&a.api, &format!("PATCH users/{name}"), undo).await.unwrap();
        }

        for (place, link) in links.iter().enumerate() {
            assert!(!is_usable(&a, link).await, "link {place} of the {name} user");
        }
    }
}

async fn a_removal_ends_the_users_tokens_and_names_them(cloud: Cloud) {
    let a = cloud.server("a").await;
    add_user(&a, "keeper", "admin").await;
    let ada = add_user(&a, "ada", "admin").await;
    let own = token(&ada, "own", "admin").await;
    let child = token(&a.api_for(&own.token), "child", "viewer").await;
    let fleet = token(&ada, "fleet", "agent").await;
    let shared = json!({"name": "shared", "role": "viewer", "cloud_owned": true});
    let shared: IssuedToken = ada.post("tokens", &shared).await.unwrap();
    assert_eq!(
        (child.details.owner.clone().unwrap(), &shared.details.owner),
        ("ada".parse().unwrap(), &None)
    );
    let renaming = json!({"kind": "user", "name": "ada", "to": "ada.l"});
    call(&a.api, "POST renames", renaming).await.unwrap();

    let foretold: Dependents = a.api.get("users/ada.l/dependents").await.unwrap();
    let answer = call(&a.api, "DELETE users/ada.l", json!({})).await.unwrap();

    assert_eq!(answer, json!(foretold));
    let names = ["the agent token fleet", "the viewer token child", "the admin token own"];
    assert_eq!(foretold.names(), names);
    add_user(&a, "ada", "admin").await;
    assert_eq!([role_of(&a, &own).await, role_of(&a, &child).await], [None, None]);
    assert_eq!(role_of(&a, &shared).await, Some(Role::Viewer));
    let enrol =
        format!("agent --name web --server {} --token {}", a.port.url(), fleet.token.expose());
    cloud.sandbox.run(&enrol).fails_with("token is not known").await;
}

async fn a_token_grants_no_more_than_its_owner_has(cloud: Cloud) {
    let a = cloud.server("a").await;
    add_user(&a, "keeper", "admin").await;
    let ada = add_user(&a, "ada", "admin").await;
    let own = token(&ada, "own", "admin").await;
    let child = token(&a.api_for(&own.token), "child", "operator").await;
    let peer = a.api_for(&token(&ada, "peer", "peer").await.token);
    let fleet = token(&ada, "fleet", "agent").await.token;

    call(&a.api, "PATCH users/ada", json!({"role": "viewer"})).await.unwrap();
    assert_eq!([role_of(&a, &own).await, role_of(&a, &child).await], [Some(Role::Viewer); 2]);
    assert_eq!(listed(&a, "own").await.limited_to, Some(Role::Viewer));
    assert_refused(peer.feed(None).await, 401, "no longer an admin");
    let enrol = format!("agent --name web --server {} --token {}", a.port.url(), fleet.expose());
    cloud.sandbox.run(&enrol).fails_with("no longer an admin").await;

    call(&a.api, "PATCH users/ada", json!({"role": "admin", "disabled": true})).await.unwrap();
    assert_refused(a.api_for(&child.token).status().await, 401, "is disabled");
    assert!(listed(&a, "child").await.suspended);

    call(&a.api, "PATCH users/ada", json!({"disabled": false})).await.unwrap();
    assert_eq!(role_of(&a, &child).await, Some(Role::Operator));
}

async fn revoking_a_token_ends_what_it_made(cloud: Cloud) {
    let a = cloud.server("a").await;
    let old = token(&a.api, "deploy", "admin").await;
    let new = token(&a.api_for(&old.token), "deploy", "admin").await;
    let with_new = a.api_for(&new.token);
    with_new.delete(&format!("tokens/{}", old.details.id)).await.unwrap();
    assert_eq!(role_of(&a, &new).await, Some(Role::Admin), "a script can replace its own token");

    let (child, link) = (token(&with_new, "board", "viewer").await, invite(&with_new, None).await);
    let search = json!({"page": "alerts", "query": "is:open"});
    call(&a.api_for(&child.token), "PUT searches/open", search.clone()).await.unwrap();
    let ended =
        call(&a.api, &format!("DELETE tokens/{}", new.details.id), json!({})).await.unwrap();

    assert_eq!(ended["tokens"][0]["name"], "board");
    assert!(role_of(&a, &child).await.is_none() && !is_usable(&a, &link).await);
    let namesake = a.api_for(&token(&a.api, "board", "viewer").await.token);
    assert_eq!(namesake.get::<Value>("searches/open").await.unwrap()["editable"], false);
}

async fn new_tokens_expire_unless_told_not_to(cloud: Cloud) {
    let a = cloud.server("a").await;
    token(&a.api, "peer", "peer").await;
    let lasting = json!({"name": "lasting", "role": "agent", "never_expires": true});
    call(&a.api, "POST tokens", lasting).await.unwrap();
    for flags in ["agent", "viewer", "operator --expires never"] {
        cloud.token(flags).await;
    }
    eventually("a knows them", || a.api.all::<Token>("tokens"), |all| all.len() == 6).await;

    for (name, days) in [
        ("peer", Some(90)),
        ("lasting", None),
        ("agent", Some(30)),
        ("viewer", Some(90)),
        ("operator", None),
    ] {
        let Token { created_at, expires_at, .. } = listed(&a, name).await;
        assert_eq!(
            expires_at,
            days.map(|days| created_at + Duration::from_hours(24 * days)),
            "{name}"
        );
    }
    let both = json!({"name": "t", "role": "viewer", "never_expires": true, "expires_at": "2999-01-01T00:00:00Z"});
    assert_refused(call(&a.api, "POST tokens", both).await, 400, "not both");
}

async fn a_removal_at_another_site_ends_links_and_tokens_here(cloud: Cloud) {
    let far_cloud = sqlite().await;
    let (here, far) = (cloud.server("here").await, far_cloud.server("far").await);
    let spare = invite(&here.api, Some("ada")).await;
    add_user(&far, "keeper", "admin").await;
    add_user(&far, "ada", "admin").await;
    let peer = json!({"url": far.port.url(), "token": far_cloud.token("peer").await});
    call(&here.api, "PUT peers/far", peer).await.unwrap();
    let users = async || here.api.all::<Value>("users").await;
    eventually("the users arrive", users, |all| all.len() == 2).await;
    let ada = here.api_for(&enter(&here, "sign-in", "ada", PASSWORD).await.unwrap());
    let (own, link) = (token(&ada, "own", "admin").await, invite(&ada, None).await);

    far.api.delete("users/ada").await.unwrap();

    eventually("the removal arrives", users, |all| all.len() == 1).await;
    assert_eq!(role_of(&here, &own).await, None);
    assert!(!is_usable(&here, &link).await && !is_usable(&here, &spare).await);
    assert_eq!(here.api.all::<Token>("tokens").await.unwrap().len(), 1);
}

async fn stored_credentials_without_an_owner_get_one_or_end(cloud: Cloud) {
    let mut a = cloud.server("a").await;
    let (ada, bob) = (add_user(&a, "ada", "admin").await, add_user(&a, "bob", "admin").await);
    let own = token(&ada, "own", "admin").await;
    let child = token(&a.api_for(&own.token), "child", "viewer").await;
    let (harmless, takeover) = (invite(&ada, Some("eve")).await, reset(&a.api, "ada").await);
    // The earlier release would have let this token outlive bob, as it does the cloud's own.
    let left = json!({"name": "left", "role": "admin", "cloud_owned": true});
    let left: IssuedToken = bob.post("tokens", &left).await.unwrap();
    a.api.delete("users/bob").await.unwrap();
    add_user(&a, "bob", "admin").await;
    call(&a.api, "POST renames", json!({"kind": "user", "name": "ada", "to": "ada.l"}))
        .await
        .unwrap();

    a.process.stop().await;
    let forget = r#"UPDATE credentials SET grants = REPLACE(grants, '"owner":', '"unread":')"#;
    cloud.database.session().await.run(forget).await;
    a.restart().await;

    assert_eq!(role_of(&a, &left).await, None);
    assert!(is_usable(&a, &harmless).await && !is_usable(&a, &takeover).await);
    assert_eq!(role_of(&a, &child).await, Some(Role::Viewer));
    a.api.delete("users/ada.l").await.unwrap();
    assert_eq!([role_of(&a, &own).await, role_of(&a, &child).await], [None, None]);
    assert!(!is_usable(&a, &harmless).await);
}
