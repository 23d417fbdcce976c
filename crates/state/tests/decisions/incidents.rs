//! Which alerts form an incident, and what each kind of destination is told of it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use roost_engine::liveness::{Grounds, Verdict};
use roost_engine::trend::Trend;
use roost_model::{AvailabilityBy, CheckStatus, Observation};
use roost_state::alerting::{
    Silences, apply_windows, delete_destination, describe_notification, is_held_by_window,
    list_windows, put_rule,
};
use roost_state::availability::{Records, Survey};
use roost_state::incidents::{describe_incident, preview_handling};
use roost_state::membership::{NO_HEARTBEAT, record_verdict};
use roost_state::rows::{AlertRow, IncidentRow};
use roost_state::{Change, Delta};
use serde_json::{from_value, json};

use crate::alert_scene::Scene;
use crate::history::on_server;
use crate::steps::{Step, admin, name};

#[test]
fn a_storm_is_one_page_that_hides_nothing_else_and_ends_with_its_last_member() {
    let mut scene = Scene::new(&["two"], 36);
    scene.rule("webhook", json!({"query": "dc=east"}));
    scene.cut_off(1..=5, "east");
    scene.run(2);
    scene.cut_off(6..=10, "east");
    scene.cut_off(30..=30, "west");
    scene.run(59);
    scene.fail(20, CheckStatus::Critical);
    scene.run(30);

    let mut pages = scene.pages();
    pages.sort();
    let storm = "10 of the 12 agents with dc=east went silent within 3 s. All were on server two, which is up.";
    assert_eq!((pages.len(), pages[0], pages[2]), (3, storm, "all is critical on web-20: full"));
    assert!(pages[1].starts_with("The agent web-30 is down"), "{pages:?}");
    let id = scene.sent("webhook")[0].incident_id;
    assert_eq!(Vec::from_iter(scene.sent("webhook").iter().map(|it| it.incident_id)), [id; 10]);

    scene.report(1..=9, "east", None);
    scene.run(5);
    assert_eq!(scene.pages().len(), 3);
    scene.report(10..=10, "east", None);
    scene.run(1);
    assert_eq!(
        (scene.sent("pagerduty")[3].incident_id, &*scene.said("pagerduty")[3]),
        (id, "resolved critical")
    );
    assert_eq!(scene.cloud.state.incidents.len(), 2);
}

#[test]
fn a_lone_alert_is_sent_in_the_commit_that_opens_it_and_goes_before_a_storm() {
    let mut scene = Scene::new(&["a"], 1_500);
    scene.cut_off(1..=500, "east");
    scene.cut_off(999..=999, "west");
    scene.run(61);
    assert!(scene.cloud.state.alerts.len() < 500);
    assert!(
        matches!(scene.pages()[..], [only] if only.starts_with("The agent web-999")),
        "{:?}",
        scene.pages()
    );
    scene.run(15);
    assert!(
        matches!(scene.pages()[..], [_, storm] if storm.starts_with("500 of the 500")),
        "{:?}",
        scene.pages()
    );
}

#[test]
fn what_follows_from_a_dead_server_goes_under_it() {
    let mut scene = Scene::new(&["a", "b"], 12);
    scene.cloud.take(&Step::Die("a")).unwrap();
    scene.run(70);
    let [first, larger] = scene.sent("pagerduty")[..] else { panic!("{:?}", scene.pages()) };
    assert!(first.summary.ends_with(". The master changed."), "{first:?}");
    assert!(larger.summary.contains("6 agents went silent too."), "{larger:?}");
    assert!(scene.cloud.state.open_alerts().all(|alert| alert.incident == first.incident_id));
}

#[test]
fn an_agent_that_dies_just_after_its_failover_goes_under_the_dead_server() {
    for (seconds_elsewhere, incidents) in [(1, 1), (20, 2)] {
        let mut scene = Scene::new(&["a", "b"], 2);
        scene.cloud.take(&Step::Die("b")).unwrap();
        let agent = scene.cloud.state.unconnected().next().unwrap().name.to_string();
        scene.cloud.take(&Step::Connect(agent.clone(), "a")).unwrap();
        scene.run(seconds_elsewhere);
        scene.cloud.take(&Step::Disconnect(agent)).unwrap();
        scene.run(70);
        let state = &scene.cloud.state;
        assert_eq!((state.open_alerts().count(), state.incidents.len()), (2, incidents));
    }
}

