//! An agent: it produces results, dials down its list, and delivers from its spool.

use std::collections::VecDeque;
use std::time::Duration;

use roost_engine::delivery::Holding;
use roost_engine::dialling::{DIAL_DEADLINE, PATIENCE, back_off, lengthened, walk};
use roost_model::{ServerName, Slowdown};

use crate::database::{server_name, server_number};
use crate::network::{Link, ToAgent, ToServer};
use crate::world::{Breach, Shared};

const INTERVAL: Duration = Duration::from_millis(700);
const SILENCE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(2);
/// How long an acknowledged result is kept. Shorter than a real agent's, so that a run lets many go.
const KEPT: Duration = Duration::from_secs(25);
const PER_DELIVERY: usize = 8;

#[derive(Debug, Default)]
pub struct Agent {
    id: usize,
    pub list: Vec<ServerName>,
    pub produced: u64,
    produce_at: Duration,
    /// Results up to here have left the spool.
    released: u64,
    receipts: VecDeque<(Duration, u64)>,

    pub link: Option<Link>,
    heard_at: Duration,
    healthy_at: Duration,
    /// The mark as told over this link.
    mark: Option<u64>,
    retry_at: Duration,

    dials: u64,
    dialling: Option<(Link, Duration)>,
    to_dial: VecDeque<ServerName>,
    rounds: u32,
    walk_at: Duration,
    lost: Option<ServerName>,
}

impl Agent {
    pub fn enrolled(shared: &mut Shared) -> Self {
        let id = shared.database.enrol(shared.now);
        Self {
            id,
            list: shared.database.list(&shared.database.state, id).to_vec(),
            ..Self::default()
        }
    }

    /// Keeps only what is on its disk.
    pub fn restart(&mut self) {
        let Self { id, produced, released, dials, .. } = *self;
        let list = std::mem::take(&mut self.list);
        *self = Self { id, list, produced, released, dials, ..Self::default() };
    }

    pub fn tick(&mut self, shared: &mut Shared, produces: bool) {
        let now = shared.now;
        if produces && now >= self.produce_at {
            (self.produced, self.produce_at) = (self.produced + 1, now + INTERVAL);
        }
        if now - self.heard_at > SILENCE {
            self.lose_link(shared);
        }
        self.dialling.take_if(|(_, deadline)| *deadline <= now);
        if self.dialling.is_none() {
            self.dial(shared);
        }
        if let Some(link) = self.link
            && now >= self.retry_at
            && self.mark != Some(self.produced)
        {
            let holding = Holding { first: 1, oldest: self.released + 1, last: self.produced };
            let backlog =
                |mark: u64| (mark.max(self.released) + 1..=self.produced).take(PER_DELIVERY);
            let results = self.mark.into_iter().flat_map(backlog).collect();
            shared.send_to_server(link, ToServer::Delivery { holding, results });
            self.retry_at = now + RETRY;
        }
    }

    fn dial(&mut self, shared: &mut Shared) {
        if self.link.is_none() && self.to_dial.is_empty() && shared.now >= self.walk_at {
            self.to_dial = walk(&self.list, None, &[], self.lost.take().as_ref()).into();
            self.walk_at = shared.now + back_off(self.rounds, shared.chance.fraction());
            self.rounds += 1;
        }
        if let Some(name) = self.to_dial.pop_front() {
            self.dials += 1;
            let server = server_number(&name);
            let link = Link { agent: self.id, server, number: self.dials };
            let walks_in_vain = if self.link.is_some() { 0 } else { self.rounds.saturating_sub(1) };
            let deadline = lengthened(DIAL_DEADLINE, Slowdown::NONE, walks_in_vain);
            self.dialling = Some((link, shared.now + deadline));
            shared.send_to_server(link, ToServer::Hello);
        }
    }

    fn lose_link(&mut self, shared: &Shared) {
        if let Some(link) = self.link.take() {
            self.lost = Some(server_name(link.server));
            (self.rounds, self.walk_at) = (0, shared.now);
        }
    }

    pub fn hear(&mut self, shared: &mut Shared, link: Link, frame: ToAgent) -> Result<(), Breach> {
        let now = shared.now;
        if self.dialling.is_some_and(|(dialled, _)| dialled == link) {
            match frame {
                ToAgent::Welcome(list) => {
                    if let Some(old) = self.link.replace(link) {
                        shared.send_to_server(old, ToServer::Moved);
                    }
                    (self.list, self.mark, self.dialling) = (list, None, None);
                    (self.heard_at, self.healthy_at, self.retry_at) = (now, now, now);
                    self.to_dial.clear();
                }
                ToAgent::Closed => self.dialling = None,
                _ => {}
            }
        } else if self.link == Some(link) {
            self.heard_at = now;
            match frame {
                ToAgent::Closed => self.lose_link(shared),
                ToAgent::Move(to) => self.to_dial = to.into(),
                ToAgent::Receipt { mark } => return self.acknowledged(shared, mark),
                ToAgent::Beat { healthy: true, list } => (self.healthy_at, self.list) = (now, list),
                ToAgent::Beat { .. } if now - self.healthy_at > PATIENCE => {
                    let here = &server_name(link.server);
                    self.to_dial = self.list.iter().filter(|s| *s != here).cloned().collect();
                    self.healthy_at = now;
                }
                ToAgent::Beat { .. } | ToAgent::Welcome(_) => {}
            }
        }
        Ok(())
    }

    fn acknowledged(&mut self, shared: &mut Shared, mark: u64) -> Result<(), Breach> {
        if mark > shared.database.streams[self.id].high_water {
            return Err(Breach::AcknowledgedUnstored { agent: self.id, mark });
        }
        shared.tally.rewinds += u32::from(self.mark > Some(mark));
        (self.mark, self.retry_at) = (Some(mark), shared.now);
        // A mark that has gone back takes back the receipts past it.
        self.receipts.retain(|(_, earlier)| *earlier <= mark);
        self.receipts.push_back((shared.now, mark));
        while let Some((_, old)) = self.receipts.pop_front_if(|(at, _)| shared.now - *at > KEPT) {
            self.released = self.released.max(old);
        }
        Ok(())
    }
}
