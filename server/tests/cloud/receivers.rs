//! Whatever a receiver was told is also ended, at that same receiver.

use std::time::Duration;

use roost_model::{DeliveryState, Notification};
use roost_testkit::{Cloud, Receiver, Server, eventually};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_receiver_that_is_replaced_or_deleted_in_mid_incident_hears_the_end,
    a_refused_firing_goes_to_the_corrected_url_and_before_its_end,
}

test_on! { [sqlite]: retry_after_is_honoured, a_viewer_causes_no_traffic_and_changes_no_routing }

const WHOLE: [&str; 2] = ["firing critical", "resolved critical"];

async fn until_logged(server: &Server, state: DeliveryState, count: usize) {
    let has =
        |log: &Vec<Notification>| log.iter().filter(|it| it.delivery == state).count() == count;
    eventually(&format!("{count} are {state}"), || server.api.all("notifications"), has).await;
}

async fn a_receiver_that_is_replaced_or_deleted_in_mid_incident_hears_the_end(cloud: Cloud) {
    let server = cloud.server("a").await;
    let (target, first) = watch_shop(&server).await;
    let (second, third) = (Receiver::start().await, Receiver::start().await);
    target.answer_with(503);
    until_delivered(&server, 1).await;

    put(&server, "destinations/d", json!({"kind": "webhook", "url": second.port.url()})).await;
    put(&server, "rules/hook", json!({"destination": "d", "query": "check:shop"})).await;
    until_delivered(&server, 2).await;
    put(&server, "destinations/d", json!({"kind": "webhook", "url": third.port.url()})).await;
    until_delivered(&server, 3).await;
    server.api.delete("rules/hook").await.unwrap();
    server.api.delete("destinations/d").await.unwrap();

    target.answer_with(200);
    until_delivered(&server, 6).await;
    assert_eq!([&first, &second, &third].map(states), [WHOLE; 3]);
}

async fn a_refused_firing_goes_to_the_corrected_url_and_before_its_end(cloud: Cloud) {
    let server = cloud.server("a").await;
    let (target, mistyped) = watch_shop(&server).await;
    let (corrected, repaired) = (Receiver::start().await, Receiver::start().await);
    put(&server, "rules/other", json!({"webhook": repaired.port.url(), "query": "check:shop"}))
        .await;
    mistyped.status.send_replace(Some(404));
    repaired.status.send_replace(Some(404));
    target.answer_with(503);
    until_logged(&server, DeliveryState::Failed, 2).await;

    put(&server, "rules/hook", json!({"webhook": corrected.port.url(), "query": "check:shop"}))
        .await;
    until_told(&corrected, 1).await;
    repaired.status.send_replace(Some(200));
    target.answer_with(200);

    let is_ended = |receiver: &Receiver| states(receiver).contains(&WHOLE[1].to_owned());
    roost_testkit::until(
        "both hear the end",
        || is_ended(&corrected) && is_ended(&repaired),
        |it| *it,
    )
    .await;
    until_logged(&server, DeliveryState::Cancelled, 2).await;
    let of_check = |receiver| {
        let notices = notices(receiver).into_iter().filter(|it| it.subject.check.is_some());
        Vec::from_iter(notices.map(|it| it.state.as_str()))
    };
    assert_eq!(of_check(&corrected), ["firing", "resolved"]);
    assert_eq!(of_check(&repaired)[3..], ["firing", "resolved"]);
    assert_eq!(of_check(&mistyped), ["firing"; 3]);
}

async fn retry_after_is_honoured(cloud: Cloud) {
    let server = cloud.server("a").await;
    let (target, receiver) = watch_shop(&server).await;
    receiver.status.send_replace(Some(429));
    target.answer_with(503);

    until_told(&receiver, 2).await;
    let calls = receiver.calls();
    assert!(calls[1].at - calls[0].at >= Duration::from_secs(Receiver::RETRY_AFTER));
}

async fn a_viewer_causes_no_traffic_and_changes_no_routing(cloud: Cloud) {
    let (server, receiver) = (cloud.server("a").await, Receiver::start().await);
    let (viewer, operator) =
        (signed_in(&server, "vi", "viewer").await, signed_in(&server, "op", "operator").await);
    let spec = json!({"kind": "webhook", "url": receiver.port.url()});
    call(&viewer, "PUT destinations/mine", spec.clone()).await.unwrap();
    assert_refused(call(&viewer, "POST destinations/mine/test", json!({})).await, 403, "operator");
    assert_eq!(receiver.calls().len(), 0);

    put(&server, "rules/r", json!({"destination": "mine"})).await;
    assert_refused(call(&viewer, "PUT destinations/mine", spec.clone()).await, 403, "operator");
    let renaming = json!({"kind": "destination", "name": "mine", "to": "ours"});
    assert_refused(call(&viewer, "POST renames", renaming).await, 404, "that you may rename");
    call(&operator, "PUT destinations/mine", spec).await.unwrap();
}
