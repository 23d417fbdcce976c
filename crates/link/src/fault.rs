//! Breaches of the protocol. The side that finds one logs it, and tells the other as it closes the link.

use roost_model::words::one_line;
use serde::Deserialize;
use tokio_tungstenite::tungstenite;
use tokio_tungstenite::tungstenite::error::{CapacityError, ProtocolError};

use crate::LARGEST_FRAME;

/// A WebSocket's closing frame has room for this many bytes of text.
const LONGEST_REASON: usize = 123;

/// No message quotes a frame's values, since a frame can hold secrets.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("a frame of {0} bytes is over the limit of {LARGEST_FRAME}")]
    TooLarge(usize),
    #[error("a frame of the type {kind:?} is not valid: {why}")]
    Invalid { kind: String, why: String },
    #[error("a link must begin with an enrolment or a hello")]
    NoGreeting,
    #[error("the server answered with neither a welcome nor a refusal")]
    NoAnswer,
    #[error("the WebSocket protocol was broken: {0}")]
    Socket(String),
    #[error("the other side reports that {0}")]
    Reported(String),
}

impl Fault {
    /// The WebSocket status with which a link is closed for a fault.
    pub const CODE: u16 = 1002;

    pub(crate) fn invalid(text: &str, error: &serde_json::Error) -> Self {
        #[derive(Deserialize)]
        struct Tagged {
            r#type: String,
        }
        let kind = serde_json::from_str::<Tagged>(text).map(|tagged| one_line(&tagged.r#type, 20));
        // Of serde's messages about data, only this one is sure to quote no value.
        let why = match error.to_string() {
            why if !error.is_data() || why.starts_with("missing field") => why,
            _ => "a field has an invalid value".to_owned(),
        };
        Self::Invalid { kind: kind.unwrap_or_else(|_| "unknown".to_owned()), why }
    }

    /// The fault behind a WebSocket's error; `None` if the connection was merely lost.
    pub fn behind(error: &tungstenite::Error) -> Option<Self> {
        match error {
            tungstenite::Error::Capacity(CapacityError::MessageTooLong { size, .. }) => {
                Some(Self::TooLarge(*size))
            }
            tungstenite::Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => None,
            tungstenite::Error::Protocol(breach) => Some(Self::Socket(breach.to_string())),
            tungstenite::Error::Utf8(_) => Some(Self::Socket("a frame is not UTF-8".to_owned())),
            _ => None,
        }
    }

    /// The fault that a closing frame tells of, if any.
    pub fn reported(code: u16, reason: &str) -> Option<Self> {
        (code == Self::CODE).then(|| Self::Reported(one_line(reason, LONGEST_REASON)))
    }

    /// The text of the closing frame that tells the other side.
    pub fn reason(&self) -> String {
        let mut reason = self.to_string();
        reason.truncate(reason.floor_char_boundary(LONGEST_REASON));
        reason
    }
}
