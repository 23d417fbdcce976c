//! One start of a server. Whatever it decides is committed later, so that a fault can come between.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use roost_engine::delivery::Holding;
use roost_engine::liveness::{
    Grounds, Judge, LOOK_INTERVAL, Lease, Presence, Run, Sighting, Verdict, clock_step,
};
use roost_engine::steering::{FASTEST, Pacer, Suitability, WAVE, destinations, order_retry};
use roost_model::{AgentName, ServerName, Time};
use roost_state::State;
use roost_state::links::{End, LinkFacts, needs_recording, record_links};
use roost_state::membership::{Joining, OwnFacts, join, record_verdict, update_own_record};
use roost_state::rows::{Duty, Incarnation, ServerRow};

use crate::bugs;
use crate::bugs::Bug;
use crate::database::{SERVERS, Signs, server_name, server_number};
use crate::network::{Link, ToAgent, ToServer};
use crate::steps::{joining, link_facts};
use crate::world::{Breach, Shared};

const CONTACT_LOST: Duration = Duration::from_secs(3);
const BEAT: Duration = Duration::from_secs(1);
const STEADY: Duration = Duration::from_secs(5);
const AGENT_SILENCE: Duration = Duration::from_secs(15);

#[derive(Debug)]
enum Transaction {
    Heartbeat { sent: Duration },
    Join,
    OwnRecord,
    Links(Vec<LinkFacts>),
    Verdict(Verdict<Incarnation>),
    AsMaster { epoch: i64 },
    Store { link: Link, holding: Holding, results: Vec<u64> },
}

struct Attachment {
    link: Link,
    heard_at: Duration,
    /// It is not ordered to move before this.
    held_until: Duration,
    orders: u32,
    /// The agent has spoken over it, and so has not given this dial up.
    taken_up: bool,
}

pub struct Server {
    id: usize,
    name: ServerName,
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

