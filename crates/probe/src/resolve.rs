//! Looks a name up with the system's resolver, as curl does. A slow lookup holds up no other.
//!
//! A resolver in Rust would skip NSS and so disagree with curl, which is why each lookup takes a thread.

use std::net::{SocketAddr, ToSocketAddrs};

use crate::blocking::Calls;

static LOOKUPS: Calls<String, Vec<SocketAddr>> = Calls::of(|authority| {
    authority.to_socket_addrs().map(Vec::from_iter).map_err(|error| error.to_string())
});

/// The addresses of a `host:port`, in the order in which to try them.
pub async fn addresses(authority: &str) -> Result<Vec<SocketAddr>, String> {
    if let Ok(address) = authority.parse() {
        return Ok(vec![address]);
    }
    LOOKUPS.start_or_join(authority.to_owned()).outcome().await.map_err(|cause| {
        let cause = cause.trim_start_matches("failed to lookup address information: ");
        format!("cannot resolve {authority}: {cause}")
    })
}
