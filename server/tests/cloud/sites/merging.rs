//! What people author at two sites, also while those are apart, ends the same at both.

use reqwest::header::{COOKIE, SET_COOKIE};
use roost_model::{Caller, CheckSpec, Role, RunsOn};
use roost_testkit::{FakeClock, Target, throughout};

use super::*;

test_on! { [postgres]: sites_that_edit_rename_and_delete_apart_end_identical }

test_on! { [sqlite]:
    a_kind_is_restored_with_its_target,
    users_of_one_name_keep_their_own_rights_and_disabling_wins,
    what_belongs_to_one_site_has_no_effect_at_another,
}

/// All that replicates, as the API shows it, but for what depends on where or when one asks.
async fn authored(site: &Site) -> Result<Vec<Value>, Error> {
    let mut all = Vec::new();
    for path in [
        "users",
        "searches",
        "views",
        "layouts",
        "rules",
        "destinations",
        "windows",
        "checks",
        "conflicts",
    ] {
        for mut item in site.list(path).await? {
            let local = ["editable", "owner", "status", "epoch", "since", "output", "elsewhere"];
            item.as_object_mut().unwrap().retain(|field, _| {
                !local.contains(&field.as_str()) && !field.starts_with("last_used_")
            });
            all.push(item);
        }
    }
    Ok(all)
}

async fn until_identical(one: &Site, other: &Site) {
    let both = async || Ok::<_, Error>((authored(one).await?, authored(other).await?));
    eventually("the sites are identical", both, |(one, other)| one == other).await;
}

async fn sites_that_edit_rename_and_delete_apart_end_identical(cloud: Cloud) {
    let (london, clock, far) =
        (Site::start("london", cloud).await, FakeClock::ahead_by(-60), sqlite().await);
    let server = far.server_with("tokyo --site tokyo", |command| clock.rule(command)).await;
    let mut tokyo = Site { server, cloud: far };
    let (link, target) = (Link::between(&london, &tokyo).await, Target::start().await);
    let monitor = CheckSpec { runs_on: RunsOn::Cloud, interval_ms: 5_000, ..http_check(&target) };
    let window = |reason| json!({"reason": reason, "query": "role=db", "start": "2099-01-01T00:00", "duration_ms": 60_000});
    london.server.api.put_check("shop", &monitor).await.unwrap();
    london
        .call("PUT destinations/hook", json!({"kind": "webhook", "url": target.port.url()}))
        .await;
    london.call("PUT windows/patch", window("kernel")).await;
    tokyo.call("PUT views/wide", json!({"page": "agents", "query": "", "columns": ["name"]})).await;
    tokyo
        .call("PUT layouts/map", json!({"page": "topology", "query": "", "order": ["west"]}))
        .await;
    for name in ["urgent", "doomed"] {
        tokyo.save_search(name, "severity:critical").await;
    }
    until_identical(&london, &tokyo).await;

    link.cut();
    london.rename("search", "urgent", "pressing").await;
    tokyo.call("PUT rules/page", json!({"search": "urgent", "destination": "hook"})).await;
    london.rename("destination", "hook", "pager").await;
    london
        .server
        .api
        .put_check("shop", &CheckSpec { alert_after: Some(9), ..monitor.clone() })
        .await
        .unwrap();
    tokyo.server.api.put_check("shop", &CheckSpec { interval_ms: 7_000, ..monitor }).await.unwrap();
    london.delete("searches/doomed").await;
    tokyo.save_search("doomed", "severity:warning").await;
    tokyo.delete("views/wide").await;
    // Two writes outweigh one, although by the wall clocks they came an hour earlier.
    london.call("PUT windows/patch", window("from london")).await;
    for reason in ["first thoughts", "from tokyo"] {
        tokyo.call("PUT windows/patch", window(reason)).await;
    }
    for site in [&london, &tokyo] {
        site.call(
            "PUT rules/twin",
            json!({"webhook": target.port.url(), "query": site.server.name}),
        )
        .await;
    }
    link.mend();
    until_identical(&london, &tokyo).await;

    let rules = london.list("rules").await.unwrap();
    assert_eq!([&rules[0]["search"], &rules[0]["destination"]], ["pressing", "pager"]);
    assert_eq!(rules[1]["name"], "twin");
    assert_eq!(rules[2]["name"], format!("twin@{}", rules[2]["query"].as_str().unwrap()));
    let shop = london.server.api.check("shop").await.unwrap().spec;
    assert_eq!((shop.alert_after, shop.interval_ms), (Some(9), 7_000));
    assert_eq!(london.list("windows").await.unwrap()[0]["reason"], "from tokyo");
    london.lists("searches", &["pressing"]).await;
    london.lists("views", &[]).await;

    let conflicts = london.server.api.conflicts().await.unwrap();
    let [deleted, overwritten] = &conflicts[..] else { panic!("{conflicts:#?}") };
    assert_eq!((deleted.name.as_str(), &deleted.field), ("doomed", &None));
    assert_eq!(overwritten.lost.value.as_deref(), Some("from london"));
    for (site, conflict) in [(&london, deleted), (&tokyo, overwritten)] {
        site.call(&format!("POST conflicts/{}/restore", conflict.id), json!({})).await;
    }
    tokyo.rename("rule", rules[2]["name"].as_str().unwrap(), "other").await;
    until_identical(&london, &tokyo).await;
    assert_eq!(london.server.api.conflicts().await.unwrap(), []);
    assert_eq!(london.list("windows").await.unwrap()[0]["reason"], "from london");
    assert_eq!(tokyo.call("GET searches/doomed", json!({})).await["query"], "severity:warning");
    london.lists("rules", &["other", "page", "twin"]).await;

    let arrivals =
        async || Ok::<_, Error>(london.server.api.events("kind:replicated").await?.len());
    let so_far = arrivals().await.unwrap();
    throughout(PAST_A_SHORT_LEASE, "no change echoes", arrivals, |count| *count == so_far).await;
    tokyo.server.process.stop().await;
}

