//! Asks the cloud to remove this agent for good.

use std::time::Duration;

use roost_link::{Purpose, Refusal, Report};
use tokio::time::sleep;

use crate::Listed;
use crate::dial::Dialler;

/// Leaving waits for a commit.
const DEADLINE: Duration = Duration::from_secs(5);
/// The end of an agent that has only just stopped may not be on record yet, so a refusal is tried again.
const TRIES: usize = 3;
const PAUSE: Duration = Duration::from_millis(500);

impl Dialler {
    /// Tries each server until one has removed the agent, or says why none did.
    pub async fn leave(&self, servers: &[Listed]) -> Result<(), String> {
        let mut why = "it knows of no server".to_owned();
        for server in servers {
            for _ in 0..TRIES {
                let dial = self.dial(server, || Purpose::Leave, Report::default(), DEADLINE);
                let Err(failure) = dial.await else { return Ok(()) };
                why = format!("{server}: {failure}");
                match failure.refusal() {
                    Some(Refusal::Revoked | Refusal::UnknownAgent) => return Ok(()),
                    Some(Refusal::Contested) => sleep(PAUSE).await,
                    _ => break,
                }
            }
        }
        Err(why)
    }
}
