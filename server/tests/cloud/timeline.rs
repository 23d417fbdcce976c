//! The timeline tells what happened in one list, through the API and through `roost history`.

use std::time::Duration;

use roost_model::{Mode, TimelineBands, TimelineEntry};
use roost_testkit::{Cloud, Receiver, Server, Truth, eventually};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]: a_failover_is_told_with_its_moves_alerts_and_notifications }
test_on! { [sqlite, postgres]: entries_have_their_true_cause_time_and_group }
test_on! { [sqlite, postgres]: a_window_that_ran_without_a_master_is_told }
test_on! { [sqlite, postgres]: a_long_time_without_a_server_is_told_where_it_began }
test_on! { [sqlite]: two_drains_in_a_row_are_two_entries }
test_on! { [sqlite]: history_takes_times_as_people_type_them }

async fn entries(server: &Server, query: &str) -> Result<Vec<TimelineEntry>, roost_client::Error> {
    server.api.all(&format!("timeline?{}", query.replace(' ', "+"))).await
}

async fn a_failover_is_told_with_its_moves_alerts_and_notifications(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a", "b --group west"]).await;
    let (_agents, receiver) =
        (cloud.swarm("web --label app.tier=Front", 6, &a).await, Receiver::start().await);
    a.sees_agents_home(6).await;
    put(&a, "rules/hook", json!({"webhook": receiver.port.url(), "query": "kind:server_down"}))
        .await;
    put(
        &a,
        "windows/quiet",
        json!({"reason": "new disks", "query": "check:disk", "duration_ms": 600_000}),
    )
    .await;
    b.process.kill();
    a.sees_agents_on(6, "a").await;
    until_delivered(&a, 1).await;
    eventually("the window begins", || entries(&a, "q=type:window"), |it| it.len() == 1).await;
    a.api.delete("windows/quiet").await.unwrap();
    eventually("the window ends", || entries(&a, "q=type:window"), |it| it.len() == 2).await;

    let all = entries(&a, "").await.unwrap();
    assert!(all.is_sorted_by(|later, earlier| later.at >= earlier.at));
    let story = Vec::from_iter(all.iter().map(|it| &*it.summary)).join("\n");
    for sentence in [
        "b is down.",
        "3 agents failed over from b to a.",
        "An alert opened: The server b went down at",
        "The rule hook delivered 1 notification.",
        "The maintenance window quiet ended.",
    ] {
        assert_has(&story, sentence);
    }
    let burst = all.iter().find(|it| it.summary.contains("failed over")).unwrap();
    let (from, to, parts) = (burst.at, burst.until, burst.parts.as_ref().unwrap());
    let moves = entries(&a, &format!("each=true&from={from}&to={to}&q={parts}")).await.unwrap();
    assert_eq!((burst.count, moves.len()), (3, 3));

    let agent = moves[0].summary.split(' ').next().unwrap();
    for (search, found) in [
        (&*format!("agent:{agent} cause:failover"), &[("moved", 1)][..]),
        ("cause:failover app.tier%3Dfr*", &[("moved", 3)]),
        ("cause:failover -app.tier%3Dfront", &[]),
        ("cause:server_down group:west -rule:hook", &[("alert_opened", 1)]),
        ("kind:server_down group:west", &[("server_down", 1)]),
        ("type:notification server:b cause:delivered", &[("notified", 1)]),
        ("quiet -type:event", &[("window_ended", 1), ("window_began", 1)]),
        ("type:move from:nobody", &[]),
    ] {
        let entries = entries(&a, &format!("q={search}")).await.unwrap();
        assert_eq!(
            Vec::from_iter(entries.iter().map(|it| (&*it.kind, it.count))),
            found,
            "{search}"
        );
    }

    let bands: TimelineBands = a.api.get("timeline/bands").await.unwrap();
    let modes = Vec::from_iter(bands.servers[1].periods.iter().map(|it| it.mode));
    assert_eq!(
        (modes, bands.terms.len(), bands.windows.len()),
        (vec![Mode::Normal, Mode::Down], 1, 1)
    );
    let failover = bands.markers.iter().find(|it| it.failover.is_some()).unwrap();
    assert_eq!(failover.server.as_ref().unwrap().as_str(), "b");
    assert!(bands.markers.iter().any(|it| it.actor == "admin" && it.summary.contains("quiet")));
    let of_group: TimelineBands = a.api.get("timeline/bands?q=group:west").await.unwrap();
    assert_eq!(of_group.servers.len(), 1);

    for (query, cause) in [
        ("to=2d+ago", "The record reaches from"),
        ("from=in+2h", "in the future"),
        (&format!("from={}&to={from}", bands.to), "before it begins"),
        ("from=3", "ambiguous"),
        ("q=type:mvoe", "Did you mean move?"),
    ] {
        assert_refused(a.api.get::<Value>(&format!("timeline?{query}")).await, 400, cause);
    }
}