async fn a_kind_is_restored_with_its_target(cloud: Cloud) {
    let (london, tokyo) =
        (Site::start("london", cloud).await, Site::start("tokyo", sqlite().await).await);
    let (link, target) = (Link::between(&london, &tokyo).await, Target::start().await);
    let (url, socket) = (target.port.url(), target.port.address().to_string());
    let monitor = |kind, target: &str| json!({"kind": kind, "target": target, "interval_ms": 5_000, "runs_on": "cloud"});
    london.call("PUT checks/shop", monitor("http", &url)).await;
    until_identical(&london, &tokyo).await;

    link.cut();
    london.call("PUT checks/shop", monitor("tcp", &socket)).await;
    for path in ["first", "second"] {
        tokyo.call("PUT checks/shop", monitor("http", &format!("{url}/{path}"))).await;
    }
    link.mend();
    until_identical(&london, &tokyo).await;

    let conflicts = tokyo.server.api.conflicts().await.unwrap();
    let of_kind = conflicts.iter().find(|it| it.field.as_deref() == Some("kind")).unwrap();
    let outcome = tokyo.call(&format!("POST conflicts/{}/restore", of_kind.id), json!({})).await;
    assert_eq!(
        outcome["summary"],
        "Restored the “Kind” and “Target” that london gave the monitor shop."
    );
    until_identical(&london, &tokyo).await;
    let shop = london.call("GET checks/shop", json!({})).await;
    assert_eq!([&shop["kind"], &shop["target"]], ["tcp", socket.as_str()]);
    assert_eq!(london.server.api.conflicts().await.unwrap(), []);
}

/// The cookie, or else the status of the refusal.
async fn sign_in(site: &Site, name: &str, password: &str) -> Result<String, u16> {
    let post = request(&site.server.port, "POST /api/v1/sign-in");
    let response = post.json(&json!({"name": name, "password": password})).send().await.unwrap();
    let cookie = response.headers().get(SET_COOKIE).ok_or(response.status().as_u16())?;
    Ok(cookie.to_str().unwrap().split_once(';').unwrap().0.to_owned())
}

