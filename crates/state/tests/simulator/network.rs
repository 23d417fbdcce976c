//! Frames in flight between agents and servers. They come late, out of order or not at all.

use std::time::Duration;

use roost_engine::delivery::Holding;
use roost_model::ServerName;

use crate::chance::Chance;

/// One dial of one agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Link {
    pub agent: usize,
    pub server: usize,
    pub number: u64,
}

#[derive(Debug)]
pub enum ToServer {
    Hello,
    Delivery { holding: Holding, results: Vec<u64> },
    Moved,
}

#[derive(Debug)]
pub enum ToAgent {
    Welcome(Vec<ServerName>),
    /// A refusal, or a socket that was closed.
    Closed,
    Beat {
        healthy: bool,
        list: Vec<ServerName>,
    },
    Receipt {
        mark: u64,
    },
    Move(Vec<ServerName>),
}

/// One direction between the agents and one server.
pub struct Lane<T> {
    in_flight: Vec<(Duration, Link, T)>,
    pub cut_until: Duration,
}

impl<T> Default for Lane<T> {
    fn default() -> Self {
        Self { in_flight: Vec::new(), cut_until: Duration::ZERO }
    }
}

impl<T> Lane<T> {
    pub fn send(&mut self, now: Duration, chance: &mut Chance, link: Link, frame: T) {
        if now >= self.cut_until {
            self.in_flight.push((now + chance.millis(1..120), link, frame));
        }
    }

    pub fn arrivals(&mut self, now: Duration) -> Vec<(Link, T)> {
        let due = self.in_flight.extract_if(.., |(at, ..)| *at <= now);
        due.map(|(_, link, frame)| (link, frame)).collect()
    }
}
