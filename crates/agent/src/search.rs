//! An agent without a link: it walks its list, and polls when that is exhausted.

use std::sync::atomic::Ordering;
use std::time::Duration;

use roost_engine::dialling::{DIAL_DEADLINE, RUSH_DEADLINE, back_off, wait_for_room, walk};
use roost_link::{Arrival, ListEntry, Purpose, Refusal, Refused, Report};
use roost_model::{Endpoint, MoveCause, millis};
use tokio::time::{Instant, sleep};

use crate::control::{Command, Order};
use crate::dial::{Failure, Link};
use crate::{Agent, Error, Listed};

/// How an agent came to be without a link.
#[derive(Debug)]
pub struct Loss {
    pub endpoint: Option<Endpoint>,
    /// When it last heard from its server.
    pub since: Instant,
    pub cause: MoveCause,
}

impl Loss {
    pub fn at_start() -> Self {
        Self { endpoint: None, since: Instant::now(), cause: MoveCause::Started }
    }
}

impl Agent {
    pub(crate) async fn search(&mut self, loss: &Loss) -> Result<Link, Error> {
        let mut last_failures = String::new();
        let mut rounds = 0_u32;
        loop {
            let mut failures = Vec::new();
            let mut wait: fn(u32, f64) -> Duration = back_off;
            let (order, pinned) =
                self.dialling_order(loss.endpoint.as_ref().filter(|_| rounds == 0));
            for endpoint in order {
                let report =
                    Report { pinned: pinned.as_ref() == Some(&endpoint), ..Report::default() };
                let arrival =
                    || Arrival { cause: loss.cause, gap_ms: millis(loss.since.elapsed()) };
                let usual = if endpoint.is_secure() { RUSH_DEADLINE } else { DIAL_DEADLINE };
                let deadline = self.dialler.deadline(usual, rounds);
                // Without a link, any server of the cloud that answers there will do.
                let server = Listed { name: None, ..self.server_list.borrow().at(endpoint) };
                match self
                    .dialler
                    .dial(&server, || Purpose::Attach(arrival()), report, deadline)
                    .await
                {
                    Ok(link) => {
                        self.dialler.is_clone.store(false, Ordering::Relaxed);
                        self.spool.note_welcome();
                        return Ok(link);
                    }
                    Err(failure) => {
                        let is_contested = failure.refusal() == Some(Refusal::Contested);
                        if failure.refusal() == Some(Refusal::Full) {
                            wait = wait_for_room;
                        }
                        let why = self.handle_refusal(&server, failure).await?;
                        failures.push(format!("{server}: {why}"));
                        // Every server would say the same, and the answer is only seconds away.
                        if is_contested {
                            rounds = rounds.min(2);
                            wait = back_off;
                            break;
                        }
                    }
                }
            }

            if failures.is_empty() {
                failures.push(format!(
                    "it knows of none; start it with --server, or write a server's address:port into {}",
                    self.dialler.dir.list_path().display()
                ));
            }
            failures.sort();
            let failures = failures.join("; ");
            if failures != last_failures {
                tracing::warn!("no server takes this agent, so it keeps polling: {failures}");
                last_failures = failures;
            }
            tokio::select! {
                () = sleep(wait(rounds, rand::random())) => {}
                Some(command) = self.orders.recv() => self.obey_unattached(command),
            }
            rounds = rounds.saturating_add(1);
        }
    }

    /// The endpoints to dial, and the one among them that the agent is pinned to.
    fn dialling_order(&self, lost: Option<&Endpoint>) -> (Vec<Endpoint>, Option<Endpoint>) {
        let server_list = self.server_list.borrow();
        let list: Vec<_> = server_list.list.iter().map(|listed| listed.endpoint.clone()).collect();
        let pinned = server_list
            .pinned
            .as_ref()
            .and_then(|name| server_list.named(name))
            .map(|listed| &listed.endpoint);
        (walk(&list, pinned, &self.dialler.config.registration, lost), pinned.cloned())
    }

    /// Does what a refusal calls for, and returns what to log of it.
    async fn handle_refusal(&mut self, server: &Listed, failure: Failure) -> Result<String, Error> {
        let Failure::Refused(Refused { refusal, message, list }) = failure else {
            return Ok(failure.to_string());
        };
        match refusal {
            Refusal::Revoked => {
                return Err(Error::Revoked { message, identity: self.dialler.dir.identity_path() });
            }
            Refusal::UnknownAgent => return Ok(self.enrol_again(server, &message).await),
            Refusal::Clone => return Ok(self.enrol_as_clone(server, message).await),
            Refusal::Closed if !list.is_empty() => self.adopt(list),
            _ => {}
        }
        Ok(message)
    }

    async fn enrol_again(&self, server: &Listed, message: &str) -> String {
        const WAYS_IN: &str =
            "an admin can admit it (`roost refused`), or start it with a new --token";
        if self.dialler.config.token.is_none() {
            return format!("{message}; {WAYS_IN}");
        }
        match self.dialler.enrol_again(server).await {
            Ok(()) => format!("{message}, so it has enrolled again"),
            Err(failure) => format!("{message}, and it cannot enrol again ({failure}); {WAYS_IN}"),
        }
    }

    /// A clone keeps its results. If it was started under another name, it enrols under that one.
    async fn enrol_as_clone(&self, server: &Listed, message: String) -> String {
        self.dialler.is_clone.store(true, Ordering::Relaxed);
        self.spool.note_refusal();
        let (shared, own) = (&self.dialler.enrolled.name, &self.dialler.config.name);
        if own.is_like(shared) {
            return message;
        }
        if let Err(why) = self.dialler.enrol_apart(server).await {
            return format!("{message}; it cannot enrol as {own}: {why}");
        }
        tracing::warn!("another process is running as {shared}, so this one has enrolled as {own}");
        self.end_of_identity.cancel();
        std::future::pending().await
    }

    pub(crate) fn adopt(&self, list: Vec<ListEntry>) {
        let list: Vec<_> = list.into_iter().map(Listed::from).collect();
        self.server_list.send_if_modified(|server_list| {
            std::mem::replace(&mut server_list.list, list) != server_list.list
        });
    }

    fn obey_unattached(&self, Command { order, reply }: Command) {
        let outcome = match order {
            Order::Switch(given) => self.server_list.borrow().meant_by(&given).and_then(|server| {
                Err(format!("no server takes this agent now, {server} included; --check says why"))
            }),
            Order::Reset => {
                self.server_list.send_modify(|server_list| server_list.pinned = None);
                Ok("Unpinned. It has no server now, and is polling its list.".to_owned())
            }
        };
        let _the_operator_may_have_left = reply.send(outcome);
    }
}
