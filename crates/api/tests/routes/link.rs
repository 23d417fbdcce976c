//! What an agent costs a server while it waits for its welcome.

use std::net::Ipv4Addr;

use roost_link::AgentFrame;

use crate::server::Server;

/// A whole fleet can be waiting at once, and an allocator seldom gives such a peak back.
#[tokio::test(flavor = "multi_thread")]
async fn a_greeting_is_small() {
    let server = Server::start().await;
    let size = size_of_val(&server.cloud.links.greet(AgentFrame::Beat, Ipv4Addr::LOCALHOST.into()));
    assert!(size < 3 * 1024, "its future has {size} bytes");
}
