//! Commands, and the answers that come a line at a time.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};
use roost_model::{AnswerStep, Command, Endpoint, NewCommand, Trust, TrustedCaller};
use serde::Serialize;

use crate::{Client, Result};

/// More than the longest timeout that a command can have.
const LONGEST_ANSWER: Duration = Duration::from_mins(11);

/// A response whose body is one [`AnswerStep`] a line.
#[derive(Debug)]
pub struct Lines {
    response: Response,
    unread: Vec<u8>,
}

impl Lines {
    /// The next line as it was sent, or `None` at the end. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let rest = self.unread.split_off(end + 1);
                return Ok(Some(std::mem::replace(&mut self.unread, rest)));
            }
            match self.response.chunk().await? {
                Some(chunk) => self.unread.extend_from_slice(&chunk),
                None => return Ok(None),
            }
        }
    }

    /// The next step. However the answer ends before it is done, that is an interruption.
    pub async fn progress(&mut self) -> AnswerStep {
        match self.next().await {
            Ok(Some(line)) => serde_json::from_slice(&line).unwrap_or_else(|error| {
                AnswerStep::Interrupted(format!("The server's answer cannot be read: {error}."))
            }),
            Ok(None) | Err(_) => AnswerStep::Interrupted("The server broke off.".to_owned()),
        }
    }
}

impl Client {
    pub async fn send_command(&self, command: &NewCommand) -> Result<Command> {
        self.post("commands", command).await
    }

    /// A command's replies: those so far, and then each as it comes.
    pub async fn follow(&self, command: &Command) -> Result<Lines> {
        let path = format!("commands/{}/progress", command.summary.id);
        self.lines(self.http.get(self.base.join(&path)?)).await
    }

    pub async fn trust_caller(&self, name: &str, trust: &Trust) -> Result<TrustedCaller> {
        self.send(Method::PUT, &format!("callers/{name}"), trust).await
    }

    /// Hands in a request from another site, as a broker does.
    pub async fn relay(&self, request: &impl Serialize) -> Result<Lines> {
        self.lines(self.http.post(self.base.join("federation/relay")?).json(request)).await
    }

    /// The same caller's way to another server of the cloud, with TLS if this one has it.
    pub fn at(&self, endpoint: &Endpoint) -> Result<Self> {
        let base = (endpoint.url_with(self.base.scheme() == "https") + self.base.path()).parse()?;
        Ok(Self { base, ..self.clone() })
    }

    /// The server that it speaks to, such as `http://east-1:7080`.
    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    async fn lines(&self, request: RequestBuilder) -> Result<Lines> {
        let response = self.answer(request.timeout(LONGEST_ANSWER)).await?;
        Ok(Lines { response, unread: Vec::new() })
    }
}
