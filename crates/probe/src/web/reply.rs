//! A server's answer, whose body is read only as far as someone needs it.

use std::borrow::Cow;
use std::fmt;

use reqwest::header::{CONTENT_LENGTH, HeaderName, TRANSFER_ENCODING};
use reqwest::{Response, StatusCode};

use super::fault::{is_hang_up, root_cause};
use crate::tls::Expiry;

pub struct Reply {
    response: Response,
    body: Vec<u8>,
    /// Over TLS, the first certificate of the chain to expire.
    pub expiry: Option<Expiry>,
}

#[derive(Debug)]
pub enum BodyFault {
    /// The connection ended before the end that the server had announced.
    BrokeOff,
    Unreadable(String),
}

impl fmt::Display for BodyFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BrokeOff => f.write_str("the body broke off before its end"),
            Self::Unreadable(cause) => write!(f, "the body cannot be read: {cause}"),
        }
    }
}

impl Reply {
    pub(super) fn new(response: Response, expiry: Option<Expiry>) -> Self {
        Self { response, body: Vec::new(), expiry }
    }

    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn header(&self, name: HeaderName) -> Option<Cow<'_, str>> {
        Some(String::from_utf8_lossy(self.response.headers().get(name)?.as_bytes()))
    }

    /// What has been read so far.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Reads until the body ends or is `longest` bytes long. If it is cancelled, nothing is lost.
    pub async fn read(&mut self, longest: usize) -> Result<(), BodyFault> {
        while let room @ 1.. = longest.saturating_sub(self.body.len()) {
            match self.response.chunk().await {
                Ok(Some(chunk)) => self.body.extend_from_slice(&chunk[..chunk.len().min(room)]),
                Ok(None) => break,
                Err(error) => return self.end_with(&error.without_url()),
            }
        }
        Ok(())
    }

    /// A body with no announced end runs until the server hangs up, however rudely it does that.
    fn end_with(&self, error: &reqwest::Error) -> Result<(), BodyFault> {
        let cause = root_cause(error);
        let is_chunked = |coding: Cow<str>| coding.to_ascii_lowercase().ends_with("chunked");
        if !is_hang_up(cause) {
            Err(BodyFault::Unreadable(cause.to_string()))
        } else if self.header(CONTENT_LENGTH).is_some()
            || self.header(TRANSFER_ENCODING).is_some_and(is_chunked)
        {
            Err(BodyFault::BrokeOff)
        } else {
            Ok(())
        }
    }
}
