//! Puts refused agents on record. Anyone can cause a refusal, so memory, writes and log lines are all capped.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_link::{AgentFrame, PROTOCOL, Refusal, Refused};
use roost_model::words::{count, one_line};
use roost_model::{AgentName, Labels, Problem, RefusalReason, Secret};
use roost_state::rows::{RefusedAgentRow, RevokedAgentRow, SecretHash};
use roost_store::{Result, refused};
use tokio::sync::Notify;
use tokio::time::sleep;
use uuid::Uuid;

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

/// A server writes refusals at most once in this time.
const ROUND: Duration = Duration::from_secs(2);
/// The most rows of one write, in all and from one address. An agent that is left out dials again.
const BATCH: usize = 200;
const BATCH_FOR_ADDRESS: usize = 50;
/// The same refusal of the same agent is written again after this long.
const RENEWAL: Duration = Duration::from_secs(30);
const LOG_LINES_PER_SECOND: u32 = 10;

/// A server's no, with the reason to list the agent under, unless the cause lies with the server.
#[derive(Debug, Clone, PartialEq)]
pub struct Rejection {
    pub refused: Refused,
    pub reason: Option<RefusalReason>,
}

impl Rejection {
    pub fn listed(reason: RefusalReason, refused: Refused) -> Self {
        Self { refused, reason: Some(reason) }
    }
}

impl From<Refused> for Rejection {
    fn from(refused: Refused) -> Self {
        Self { refused, reason: None }
    }
}

pub fn check_protocol(protocol: u32) -> Result<(), Rejection> {
    if protocol <= PROTOCOL {
        return Ok(());
    }
    let message = format!(
        "this server speaks protocol {PROTOCOL}, not {protocol}; upgrade servers before agents"
    );
    Err(Rejection::listed(RefusalReason::Protocol, Refusal::Other.because(message)))
}

pub fn revocation(RevokedAgentRow { name, removal, .. }: &RevokedAgentRow) -> Rejection {
    let message = match removal.by == name.as_str() {
        true => format!("{name} left the cloud for good at {}", removal.at),
        false => format!("{} removed {name} from the cloud at {}", removal.by, removal.at),
    };
    Rejection::listed(RefusalReason::Removed, Refusal::Revoked.because(message))
}

pub fn later(problem: Problem) -> Refused {
    Refusal::Later.because(problem.detail)
}

/// What a first frame says of its sender.
#[derive(Debug)]
pub struct Dialler {
    name: AgentName,
    secret: Secret,
    labels: Labels,
    version: String,
}

impl Dialler {
    pub fn of(first: &AgentFrame) -> Option<Self> {
        let (name, secret, labels, version) = match first {
            AgentFrame::Enrol(it) => (&it.agent, &it.secret, &it.labels, &it.version),
            AgentFrame::Hello(it) => (&it.agent, &it.secret, &it.labels, &it.version),
            _ => return None,
        };
        let (name, secret, labels) = (name.clone(), secret.clone(), labels.clone());
        Some(Self { name, secret, labels, version: one_line(version, 40) })
    }
}

#[derive(Debug, Default)]
pub struct Refusals {
    queue: Mutex<Queue>,
    arrived: Notify,
    /// When the present second of logging began, and the lines in it.
    logged: Mutex<Option<(Instant, u32)>>,
}

#[derive(Debug, Default)]
pub struct Queue {
    unwritten: BTreeMap<Uuid, RefusedAgentRow>,
    noted_at: HashMap<(Uuid, RefusalReason), Instant>,
}

impl Queue {
    /// Says whether the row was taken.
    fn offer(&mut self, row: RefusedAgentRow, now: Instant) -> bool {
        let key = (row.id, row.reason);
        let is_fresh = self.noted_at.get(&key).is_some_and(|at| now - *at < RENEWAL);
        let from_there = self.unwritten.values().filter(|other| other.address == row.address);
        if is_fresh || self.unwritten.len() >= BATCH || from_there.count() >= BATCH_FOR_ADDRESS {
            return false;
        }
        self.noted_at.insert(key, now);
        self.unwritten.insert(row.id, row);
        true
    }

