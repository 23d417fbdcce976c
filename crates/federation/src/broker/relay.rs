//! Carries one request to a server, and its answer back, line for line and unread.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_nats::{HeaderMap, Message, Subject};
use metrics::{counter, gauge};
use roost_client::{Client, Error};
use roost_model::AnswerStep;
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::servers::falls_silent;
use super::{Broker, IN_HAND, MESSAGES, REQUESTS};
use crate::{Relayed, subjects};

/// How long a caller goes without a word from the broker that holds its request.
const LONGEST_QUIET: Duration = Duration::from_secs(1);
/// Twice what a batch of the longest names takes.
const LARGEST_REQUEST: usize = 128 * 1024;

/// Why a server's answer did not get to its end.
enum RelayError {
    Refused(String),
    /// Before the first line, so another server can be tried.
    Unreached(String),
    BrokeOff,
}

impl Broker {
    pub(super) async fn relay(self: Arc<Self>, request: Message) {
        let Some(reply_to) = request.reply.filter(|to| subjects::is_reply(to)) else {
            tracing::warn!("dropped a request whose reply subject is not one of Roost's");
            return counter!(REQUESTS, "outcome" => "dropped").increment(1);
        };
        gauge!(IN_HAND).increment(1);
        let mut answer = Answer { broker: &self, to: reply_to.clone(), serial: 0 };
        let (sender, mut lines) = mpsc::channel(4);
        let mut carrying = pin!(self.carry(&request.payload, reply_to.to_string(), sender));
        let carried = loop {
            tokio::select! {
                biased;
                Some(line) = lines.recv() => answer.pass_on(line).await,
                carried = &mut carrying => break carried,
                () = sleep(LONGEST_QUIET) => answer.say(AnswerStep::Holding).await,
            }
        };
        while let Ok(line) = lines.try_recv() {
            answer.pass_on(line).await;
        }

        let (outcome, last_word) = match carried {
            Ok(()) => ("answered", None),
            Err(RelayError::Refused(why)) => ("refused", Some(AnswerStep::Refused(why))),
            Err(RelayError::Unreached(why)) => ("interrupted", Some(AnswerStep::Interrupted(why))),
            Err(RelayError::BrokeOff) => {
                ("interrupted", Some(AnswerStep::Interrupted("Its server broke off.".to_owned())))
            }
        };
        counter!(REQUESTS, "outcome" => outcome).increment(1);
        gauge!(IN_HAND).decrement(1);
        if let Some(last_word) = last_word {
            answer.say(last_word).await;
        }
    }

    /// Tries the servers in turn, until one answers.
    async fn carry(
        &self,
        payload: &[u8],
        reply_to: String,
        lines: mpsc::Sender<Vec<u8>>,
    ) -> Result<(), RelayError> {
        let signed =
            (payload.len() <= LARGEST_REQUEST).then(|| serde_json::from_slice(payload).ok());
        let signed = signed.flatten().ok_or_else(|| {
            RelayError::Refused(format!(
                "That is not a signed request of at most {} KiB.",
                LARGEST_REQUEST >> 10
            ))
        })?;
        let relayed =
            Relayed { broker: self.name.clone(), network: self.network.clone(), reply_to, signed };

        let mut last_cause = None;
        for server in self.servers.in_order() {
            match ask(&server, &relayed, &lines).await {
                // The server before may have spent the nonce, and only the caller can draw another.
                Err(RelayError::Refused(_)) if last_cause.is_some() => {
                    return Err(RelayError::BrokeOff);
                }
                Err(RelayError::Unreached(cause)) => last_cause = Some(cause),
                carried => return carried,
            }
            self.servers.demote(&server);
        }
        let cause = last_cause.unwrap_or_default();
        Err(RelayError::Unreached(format!("The broker {} reaches no server. {cause}", self.name)))
    }
}

async fn ask(
    server: &Client,
    relayed: &Relayed,
    lines: &mpsc::Sender<Vec<u8>>,
) -> Result<(), RelayError> {
    let unreached = || RelayError::Unreached(format!("{} does not answer.", server.origin()));
    let mut gone = pin!(falls_silent(server));
    let mut answer = tokio::select! {
        () = &mut gone => return Err(unreached()),
        answer = server.relay(relayed) => answer.map_err(|error| match error {
            Error::Refused(problem) if problem.status == 401 => {
                RelayError::Unreached(format!("Its token is refused: {problem}"))
            }
            Error::Refused(problem) if problem.status < 500 => RelayError::Refused(problem.detail),
            Error::Refused(problem) => RelayError::Unreached(problem.detail),
            _ => unreached(),
        })?,
    };
    loop {
        let line = tokio::select! {
            () = &mut gone => return Err(RelayError::BrokeOff),
            line = answer.next() => line.map_err(|_| RelayError::BrokeOff)?,
        };
        let Some(line) = line else { return Ok(()) };
        let _the_receiver_outlives_this = lines.send(line).await;
    }
}

/// The numbered messages to one caller.
struct Answer<'a> {
    broker: &'a Broker,
    to: Subject,
    serial: u32,
}

impl Answer<'_> {
    async fn say(&mut self, step: AnswerStep) {
        self.pass_on(serde_json::to_vec(&step).unwrap_or_default()).await;
    }

    async fn pass_on(&mut self, line: Vec<u8>) {
        let mut headers = HeaderMap::new();
        headers.insert(subjects::BROKER, self.broker.name.as_str());
        headers.insert(subjects::SERIAL, self.serial.to_string());
        self.serial += 1;
        match self.broker.nats.publish_with_headers(self.to.clone(), headers, line.into()).await {
            Ok(()) => counter!(MESSAGES).increment(1),
            // The gap in the numbers tells the caller.
            Err(error) => tracing::warn!("cannot publish a part of an answer: {error}"),
        }
    }
}
