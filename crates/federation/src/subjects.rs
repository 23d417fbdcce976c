//! The NATS subjects and headers. All subjects begin with `roost.`, so permissions can fence them in.

use roost_model::{NetworkName, PublicKey};
use uuid::Uuid;

/// A network's brokers share its requests as this queue group.
pub(crate) const QUEUE: &str = "brokers";
/// The header that names the broker of an answer.
pub(crate) const BROKER: &str = "Roost-Broker";
/// The header that counts the messages of an answer from 0, as NATS loses messages without a word.
pub(crate) const SERIAL: &str = "Roost-Serial";

const REPLIES: &str = "roost.reply.";

/// Where one of a network's brokers takes a request.
pub fn requests(network: &NetworkName) -> String {
    format!("roost.request.{}", token(network))
}

/// Where all of a network's brokers say who they are.
pub fn roll_call(network: &NetworkName) -> String {
    format!("roost.brokers.{}", token(network))
}

/// Where the answer to one request goes.
pub fn reply(caller: &PublicKey, nonce: Uuid) -> String {
    format!("{REPLIES}{caller}.{}", nonce.simple())
}

/// A broker publishes nowhere else, so nobody can borrow its permissions.
pub(crate) fn is_reply(subject: &str) -> bool {
    subject.starts_with(REPLIES)
}

/// A dot would split a name into two tokens. No name has a tilde, so no two names meet.
fn token(network: &NetworkName) -> String {
    network.as_str().replace('.', "~")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_network_is_one_token() {
        assert_eq!(requests(&"eu..west.".parse().unwrap()), "roost.request.eu~~west~");
    }
}