#[test]
fn servers_that_die_together_are_one_incident_and_a_later_one_is_its_own() {
    let mut scene = Scene::new(&["a", "b", "c", "d"], 3);
    let summaries = |scene: &Scene| {
        BTreeSet::from_iter(scene.cloud.state.incidents.values().map(|it| it.summary.clone()))
    };
    for server in ["b", "c"] {
        scene.cloud.take(&Step::Die(server)).unwrap();
    }
    scene.run(10);
    let [page] = scene.pages()[..] else { panic!("{:?}", scene.pages()) };
    assert!(page.starts_with("The servers b and c went down together at "), "{page}");

    scene.cloud.take(&Step::Die("d")).unwrap();
    scene.cloud.take(&Step::Start("b")).unwrap();
    scene.run(2);
    let left = summaries(&scene);
    let beginnings = Vec::from_iter(left.iter().filter_map(|it| it.split(" at ").next()));
    assert_eq!(beginnings, ["The server c went down", "The server d went down"]);
    let names_b = |it: &String| it.ends_with(" The server b went down too, and has started again.");
    assert_eq!(Vec::from_iter(left.iter().map(names_b)), [true, false], "{left:?}");
}

#[test]
fn a_takeover_long_after_the_loss_of_every_server_is_part_of_that_incident() {
    let (mut scene, outage) = (Scene::new(&["a", "b"], 3), Duration::from_secs(90));
    let (cloud, grounds) = (&mut scene.cloud, Grounds::ProcessGone { held_ago: Some(outage) });
    cloud.now = cloud.now + outage;
    let subject = cloud.state.servers["a"].incarnation;
    let verdict = Verdict { subject, counter: NO_HEARTBEAT, grounds, watched: outage };
    on_server(cloud, "b", |draft| record_verdict(draft, verdict, None, None));
    scene.run(2);
    let state = &scene.cloud.state;
    assert_eq!((state.open_alerts().count(), state.incidents.len()), (2, 1));
}

#[test]
fn the_incident_of_a_dead_master_ends_when_it_is_back_and_the_next_has_its_own() {
    let mut scene = Scene::new(&["a", "b"], 3);
    scene.cloud.take(&Step::Die("a")).unwrap();
    scene.run(5);
    let incident = scene.cloud.state.incidents.values().next().unwrap().clone();
    scene.cloud.take(&Step::Start("a")).unwrap();
    scene.run(5);
    let ended = IncidentRow { resolved_at: Some(scene.cloud.now), ..incident };
    let listed = describe_incident(&scene.cloud.state, ended, scene.cloud.now);
    assert_eq!((listed.open_count, listed.alert_count), (1, 2));
    assert_eq!(scene.said("pagerduty"), ["firing critical", "resolved critical"]);
    assert_eq!(scene.cloud.state.incidents.len(), 0);
    let [earlier] = Vec::from_iter(scene.cloud.state.open_alerts().map(|it| it.id))[..] else {
        panic!("only the change of master is left");
    };

    scene.cloud.take(&Step::Die("b")).unwrap();
    scene.run(5);
    assert_eq!(scene.cloud.state.open_alerts().filter(|it| it.id != earlier).count(), 2);
    let [first, _, next] = scene.sent("pagerduty")[..] else { panic!("{:?}", scene.pages()) };
    assert_ne!(first.incident_id, next.incident_id);
    assert!(scene.cloud.state.open_alerts().all(|alert| alert.incident == next.incident_id));
}

#[test]
fn a_change_of_master_joins_its_cause_though_the_last_one_still_has_an_alert() {
    let mut scene = Scene::new(&["a", "b"], 0);
    scene.cloud.take(&Step::Die("a")).unwrap();
    scene.run(5);
    scene.cloud.take(&Step::Start("a")).unwrap();
    scene.run(120);
    scene.cloud.take(&Step::Die("b")).unwrap();
    scene.run(5);
    let incidents = Vec::from_iter(scene.cloud.state.incidents.values().map(|it| it.alert_count));
    assert_eq!(incidents, [2]);
}

