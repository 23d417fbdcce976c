//! The parts of rows that the topology depends on, as history stores them.
//!
//! What has been stored is read by every later release. So a field is only ever added, and with a default.
//!
//! When a row gains a field that the topology shows, add it here too. A property test compares every replayed
//! moment with the present that it was.

use std::sync::Arc;

use roost_model::{AgentName, Endpoint, GroupName, Labels, ServerName, Time, Unreachable, Weight};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::rows::{
    AgentRow, Clash, Duty, GroupRow, Incarnation, Life, Link, LinkEnd, Membership, SecretHash,
    ServerRow,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PastGroup {
    pub id: Uuid,
    pub name: GroupName,
    #[serde(default)]
    query: Option<String>,
    #[serde(default)]
    priority: i32,
}

impl PastGroup {
    pub fn of(row: &GroupRow) -> Self {
        Self {
            id: row.id,
            name: row.name.clone(),
            query: row.query.clone(),
            priority: row.priority,
        }
    }

    pub fn into_row(self) -> GroupRow {
        let Self { id, name, query, priority } = self;
        GroupRow { id, name, query, priority, deleted: false, rev: 0 }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PastServer {
    pub name: ServerName,
    pub endpoint: Endpoint,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_endpoint: Option<Endpoint>,
    pub group_id: Option<Uuid>,
    pub weight: Weight,
    pub capacity: Option<u32>,
    pub duty: Duty,
    pub life: Life,
    pub since: Time,
    pub settling: bool,
    pub lease_ms: u64,
    pub connection_cap: u32,
    pub version: String,
    pub host: String,
}

impl PastServer {
    pub fn of(row: &ServerRow) -> Self {
        Self {
            name: row.name.clone(),
            endpoint: row.endpoint.clone(),
            second_endpoint: row.second_endpoint.clone(),
            group_id: row.group_id,
            weight: row.weight,
            capacity: row.capacity,
            duty: row.duty.clone(),
            life: row.life,
            since: row.since,
            settling: row.settling,
            lease_ms: row.lease_ms,
            connection_cap: row.connection_cap,
            version: row.version.clone(),
            host: row.host.clone(),
        }
    }

    pub fn is_down(&self) -> bool {
        matches!(self.life, Life::Down { .. })
    }

    pub fn into_row(self) -> ServerRow {
        ServerRow {
            name: self.name,
            started_endpoint: self.endpoint.clone(),
            endpoint: self.endpoint,
            second_endpoint: self.second_endpoint,
            group_id: self.group_id,
            weight: self.weight,
            capacity: self.capacity,
            duty: self.duty,
            life: self.life,
            since: self.since,
            settling: self.settling,
            lease_ms: self.lease_ms,
            connection_cap: self.connection_cap,
            version: self.version,
            host: self.host,
            most_agents: None,
            incarnation: Incarnation(0),
            generation: 0,
            crashes: Vec::new(),
            clock_steps: Vec::new(),
            removed: None,
            window_began: None,
            rev: 0,
        }
    }
}

/// Who an agent is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    labels: Arc<Labels>,
    version: String,
    enrolled_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    ephemeral_ms: Option<u64>,
}

/// Where an agent belongs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Assignment {
    group_id: Option<Uuid>,
    /// It is left out if the agent is where it enrolled.
    #[serde(skip_serializing_if = "Option::is_none")]
    membership: Option<Membership>,
    failover_list: Arc<[ServerName]>,
}

/// An agent's latest link, and the last sign of a clone. Most of it is usually absent, and is then left out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Connection {
    server: Option<ServerName>,
    since: Time,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pinned: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unreachable: Vec<Unreachable>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ordered_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended_at: Option<Time>,
    /// When the agent was gone, which is before that was put on record.
    #[serde(skip_serializing_if = "Option::is_none")]
    lost_at: Option<Time>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stopped: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    clash: Option<(Time, String)>,
}

/// An agent, in three parts that change at different times. Many agents share each.
#[derive(Debug, Clone, Default)]
pub struct PastAgent {
    pub description: Arc<Description>,
    pub assignment: Arc<Assignment>,
    pub connection: Arc<Connection>,
}

impl Description {
    pub fn of(row: &AgentRow) -> Self {
        let (labels, version) = (Arc::clone(&row.labels), row.version.clone());
        Self { labels, version, enrolled_at: row.enrolled_at, ephemeral_ms: row.ephemeral_ms }
    }
}

impl Assignment {
    pub fn of(row: &AgentRow) -> Self {
        let membership = Some(row.membership).filter(|it| *it != Membership::Enrolled);
        Self { group_id: row.group_id, membership, failover_list: row.failover_list.clone() }
    }
}

impl Connection {
    pub fn of(row: &AgentRow) -> Self {
        let clash = row.clash.as_ref().map(|clash| (clash.heard_at, clash.address.clone()));
        let Some(link) = &row.link else { return Self { clash, ..Self::default() } };
        Self {
            server: Some(link.server.clone()),
            since: link.since,
            pinned: link.pinned,
            unreachable: link.unreachable.clone(),
            ordered_at: link.ordered_at,
            ended_at: link.end.map(|end| end.at),
            lost_at: link.end.and_then(|end| end.silence.map(|it| it.due_at).or(end.closed_at)),
            stopped: link.end.is_some_and(|end| end.stopped),
            clash,
        }
    }

    pub(super) fn end(&mut self, server: &ServerName, lost_at: Time, now: Time) {
        if self.server.as_ref() == Some(server) && self.since <= lost_at && self.ended_at.is_none()
        {
            (self.lost_at, self.ended_at) = (Some(lost_at), Some(now));
        }
    }

    fn link(&self) -> Option<Link> {
        Some(Link {
            server: self.server.clone()?,
            since: self.since,
            pinned: self.pinned,
            unreachable: self.unreachable.clone(),
            ordered_at: self.ordered_at,
            end: self.ended_at.map(|at| LinkEnd {
                at,
                stopped: self.stopped,
                generation: 0,
                closed_at: self.lost_at,
                silence: None,
            }),
            boot: Uuid::nil(),
            number: 0,
            address: String::new(),
            fled: None,
            reached: Vec::new(),
            place: None,
            challenge: None,
            authorities: Vec::new(),
        })
    }
}

impl PastAgent {
    pub fn to_row(&self, name: AgentName) -> AgentRow {
        let Self { description, assignment, connection } = self;
        let clash = |(heard_at, address)| Box::new(Clash { heard_at, address, boot: None });
        AgentRow {
            name,
            labels: Arc::clone(&description.labels),
            host_labels: Arc::clone(&description.labels),
            token_labels: Arc::default(),
            operator_labels: Arc::default(),
            ephemeral_ms: description.ephemeral_ms,
            membership: assignment.membership.unwrap_or(Membership::Enrolled),
            version: description.version.clone(),
            enrolled_at: description.enrolled_at,
            group_id: assignment.group_id,
            failover_list: assignment.failover_list.clone(),
            link: connection.link(),
            clash: connection.clash.clone().map(clash),
            secret_hash: SecretHash::default(),
            past_boots: Vec::new(),
            facts: None,
            rev: 0,
        }
    }
}
