//! The broker: one member of a network's queue group. It keeps nothing of a request once that is over,
//! so any broker can take a retry.

mod relay;
mod servers;

use std::sync::Arc;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Message, SubscribeError};
use futures::StreamExt;
use metrics::{counter, describe_counter, describe_gauge, gauge};
use roost_client::Client;
use roost_model::{BrokerName, NetworkName, Problem, VERSION};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::servers::Servers;
use crate::subjects;

/// Past this many, a request is dropped, and its caller soon tries another broker.
const MOST_IN_HAND: usize = 2_048;
/// How long the requests in hand get to finish when the broker is told to stop.
const LAST_WORDS: Duration = Duration::from_secs(2);

const REQUESTS: &str = "roost_broker_requests_total";
const IN_HAND: &str = "roost_broker_requests_in_hand";
const MESSAGES: &str = "roost_broker_reply_messages_total";
const FAILOVERS: &str = "roost_broker_server_failovers_total";
const NATS_UP: &str = "roost_broker_nats_up";
const SERVER_UP: &str = "roost_broker_server_up";

#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error("the cloud refuses the token: {0}")]
    Token(Problem),
    #[error("cannot subscribe: {0}")]
    Subscribe(SubscribeError),
}

#[derive(Debug)]
pub struct Broker {
    name: BrokerName,
    network: NetworkName,
    nats: async_nats::Client,
    servers: Servers,
}

impl Broker {
    /// `server` is any of the cloud's; it tells of the others.
    pub fn new(
        name: BrokerName,
        network: NetworkName,
        nats: async_nats::Client,
        server: Client,
    ) -> Self {
        Self { name, network, nats, servers: Servers::new(server) }
    }

    /// Serves its network from when a server first answers, until `stop`.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) -> Result<(), BrokerError> {
        describe_metrics();
        let Some(found) = stop.run_until_cancelled(self.servers.find_one()).await else {
            return Ok(());
        };
        found.map_err(BrokerError::Token)?;

        let Self { name, network, nats, .. } = &*self;
        let requests =
            nats.queue_subscribe(subjects::requests(network), subjects::QUEUE.to_owned());
        let requests = requests.await.map_err(BrokerError::Subscribe)?;
        let roll_calls =
            nats.subscribe(subjects::roll_call(network)).await.map_err(BrokerError::Subscribe)?;
        let _or_it_subscribes_as_it_reconnects = timeout(LAST_WORDS, nats.flush()).await;
        tracing::info!("{name} serves the network {network}");

        let serving = async {
            let in_hand = TaskTracker::new();
            // The subscription ends with the stop, so NATS gives new requests to the others.
            let take = requests.for_each(|request| {
                if in_hand.len() < MOST_IN_HAND {
                    in_hand.spawn(Arc::clone(&self).relay(request));
                } else {
                    counter!(REQUESTS, "outcome" => "dropped").increment(1);
                }
                std::future::ready(())
            });
            stop.run_until_cancelled(take).await;
            in_hand.close();
            let _or_their_callers_retry = timeout(LAST_WORDS, in_hand.wait()).await;
        };
        tokio::select! {
            () = serving => {}
            () = roll_calls.for_each(|call| self.give_name(call)) => {}
            never = self.servers.keep_current() => match never {},
        }
        let _or_its_callers_retry = timeout(LAST_WORDS, nats.flush()).await;
        Ok(())
    }

    /// Whether it has both NATS and a server.
    pub fn is_ready(&self) -> bool {
        self.has_nats() && self.servers.current().is_some()
    }

    /// Brings the gauges up to date, for a scrape.
    pub fn measure(&self) {
        gauge!(NATS_UP).set(u8::from(self.has_nats()));
        gauge!(SERVER_UP).set(u8::from(self.servers.current().is_some()));
    }

    fn has_nats(&self) -> bool {
        self.nats.connection_state() == State::Connected
    }

    async fn give_name(&self, call: Message) {
        let (name, server) = (self.name.clone(), self.servers.current());
        let card =
            serde_json::to_vec(&roost_model::Broker { name, version: VERSION.to_owned(), server });
        if let (Some(to), Ok(card)) = (call.reply.filter(|to| subjects::is_reply(to)), card) {
            let _or_it_is_missed_this_once = self.nats.publish(to, card.into()).await;
        }
    }
}

fn describe_metrics() {
    describe_counter!(REQUESTS, "Requests that were answered, refused, interrupted or dropped");
    describe_counter!(MESSAGES, "Messages published to callers");
    describe_counter!(FAILOVERS, "Times that the broker turned to another server");
    describe_gauge!(IN_HAND, "Requests that are being relayed now");
    describe_gauge!(NATS_UP, "Whether the broker is connected to NATS");
    describe_gauge!(SERVER_UP, "Whether a server of the cloud answers");
    // A series that is there from the start shows its first event as an increase.
    for outcome in ["answered", "refused", "interrupted", "dropped"] {
        counter!(REQUESTS, "outcome" => outcome).increment(0);
    }
    [MESSAGES, FAILOVERS].into_iter().for_each(|name| counter!(name).increment(0));
    gauge!(IN_HAND).set(0);
}
