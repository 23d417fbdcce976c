//! An agent with a link. It leaves a working one only on an order, and only once it has the next.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use roost_engine::dialling::{DIAL_DEADLINE, PATIENCE};
use roost_link::{
    AGENT_BEAT, AgentFrame, Arrival, Assigned, ListEntry, Purpose, Report, SERVER_SILENCE,
    ServerFrame,
};
use roost_model::{Fingerprint, MoveCause, ServerName, Unreachable};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::control::{Command, Order};
use crate::dial::{Dialler, Failure, Link};
use crate::search::Loss;
use crate::spool::Uploader;
use crate::work::Request;
use crate::{Agent, Listed};

/// A timer that fires this late means that the agent was paused, and its server's beats may be unread.
const OVERSLEPT: Duration = Duration::from_millis(500);
/// A fleet's tests of one endpoint are spread over this long.
const TEST_SPREAD: Duration = Duration::from_secs(1);

/// How long an agent that has said that it is stopping waits for its server to close the link. A socket that is
/// closed first can be reset, and take that last word with it.
const LAST_WORD: Duration = Duration::from_millis(250);
/// The wait after a protocol fault, which the next link is likely to repeat.
const AFTER_FAULT: Duration = Duration::from_secs(1);

struct Attached<'a> {
    agent: &'a mut Agent,
    link: Link,
    heard_at: Instant,
    /// When the server's silence will have gone on too long, and when the next beat is due.
    silent_at: Instant,
    beat_at: Instant,
    /// When to look for a healthy server, while this one says that it is not.
    fed_up_at: Option<Instant>,
    unreachable: BTreeMap<ServerName, Unreachable>,
    reached: BTreeSet<ServerName>,
    /// What the server was last told.
    reported: Report,
    tests: JoinSet<(Listed, Result<(), Failure>)>,
    uploader: Uploader,
    /// Replies to commands, yet to be sent.
    replies: Vec<AgentFrame>,
    /// The checks that have come so far, of a set that takes several frames.
    some_checks: Vec<Assigned>,
}

impl Agent {
    /// Stays attached, to one server after another, until a link is lost; `None` if told to stop.
    pub(crate) async fn stay(&mut self, link: Link) -> Option<Loss> {
        let now = Instant::now();
        let pinned = self.server_list.borrow().pinned.as_ref() == Some(&link.welcome.server);
        let authorities = self.dialler.enrolled.trust.learned();
        let first_beat = link.welcome.slowdown.of(AGENT_BEAT).mul_f64(rand::random());
        let mut attached = Attached {
            uploader: Uploader::new(Arc::clone(&self.spool)),
            replies: Vec::new(),
            some_checks: Vec::new(),
            agent: self,
            link,
            heard_at: now,
            silent_at: now,
            beat_at: now + first_beat,
            fed_up_at: None,
            unreachable: BTreeMap::new(),
            reached: BTreeSet::new(),
            reported: Report { pinned, authorities, ..Report::default() },
            tests: JoinSet::new(),
        };
        attached.note_attached();
        let (failure, since) = attached.run_link().await.err()?;

        let Link { endpoint, welcome, socket } = attached.link;
        tracing::warn!("lost {}: {failure}", welcome.server);
        self.server_list
            .send_modify(|server_list| (server_list.current, server_list.pinned) = (None, None));
        socket.close_for(&failure).await;
        if matches!(failure, Failure::Fault(_)) {
            sleep(AFTER_FAULT).await;
        }
        Some(Loss { endpoint: Some(endpoint), since, cause: MoveCause::Failover })
    }
}

