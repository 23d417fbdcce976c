//! A broken agent spoils nothing for the others, whose links and results share its commits.

use futures::{SinkExt, StreamExt};
use roost_fuzz::{agent_frames, draw, mutated_json};
use roost_link::{Frame, ServerFrame};
use roost_model::CheckSpec;
use roost_testkit::{Cloud, Server, eventually};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]: fuzzed_frames_fail_no_commit_and_no_page }

/// Says these frames on a new link, and then a sound delivery. Returns whether that was acknowledged.
async fn converse(server: &Server, frames: &[&Value]) -> bool {
    let url = format!("ws://{}{}", server.port.address(), roost_link::PATH);
    let (mut link, _) = tokio_tungstenite::connect_async(url).await.unwrap();
    let last = json!({"type": "delivery", "number": 7080, "latest": [], "results": [],
        "streams": [{"id": 7080, "first": 1, "last": 0, "oldest": 1}]});
    for frame in frames.iter().copied().chain([&last]) {
        let _it_may_have_hung_up = link.send(frame.to_string().into()).await;
        // A later delivery would take the place of one that is still waiting.
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    let mut beats = 0;
    while let Some(Ok(message)) = link.next().await
        && !message.is_close()
    {
        match ServerFrame::decode(message.to_text().unwrap()).unwrap() {
            ServerFrame::Receipt(receipt) if receipt.number == 7080 => return true,
            ServerFrame::Beat { .. } => beats += 1,
            _ => {}
        }
        assert!(beats < 30, "an open link gets no receipt after {frames:?}");
    }
    false
}

async fn fuzzed_frames_fail_no_commit_and_no_page(cloud: Cloud) {
    let a = cloud.server("a").await;
    let spec = CheckSpec { target: a.port.url(), interval_ms: 60_000, ..CheckSpec::default() };
    a.api.put_check("web", &spec).await.unwrap();
    let mut later = agent_frames();
    let (mut enrol, mut hello) = (later.remove(0), later.remove(0));
    enrol["token"] = json!(cloud.agent_token().await);
    hello["cloud"] = json!(a.api.status().await.unwrap().cloud);

    let (firsts, mut heard) = (mutated_json(vec![enrol.clone(), hello.clone()]), 0);
    for (round, (mut first, frame)) in
        draw(150, (firsts, mutated_json(later))).into_iter().enumerate()
    {
        // Each round has an agent of its own, so that no earlier link stands in the way of this one.
        let name = format!("odd-{round}");
        for sample in [&mut enrol, &mut hello, &mut first] {
            if let Some(agent) = sample.get_mut("agent") {
                *agent = json!(name);
            }
        }
        converse(&a, &[if first["type"] == "enrol" { &first } else { &enrol }]).await;
        let opening = if first["type"] == "enrol" { &hello } else { &first };
        if converse(&a, &[opening, &frame]).await {
            heard += 1;
            eventually("its link is on record", || a.api.agent(&name), |a| a.address.is_some())
                .await;
            for page in ["results", "ledger"] {
                let read = a.api.get::<Value>(&format!("agents/{name}/{page}")).await;
                assert!(read.is_ok(), "{read:?} after {frame}");
            }
        }
    }
    assert!(heard >= 30, "only {heard} rounds got past the door");
    for page in ["overview", "agents", "moves", "checks/web", "alerts", "topology"] {
        a.api.get::<Value>(page).await.unwrap();
    }
    let log = a.process.log();
    assert!(!log.contains("panicked") && !log.contains("cannot "), "{log}");
    assert_nobody_was_deposed(&a).await;
}