    restarts: u32,
    state: Arc<State>,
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
            name: server_name(id),
            incarnation: Incarnation(shared.incarnations),
            lease: Lease::new(shared.chance.millis(2_000..6_000)).unwrap(),
            started: now,
            frozen_until: never,
            mute_until: never,
            deaf_until: never,
            disturbed: false,
            wall_offset_ms: 0,
            wall_reading: None,
            restarts: shared.database.restarts,
            state: Arc::clone(&shared.database.state),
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
        self.signs(shared).locked = false;
        self.links.into_values().for_each(|held| shared.send_to_agent(held.link, ToAgent::Closed));
    }

    fn signs<'a>(&self, shared: &'a mut Shared) -> &'a mut Signs {
        shared.database.signs.entry(self.incarnation).or_default()
    }

    /// Its own row as it last saw it, while that says that this process runs.
    fn own(&self) -> Option<&ServerRow> {
        self.state.incarnation(self.incarnation).filter(|own| own.is_alive())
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
            && std::mem::replace(&mut self.restarts, shared.database.restarts)
                == shared.database.restarts;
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
        self.signs(shared).locked = true;
        self.state = Arc::clone(&shared.database.state);
        let sighting = |row: &ServerRow| {
            let Signs { counter, locked } = shared.database.signs[&row.incarnation];
            let presence = if locked { Presence::Held } else { Presence::Free };
            Sighting { subject: row.incarnation, counter, presence, lease: row.lease() }
        };
        let others = self.state.live_servers().filter(|row| row.incarnation != self.incarnation);
        let sightings: Vec<_> = others.map(sighting).collect();
        let judgement = self.judge.look(shared.now - self.started, self.run, &sightings);
        if judgement.wants_heartbeat {
            self.heartbeat_at = shared.now;
        }
        for verdict in judgement.verdicts {
            self.begin(shared, Transaction::Verdict(verdict));
        }
        if self.state.incarnation(self.incarnation).is_none()
            && !self.state.servers[&self.name].is_alive()
        {
            self.begin(shared, Transaction::Join);
        } else if self.own().is_some() && self.state.master() == Some(&self.name) {
            self.begin(shared, Transaction::AsMaster { epoch: self.state.epoch() });
        }
        if shared.now >= self.beat_at {
            self.begin(shared, Transaction::OwnRecord);
            self.begin(shared, Transaction::Links(self.link_facts(shared)));
        }
    }

    /// The links that it holds, and the ends of those that are on record and that it does not.
    fn link_facts(&self, Shared { database, now, .. }: &Shared) -> Vec<LinkFacts> {
        let facts = |(agent, name): (usize, &AgentName)| {
            let row = self.state.agents.get(name)?;
            let (number, end) = match self.links.get(&agent) {
                Some(held) => held.taken_up.then_some((held.link.number, None))?,
                None => {
                    (row.link.as_ref().filter(|it| it.server == self.name)?.number, Some(End::Lost))
                }
            };
            Some(link_facts(row, number, end, Time::default() + *now))
                .filter(|facts| needs_recording(row, facts, true))
        };
        database.agent_names.iter().enumerate().filter_map(facts).collect()
    }

    fn commit(
        &mut self,
        shared: &mut Shared,
        transaction: Transaction,
        at_large: &[Incarnation],
    ) -> Result<(), Breach> {
        let (now, own) = (shared.now, Some(self.incarnation));
        match transaction {
            Transaction::Heartbeat { sent } => {
                self.signs(shared).counter += 1;
                if now >= self.deaf_until {
                    let committed = now - self.started;
                    self.run =
                        Some(bugs::extend(shared.bug, self.run, sent, committed, self.lease));
                    (self.contact_at, self.disturbed) = (now, false);
                }
            }
            Transaction::Join => {
                let server = Joining { lease: self.lease, ..joining(SERVERS[self.id]) };
                if shared
                    .database
                    .commit(now, own, |draft| join(draft, &server, self.incarnation))
                    .unwrap()
                {
                    self.signs(shared).locked = true;
                    shared.tell(format!("server {} joins", self.id));
                }
            }
            Transaction::OwnRecord => {
                let settled =
                    self.own().filter(|own| (Time::default() + now).since(own.since) > STEADY);
                let facts = OwnFacts {
                    settled_in: settled.map(|own| own.generation),
                    is_emptied: self.links.is_empty(),
                    clock_steps: &[],
                };
                let is_news = shared
                    .database
                    .commit(now, own, |draft| update_own_record(draft, facts))
                    .unwrap();
                shared.tally.own_records += u32::from(is_news);
            }
            Transaction::Links(links) if links.is_empty() => {}
            Transaction::Links(links) => drop(
                shared
                    .database
                    .commit(now, own, |draft| record_links(draft, links.clone()))
                    .unwrap(),
            ),
            Transaction::Verdict(verdict @ Verdict { subject, grounds, .. }) => {
                let heartbeat = bugs::heartbeat_under_lock(
                    shared.bug,
                    shared.database.heartbeat(subject),
                    verdict,
                );
                if !shared
                    .database
                    .commit(now, own, |draft| {
                        record_verdict(draft, verdict, heartbeat.as_ref(), None)
                    })
                    .unwrap()
                {
                    return Ok(());
                }
                let server =
                    server_number(&shared.database.state.incarnation(subject).unwrap().name);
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
                if shared.database.state.lease().is_none_or(|term| term.epoch != epoch)
                    && shared.bug != Some(Bug::NoFence)
                {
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
            held.taken_up |= held.link == link && !matches!(frame, ToServer::Hello);
            held.link
        });
        match frame {
            ToServer::Hello => {
                let list = shared.database.list(&self.state, link.agent).to_vec();
                let is_open = self.own().is_some_and(ServerRow::accepts_agents);
                let is_latest = present.is_none_or(|present| present.number < link.number);
                if is_open && is_latest && self.is_healthy(shared.now) && !list.is_empty() {
                    let (heard_at, held_until) = (shared.now, shared.now + order_retry(0));
                    self.links.insert(
                        link.agent,
                        Attachment { link, heard_at, held_until, orders: 0, taken_up: false },
                    );
                    shared.send_to_agent(link, ToAgent::Welcome(list));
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
        let (now, state) = (shared.now, &self.state);
        let duty = state.incarnation(self.incarnation).map(|own| &own.duty);
        if matches!(duty, Some(Duty::Maintenance(_))) {
            self.links
                .extract_if(.., |_, _| true)
                .for_each(|(_, held)| shared.send_to_agent(held.link, ToAgent::Closed));
        }
        if now >= self.beat_at {
            self.beat_at = now + BEAT;
            let recorded =
                |agent: usize| state.agents.get(&shared.database.agent_names[agent])?.link.as_ref();
            self.links.retain(|agent, held| {
                now - held.heard_at < AGENT_SILENCE
                    && recorded(*agent).is_none_or(|it| it.number <= held.link.number)
            });
            for Attachment { link, .. } in self.links.values() {
                let list = shared.database.list(state, link.agent).to_vec();
                shared.send_to_agent(*link, ToAgent::Beat { healthy: self.is_healthy(now), list });
            }
        }
        let suitability = |name: &ServerName| match &state.servers[name] {
            server if !server.accepts_agents() => Suitability::Closed,
            server if server.settling => Suitability::Doubtful,
            _ => Suitability::Open,
        };
        let (here, leaving) = (&self.name, matches!(duty, Some(Duty::Draining { .. })));
        let due: Vec<_> = (self.links.values_mut())
            .filter(|held| held.held_until <= now)
            .map(|held| {
                (
                    destinations(
                        shared.database.list(state, held.link.agent),
                        here,
                        leaving,
                        suitability,
                    ),
                    held,
                )
            })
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
