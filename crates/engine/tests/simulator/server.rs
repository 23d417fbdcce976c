//! One start of a server. Whatever it decides is committed later, so that a fault can come between.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_engine::delivery::Holding;
use roost_engine::liveness::{
    Grounds, Judge, LOOK_INTERVAL, Lease, Presence, Run, Sighting, Verdict, clock_step,
};
use roost_engine::steering::{FASTEST, Pacer, Standing, WAVE, destinations, order_retry};
use roost_model::ServerName;

use crate::bugs::{self, Bug};
use crate::database::{Incarnation, ServerRow, State};
use crate::network::{Link, ToAgent, ToServer};
use crate::world::{Breach, Shared};

const CONTACT_LOST: Duration = Duration::from_secs(3);
const BEAT: Duration = Duration::from_secs(1);
const AGENT_SILENCE: Duration = Duration::from_secs(15);

#[derive(Debug)]
enum Transaction {
    Heartbeat { sent: Duration },
    Join,
    Verdict(Verdict<Incarnation>),
    AsMaster { epoch: u64 },
    Store { link: Link, holding: Holding, results: Vec<u64> },
}

struct Attachment {
    link: Link,
    heard_at: Duration,
    /// It is not ordered to move before this.
    held_until: Duration,
    orders: u32,
}

pub struct Server {
    id: usize,
    pub incarnation: Incarnation,
    lease: Lease,
    started: Duration,
    pub frozen_until: Duration,
    /// Until these, its requests do not reach the database, or the answers do not come back.
    pub mute_until: Duration,
    pub deaf_until: Duration,
    /// A fault of its own has struck since its last heartbeat, so a verdict on it would be fair.
    pub disturbed: bool,
    pub wall_offset_ms: i64,
    wall_reading: Option<(i64, Duration)>,

    generation: u32,
    view: State,
    judge: Judge<Incarnation>,
    run: Option<Run>,
    contact_at: Duration,
    /// When its next heartbeat, look, and beat to its agents are due.
    heartbeat_at: Duration,
    look_at: Duration,
    beat_at: Duration,
    transactions: Vec<(Duration, Transaction)>,
    links: BTreeMap<usize, Attachment>,
    pacer: Pacer,
}

impl Server {
    pub fn start(id: usize, shared: &mut Shared) -> Self {
        shared.incarnations += 1;
        let (now, never) = (shared.now, Duration::ZERO);
        Self {
            id,
            incarnation: shared.incarnations,
            lease: Lease::new(shared.chance.millis(2_000..6_000)).unwrap(),
            started: now,
            frozen_until: never,
            mute_until: never,
            deaf_until: never,
            disturbed: false,
            wall_offset_ms: 0,
            wall_reading: None,
            generation: shared.database.generation,
            view: shared.database.state.clone(),
            judge: Judge::default(),
            run: None,
            contact_at: now,
            heartbeat_at: now,
            look_at: now,
            beat_at: now,
            transactions: Vec::new(),
            links: BTreeMap::new(),
            pacer: Pacer::new(WAVE, FASTEST),
        }
    }

    /// The kernel closes its sockets and so frees its presence lock.
    pub fn crash(self, shared: &mut Shared) {
        if let Some(row) = self.own(&mut shared.database.state) {
            row.locked = false;
        }
        self.links.into_values().for_each(|held| shared.send_to_agent(held.link, ToAgent::Closed));
    }