async fn entries_have_their_true_cause_time_and_group(cloud: Cloud) {
    let a = cloud.server("a --group east").await;
    let _agents = cloud.swarm("web", 1, &a).await;
    let agent = a.sees_agents_home(1).await.remove(0).name;
    call(&a.api, "POST groups/east/members", json!({"agents": [&agent]})).await.unwrap();
    let labels = json!({"labels": {"rack": "4"}});
    call(&a.api, &format!("PATCH agents/{agent}"), labels).await.unwrap();
    let records = "INSERT INTO moves (rev, agent, at, from_server, from_stint, to_server, cause, gap_ms, choice) \
        VALUES (1, 'old-1', (SELECT MAX(at) FROM events), 'b', 1, 'a', 'started', 0, 1), \
        (1, 'old-2', (SELECT MAX(at) FROM events), 'c', 2, 'a', 'started', 0, 1), \
        (1, 'old-3', (SELECT MAX(at) FROM events), 'a', 1, 'a', 'failover', 0, 1); \
        INSERT INTO notifications (rev, place, lane, rule, notice, delivery, queued_at, attempts, attempted_at) \
        SELECT 1, 0, '', 'late', '{}', 'delivered', MAX(at) - 3600000, 9, MAX(at) FROM events \
        UNION ALL SELECT 1, 1, '', 'again', '{\"reminder\": true}', 'delivered', MAX(at), 1, MAX(at) FROM events \
        UNION ALL SELECT 1, 2, '', 'taken', '{\"incident\": {\"acknowledged\": true}}', 'delivered', MAX(at), 1, MAX(at) FROM events";
    cloud.database.session().await.run(records).await;

    for (search, summary) in [
        ("agent:old-* cause:started", "2 agents started, and connected to a."),
        ("agent:old-3", "old-3 reconnected to a."),
        ("rule:late", "The rule late delivered 1 notification."),
        ("rule:again", "The rule again delivered a reminder."),
        ("rule:taken", "The rule taken delivered an acknowledgement."),
        ("kind:agents_edited group:east", agent.as_str()),
    ] {
        let found = entries(&a, &format!("from=10m&q={search}")).await.unwrap();
        assert_eq!(found.len(), 1, "{search}: {found:?}");
        assert_has(&found[0].summary, summary);
    }
}

async fn a_long_time_without_a_server_is_told_where_it_began(cloud: Cloud) {
    let a = cloud.server("a").await;
    let lost_at = a.api.status().await.unwrap().now;
    let arrival = |agent: &str, gap_ms: i64| {
        format!("(1, '{agent}', {}, 'b', 'a', 'started', {gap_ms}, 1)", lost_at.millis() + gap_ms)
    };
    let moves = [arrival("db-1", 116_000), arrival("db-2", 87_000), arrival("web", 4_999)];
    let columns = "rev, agent, at, from_server, to_server, cause, gap_ms, choice";
    let records = format!("INSERT INTO moves ({columns}) VALUES {}", moves.join(", "));
    cloud.database.session().await.run(records.leak()).await;

    let [burst] = &entries(&a, "q=type:move").await.unwrap()[..] else { panic!("one entry") };
    assert_eq!((burst.at, &*burst.summary), (lost_at, "2 agents lost their links."));
    assert_eq!(burst.detail.as_deref(), Some("The longest time without a server was 116 s."));
    let search = format!("each=true&q={} agent:db-2", burst.parts.as_ref().unwrap());
    assert_eq!(entries(&a, &search).await.unwrap()[0].summary, "db-2 lost its link to b.");

    let mut agent = cloud.agent("gone", &a).await;
    a.sees_agents_home(1).await;
    agent.kill();
    let lost = || entries(&a, "q=kind:link_lost agent:gone");
    let lasting = eventually("it is told while it lasts", lost, |it| it.len() == 1).await.remove(0);
    assert_eq!(lasting.summary, "gone lost its link to a.");
    assert_eq!(lasting.detail.as_deref(), Some("It still has no server."));
}

async fn two_drains_in_a_row_are_two_entries(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let before = a.api.status().await.unwrap().now.millis() - 1;
    call(&a.api, "POST servers/b/drain", json!({})).await.unwrap();
    let began = a.api.events("kind:drain_started").await.unwrap()[0].at.millis();
    // Entries are counted in slots of 5 s, and the second move is in the next one.
    let after = (began / 5_000 + 1) * 5_000;
    let records = format!(
        "INSERT INTO moves (rev, agent, at, from_server, to_server, cause, gap_ms, choice) \
         VALUES (1, 'web', {before}, 'b', 'a', 'drain', 0, 2), (2, 'web', {after}, 'b', 'a', 'drain', 0, 2)"
    );
    cloud.database.session().await.run(records.leak()).await;

    let moves = || entries(&a, "q=cause:drain");
    let found =
        eventually("both are past", moves, |it| it.iter().map(|it| it.count).sum::<usize>() == 2);
    let told = Vec::from_iter(found.await.into_iter().map(|it| it.summary));
    assert_eq!(told, ["web moved from b to a in a drain."; 2]);
}

async fn a_window_that_ran_without_a_master_is_told(cloud: Cloud) {
    let mut a = cloud.server("a").await;
    let from = Truth::now() + Duration::from_secs(3);
    let to = from + Duration::from_secs(1);
    let window =
        json!({"reason": "disks", "query": "env=prod", "start": from, "duration_ms": 1_000});
    put(&a, "windows/disks", window).await;
    a.process.kill();
    tokio::time::sleep(to.since(Truth::now())).await;
    a.restart().await;

    let told = eventually("it is told", || entries(&a, "q=type:window"), |it| it.len() == 2).await;
    let told = Vec::from_iter(told.iter().map(|it| (&*it.kind, it.at)));
    assert_eq!(told, [("window_ended", to), ("window_began", from)]);
}

async fn history_takes_times_as_people_type_them(cloud: Cloud) {
    let a = cloud.server("a").await;
    let token = cloud.token("viewer").await;
    let history = |flags: &str| {
        cloud.sandbox.run(&format!(
            "history --server {} --token {} {flags}",
            a.port.url(),
            token.expose()
        ))
    };
    let printed = history("--from 2h --zone Asia/Tokyo server:a").succeeds().await;
    assert_has(printed.lines().next().unwrap(), "+09:00  server_joined ");

    let clock = &a.api.status().await.unwrap().now.time_of_day()[.."03:12".len()];
    assert_has(&history(&format!("--at {clock}Z --csv")).succeeds().await, "a created the cloud.");
    history("--from 03/04/2027").fails_with("is ambiguous").await;
}
