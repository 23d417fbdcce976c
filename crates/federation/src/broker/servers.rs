//! The cloud's servers, as far as a broker knows them: the one it was given, and those that any tells of.

use std::convert::Infallible;
use std::time::Duration;

use metrics::counter;
use parking_lot::Mutex;
use roost_client::{Client, Error};
use roost_model::{Caller, Problem, Role, ServerName, Status};
use tokio::time::{sleep, timeout};

use super::FAILOVERS;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// A server answers `status` from memory, so one that takes longer is frozen or cut off.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Servers {
    given: Client,
    known: Mutex<Known>,
}

#[derive(Debug)]
struct Known {
    /// The best first.
    order: Vec<Client>,
    /// The one that last answered, unless none did.
    current: Option<ServerName>,
}

impl Servers {
    pub fn new(given: Client) -> Self {
        Self { known: Mutex::new(Known { order: vec![given.clone()], current: None }), given }
    }

    pub fn in_order(&self) -> Vec<Client> {
        self.known.lock().order.clone()
    }

    pub fn current(&self) -> Option<ServerName> {
        self.known.lock().current.clone()
    }

    /// Spares the next request the wait for a server that has just failed.
    pub fn demote(&self, failed: &Client) {
        self.known.lock().order.sort_by_key(|server| server.origin() == failed.origin());
    }

    /// Waits until the given server answers. Fails if that is to refuse the token.
    pub async fn find_one(&self) -> Result<(), Problem> {
        let mut has_warned = false;
        loop {
            let cause = match timeout(PATIENCE, self.given.get::<Caller>("me")).await {
                Ok(Err(Error::Refused(problem))) if matches!(problem.status, 401 | 403) => {
                    return Err(problem);
                }
                Ok(Ok(Caller { role, .. })) if self.look().await => {
                    if role > Role::Viewer {
                        tracing::warn!("the token is an {role}'s; a broker needs only a viewer's");
                    }
                    return Ok(());
                }
                Ok(Err(error)) => error.explained(),
                _ => "it is not ready".to_owned(),
            };
            if !std::mem::replace(&mut has_warned, true) {
                tracing::warn!(
                    "{} does not answer yet, so the broker keeps trying: {cause}",
                    self.given.origin()
                );
            }
            sleep(LOOK_INTERVAL).await;
        }
    }

    pub async fn keep_current(&self) -> Infallible {
        loop {
            sleep(LOOK_INTERVAL).await;
            if !self.look().await && self.known.lock().current.take().is_some() {
                tracing::warn!("no server answers, so the broker keeps trying");
            }
        }
    }

    /// Puts the first server that is well in front, and the others that it tells of behind it.
    async fn look(&self) -> bool {
        for server in self.in_order() {
            let Some(Status { served_by, alternatives, .. }) = status(&server).await else {
                continue;
            };
            let told_of = alternatives.iter().filter_map(|other| server.at(&other.endpoint).ok());
            let mut order = vec![server.clone()];
            for other in told_of.chain([self.given.clone()]) {
                if order.iter().all(|listed| listed.origin() != other.origin()) {
                    order.push(other);
                }
            }
            let known = Known { order, current: Some(served_by.clone()) };
            let before = std::mem::replace(&mut *self.known.lock(), known).current;
            if before.as_ref() != Some(&served_by) {
                counter!(FAILOVERS).increment(before.is_some().into());
                tracing::info!("speaks to the server {served_by}");
            }
            return true;
        }
        false
    }
}

/// Returns once a server has stopped answering. A command may rightly keep one quiet for minutes.
pub(super) async fn falls_silent(server: &Client) {
    loop {
        sleep(LOOK_INTERVAL).await;
        if status(server).await.is_none() {
            return;
        }
    }
}

/// A server's status, if it answers and has its database.
async fn status(server: &Client) -> Option<Status> {
    let status = timeout(PATIENCE, server.status()).await.ok()?.ok()?;
    status.database_lost_at.is_none().then_some(status)
}
