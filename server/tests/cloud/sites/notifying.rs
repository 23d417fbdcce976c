//! Of the sites that probe a monitor, one notifies.

use roost_model::AlertState::{self, Firing, Resolved};
use roost_model::{CheckSpec, Notice, RunsOn};
use roost_testkit::{Receiver, Target, throughout, until};

use super::*;
use crate::incidents::{actions, send_to};

test_on! { [own_postgres]: a_successor_neither_repeats_nor_forgets_what_was_sent }

test_on! { [sqlite]:
    apart_both_notify_and_healed_exactly_one_does,
    what_a_site_queued_and_never_sent_is_sent_by_the_next,
    an_ok_from_before_an_outage_ends_no_incident,
    an_incident_and_its_rule_outlast_a_rename,
    a_site_that_the_first_does_not_hear_notifies_for_itself,
    a_peer_that_stays_down_is_an_alert,
}

/// Two sites that probe `shop`, of which london is first in order, and a rule for its alerts.
struct Scene {
    london: Site,
    tokyo: Site,
    link: Link,
    target: Target,
    receiver: Receiver,
}

impl Scene {
    async fn set(cloud: Cloud) -> Self {
        let (london, tokyo) =
            (Site::start("london", cloud).await, Site::start("tokyo", sqlite().await).await);
        let link = Link::between(&london, &tokyo).await;
        let (target, receiver) = (Target::start().await, Receiver::start().await);
        london.lists("sites", &["london", "tokyo"]).await;
        let sites = Some(["london", "tokyo"].map(|name| name.parse().unwrap()).to_vec());
        let monitor = CheckSpec { runs_on: RunsOn::Cloud, sites, ..http_check(&target) };
        london.server.api.put_check("shop", &monitor).await.unwrap();
        london
            .call("PUT rules/hook", json!({"webhook": receiver.port.url(), "query": "check:shop"}))
            .await;
        tokyo.lists("rules", &["hook"]).await;
        Self { london, tokyo, link, target, receiver }
    }

    /// Waits until the receiver has been told these states, and no more.
    async fn told(&self, states: &[AlertState]) -> Vec<Notice> {
        let notices = || -> Vec<Notice> {
            self.receiver
                .calls()
                .iter()
                .map(|call| serde_json::from_str::<Notice>(&call.body).unwrap())
                .filter(|notice| notice.subject.kind != roost_model::AlertKind::DatabaseLost)
                .collect()
        };
        let are_those = |all: &Vec<Notice>| all.iter().map(|notice| &notice.state).eq(states);
        until("the receiver is told", notices, are_those).await;
        throughout(
            PAST_A_SHORT_LEASE,
            "it is told no more",
            async || Ok::<_, ()>(notices()),
            are_those,
        )
        .await;
        notices()
    }
}

async fn sees_notifier(site: &Site, name: &str) {
    let is_named =
        |sites: &Vec<roost_model::Site>| sites.iter().any(|it| it.notifying && it.name == name);
    eventually(&format!("{name} notifies"), || site.server.api.sites(), is_named).await;
}

/// Waits until a site has heard that all that the other queued has been sent.
async fn knows_it_is_sent(site: &Site) {
    let is_sent = |page: &roost_model::FeedPage| {
        let last = |change: &Value| change["replica"][0]["fields"]["last"][0]["value"].clone();
        page.changes
            .iter()
            .any(|change| change["kind"] == "told" && last(change)["queued"].is_null())
    };
    eventually("the last state has replicated", || site.server.api.feed(None), is_sent).await;
}

test_on! { [sqlite]: an_incident_has_one_id_at_every_site_and_is_acknowledged_from_any }

async fn an_incident_has_one_id_at_every_site_and_is_acknowledged_from_any(cloud: Cloud) {
    let (scene, pagerduty) = (Scene::set(cloud).await, roost_testkit::PagerDuty::start().await);
    let tokyo = &scene.tokyo.server;
    // With no rule, nothing is announced, so each site first opens an incident under an id of its own.
    scene.london.delete("rules/hook").await;
    scene.tokyo.lists("rules", &[]).await;
    scene.target.answer_with(503);
    eventually("tokyo has an incident", || scene.tokyo.list("incidents"), |all| all.len() == 1)
        .await;

    send_to(&scene.london.server, "pager", pagerduty.destination(), "check:shop").await;
    let key = pagerduty.until_events(1).await[0]["dedup_key"].clone();
    let has_that_id = |all: &Vec<Value>| all.len() == 1 && all[0]["id"] == key;
    eventually("tokyo knows it by that id", || tokyo.api.all("incidents"), has_that_id).await;

    call(&tokyo.api, "POST alert-actions", json!({"action": "acknowledge", "query": "check:shop"}))
        .await
        .unwrap();
    pagerduty.until_events(2).await;
    scene.target.answer_with(200);
    let events = pagerduty.until_events(3).await;
    assert_eq!(actions(&events), ["trigger", "acknowledge", "resolve"]);
    assert!(events.iter().all(|event| event["dedup_key"] == key));
}