#[test]
fn a_resolved_incident_reads_as_it_did_when_it_was_largest() {
    let mut scene = Scene::new(&["a", "b", "c"], 0);
    for step in [Step::Die("b"), Step::Die("c")] {
        scene.cloud.take(&step).unwrap();
    }
    for server in ["b", "c"] {
        scene.run(10);
        scene.cloud.take(&Step::Start(server)).unwrap();
    }
    scene.run(5);
    assert_eq!(scene.said("pagerduty"), ["firing critical", "resolved critical"]);
    assert!(scene.pages()[1].starts_with("The servers b and c went"), "{:?}", scene.pages());

    let mut scene = Scene::new(&["a"], 3);
    for status in [CheckStatus::Warning, CheckStatus::Critical, CheckStatus::Warning] {
        scene.fail(1, status);
        scene.run(30);
    }
    scene.failing.clear();
    scene.run(5);
    assert_eq!(scene.pages().last(), Some(&"all is critical on web-1: full"));
}

#[test]
fn a_summary_does_not_call_a_server_down_that_is_back() {
    let mut scene = Scene::new(&["a", "b"], 12);
    scene.cloud.take(&Step::Die("a")).unwrap();
    scene.run(70);
    scene.cloud.take(&Step::Start("a")).unwrap();
    scene.run(2);
    let summary = &scene.cloud.state.incidents.values().next().unwrap().summary;
    assert!(
        summary.starts_with("The alert that the server a was down has resolved. 6 of"),
        "{summary}"
    );
}

#[test]
fn it_is_told_again_when_it_is_worse_or_much_larger() {
    let mut scene = Scene::new(&["a"], 30);
    scene.rule("alertmanager", json!({"query": "agent:web-1"}));
    (1..=3).for_each(|agent| scene.fail(agent, CheckStatus::Warning));
    scene.run(4);
    scene.fail(4, CheckStatus::Warning);
    scene.run(4);
    assert_eq!(scene.said("pagerduty"), ["firing warning"]);
    (5..=8).for_each(|agent| scene.fail(agent, CheckStatus::Warning));
    scene.run(15);
    scene.fail(1, CheckStatus::Critical);
    scene.run(15);
    assert_eq!(scene.said("pagerduty"), ["firing warning", "firing warning", "firing critical"]);
    assert_eq!(scene.pages()[1], "all is warning on 8 of the 10 agents with dc=east.");
    assert_eq!(scene.cloud.state.incidents.len(), 1);
    assert_eq!(
        scene.said("alertmanager"),
        ["firing warning", "resolved warning", "firing critical"]
    );
}

#[test]
fn a_late_joiner_is_told_once_though_the_incident_has_not_doubled() {
    let mut scene = Scene::new(&["a"], 30);
    (1..=3).for_each(|agent| scene.fail(agent, CheckStatus::Warning));
    scene.run(4);
    scene.fail(4, CheckStatus::Warning);
    scene.run(33);
    assert_eq!(scene.pages().len(), 2);
    assert!(scene.pages()[1].contains("web-4"), "{:?}", scene.pages());
    scene.run(60);
    assert_eq!(scene.pages().len(), 2);
}

#[test]
fn reminders_come_until_all_is_acknowledged_and_again_when_that_is_taken_back() {
    let mut scene = Scene::new(&["a"], 9);
    scene.rule("slack", json!({"remind_ms": 20_000}));
    (1..=3).for_each(|agent| scene.fail(agent, CheckStatus::Critical));
    scene.run(5);
    scene.handle(json!({"action": "acknowledge", "query": "agent:web-1"}));
    scene.run(20);
    assert_eq!(
        scene.handle(json!({"action": "acknowledge", "query": "", "comment": "mine"})).alert_count,
        2
    );
    scene.run(50);
    assert_eq!(scene.said("slack"), ["firing critical", "reminder critical"]);
    scene.handle(json!({"action": "unacknowledge", "query": ""}));
    scene.run(3);
    assert_eq!(scene.said("slack").len(), 3);
    assert_eq!(
        scene.said("pagerduty"),
        ["firing critical", "acknowledged critical", "firing critical"]
    );
}