impl Attached<'_> {
    /// Fails with the cause, and the moment from which the agent has been without a server.
    async fn run_link(&mut self) -> Result<(), (Failure, Instant)> {
        let now = |failure| (failure, Instant::now());
        let (mut is_stopping, out_of_time) = (false, self.agent.out_of_time.clone());
        // Most turns are a server's beat, and timers that are kept make those cheap.
        let mut stopped = pin!(self.agent.stop.clone().cancelled_owned());
        let (mut silent, mut beat) =
            (pin!(sleep_until(self.silent_at)), pin!(sleep_until(self.beat_at)));
        while !(is_stopping && self.uploader.is_done()) {
            silent.as_mut().reset(self.silent_at);
            beat.as_mut().reset(self.beat_at);
            tokio::select! {
                biased;
                () = &mut stopped, if !is_stopping => is_stopping = true,
                () = out_of_time.cancelled(), if is_stopping => break,
                frame = self.link.socket.receive() => match frame.map_err(now)? {
                    frame @ ServerFrame::Beat { healthy: true } => {
                        self.handle(frame).await;
                        continue;
                    }
                    frame => self.handle(frame).await,
                },
                () = &mut silent => {
                    if self.silent_at.elapsed() < OVERSLEPT && !self.link.socket.has_unread() {
                        return Err((Failure::NoAnswer("it has gone silent".to_owned()), self.heard_at));
                    }
                    self.silent_at = Instant::now() + OVERSLEPT;
                }
                () = &mut beat => self.beat().await.map_err(now)?,
                Some(Ok((server, outcome))) = self.tests.join_next() => self.note(&server, outcome.err().as_ref()),
                () = self.uploader.ready() => {}
                Some(reply) = self.agent.commands.finished() => self.replies.push(reply),
                Some(Command { order, reply }) = self.agent.orders.recv() => {
                    let _the_operator_may_have_left = reply.send(self.obey(order).await);
                }
            }
            self.report().await.map_err(now)?;
            for frame in
                self.replies.drain(..).chain(self.uploader.next().map(AgentFrame::Delivery))
            {
                self.link.socket.send(&frame).await.map_err(now)?;
            }
        }
        let _it_stops_either_way = self.link.socket.send(&AgentFrame::Stopping).await;
        let closed = async { while self.link.socket.receive().await.is_ok() {} };
        let _or_the_server_is_slow = timeout(LAST_WORD, closed).await;
        Ok(())
    }

    fn note_attached(&mut self) {
        let server = self.link.welcome.server.clone();
        tracing::info!("connected to {server}");
        let list = std::mem::take(&mut self.link.welcome.list);
        self.take_list(list);
        self.unreachable.remove(&server);
        self.agent.server_list.send_modify(|server_list| {
            server_list.pinned = self.reported.pinned.then(|| server.clone());
            server_list.current = Some(server);
        });
        self.fed_up_at = None;
        self.some_checks.clear();
        self.take_pace();
    }

    /// Follows the link's slowdown. A beat that a slower pace had put off would now come too late.
    fn take_pace(&mut self) {
        *self.agent.dialler.enrolled.slowdown.lock() = self.link.welcome.slowdown;
        let (now, beat) = (Instant::now(), self.link.welcome.slowdown.of(AGENT_BEAT));
        if self.beat_at > now + beat {
            self.beat_at = now + beat.mul_f64(rand::random());
        }
        self.hear();
    }

    fn hear(&mut self) {
        self.heard_at = Instant::now();
        self.silent_at = self.heard_at + self.link.welcome.slowdown.of(SERVER_SILENCE);
    }

    async fn handle(&mut self, frame: ServerFrame) {
        self.hear();
        match frame {
            ServerFrame::Beat { healthy: true } => self.fed_up_at = None,
            ServerFrame::Beat { healthy: false } => {
                if *self.fed_up_at.get_or_insert(self.heard_at + PATIENCE) <= self.heard_at {
                    self.fed_up_at =
                        Some(self.heard_at + PATIENCE.mul_f64(rand::random_range(0.25..0.5)));
                    // Only a healthy server welcomes; with none, staying is as good as anything.
                    let others =
                        self.listed(|listed, current| listed.name.as_ref() != Some(current));
                    let _ = self.move_to_first(&others, MoveCause::Unhealthy).await;
                }
            }
            ServerFrame::Beats { slowdown } => {
                self.link.welcome.slowdown = slowdown;
                self.take_pace();
            }
            ServerFrame::List { list } => self.take_list(list),
            ServerFrame::SomeChecks { checks } => self.some_checks.extend(checks),
            ServerFrame::Checks { checks } => {
                self.some_checks.extend(checks);
                let all = std::mem::take(&mut self.some_checks);
                let _or_the_agent_is_stopping = self.agent.checks.send(Request::Assign(all));
            }
            ServerFrame::Receipt(receipt) => self.uploader.acknowledged(receipt),
            ServerFrame::Unstored { number } => self.uploader.unstored(number),
            ServerFrame::Command { id, instruction, life_ms } => {
                let life = Duration::from_millis(life_ms);
                self.replies.extend(self.agent.commands.take(id, instruction, life));
            }
            ServerFrame::Prove { servers } => {
                let asked = |listed: &Listed| {
                    listed.name.as_ref().is_some_and(|name| servers.contains(name))
                };
                for server in self.listed(|listed, _| asked(listed)) {
                    self.test(server, TEST_SPREAD);
                }
            }
            ServerFrame::Authorities { current, next } => self.learn(current, next).await,
            ServerFrame::Move { to, cause } => {
                let server_list = self.agent.server_list.borrow().clone();
                let servers: Vec<_> =
                    to.iter().filter_map(|name| server_list.named(name)).cloned().collect();
                if let Err(failure) = self.move_to_first(&servers, cause).await {
                    tracing::warn!(
                        "staying on {}, as it cannot move: {failure}",
                        self.link.welcome.server
                    );
                }
            }
            ServerFrame::Welcome(_) | ServerFrame::Refused(_) | ServerFrame::Unknown => {}
        }
    }

    /// If this fails, the agent goes on trusting what it did, and is told again on its next link.
    async fn learn(&mut self, current: Fingerprint, next: Option<Fingerprint>) {
        let dialler = Arc::clone(&self.agent.dialler);
        let Dialler { config, dir, enrolled, .. } = &*dialler;
        let named = [current].into_iter().chain(next).collect();
        if let Err(error) = enrolled.trust.learn(named, dir, config.token.as_ref()).await {
            tracing::warn!("cannot save the cloud's new certificate authority: {error}");
        }
        // A slow disk is not the server's silence.
        self.hear();
    }

    fn listed(&self, wanted: impl Fn(&Listed, &ServerName) -> bool) -> Vec<Listed> {
        let server_list = self.agent.server_list.borrow();
        server_list
            .list
            .iter()
            .filter(|listed| wanted(listed, &self.link.welcome.server))
            .cloned()
            .collect()
    }

    /// Adopts a list, and tests each endpoint that has changed: a typing error should show before a
    /// failover depends on it.
    fn take_list(&mut self, list: Vec<ListEntry>) {
        let before = self.agent.server_list.borrow().clone();
        self.unreachable.retain(|name, failure| {
            list.iter().any(|e| e.name == *name && e.endpoint == failure.endpoint)
        });
        let edited = |entry: &&ListEntry| {
            before.named(&entry.name).is_some_and(|old| old.endpoint != entry.endpoint)
        };
        self.reached.retain(|name| list.iter().any(|entry| entry.name == *name && !edited(&entry)));
        list.iter().filter(edited).for_each(|entry| self.test(entry.clone().into(), TEST_SPREAD));
        self.agent.adopt(list);
    }

    fn test(&mut self, server: Listed, within: Duration) {
        let dialler = Arc::clone(&self.agent.dialler);
        self.tests.spawn(async move {
            sleep(within.mul_f64(rand::random())).await;
            let outcome = dialler.test(&server).await;
            (server, outcome)
        });
    }

    fn note(&mut self, server: &Listed, failure: Option<&Failure>) {
        let is_current =
            |name: &&ServerName| self.agent.server_list.borrow().named(name) == Some(server);
        let Some(name) = server.name.as_ref().filter(is_current) else { return };
        if let Some(failure) = failure.filter(|failure| failure.is_unreachable()) {
            let (server, endpoint) = (name.clone(), server.endpoint.clone());
            let failure = Unreachable { server, endpoint, error: failure.to_string() };
            self.unreachable.insert(name.clone(), failure);
            self.reached.remove(name);
        } else {
            self.unreachable.remove(name);
            self.reached.insert(name.clone());
        }
    }

    /// Beats, and tries again each server that it could not reach.
    async fn beat(&mut self) -> Result<(), Failure> {
        let beat = self.link.welcome.slowdown.of(AGENT_BEAT);
        self.beat_at = Instant::now() + beat;
        if self.tests.is_empty() {
            let failed = self.listed(|listed, _| {
                listed.name.as_ref().is_some_and(|name| self.unreachable.contains_key(name))
            });
            failed.into_iter().for_each(|server| self.test(server, beat));
        }
        self.link.socket.send(&AgentFrame::Beat).await
    }

    fn current_report(&self, pinned: bool) -> Report {
        Report {
            pinned,
            unreachable: self.unreachable.values().cloned().collect(),
            reached: self.reached.iter().cloned().collect(),
            authorities: self.agent.dialler.enrolled.trust.learned(),
        }
        .bounded()
    }

    async fn report(&mut self) -> Result<(), Failure> {
        let report = self.current_report(self.agent.server_list.borrow().pinned.is_some());
        if report != self.reported {
            self.link.socket.send(&AgentFrame::Report(report.clone())).await?;
            self.reported = report;
        }
        Ok(())
    }

    /// Moves to the first of `servers` that welcomes it, or says why the last did not.
    async fn move_to_first(&mut self, servers: &[Listed], cause: MoveCause) -> Result<(), String> {
        let mut why = "its list has no such server".to_owned();
        for server in servers {
            let mut report = self.current_report(cause == MoveCause::Switch);
            report.unreachable.retain(|failure| Some(&failure.server) != server.name.as_ref());
            let purpose = || Purpose::Attach(Arrival { cause, gap_ms: 0 });
            let deadline = self.agent.dialler.deadline(DIAL_DEADLINE, 0);
            match self.agent.dialler.dial(server, purpose, report.clone(), deadline).await {
                Ok(link) => {
                    let mut old = std::mem::replace(&mut self.link, link);
                    let _it_may_be_closed_already = old.socket.send(&AgentFrame::Moved).await;
                    self.reported = report;
                    self.uploader = Uploader::new(Arc::clone(&self.agent.spool));
                    self.note_attached();
                    return Ok(());
                }
                Err(failure) => {
                    self.note(server, Some(&failure));
                    why = format!("{server}: {failure}");
                }
            }
        }
        Err(why)
    }

    async fn obey(&mut self, order: Order) -> Result<String, String> {
        let here = self.link.welcome.server.clone();
        match order {
            Order::Switch(given) => {
                let server = self.agent.server_list.borrow().meant_by(&given)?;
                if server.name.as_ref() == Some(&here) {
                    self.agent
                        .server_list
                        .send_modify(|server_list| server_list.pinned = Some(here));
                } else {
                    let moved =
                        self.move_to_first(std::slice::from_ref(&server), MoveCause::Switch).await;
                    moved.map_err(|why| {
                        format!("it stays on {here}, as it cannot switch to {why}")
                    })?;
                }
                Ok(format!("Pinned to {server}, until that fails or --reset."))
            }
            Order::Reset => {
                self.agent.server_list.send_modify(|server_list| server_list.pinned = None);
                let mut earlier = self.listed(|_, _| true);
                earlier.truncate(
                    earlier.iter().take_while(|listed| listed.name.as_ref() != Some(&here)).count(),
                );
                Ok(match self.move_to_first(&earlier, MoveCause::Home).await {
                    Err(why) if !earlier.is_empty() => {
                        format!("Unpinned. It stays on {here} for now ({why}).")
                    }
                    _ => format!("Unpinned, and on {}.", self.link.welcome.server),
                })
            }
        }
    }
}
