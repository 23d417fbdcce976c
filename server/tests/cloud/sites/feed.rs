//! The feed: who may read it, how far it carries, and what a reader does when it misbehaves.

use std::fs;

use axum::routing::get;
use roost_testkit::{Port, Target};

use super::*;

test_on! { [sqlite, postgres]: a_late_site_catches_up_through_a_third_and_any_of_its_servers }

test_on! { [sqlite]:
    a_site_restored_from_a_backup_loses_nothing_and_revives_nothing,
    a_malformed_change_is_set_aside_and_the_feed_goes_on,
    only_a_peer_or_an_admin_reads_it_and_a_peer_reads_nothing_else,
    a_stored_token_does_not_follow_an_edit_to_a_new_url,
}

async fn a_late_site_catches_up_through_a_third_and_any_of_its_servers(cloud: Cloud) {
    let (london, mut tokyo) =
        (Site::start("london", sqlite().await).await, Site::start("tokyo", cloud).await);
    let (_second, _link) = (tokyo.cloud.server("second").await, tokyo.pull_from(&london).await);
    let mut names: Vec<_> = (0..230).map(|number| format!("s{number:03}")).collect();
    for name in &names {
        london.save_search(name, "").await;
    }

    let late = Site::start("late", sqlite().await).await;
    let peer = json!({"url": tokyo.server.port.url(), "token": tokyo.cloud.token("peer").await});
    late.call("PUT peers/tokyo", peer).await;
    late.lists("searches", &Vec::from_iter(names.iter().map(String::as_str))).await;
    late.lists("sites", &["late", "london", "tokyo"]).await;
    let all_heard = |sites: &Vec<roost_model::Site>| {
        sites.iter().all(|site| site.here || site.heard_at.is_some())
    };
    eventually("london is heard of through tokyo", || late.server.api.sites(), all_heard).await;

    tokyo.server.process.kill();
    london.delete(&format!("searches/{}", names.remove(0))).await;
    late.lists("searches", &Vec::from_iter(names.iter().map(String::as_str))).await;
}

async fn a_site_restored_from_a_backup_loses_nothing_and_revives_nothing(cloud: Cloud) {
    let (london, mut tokyo) =
        (Site::start("london", cloud).await, Site::start("tokyo", sqlite().await).await);
    let link = Link::between(&london, &tokyo).await;
    for name in ["deleted", "edited"] {
        tokyo.save_search(name, "old").await;
    }
    london.lists("searches", &["deleted", "edited"]).await;
    let (database, backup) =
        (tokyo.cloud.sandbox.path("roost.db"), tokyo.cloud.sandbox.path("backup.db"));
    tokyo.cloud.database.back_up(&backup).await;

    tokyo.delete("searches/deleted").await;
    tokyo.save_search("edited", "before the loss").await;
    tokyo.save_search("since", "").await;
    london.lists("searches", &["edited", "since"]).await;
    link.cut();
    tokyo.server.process.kill();
    for beside in ["roost.db-wal", "roost.db-shm"] {
        fs::remove_file(tokyo.cloud.sandbox.path(beside)).unwrap();
    }
    fs::rename(backup, database).unwrap();
    tokyo.server.restart().await;
    tokyo.lists("searches", &["deleted", "edited"]).await;
    // These take revisions that london's cursor has passed, and then go beyond it.
    tokyo.save_search("meanwhile", "").await;
    for round in 0..20 {
        tokyo.save_search("edited", &format!("after {round}")).await;
    }
    link.mend();

    for site in [&london, &tokyo] {
        site.lists("searches", &["edited", "meanwhile", "since"]).await;
        let lost = |all: &Vec<roost_model::Conflict>| {
            all.iter().map(|it| it.lost.value.as_deref()).eq([Some("before the loss")])
        };
        eventually("the earlier edit is kept", || site.server.api.conflicts(), lost).await;
    }
    assert_eq!(london.server.api.events("\"gone back\"").await.unwrap().len(), 1);
}

