//! The caller: it asks every network at once, and waits for each on its own.

mod exchange;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_nats::connection::State;
use futures::StreamExt;
use futures::future::join_all;
use parking_lot::Mutex;
use roost_model::{
    AnswerStep, Audience, Broker, BrokerName, Network, NetworkName, NewCommand, Page, PublicKey,
    Roundup, Sightings, millis,
};
use tokio::time::{Instant, timeout};
use uuid::Uuid;

use crate::{Ask, BATCH, Key, News, Tally, User, subjects};

/// How long a site has for a question, which it answers from memory.
const QUESTION_TIMEOUT: Duration = Duration::from_secs(1);
/// Brokers that have not given their name this long after the last one did are not there.
const ROLL_CALL_GAP: Duration = Duration::from_millis(500);

/// A key, a connection to NATS, and the networks to call.
#[derive(Debug, Clone)]
pub struct Caller {
    nats: async_nats::Client,
    key: Arc<Key>,
    networks: Arc<[NetworkName]>,
    user: Option<User>,
}

impl Caller {
    pub fn new(nats: async_nats::Client, key: Key, mut networks: Vec<NetworkName>) -> Self {
        networks.sort();
        networks.dedup();
        Self { nats, key: Arc::new(key), networks: networks.into(), user: None }
    }

    /// The same caller, speaking in a user's name and with no more than their role.
    pub fn acting_for(&self, user: User) -> Self {
        Self { user: Some(user), ..self.clone() }
    }

    /// In order of name.
    pub fn networks(&self) -> &[NetworkName] {
        &self.networks
    }

    pub fn public_key(&self) -> &PublicKey {
        self.key.public()
    }

    pub fn is_connected(&self) -> bool {
        self.nats.connection_state() == State::Connected
    }

    /// Sends a command, tells of each reply as it comes, and returns when every network is through.
    pub async fn call(
        &self,
        networks: &[NetworkName],
        command: &NewCommand,
        tell: &(dyn Fn(News) + Sync),
    ) -> Roundup {
        let id = command.id.unwrap_or_else(Uuid::new_v4);
        let (asks, time) = (batches(id, command), command.timeout());
        let calls = networks.iter().map(|network| self.call_one(network, &asks, time, tell));
        Tally::round_up(id, &command.to, join_all(calls).await)
    }

    async fn call_one<'a>(
        &self,
        network: &NetworkName,
        asks: &[Ask],
        time: Duration,
        tell: &'a (dyn Fn(News) + Sync),
    ) -> Tally<'a> {
        let tally = Mutex::new(Tally::new(Some(network.clone()), tell));
        let mut exchanges = Vec::new();
        for (batch, ask) in (0..).zip(asks) {
            let tally = &tally;
            let hear =
                move |broker: &BrokerName, step| tally.lock().hear(batch, Some(broker), step);
            exchanges.push(self.exchange(network, ask, time, hear));
        }
        let (retries, outcomes): (Vec<u32>, Vec<_>) = join_all(exchanges).await.into_iter().unzip();
        let failure = outcomes.into_iter().find_map(Result::err);

        let mut tally = tally.into_inner();
        tally.close(retries.iter().sum(), failure.map(|failure| failure.to_string()));
        tally
    }

    /// Asks a network how it stands, and who its brokers are.
    pub async fn survey(&self, network: &NetworkName) -> Network {
        let summary = async {
            let (began, mut site) = (Instant::now(), None);
            let hear = |_: &BrokerName, step| {
                if let AnswerStep::Summary(summary) = step {
                    site = Some((*summary, millis(began.elapsed())));
                }
            };
            let (_, outcome) = self.exchange(network, &Ask::Summary, QUESTION_TIMEOUT, hear).await;
            (site, outcome.err().map(|failure| failure.to_string()))
        };
        let ((site, failure), brokers) = tokio::join!(summary, self.roll_call(network));
        let ((site, round_trip_ms), brokers) = (site.unzip(), brokers.unwrap_or_default());
        Network { name: network.clone(), brokers, site, round_trip_ms, failure }
    }

    pub async fn search(&self, network: &NetworkName, query: &str) -> Sightings {
        let mut agents = Page { items: Vec::new(), total: 0 };
        let hear = |_: &BrokerName, step| {
            if let AnswerStep::Found(found) = step {
                agents = found;
            }
        };
        let ask = Ask::Search(query.to_owned());
        let (_, outcome) = self.exchange(network, &ask, QUESTION_TIMEOUT, hear).await;
        Sightings {
            network: network.clone(),
            agents,
            failure: outcome.err().map(|it| it.to_string()),
        }
    }

    /// Nobody knows how many brokers there are, so this listens until they have gone quiet.
    async fn roll_call(&self, network: &NetworkName) -> Option<Vec<Broker>> {
        let reply_to = subjects::reply(self.public_key(), Uuid::new_v4());
        let mut answers =
            self.post(subjects::roll_call(network), reply_to, Vec::new()).await.ok()?;
        let mut brokers = BTreeMap::new();
        // The first may be an ocean away; the others are then no further.
        let mut patience = QUESTION_TIMEOUT;
        while let Ok(Some(answer)) = timeout(patience, answers.next()).await
            && let Ok(broker) = serde_json::from_slice::<Broker>(&answer.payload)
        {
            brokers.insert(broker.name.clone(), broker);
            patience = ROLL_CALL_GAP;
        }
        Some(brokers.into_values().collect())
    }
}

/// A broadcast or a query is one request; names go [`BATCH`] to a request.
fn batches(id: Uuid, command: &NewCommand) -> Vec<Ask> {
    let audiences: Vec<_> = match &command.to {
        Audience::Agents(names) => {
            let names = Vec::from_iter(names.iter().cloned());
            names
                .chunks(BATCH)
                .map(|some| Audience::Agents(some.iter().cloned().collect()))
                .collect()
        }
        everyone => vec![everyone.clone()],
    };
    let (batches, NewCommand { instruction, timeout_ms, .. }) = (audiences.len() as u32, command);
    let ask = |(batch, to)| Ask::Command {
        command: NewCommand {
            id: Some(id),
            instruction: instruction.clone(),
            to,
            timeout_ms: *timeout_ms,
        },
        batch,
        batches,
    };
    (0..).zip(audiences).map(ask).collect()
}

#[cfg(test)]
mod tests {
    use roost_model::Instruction;

    use super::*;

    #[test]
    fn names_go_200_to_a_batch_under_one_id() {
        let names = (0..401).map(|number| format!("web-{number}").parse().unwrap());
        let (id, to) = (Uuid::new_v4(), Audience::Agents(names.collect()));
        let command = NewCommand { id: None, instruction: Instruction::Ping, to, timeout_ms: None };

        let shape = |ask| match ask {
            Ask::Command {
                command: NewCommand { id, to: Audience::Agents(names), .. },
                batch,
                batches,
            } => (id, batch, batches, names.len()),
            other => panic!("{other:?} names nobody"),
        };
        let shapes: Vec<_> = batches(id, &command).into_iter().map(shape).collect();
        assert_eq!(shapes, [(Some(id), 0, 3, 200), (Some(id), 1, 3, 200), (Some(id), 2, 3, 1)]);
        assert_eq!(batches(id, &NewCommand { to: Audience::All, ..command }).len(), 1);
    }
}
