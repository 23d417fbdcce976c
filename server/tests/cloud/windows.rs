//! A window silences exactly what its search lists, for exactly the time that was given.

use std::time::Duration;

use roost_model::{Alert, AlertKind, DeliveryState, Mode, Notification};
use roost_testkit::{Cloud, Receiver, eventually, throughout};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]: a_retry_waits_out_a_window_and_is_dropped_if_its_alert_is_over }

test_on! { [sqlite]:
    a_query_silences_a_server_s_alerts,
    extending_a_server_s_window_extends_its_maintenance,
}

async fn a_query_silences_a_server_s_alerts(cloud: Cloud) {
    let ([one, mut two], receiver) = (cloud.servers(["one", "two"]).await, Receiver::start().await);
    put(&one, "rules/all", json!({"webhook": receiver.port.url()})).await;
    put(&one, "windows/w", json!({"reason": "r", "query": "server:two", "duration_ms": 3_600_000}))
        .await;

    two.process.kill();
    until_open(&one, &[AlertKind::ServerDown]).await;
    let listed = |query| one.api.all::<Alert>(query);
    assert_eq!(
        listed("alerts?q=server:two").await.unwrap(),
        listed("alerts?q=is:silenced").await.unwrap()
    );
    assert_eq!(one.api.all::<Notification>("notifications").await.unwrap(), []);
}

async fn a_retry_waits_out_a_window_and_is_dropped_if_its_alert_is_over(cloud: Cloud) {
    let server = cloud.server("a").await;
    let (target, receiver) = watch_shop(&server).await;
    receiver.status.send_replace(Some(429));
    target.answer_with(503);
    until_told(&receiver, 1).await;

    put(
        &server,
        "windows/w",
        json!({"reason": "r", "query": "check:shop", "duration_ms": 3_600_000}),
    )
    .await;
    receiver.status.send_replace(Some(200));
    let (calls, past_the_retry) =
        (async || Ok::<_, ()>(receiver.calls().len()), Receiver::RETRY_AFTER + 1);
    throughout(Duration::from_secs(past_the_retry), "nothing is sent", calls, |calls| *calls == 1)
        .await;

    target.answer_with(200);
    let is_over = |all: &Vec<Alert>| all[0].resolved_at.is_some();
    eventually("it is over", || server.api.all("alerts?q=check:shop"), is_over).await;
    server.api.delete("windows/w").await.unwrap();
    let are_cancelled = |log: &Vec<Notification>| {
        log.len() == 2 && log.iter().all(|it| it.delivery == DeliveryState::Cancelled)
    };
    eventually("neither is sent", || server.api.all("notifications"), are_cancelled).await;
    assert_eq!(receiver.calls().len(), 1);
}

async fn extending_a_server_s_window_extends_its_maintenance(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let start = a.api.status().await.unwrap().now;
    let window = |hours: u64| json!({"reason": "r", "server": "b", "start": start, "duration_ms": hours * 3_600_000});
    put(&a, "windows/w", window(1)).await;
    a.sees("b", Mode::Maintenance).await;

    put(&a, "windows/w", window(2)).await;
    let end = Some(start + Duration::from_hours(2));
    eventually(
        "it ends later",
        || a.api.server("b"),
        |b| b.maintenance.as_ref().map(|it| it.expected_end) == end,
    )
    .await;
}