    fn take(&mut self, now: Instant) -> Vec<RefusedAgentRow> {
        self.noted_at.retain(|_, at| now - *at < RENEWAL);
        std::mem::take(&mut self.unwritten).into_values().collect()
    }
}

impl Refusals {
    /// Whether one more line about a stranger may be logged now.
    pub fn may_log(&self) -> bool {
        let mut logged = self.logged.lock();
        logged.take_if(|(since, _)| since.elapsed() >= Duration::from_secs(1));
        let (_, lines) = logged.get_or_insert_with(|| (Instant::now(), 0));
        *lines += 1;
        *lines <= LOG_LINES_PER_SECOND
    }
}

impl Refusals {
    pub fn note(&self, node: &Node, applicant: Dialler, address: String, why: &Rejection) {
        let Some(reason) = why.reason else { return };
        let (Dialler { name, secret, labels, version }, now) = (applicant, node.now());
        let row = RefusedAgentRow {
            id: RefusedAgentRow::id_of(&name, &secret),
            secret_hash: SecretHash::of(&secret),
            detail: why.refused.message.clone(),
            server: node.name().clone(),
            labels: labels.into(),
            first_at: now,
            last_at: now,
            name,
            reason,
            address,
            version,
        };
        if self.queue.lock().offer(row, Instant::now()) {
            self.arrived.notify_one();
        }
    }
}

worker! {
    RefusalRecorder { node: Node, refusals: Refusals }
}

impl Work for RefusalRecorder {
    const JOB: Job = Job::new("record-refusals", "record refused agents", ROUND);
    /// The rows that are being written, and whether the last round wrote any.
    type Memory = (Vec<RefusedAgentRow>, bool);

    async fn round(&self, (rows, has_written): &mut Self::Memory) -> Round {
        // An agent that was refused for good does not dial again, so a failed write is repeated.
        if rows.is_empty() {
            *rows = self.refusals.queue.lock().take(Instant::now());
        }
        *has_written = !rows.is_empty();
        if rows.is_empty() {
            return Ok(None);
        }
        refused::note(self.node.store(), rows).await?;
        Ok(Some(format!("It recorded {}.", count(std::mem::take(rows).len(), "refusal"))))
    }

    async fn wait(&self, (_, has_written): &mut Self::Memory) {
        if *has_written { sleep(ROUND).await } else { self.refusals.arrived.notified().await }
    }
}

pub async fn list_refused(node: &Node) -> Result<Vec<RefusedAgentRow>, Problem> {
    Ok(refused::list(node.store()).await?)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use roost_model::Time;

    use super::*;

    fn row(number: u128, address: &str) -> RefusedAgentRow {
        RefusedAgentRow {
            id: Uuid::from_u128(number),
            name: "web".parse().unwrap(),
            secret_hash: SecretHash::of(&"secret".into()),
            reason: RefusalReason::Unknown,
            detail: String::new(),
            address: address.to_owned(),
            server: "a".parse().unwrap(),
            labels: Arc::default(),
            version: String::new(),
            first_at: Time::default(),
            last_at: Time::default(),
        }
    }

    #[test]
    fn a_flood_is_capped_and_leaves_room_for_other_addresses() {
        let (mut queue, now) = (Queue::default(), Instant::now());
        let taken = (0..1_000).filter(|n| queue.offer(row(*n, "flood"), now)).count();
        assert_eq!(taken, BATCH_FOR_ADDRESS);
        assert!(queue.offer(row(1_000, "other"), now));

        (2_000..3_000).for_each(|n| _ = queue.offer(row(n, &n.to_string()), now));
        assert_eq!(queue.take(now).len(), BATCH);
    }

    #[test]
    fn one_that_keeps_dialling_is_written_twice_a_minute() {
        let (mut queue, now) = (Queue::default(), Instant::now());
        assert!(queue.offer(row(1, "here"), now));
        queue.take(now);
        assert!(!queue.offer(row(1, "here"), now + RENEWAL / 2));
        assert!(queue.offer(row(1, "here"), now + RENEWAL));
    }
}