async fn a_malformed_change_is_set_aside_and_the_feed_goes_on(cloud: Cloud) {
    let (london, source) =
        (Site::start("london", cloud).await, Site::start("source", sqlite().await).await);
    let target = Target::start().await;
    let monitor =
        roost_model::CheckSpec { runs_on: roost_model::RunsOn::Cloud, ..http_check(&target) };
    source.server.api.put_check("shop", &monitor).await.unwrap();
    source.save_search("sound", "").await;

    // A real page, spoiled: the monitor has become a program for every agent to run.
    let mut page = source.server.api.feed(None).await.unwrap();
    let check = page.changes.iter_mut().find(|change| change["kind"] == "check").unwrap();
    for (field, value) in [("kind", "plugin"), ("runs_on", "agents")] {
        check["replica"][0]["fields"][field][0]["value"] = value.into();
    }
    let future = json!({"id": "00000000-0000-0000-0000-000000000007", "kind": "<b>hologram\0", "replica": []});
    page.changes.splice(0..0, [json!(7), future]);
    let port = Port::reserve();
    let listener = tokio::net::TcpListener::bind(port.address()).await.unwrap();
    let feed = axum::Router::new().route("/api/v1/feed", get(async move || axum::Json(page)));
    tokio::spawn(axum::serve(listener, feed).into_future());

    london.call("PUT peers/odd", json!({"url": port.url(), "token": "any"})).await;
    london.lists("searches", &["sound"]).await;
    london.lists("checks", &[]).await;
    let set_aside = london.server.api.peer("odd").await.unwrap().set_aside;
    assert_eq!(set_aside.len(), 3);
    for (change, reason) in
        set_aside.iter().zip(["not those of a check", "unknown here", "not an id"])
    {
        assert!(change.reason.contains(reason), "{change:?}");
    }
    assert!(findings(&london.server).await.unwrap().contains("3 malformed changes are set aside"));

    let mended =
        json!({"url": source.server.port.url(), "token": source.cloud.token("peer").await});
    london.call("PUT peers/odd", mended).await;
    london.call("POST peers/odd/resynchronize", json!({})).await;
    london.lists("checks", &["shop"]).await;
    assert_eq!(london.server.api.peer("odd").await.unwrap().set_aside, []);
}

async fn only_a_peer_or_an_admin_reads_it_and_a_peer_reads_nothing_else(cloud: Cloud) {
    let site = Site::start("london", cloud).await;
    let token = site.cloud.token("peer").await;
    let (peer, operator) =
        (site.server.api_for(&token), site.server.api_for(&site.cloud.token("operator").await));
    assert_eq!(peer.feed(None).await.unwrap().changes.len(), 1);
    assert_refused(peer.feed(Some("1; DROP")).await, 400, "cursor of an earlier page");
    assert_refused(peer.servers().await, 403, "yours is peer");
    assert_refused(operator.feed(None).await, 403, "peer or the admin role");
    let own = json!({"url": site.server.port.url(), "token": token});
    assert_refused(call(&operator, "PUT peers/self", own.clone()).await, 403, "admin role");

    let unknown = json!({"url": site.server.port.url(), "token": "mistyped"});
    for (name, spec, cause) in [("self", own, "it is this site"), ("typo", unknown, "is not known")]
    {
        assert!(
            !site
                .call(&format!("PUT peers/{name}"), spec)
                .await
                .to_string()
                .contains(token.expose())
        );
        site.sees_link(name, PeerLink::Down).await;
        let error = site.server.api.peer(name).await.unwrap().last_error.unwrap();
        assert!(error.detail.contains(cause), "{error:?}");
    }
    site.delete("peers/self").await;
    site.lists("peers", &["typo"]).await;
}

async fn a_stored_token_does_not_follow_an_edit_to_a_new_url(cloud: Cloud) {
    let (london, tokyo) =
        (Site::start("london", cloud).await, Site::start("tokyo", sqlite().await).await);
    let unused = [Port::reserve(), Port::reserve()];
    let (known, [spare, new]) = (tokyo.server.port.url(), unused.each_ref().map(Port::url));
    let token = tokyo.cloud.token("peer").await;
    london
        .call("PUT peers/tokyo", json!({"url": spare, "other_urls": [known], "token": token}))
        .await;

    for edit in [json!({"url": new}), json!({"url": known, "other_urls": [new]})] {
        let answer = call(&london.server.api, "PUT peers/tokyo", edit).await;
        assert_refused(answer, 400, &format!("must be given again, as {new} is new"));
    }
    london.call("PUT peers/tokyo", json!({"url": known})).await;
    tokyo.save_search("later", "").await;
    london.lists("searches", &["later"]).await;
}
