//! What a caller signs, and how a site makes sure of it.

use std::time::Duration;

use roost_model::words::{excerpt, span};
use roost_model::{BrokerName, NetworkName, NewCommand, Problem, PublicKey, Role, Time, UserName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::key::has_signed;
use crate::{Key, subjects};

/// The most names in a request, and the most replies in a message.
pub const BATCH: usize = 200;
/// How long a request is good for, which is also how far a site's clock may be ahead of its caller's.
const LIFETIME: Duration = Duration::from_mins(1);
/// A site takes no request that lasts longer, so that one which was held back cannot be used at leisure.
const LONGEST_LIFETIME: Duration = Duration::from_mins(5);

/// All that a signature covers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub network: NetworkName,
    pub reply_to: String,
    /// Drawn for each try. A site answers it once.
    pub nonce: Uuid,
    pub expires_at: Time,
    pub user: Option<User>,
    pub ask: Ask,
}

/// The person that a caller acts for. The lower of their role and the caller's counts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub name: UserName,
    pub role: Role,
}

/// What a caller wants of a site.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// One batch of a command, counted from 0. A site runs each batch of an id once.
    Command {
        command: NewCommand,
        batch: u32,
        batches: u32,
    },
    Summary,
    /// The agents that this query finds.
    Search(String),
}

impl Request {
    /// A request with a fresh nonce, from the holder of `key`.
    pub fn new(key: &PublicKey, network: NetworkName, user: Option<User>, ask: Ask) -> Self {
        let (nonce, now) = (Uuid::new_v4(), Time::from(jiff::Timestamp::now()));
        let reply_to = subjects::reply(key, nonce);
        Self { network, reply_to, nonce, expires_at: now + LIFETIME, user, ask }
    }

    pub fn sign(&self, key: &Key) -> serde_json::Result<Signed> {
        let request = serde_json::to_string(self)?;
        Ok(Signed { key: key.public().clone(), signature: key.sign(&request), request })
    }
}

/// A request as it crosses NATS.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Signed {
    pub key: PublicKey,
    /// Ed25519, in hexadecimal digits.
    pub signature: String,
    /// JSON, kept as the very text that was signed.
    pub request: String,
}

/// A request as a broker hands it in, with what the broker saw of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Relayed {
    pub broker: BrokerName,
    /// The network that the broker serves.
    pub network: NetworkName,
    /// Where the broker will send the answer.
    pub reply_to: String,
    pub signed: Signed,
}

impl Relayed {
    /// The request, if its key signed it for this network, this reply subject and this time. Whether
    /// that key is trusted, and the nonce new, is for the site to find out.
    pub fn open(&self, now: Time) -> Result<Request, Problem> {
        let Signed { key, signature, request } = &self.signed;
        if !has_signed(key, request, signature) {
            return Err(Problem::forbidden("The request's signature does not match it."));
        }
        let request: Request = serde_json::from_str(request).map_err(|error| {
            let cause = excerpt(&error.to_string(), 200);
            Problem::invalid(format!(
                "The request cannot be read, and may be from a newer Roost: {cause}."
            ))
        })?;
        let Request { network, reply_to, nonce, expires_at, .. } = &request;

        let flaw = if *network != self.network {
            format!("is for {network}, and this is {}", self.network)
        } else if *reply_to != self.reply_to || *reply_to != subjects::reply(key, *nonce) {
            "names a reply subject that is not its own".to_owned()
        } else if *expires_at <= now {
            format!("expired {} ago; if it is new, a clock is wrong", span(now.since(*expires_at)))
        } else if expires_at.since(now) > LONGEST_LIFETIME {
            format!("expires only in {}; a clock may be wrong", span(expires_at.since(now)))
        } else {
            return Ok(request);
        };
        Err(Problem::forbidden(format!("The request {flaw}.")))
    }
}