#[test]
fn a_silence_says_what_it_covers_and_is_gone_when_it_ends() {
    let mut scene = Scene::new(&["a"], 9);
    let silence = json!({"action": "silence", "query": "dc=east", "duration_ms": 30_000});
    scene.handle(silence.clone());
    scene.fail(1, CheckStatus::Critical);
    scene.run(5);
    let covered =
        preview_handling(&scene.cloud.state, &from_value(silence).unwrap(), scene.cloud.now);
    assert_eq!(covered.unwrap().summary, "It covers 1 open alert and 3 agents.");
    assert!(scene.reason_for_silence("web-1").unwrap().starts_with("The window silence-"));
    assert_eq!(scene.pages(), [""; 0]);

    scene.run(30);
    scene.cloud.answer(apply_windows);
    assert_eq!(list_windows(&scene.cloud.state, scene.cloud.now), []);
    assert_eq!((scene.pages().len(), scene.reason_for_silence("web-1")), (1, None));

    let id = scene.sent("pagerduty")[0].alert_id;
    assert_eq!(scene.handle(json!({"action": "silence", "ids": [id]})).agent_count, 1);
    scene.failing.clear();
    scene.run(5);
    scene.fail(1, CheckStatus::Critical);
    scene.run(20);
    scene.fail(2, CheckStatus::Critical);
    scene.run(5);
    assert_eq!(scene.said("pagerduty")[1], "resolved critical");
    assert_eq!(scene.pages()[2..], ["all is critical on web-2: full"]);
}

#[test]
fn a_silence_of_an_incident_or_of_what_is_acknowledged_covers_a_recurrence() {
    for is_of_incident in [true, false] {
        let mut scene = Scene::new(&["a"], 9);
        (1..=2).for_each(|agent| scene.fail(agent, CheckStatus::Critical));
        scene.run(5);
        scene.handle(json!({"action": "acknowledge", "query": ""}));
        let incident = format!("incident:{}", scene.sent("pagerduty")[0].alert_id);
        let query = if is_of_incident { incident.as_str() } else { "is:acknowledged" };
        assert_eq!(scene.handle(json!({"action": "silence", "query": query})).alert_count, 2);
        scene.failing.clear();
        scene.run(5);
        let before = scene.pages().len();
        scene.fail(1, CheckStatus::Critical);
        scene.run(20);
        scene.fail(9, CheckStatus::Critical);
        scene.run(5);
        assert_eq!(scene.pages()[before..], ["all is critical on web-9: full"], "{query}");
    }
}

#[test]
fn a_silence_keeps_from_pagerduty_nothing_that_stops_its_pages() {
    let mut scene = Scene::new(&["a"], 9);
    scene.rule("slack", json!({}));
    (1..=3).for_each(|agent| scene.fail(agent, CheckStatus::Critical));
    scene.run(5);
    scene.handle(json!({"action": "silence", "query": "dc=east"}));
    scene.run(2);
    assert_eq!(scene.said("pagerduty"), ["firing critical"]);
    scene.handle(json!({"action": "acknowledge", "query": "dc=east"}));
    scene.run(2);
    scene.failing.clear();
    scene.run(5);
    assert_eq!(
        scene.said("pagerduty"),
        ["firing critical", "acknowledged critical", "resolved critical"]
    );
    assert_eq!(scene.said("slack"), ["firing critical"]);

    let state = &scene.cloud.state;
    let silences = Silences::at(state, scene.cloud.now);
    let rows = scene.outbox.iter().filter(|row| row.rule == "pagerduty");
    let held = Vec::from_iter(rows.map(|row| is_held_by_window(state, &silences, row)));
    assert_eq!(held, [true, false, false]);
}

#[test]
fn alertmanager_hears_of_an_end_during_a_silence_and_only_once() {
    let mut scene = Scene::new(&["a"], 9);
    scene.rule("alertmanager", json!({}));
    scene.rule("webhook", json!({}));
    scene.fail(1, CheckStatus::Critical);
    scene.run(5);
    scene.handle(json!({"action": "silence", "query": "dc=east", "duration_ms": 30_000}));
    scene.failing.clear();
    scene.run(2);
    let both = ["firing critical", "resolved critical"];
    assert_eq!(scene.said("alertmanager"), both);
    assert_eq!(scene.said("webhook"), ["firing critical"]);
    let (state, now) = (&scene.cloud.state, scene.cloud.now);
    let end = scene.outbox.iter().rfind(|row| row.rule == "alertmanager").unwrap();
    assert!(!is_held_by_window(state, &Silences::at(state, now), end));

    scene.run(30);
    assert_eq!(scene.said("alertmanager"), both);
    assert_eq!(scene.said("webhook"), both);
}