async fn a_successor_neither_repeats_nor_forgets_what_was_sent(cloud: Cloud) {
    let mut scene = Scene::set(cloud).await;
    scene.target.answer_with(503);
    scene.told(&[Firing]).await;
    knows_it_is_sent(&scene.tokyo).await;
    assert_eq!(scene.tokyo.list("notifications").await.unwrap().len(), 0);

    // Its server still answers, but a site without its database cannot notify.
    scene.london.cloud.database.postgres().crash();
    sees_notifier(&scene.tokyo, "tokyo").await;
    scene.told(&[Firing]).await;
    scene.target.answer_with(200);
    let notices = scene.told(&[Firing, Resolved]).await;
    assert_eq!(notices[0].alert_id, notices[1].alert_id);

    // Until its first probe answers, london has only the failure from before its outage.
    scene.target.hang();
    scene.london.cloud.database.postgres().recover().await;
    sees_notifier(&scene.tokyo, "london").await;
    scene.told(&[Firing, Resolved]).await;
    scene.target.answer_with(200);
    eventually(
        "london's alert ends",
        || open_alerts(&scene.london.server),
        |open| open.iter().all(|it| it.subject.check.is_none()),
    )
    .await;
    scene.told(&[Firing, Resolved]).await;
}

async fn apart_both_notify_and_healed_exactly_one_does(cloud: Cloud) {
    let scene = Scene::set(cloud).await;
    scene.link.cut();
    scene.target.answer_with(503);
    scene.told(&[Firing, Firing]).await;

    scene.link.mend();
    scene.tokyo.call("PUT site-order", json!({"sites": ["tokyo", "london"]})).await;
    sees_notifier(&scene.london, "tokyo").await;
    scene.tokyo.sees_link("london", PeerLink::Up).await;
    scene.target.answer_with(200);
    let notices = scene.told(&[Firing, Firing, Resolved, Resolved]).await;
    let ids = |notices: &[Notice]| {
        std::collections::BTreeSet::from_iter(notices.iter().map(|it| it.alert_id))
    };
    assert_eq!(ids(&notices[..2]), ids(&notices[2..]), "both incidents are ended");

    scene.target.answer_with(503);
    scene.told(&[Firing, Firing, Resolved, Resolved, Firing]).await;
    assert_eq!(scene.london.list("notifications").await.unwrap().len(), 1);
}

async fn what_a_site_queued_and_never_sent_is_sent_by_the_next(cloud: Cloud) {
    let mut scene = Scene::set(cloud).await;
    scene.receiver.status.send_replace(None);
    scene.target.answer_with(503);
    until("london is sending", || scene.receiver.calls().len(), |calls| *calls > 0).await;
    let has_told =
        |page: &roost_model::FeedPage| page.changes.iter().any(|change| change["kind"] == "told");
    eventually("tokyo knows of it", || scene.tokyo.server.api.feed(None), has_told).await;

    scene.london.server.process.kill();
    scene.receiver.status.send_replace(Some(200));

    let is_delivered = |log: &Vec<Value>| log.len() == 1 && log[0]["delivery"] == "delivered";
    eventually("tokyo has sent it", || scene.tokyo.list("notifications"), is_delivered).await;
    let bodies = std::collections::BTreeSet::from_iter(
        scene.receiver.calls().into_iter().map(|call| call.body),
    );
    assert_eq!(bodies.len(), 1, "a repeat has the same id, so that a receiver can drop it");
}

async fn an_ok_from_before_an_outage_ends_no_incident(cloud: Cloud) {
    let mut scene = Scene::set(cloud).await;
    let is_ok = |check: &Value| check["status"] == "ok";
    eventually("london stores ok", || scene.london.server.api.get("checks/shop"), is_ok).await;
    scene.london.server.process.kill();
    scene.target.answer_with(503);
    scene.told(&[Firing]).await;

    // While its first probe waits, that ok is all that london knows.
    scene.target.hang();
    scene.london.server.restart().await;
    sees_notifier(&scene.tokyo, "london").await;
    knows_it_is_sent(&scene.london).await;
    scene.told(&[Firing]).await;
}

async fn an_incident_and_its_rule_outlast_a_rename(cloud: Cloud) {
    let scene = Scene::set(cloud).await;
    scene.target.answer_with(503);
    scene.told(&[Firing]).await;
    let incident = open_alerts(&scene.london.server).await.unwrap()[0].id;

    scene.tokyo.rename("monitor", "shop", "store").await;
    scene.london.lists("checks", &["store"]).await;
    scene.told(&[Firing]).await;
    assert_eq!(open_alerts(&scene.london.server).await.unwrap()[0].id, incident);

    scene.target.answer_with(200);
    scene.told(&[Firing, Resolved]).await;
    scene.target.answer_with(503);
    scene.told(&[Firing, Resolved, Firing]).await;
}

async fn a_site_that_the_first_does_not_hear_notifies_for_itself(cloud: Cloud) {
    let scene = Scene::set(cloud).await;
    let Link([london_pulls, _]) = &scene.link;
    london_pulls.black_hole();
    sees_notifier(&scene.tokyo, "tokyo").await;
    scene.tokyo.sees_link("london", PeerLink::Up).await;

    london_pulls.heal();
    sees_notifier(&scene.tokyo, "london").await;
}

async fn a_peer_that_stays_down_is_an_alert(cloud: Cloud) {
    let london =
        Site { server: cloud.server("london --site london --unknown-grace 1s").await, cloud };
    let tokyo = Site::start("tokyo", sqlite().await).await;
    let way = london.pull_from(&tokyo).await;
    let alerts = || open_alerts(&london.server);

    way.black_hole();
    let open = eventually("an alert opens", alerts, |open| open.len() == 1).await;
    assert!(open[0].summary.starts_with("No changes arrive from the peer tokyo"), "{open:?}");
    way.heal();
    eventually("it resolves", alerts, Vec::is_empty).await;
}