async fn role_of(site: &Site, cookie: &str) -> reqwest::Result<Role> {
    let me = request(&site.server.port, "GET /api/v1/me").header(COOKIE, cookie).send().await?;
    Ok(me.error_for_status()?.json::<Caller>().await?.role)
}

async fn users_of_one_name_keep_their_own_rights_and_disabling_wins(cloud: Cloud) {
    let (london, tokyo) =
        (Site::start("london", cloud).await, Site::start("tokyo", sqlite().await).await);
    let user = |name, role, password| json!({"name": name, "role": role, "password": password});
    london.call("POST users", user("ops", "admin", PASSWORD)).await;
    tokyo.call("POST users", user("ops", "viewer", "another password")).await;
    london.call("POST users", user("leaver", "viewer", PASSWORD)).await;
    let link = Link::between(&london, &tokyo).await;
    until_identical(&london, &tokyo).await;

    let admin = sign_in(&london, "ops", PASSWORD).await.unwrap();
    let viewer = sign_in(&tokyo, "ops", "another password").await.unwrap();
    assert_eq!(role_of(&london, &admin).await.unwrap(), Role::Admin);
    assert_eq!(role_of(&tokyo, &viewer).await.unwrap(), Role::Viewer);
    assert_eq!(sign_in(&london, "ops", "another password").await, Err(401));
    sign_in(&london, "ops@tokyo", "another password").await.unwrap();
    sign_in(&tokyo, "ops@london", PASSWORD).await.unwrap();
    let marked =
        call(&london.server.api, "POST users", user("new@tokyo", "viewer", PASSWORD)).await;
    assert_refused(marked, 400, "may not hold an @");

    link.cut();
    london.call("PATCH users/leaver", json!({"disabled": true})).await;
    for patch in [json!({"disabled": true}), json!({"disabled": false, "role": "operator"})] {
        tokyo.call("PATCH users/leaver", patch).await;
    }
    let cookie = sign_in(&tokyo, "leaver", PASSWORD).await.unwrap();
    link.mend();
    until_identical(&london, &tokyo).await;

    assert_eq!(role_of(&tokyo, &cookie).await.unwrap_err().status().unwrap(), 401);
    assert_eq!(sign_in(&tokyo, "leaver", PASSWORD).await, Err(401));
    assert_eq!(tokyo.server.api.conflicts().await.unwrap().len(), 1);
    let operator = tokyo.server.api_for(&tokyo.cloud.token("operator").await);
    assert_eq!(operator.conflicts().await.unwrap(), [], "users are an admin's business");
}

async fn what_belongs_to_one_site_has_no_effect_at_another(cloud: Cloud) {
    let (london, tokyo) =
        (Site::start("london", cloud).await, Site::start("tokyo", sqlite().await).await);
    let _namesakes = (london.cloud.server("spare").await, tokyo.cloud.server("spare").await);
    let (_link, target) = (Link::between(&london, &tokyo).await, Target::start().await);

    london.server.api.put_check("on-agents", &http_check(&target)).await.unwrap();
    london
        .server
        .api
        .put_check("shop", &CheckSpec { runs_on: RunsOn::Cloud, ..http_check(&target) })
        .await
        .unwrap();
    london
        .call(
            "PUT windows/repair",
            json!({"reason": "disk", "server": "spare", "duration_ms": 600_000}),
        )
        .await;

    tokyo.lists("windows", &["repair"]).await;
    london.server.sees("spare", roost_model::Mode::Maintenance).await;
    tokyo.lists("checks", &["shop"]).await;
    let shop = tokyo.server.api.check("shop").await.unwrap();
    assert_eq!((shop.elsewhere, shop.owner), (true, None));
    assert_eq!(tokyo.list("windows").await.unwrap()[0]["server_site"], "london");
    let is_normal = |spare: &roost_model::Server| spare.mode == roost_model::Mode::Normal;
    throughout(
        PAST_A_SHORT_LEASE,
        "tokyo's spare works on",
        || tokyo.server.api.server("spare"),
        is_normal,
    )
    .await;
}
