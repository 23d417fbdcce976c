//! Agents that exist only as rows, and their links. The benchmark of replay uses them too.

use std::sync::Arc;

use anyhow::Result;
use roost_model::{Arrival, Labels, MoveCause, Role, Time, VERSION};
use roost_state::State;
use roost_state::agents::Applicant;
use roost_state::links::{Claim, LinkFacts};
use roost_state::rows::{AgentRow, SecretHash, TokenGrant};

/// As many links as a server records in one commit.
pub const BATCH: usize = 500;

pub fn applicant(number: usize) -> Result<Applicant> {
    let name = format!("node-{number:06}");
    let token = TokenGrant {
        id: Default::default(),
        name: "crowd".parse()?,
        role: Role::Agent,
        groups: None,
        group_id: None,
        created_at: Default::default(),
        created_by: String::new(),
        owner: None,
        enrolment: Default::default(),
        last_used_at: None,
    };
    let secret_hash = SecretHash::of(&name.as_str().into());
    Ok(Applicant {
        name: name.parse()?,
        secret_hash,
        labels: Arc::default(),
        version: VERSION.into(),
        token,
        predecessor: None,
    })
}

pub fn next_link(state: &State, agent: &AgentRow, now: Time) -> LinkFacts {
    let cause = match (&agent.link, state.connection(agent)) {
        (None, _) => MoveCause::Started,
        (_, None) => MoveCause::Failover,
        _ => MoveCause::Home,
    };
    LinkFacts {
        agent: agent.name.clone(),
        secret_hash: agent.secret_hash,
        boot: Default::default(),
        number: agent.link.as_ref().map_or(1, |link| link.number + 1),
        place: None,
        claim: Claim::Held,
        answered: None,
        address: "192.0.2.1".into(),
        arrival: Arrival { cause, gap_ms: 0 },
        arrived_at: now,
        version: VERSION.into(),
        labels: Labels::clone(&agent.host_labels),
        host: None,
        report: Default::default(),
        ordered_at: None,
        closed_at: None,
        end: None,
    }
}