    fn own<'a>(&self, state: &'a mut State) -> Option<&'a mut ServerRow> {
        Some(&mut state.servers[self.id]).filter(|row| row.incarnation == self.incarnation)
    }

    pub fn tick(&mut self, shared: &mut Shared, at_large: &[Incarnation]) -> Result<(), Breach> {
        let now = shared.now;
        if now < self.frozen_until {
            return Ok(());
        }
        for (link, frame) in shared.inbound[self.id].arrivals(now) {
            self.hear(shared, link, frame);
        }
        let reaches = now >= shared.database.down_until.max(self.mute_until)
            && std::mem::replace(&mut self.generation, shared.database.generation)
                == shared.database.generation;
        if !reaches {
            self.transactions.clear();
        } else if now < shared.database.stalled_until {
            // Those who wait for a lock get it in no particular order.
            for (at, _) in self.transactions.iter_mut().filter(|(at, _)| *at <= now) {
                *at = shared.database.stalled_until + shared.chance.millis(0..450);
            }
        } else {
            let due: Vec<_> = self.transactions.extract_if(.., |(at, _)| *at <= now).collect();
            for (_, transaction) in due {
                self.commit(shared, transaction, at_large)?;
            }
        }
        let is_heard = reaches && now >= self.deaf_until;
        if !is_heard {
            (self.judge, self.run) = (Judge::default(), None);
        }
        self.beat_heart(shared);
        if now >= self.look_at {
            self.look_at = now + LOOK_INTERVAL;
            if is_heard {
                self.look(shared);
            }
            self.steer(shared);
        }
        Ok(())
    }

    fn begin(&mut self, shared: &mut Shared, transaction: Transaction) {
        let kind = std::mem::discriminant(&transaction);
        let is_open = self.transactions.iter().any(|(_, t)| std::mem::discriminant(t) == kind);
        if !is_open || matches!(transaction, Transaction::Store { .. }) {
            self.transactions.push((shared.now + shared.chance.millis(1..150), transaction));
        }
    }

    fn beat_heart(&mut self, shared: &mut Shared) {
        if shared.now >= self.heartbeat_at {
            self.heartbeat_at = shared.now + self.lease.heartbeat();
            let sent = shared.now - self.started;
            self.begin(shared, Transaction::Heartbeat { sent });
            let reading = (shared.now.as_millis() as i64 + self.wall_offset_ms, sent);
            let step = self.wall_reading.replace(reading).and_then(|old| clock_step(old, reading));
            shared.tally.clock_steps += u32::from(step.is_some());
        }
    }

    fn look(&mut self, shared: &mut Shared) {
        if let Some(row) = self.own(&mut shared.database.state) {
            row.locked = true;
        }
        self.view = shared.database.state.clone();
        let is_other = |row: &&ServerRow| row.alive && row.incarnation != self.incarnation;
        let sighting = |row: &ServerRow| Sighting {
            subject: row.incarnation,
            counter: row.counter,
            presence: if row.locked { Presence::Held } else { Presence::Free },
            lease: shared.leases[&row.incarnation],
        };
        let sightings: Vec<_> = self.view.servers.iter().filter(is_other).map(sighting).collect();
        let judgement = self.judge.look(shared.now - self.started, self.run, &sightings);
        if judgement.wants_heartbeat {
            self.heartbeat_at = shared.now;
        }
        for verdict in judgement.verdicts {
            self.begin(shared, Transaction::Verdict(verdict));
        }
        let own = self.view.servers[self.id];
        if !own.alive {
            self.begin(shared, Transaction::Join);
        } else if self.view.master == Some(self.id) && own.incarnation == self.incarnation {
            self.begin(shared, Transaction::AsMaster { epoch: self.view.epoch });
        }
    }

    fn commit(
        &mut self,
        shared: &mut Shared,
        transaction: Transaction,
        at_large: &[Incarnation],
    ) -> Result<(), Breach> {
        let (now, state) = (shared.now, &mut shared.database.state);
        match transaction {
            Transaction::Heartbeat { sent } => {
                self.own(state).into_iter().for_each(|row| row.counter += 1);
                if now >= self.deaf_until {
                    let committed = now - self.started;
                    self.run =
                        Some(bugs::extend(shared.bug, self.run, sent, committed, self.lease));
                    (self.contact_at, self.disturbed) = (now, false);
                }
            }
            Transaction::Join => {
                let row = &mut state.servers[self.id];
                if !row.alive {
                    (row.incarnation, row.alive, row.locked) = (self.incarnation, true, true);
                    row.counter += 1;
                    state.settle_lease(self.id);
                    shared.leases.insert(self.incarnation, self.lease.length());
                    shared.tell(format!("server {} joins", self.id));
                }
            }
            Transaction::Verdict(Verdict { subject, counter, grounds, .. }) => {
                let stands = |row: &ServerRow| {
                    row.alive && row.incarnation == subject && row.counter == counter
                };
                let Some(server) = state.servers.iter().position(stands) else { return Ok(()) };
                state.servers[server].alive = false;
                state.settle_lease(self.id);
                *match grounds {
                    Grounds::ProcessGone { .. } => &mut shared.tally.processes_gone,
                    Grounds::LeaseExpired => &mut shared.tally.leases_expired,
                } += 1;
                shared.tell(format!("server {} judges {server} dead: {grounds:?}", self.id));
                if at_large.contains(&subject) {
                    return Err(Breach::InnocentCondemned { server });
                }
            }
            Transaction::AsMaster { epoch } => {
                if epoch != state.epoch && shared.bug != Some(Bug::NoFence) {
                    shared.tally.writes_fenced += 1;
                    return Ok(());
                }
                // Each epoch has one writer, and none writes after a later one has.
                let writer = *shared.writers.entry(epoch).or_insert(self.incarnation);
                let latest = std::mem::replace(&mut shared.database.last_written_in, epoch);
                if writer != self.incarnation || epoch < latest {
                    return Err(Breach::TwoMasters { epochs: [epoch, latest] });
                }
            }
            Transaction::Store { link, holding, results } => {
                let stream = &mut shared.database.streams[link.agent];
                let accepted = bugs::accept(shared.bug, stream.mark, holding, &results);
                let is_repeat = results.first().is_some_and(|seq| *seq <= stream.mark);
                shared.tally.repeats_dropped += u32::from(is_repeat);
                for seq in accepted.store {
                    if seq != stream.stored.len() as u64 + 1 {
                        return Err(Breach::StoredOutOfTurn { agent: link.agent, seq });
                    }
                    stream.stored.push((seq, now));
                }
                stream.mark = accepted.mark;
                stream.high_water = stream.high_water.max(stream.mark);
                if now >= self.deaf_until {
                    shared.send_to_agent(link, ToAgent::Receipt { mark: accepted.mark });
                }
            }
        }
        Ok(())
    }

    fn is_healthy(&self, now: Duration) -> bool {
        now - self.contact_at < CONTACT_LOST
    }

    fn hear(&mut self, shared: &mut Shared, link: Link, frame: ToServer) {
        let present = self.links.get_mut(&link.agent).map(|held| {
            held.heard_at = shared.now;
            held.link
        });
        match frame {
            ToServer::Hello => {
                let (own, list) = (self.view.servers[self.id], self.view.list(link.agent));
                let is_open = own.alive && own.incarnation == self.incarnation && !own.maintenance;
                let is_latest = present.is_none_or(|present| present.number < link.number);
                if is_open && is_latest && self.is_healthy(shared.now) && !list.is_empty() {
                    let (heard_at, held_until) = (shared.now, shared.now + order_retry(0));
                    self.links
                        .insert(link.agent, Attachment { link, heard_at, held_until, orders: 0 });
                    shared.send_to_agent(link, ToAgent::Welcome(list.to_vec()));
                } else {
                    shared.send_to_agent(link, ToAgent::Closed);
                }
            }
            _ if present != Some(link) => shared.send_to_agent(link, ToAgent::Closed),
            ToServer::Moved => drop(self.links.remove(&link.agent)),
            ToServer::Delivery { holding, results } => {
                if let Some(&mark) =
                    results.last().filter(|_| shared.bug == Some(Bug::EarlyReceipt))
                {
                    shared.send_to_agent(link, ToAgent::Receipt { mark });
                }
                self.begin(shared, Transaction::Store { link, holding, results });
            }
        }
    }

    fn steer(&mut self, shared: &mut Shared) {
        let (now, view) = (shared.now, &self.view);
        if now >= self.beat_at {
            self.beat_at = now + BEAT;
            self.links.retain(|_, held| now - held.heard_at < AGENT_SILENCE);
            for Attachment { link, .. } in self.links.values() {
                let list = view.list(link.agent).to_vec();
                shared.send_to_agent(*link, ToAgent::Beat { healthy: self.is_healthy(now), list });
            }
        }
        let standing = |name: &ServerName| match view.servers[view.index(name)] {
            ServerRow { alive: true, maintenance: false, .. } => Standing::Open,
            _ => Standing::Closed,
        };
        let (here, leaving) = (view.name(self.id), view.servers[self.id].maintenance);
        let due: Vec<_> = (self.links.values_mut())
            .filter(|held| held.held_until <= now)
            .map(|held| (destinations(view.list(held.link.agent), here, leaving, standing), held))
            .filter(|(to, _)| !to.is_empty())
            .collect();
        let admitted = self.pacer.admit(now - self.started, due.len(), None);
        for (to, held) in due.into_iter().take(admitted) {
            (held.held_until, held.orders) = (now + order_retry(held.orders), held.orders + 1);
            shared.tally.orders += 1;
            shared.send_to_agent(held.link, ToAgent::Move(to));
        }
    }
}
