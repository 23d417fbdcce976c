//! Delivers an agent's last results, and asks the cloud to remove it for good.

use std::sync::Arc;
use std::time::Duration;

use roost_link::{AgentFrame, Arrival, Purpose, Refusal, Report, ServerFrame};
use roost_model::MoveCause;
use roost_model::words::span;
use tokio::time::{sleep, timeout};

use crate::Listed;
use crate::dial::{Dialler, Failure};
use crate::spool::{Spool, Uploader};

/// Leaving waits for a commit.
const DEADLINE: Duration = Duration::from_secs(5);
/// The end of an agent that has only just stopped may not be on record yet, so a refusal is tried again.
const TRIES: usize = 3;
const PAUSE: Duration = Duration::from_millis(500);
/// How long the spool gets to be delivered. The next try goes on where this one ended.
const DELIVERY: Duration = Duration::from_secs(15);

fn undelivered() -> String {
    format!("its spool was not delivered within {}", span(DELIVERY))
}

/// Waits for a running agent's link to deliver its spool.
pub async fn await_delivery(spool: &Spool) -> Result<(), String> {
    timeout(DELIVERY, spool.until_stored()).await.map_err(|_| undelivered())
}

impl Dialler {
    /// Delivers the spool of an agent that is not running.
    pub async fn deliver(&self, servers: &[Listed], spool: &Arc<Spool>) -> Result<(), String> {
        let mut why = String::new();
        let delivering = async {
            while !Uploader::new(Arc::clone(spool)).is_done() {
                for server in servers {
                    let Err(failure) = self.deliver_to(server, spool).await else { return };
                    // No server will ever take the results of an agent that the cloud no longer has.
                    if matches!(failure.refusal(), Some(Refusal::Revoked | Refusal::UnknownAgent)) {
                        return;
                    }
                    why = format!("; {server}: {failure}");
                }
                sleep(PAUSE).await;
            }
        };
        let delivered = timeout(DELIVERY, Box::pin(delivering)).await;
        delivered.map_err(|_| format!("{}{why}", undelivered()))
    }

    async fn deliver_to(&self, server: &Listed, spool: &Arc<Spool>) -> Result<(), Failure> {
        let purpose = || Purpose::Attach(Arrival { cause: MoveCause::Started, gap_ms: 0 });
        let mut socket = self.dial(server, purpose, Report::default(), DEADLINE).await?.socket;
        let mut uploader = Uploader::new(Arc::clone(spool));
        while !uploader.is_done() {
            if let Some(delivery) = uploader.next() {
                socket.send(&AgentFrame::Delivery(delivery)).await?;
            }
            tokio::select! {
                frame = socket.receive() => match frame? {
                    ServerFrame::Receipt(receipt) => uploader.acknowledged(receipt),
                    ServerFrame::Unstored { number } => uploader.unstored(number),
                    _ => {}
                },
                () = uploader.ready() => {}
            }
        }
        let _it_leaves_either_way = socket.send(&AgentFrame::Stopping).await;
        Ok(())
    }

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
