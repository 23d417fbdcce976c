//! What came of one attempt to reach a destination.

use std::fmt;
use std::time::Duration;

use roost_engine::alerting::SendFailure;
use roost_model::words::one_line;

/// What a destination answered.
#[derive(Debug)]
pub struct Sent {
    /// `None` if it took the message.
    pub failure: Option<SendFailure>,
    pub status: String,
    /// The beginning of what it said beyond that, which viewers are not shown.
    pub body: String,
    /// How long it has asked to be left alone.
    pub retry_after: Option<Duration>,
}

impl Sent {
    pub fn failed(failure: SendFailure, cause: impl ToString) -> Self {
        Self {
            failure: Some(failure),
            status: one_line(&cause.to_string(), 200),
            body: String::new(),
            retry_after: None,
        }
    }
}

impl fmt::Display for Sent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.body.as_str() {
            "" => f.write_str(&self.status),
            body => write!(f, "{}: {body}", self.status),
        }
    }
}
