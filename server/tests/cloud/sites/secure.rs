//! Sites that replicate over TLS.

use roost_model::{Peer, PeerLink};
use roost_testkit::{Cloud, Port, eventually};
use serde_json::json;

use super::Site;
use crate::support::*;

test_on! { [sqlite]: a_peer_is_pulled_over_tls_through_any_of_its_servers_and_no_stranger }

async fn a_peer_is_pulled_over_tls_through_any_of_its_servers_and_no_stranger(cloud: Cloud) {
    let (london, secure) = (Site::start("london", cloud).await, [Port::reserve(), Port::reserve()]);
    let [first, second] = secure.each_ref().map(|port| format!("https://{}", port.address()));
    let far = sqlite().await;
    let mut a = far.server(&format!("a --site tokyo --secure-port {}", secure[0])).await;
    let server = far.server(&format!("b --secure-port {}", secure[1])).await;
    a.sees("b", roost_model::Mode::Normal).await;
    let tokyo = Site { server, cloud: far };
    let peer = || london.server.api.peer("tokyo");

    // A token names the authority of its own cloud, so no other cloud's server is shown it.
    let foreign = london.cloud.token("peer").await;
    london.call("PUT peers/tokyo", json!({"url": first, "token": foreign})).await;
    let refusal = eventually("the pull fails", peer, |it| it.last_error.is_some()).await;
    assert_has(&refusal.last_error.unwrap().detail, "unknown authority");

    let token = tokyo.cloud.token("peer").await;
    london.call("PUT peers/tokyo", json!({"url": first, "token": token})).await;
    tokyo.save_search("before", "").await;
    london.lists("searches", &["before"]).await;

    a.process.kill();
    tokyo.save_search("since", "").await;
    london.lists("searches", &["before", "since"]).await;
    let is_secure = |it: &Peer| it.link == PeerLink::Up && it.through.as_ref() == Some(&second);
    eventually("the other server is pulled over TLS", peer, is_secure).await;
    assert!(!london.server.process.log().contains(&token.expose()[..30]));
}
