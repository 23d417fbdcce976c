//! Who makes a change, and from where.

use roost_model::Caller;

/// A server or a worker is made from its name, and a user or a token from its [`Caller`].
#[derive(Debug, Clone)]
pub struct Actor {
    pub name: String,
    /// Only a user or a token has one. All that such an actor changes is audited.
    pub origin: Option<String>,
}

impl From<&str> for Actor {
    fn from(name: &str) -> Self {
        Self { name: name.to_owned(), origin: None }
    }
}

impl From<&Caller> for Actor {
    fn from(Caller { name, origin, .. }: &Caller) -> Self {
        let origin = origin.as_deref().unwrap_or("unknown");
        Self { name: name.clone(), origin: Some(origin.to_owned()) }
    }
}

impl From<&Self> for Actor {
    fn from(actor: &Self) -> Self {
        actor.clone()
    }
}
