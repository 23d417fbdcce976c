//! The requests that a site refuses.

use std::time::Duration;

use futures::StreamExt;
use roost_federation::{Ask, Key, Request, Signed, User, subjects};
use roost_model::{
    AnswerStep, Audience, CommandSummary, Instruction, NewCommand, Role, TrustedCaller,
};
use roost_testkit::{Cloud, NatsNode, eventually};
use serde_json::json;
use tokio::time::timeout;

use super::{Desk, Site};
use crate::commands::roundup;
use crate::support::*;

test_on! { [sqlite, postgres]:
    a_replayed_expired_altered_or_redirected_request_is_refused,
    each_site_chooses_its_callers_and_their_roles,
}

test_on! { [sqlite]:
    a_site_that_knows_its_network_takes_no_other_ones_request,
}

fn ping(key: &Key, network: &str) -> Request {
    let (instruction, to) = (Instruction::Ping, Audience::All);
    let command = NewCommand { id: None, instruction, to, timeout_ms: None };
    let ask = Ask::Command { command, batch: 0, batches: 1 };
    Request::new(key.public(), network.parse().unwrap(), None, ask)
}

/// Publishes a request for london, and gives the refusal, or `None` once it has been carried out.
async fn refusal(nats: &async_nats::Client, reply_to: &str, signed: &Signed) -> Option<String> {
    let mut answer = nats.subscribe(reply_to.to_owned()).await.unwrap();
    let payload = serde_json::to_vec(signed).unwrap().into();
    nats.publish_with_reply("roost.request.london", reply_to.to_owned(), payload).await.unwrap();
    loop {
        let message = timeout(Duration::from_mins(1), answer.next()).await.unwrap().unwrap();
        match serde_json::from_slice(&message.payload).unwrap() {
            AnswerStep::Done => return None,
            AnswerStep::Refused(why) => return Some(why),
            _ => {}
        }
    }
}

async fn a_replayed_expired_altered_or_redirected_request_is_refused(cloud: Cloud) {
    let (node, desk) = (NatsNode::start(&[]).await, Desk::new().await);
    let site = Site::start(cloud, "london", 1, &desk).await;
    let broker = site.reachable_broker(0, &node).await;
    let (nats, key) = (node.client().await, Key::read(&desk.sandbox.path("caller.key")).unwrap());
    let is_refused = async |reply_to: &str, signed: Signed, cause: &str| {
        let why = refusal(&nats, reply_to, &signed).await;
        assert!(why.as_ref().is_some_and(|why| why.contains(cause)), "{why:?} lacks {cause:?}");
    };

    let good = ping(&key, "london");
    let signed = good.sign(&key).unwrap();
    assert_eq!(refusal(&nats, &good.reply_to, &signed).await, None);
    is_refused(&good.reply_to, signed.clone(), "a replay").await;
    // Nor does it help to have a token, and to go to a server that has not seen the request.
    let relayed =
        json!({"broker": "b", "network": "london", "reply_to": good.reply_to, "signed": signed});
    let at_another = call(&site.servers[1].api, "POST federation/relay", relayed).await;
    assert_refused(at_another, 403, "a replay");

    let (hour, foreign) = (Duration::from_hours(1), subjects::reply(key.public(), good.nonce));
    let fresh = || ping(&key, "london");
    let viewer = User { name: "vera".parse().unwrap(), role: Role::Viewer };
    for (request, cause) in [
        (Request { expires_at: good.expires_at - hour, ..fresh() }, "expired"),
        (Request { expires_at: good.expires_at + hour, ..fresh() }, "expires only in"),
        (Request { reply_to: foreign.clone(), ..fresh() }, "a reply subject that is not its own"),
        (ping(&key, "tokyo"), "is for tokyo, and this is london"),
        (Request { user: Some(viewer), ..fresh() }, "yours is viewer"),
    ] {
        is_refused(&request.reply_to, request.sign(&key).unwrap(), cause).await;
    }
    is_refused(&foreign, fresh().sign(&key).unwrap(), "a reply subject that is not its own").await;

    let altered = fresh();
    let mut signed = altered.sign(&key).unwrap();
    signed.request = signed.request.replace("ping", "failover-reset");
    is_refused(&altered.reply_to, signed, "signature does not match").await;

    // A broker publishes nothing outside Roost's own reply subjects, not even a refusal.
    let payload = serde_json::to_vec(&fresh().sign(&key).unwrap()).unwrap().into();
    nats.publish_with_reply("roost.request.london", "orders.new", payload).await.unwrap();
    eventually("it is dropped", || broker.metric("requests_total", "dropped"), |n| *n == 1).await;

    assert_eq!(broker.metric("requests_total", "refused").await.unwrap(), 8);
    assert_eq!(site.servers[1].api.all::<CommandSummary>("commands").await.unwrap().len(), 1);
}

async fn each_site_chooses_its_callers_and_their_roles(cloud: Cloud) {
    let (nats, desk, stranger) = (NatsNode::start(&[]).await, Desk::new().await, Desk::new().await);
    let site = Site::start(cloud, "london", 1, &desk).await;
    let _broker = site.reachable_broker(0, &nats).await;
    let ping = || stranger.run(&nats, "ping --networks london");
    let [_, admin] = &site.servers;

    ping().fails_with("does not trust the key").await;
    admin.trust("guest", &stranger.public_key, Role::Viewer).await;
    ping().fails_with("takes the operator role").await;
    admin.trust("guest", &stranger.public_key, Role::Operator).await;
    roundup(ping(), 0).await;
    assert_eq!(admin.api.all::<CommandSummary>("commands").await.unwrap()[0].by, "guest");
    admin.api.delete("callers/guest").await.unwrap();
    ping().fails_with("does not trust the key").await;

    let (key, private) = (&stranger.public_key, stranger.sandbox.read("caller.key"));
    for (body, status, cause) in [
        (json!({"public_key": desk.public_key, "role": "viewer"}), 409, "already trusted, as hq"),
        (json!({"public_key": key, "role": "agent"}), 400, "viewer, operator or admin"),
        (json!({"public_key": key, "role": "peer"}), 400, "viewer, operator or admin"),
        (json!({"public_key": private, "role": "viewer"}), 400, "64 hexadecimal digits"),
    ] {
        let problem =
            assert_refused(call(&admin.api, "PUT callers/new", body).await, status, cause);
        assert!(!problem.detail.contains(private.trim()));
    }
    let operator = admin.api_for(&site.cloud.token("operator").await);
    let trust = json!({"public_key": key, "role": "admin"});
    assert_refused(call(&operator, "PUT callers/new", trust).await, 403, "admin role");
    let callers: Vec<TrustedCaller> = admin.api.all("callers").await.unwrap();
    assert_eq!(callers.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["hq"]);
}

async fn a_site_that_knows_its_network_takes_no_other_ones_request(cloud: Cloud) {
    let (nats, desk) = (NatsNode::start(&[]).await, Desk::new().await);
    let server = cloud.server("a --network london").await;
    server.trust("hq", &desk.public_key, Role::Operator).await;
    let _mislabelled =
        cloud.broker("b", &format!("--network tokyo --nats {}", nats.url()), &server).await;
    nats.reaches("tokyo", 1).await;

    desk.run(&nats, "ping --networks tokyo").fails_with("is for tokyo, and this is london").await;
}
