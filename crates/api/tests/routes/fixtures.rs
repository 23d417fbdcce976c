//! What tests hand to a use case in place of a real admin or agent.

use std::sync::Arc;

use roost_model::{Caller, Role};
use roost_state::agents::Applicant;
use roost_state::rows::{SecretHash, TokenGrant};
use uuid::Uuid;

/// An admin who is neither a user nor a token, like a command on a server's host.
pub fn admin(name: &str) -> Caller {
    Caller {
        name: name.to_owned(),
        role: Role::Admin,
        groups: None,
        user: None,
        token: None,
        origin: None,
    }
}

/// An agent that asks to enrol. Its secret is its name.
pub fn applicant(name: &str, group_id: Option<Uuid>) -> Applicant {
    let token = TokenGrant {
        id: Uuid::nil(),
        name: "fleet".parse().unwrap(),
        role: Role::Agent,
        groups: None,
        group_id,
        created_at: Default::default(),
        created_by: String::new(),
        owner: None,
        enrolment: Default::default(),
        last_used_at: None,
    };
    Applicant {
        name: name.parse().unwrap(),
        secret_hash: SecretHash::of(&name.into()),
        labels: Arc::default(),
        version: "1".to_owned(),
        token,
        predecessor: None,
    }
}