#[test]
fn a_notification_names_the_destination_that_it_went_to_though_its_rule_has_another_now() {
    let mut scene = Scene::new(&["a"], 3);
    scene.fail(1, CheckStatus::Critical);
    scene.run(5);
    let went_to = |scene: &Scene| {
        describe_notification(&scene.cloud.state, scene.outbox[0].clone(), &admin()).receiver()
    };

    scene.rule("webhook", json!({}));
    let (pagerduty, elsewhere) = ("pagerduty", json!({"destination": "webhook"}));
    scene.cloud.answer(|draft| {
        put_rule(draft, &admin(), &name(pagerduty), from_value(elsewhere.clone()).unwrap(), false)
    });
    assert_eq!(went_to(&scene), pagerduty);

    scene.cloud.answer(|draft| delete_destination(draft, &admin(), &name(pagerduty)));
    assert_eq!(went_to(&scene), "(deleted)");
}

#[test]
fn an_alert_that_no_rule_matches_says_so() {
    let mut scene = Scene::new(&["a"], 3);
    scene.rule("pagerduty", json!({"query": "dc=west"}));
    scene.fail(1, CheckStatus::Critical);
    scene.run(5);
    assert_eq!(scene.reason_for_silence("web-1").as_deref(), Some("No rule matches it."));
}

#[test]
fn an_alert_of_an_earlier_release_gets_an_incident_and_is_not_told_twice() {
    let mut scene = Scene::new(&["a"], 3);
    scene.rule("pagerduty", json!({"query": "dc=west"}));
    scene.rule("slack", json!({}));
    scene.fail(1, CheckStatus::Critical);
    let before = Arc::clone(&scene.cloud.state);
    scene.run(5);
    let state = &scene.cloud.state;
    let old = AlertRow {
        incident: None,
        told: Vec::new(),
        ..state.open_alerts().next().unwrap().clone()
    };
    let commits = vec![(state.cloud.revision, vec![Change::from(old.clone())])];
    scene.cloud.state = before.after(Delta { cloud: state.cloud, whole: false, commits });

    scene.run(5);
    assert_eq!(scene.cloud.state.alerts[&old.id].incident, Some(old.id));
    scene.failing.clear();
    scene.run(2);
    assert_eq!(scene.said("slack"), ["firing critical", "resolved critical"]);
}

#[test]
fn a_check_is_down_only_while_its_alert_is_critical() {
    let mut scene = Scene::new(&["a"], 3);
    let from = scene.cloud.now;
    for status in [CheckStatus::Warning, CheckStatus::Critical, CheckStatus::Warning] {
        scene.fail(1, status);
        scene.run(30);
    }
    let Scene { cloud, severity_changes, .. } = scene;
    let alerts = Vec::from_iter(cloud.state.open_alerts().cloned());
    let records = Records { alerts, severity_changes, ..Records::default() };
    let survey = Survey::new(&cloud.state, &records, from..cloud.now);
    let rows = survey.rows(AvailabilityBy::Check, &survey.agents("", cloud.now).unwrap());
    assert_eq!(rows.iter().find(|it| it.name == "all").unwrap().down_ms, 30_000);
}

#[test]
fn monitors_of_one_host_that_fail_together_are_one_incident() {
    let mut scene = Scene::new(&["a"], 3);
    let monitors = [
        ("shop", "http", "https://shop.example/"),
        ("cart", "http", "https://shop.example/cart"),
        ("ssh", "tcp", "shop.example:22"),
        ("wiki", "http", "https://wiki.example/"),
    ];
    for (monitor, kind, target) in monitors {
        let spec =
            json!({"kind": kind, "target": target, "interval_ms": 1_000, "runs_on": "cloud"});
        scene.cloud.answer(|draft| {
            roost_state::checks::put_check(
                draft,
                &name(monitor),
                from_value(spec.clone()).unwrap(),
                false,
            )
        });
    }
    let epochs =
        Vec::from_iter(scene.cloud.state.monitors.values().map(|it| (it.check_id, it.epoch)));
    let status = CheckStatus::Critical;
    let seen = Observation { status, output: "refused".to_owned(), metrics: Vec::new() };
    for epoch in epochs {
        scene.cloud.answer(|draft| {
            let trend = Trend { failures: 3, worst: status, flapping: false };
            roost_state::monitors::announce(draft, epoch, &seen, trend)
        });
    }
    scene.run(5);
    let mut pages = scene.pages();
    pages.sort();
    assert_eq!(
        pages,
        [
            "3 monitors of shop.example are failing: cart, shop and ssh.",
            "wiki is critical: refused"
        ]
    );
}
