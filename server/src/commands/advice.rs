//! Adds the way out to the errors that any command which speaks to a server can meet.

use std::io::{self, ErrorKind};

use anyhow::anyhow;
use roost_client::Error;

/// An error that a command has put into words of its own is left as it is.
pub fn with_way_out(error: anyhow::Error) -> anyhow::Error {
    let advised = match error.chain().next().and_then(|it| it.downcast_ref::<Error>()) {
        Some(Error::Refused(problem)) if problem.status == 401 => Some(anyhow!(
            "{problem} Run `roost login`, or give a valid token with --token or ROOST_TOKEN."
        )),
        Some(Error::Transport(failure)) if failure.is_timeout() || is_unreachable(&error) => {
            let server = failure.url().map(|url| url.origin().ascii_serialization());
            Some(anyhow!(
                "{} does not answer: {}. Any server of the cloud will do, so name another with \
                 --server or ROOST_SERVER.",
                server.as_deref().unwrap_or("The server"),
                error.root_cause()
            ))
        }
        _ => None,
    };
    advised.unwrap_or(error)
}

/// A refused certificate is an I/O error too, but another server would not help with it.
fn is_unreachable(error: &anyhow::Error) -> bool {
    let cause = error.root_cause().downcast_ref::<io::Error>();
    cause.is_some_and(|it| !matches!(it.kind(), ErrorKind::InvalidData | ErrorKind::Other))
}
