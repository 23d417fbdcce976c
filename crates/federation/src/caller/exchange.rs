//! One request and its answer, tried again under a fresh nonce for as long as it gets lost.
//!
//! A request is lost after [`SILENCE`], a gap in the numbers of its answer, or a server that broke off. It is sent
//! again under the same command id, so the site finds the batch on record and repeats its replies.

use std::time::Duration;

use async_nats::{Message, StatusCode, Subscriber};
use futures::StreamExt;
use roost_model::{AnswerStep, BrokerName, NetworkName};
use tokio::time::{Instant, sleep, timeout};

use super::Caller;
use crate::{Ask, Request, subjects};

/// A broker speaks every second while it holds a request, so this much silence is its end.
const SILENCE: Duration = Duration::from_secs(3);
/// On top of the time that agents have: for the way there, the commit, and the way back.
const MARGIN: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("No broker serves this network.")]
    NoBroker,
    #[error("There is no connection to NATS.")]
    NoNats,
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Lost(String),
}

fn lost(what: &str) -> Failure {
    Failure::Lost(what.to_owned())
}

impl Caller {
    /// Gives each step of the answer to `hear`, perhaps more than once, and says how many retries that
    /// took. The site has `time` for its part.
    pub(super) async fn exchange(
        &self,
        network: &NetworkName,
        ask: &Ask,
        time: Duration,
        mut hear: impl FnMut(&BrokerName, AnswerStep),
    ) -> (u32, Result<(), Failure>) {
        // Even a broker that dies at the last moment is noticed in time for one more try.
        let last_start = Instant::now() + time + SILENCE + LONGEST_PAUSE;
        let (mut retries, mut pause) = (0, FIRST_PAUSE);
        loop {
            let outcome = timeout(time + MARGIN, self.attempt(network, ask, &mut hear)).await;
            let outcome = outcome.unwrap_or_else(|_| Err(lost("The site did not finish in time.")));
            let may_pass = match &outcome {
                Ok(()) | Err(Failure::Refused(_)) => false,
                // If there was one a moment ago, it may be on its way to another NATS node.
                Err(Failure::NoBroker | Failure::NoNats) => retries > 0,
                Err(Failure::Lost(_)) => true,
            };
            if !may_pass || Instant::now() >= last_start {
                return (retries, outcome);
            }
            sleep(pause).await;
            (retries, pause) = (retries + 1, LONGEST_PAUSE.min(pause * 2));
        }
    }

    async fn attempt(
        &self,
        network: &NetworkName,
        ask: &Ask,
        hear: &mut impl FnMut(&BrokerName, AnswerStep),
    ) -> Result<(), Failure> {
        let request =
            Request::new(self.public_key(), network.clone(), self.user.clone(), ask.clone());
        let payload = request.sign(&self.key).and_then(|signed| serde_json::to_vec(&signed));
        let payload = payload.map_err(|error| Failure::Refused(error.to_string()))?;
        let mut answer = self.post(subjects::requests(network), request.reply_to, payload).await?;

        let mut expected = 0;
        loop {
            let Ok(Some(message)) = timeout(SILENCE, answer.next()).await else {
                return Err(lost("Its broker has gone silent."));
            };
            if message.status == Some(StatusCode::NO_RESPONDERS) {
                return Err(Failure::NoBroker);
            }
            let (serial, broker, step) =
                read(&message).ok_or_else(|| lost("Its answer cannot be read."))?;
            if serial != expected {
                return Err(lost("NATS lost a part of its answer."));
            }
            expected += 1;
            match step {
                AnswerStep::Done => return Ok(()),
                AnswerStep::Refused(why) => return Err(Failure::Refused(why)),
                AnswerStep::Interrupted(why) => return Err(Failure::Lost(why)),
                step => hear(&broker, step),
            }
        }
    }

    /// Publishes a message, and returns what comes back. With no connection the library would keep the
    /// message and send it later, when nobody waits for it any more.
    pub(super) async fn post(
        &self,
        subject: String,
        reply_to: String,
        payload: Vec<u8>,
    ) -> Result<Subscriber, Failure> {
        if !self.is_connected() {
            return Err(Failure::NoNats);
        }
        let answer = self.nats.subscribe(reply_to.clone()).await.map_err(|_| Failure::NoNats)?;
        let published = self.nats.publish_with_reply(subject, reply_to, payload.into()).await;
        published.map_err(|error| {
            Failure::Refused(format!("NATS does not take the request: {error}."))
        })?;
        Ok(answer)
    }
}

fn read(message: &Message) -> Option<(u32, BrokerName, AnswerStep)> {
    let header = |name: &str| Some(message.headers.as_ref()?.get(name)?.as_str());
    Some((
        header(subjects::SERIAL)?.parse().ok()?,
        header(subjects::BROKER)?.parse().ok()?,
        serde_json::from_slice(&message.payload).ok()?,
    ))
}
