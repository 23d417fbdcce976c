//! Who makes a change, and from where.

use roost_model::Caller;

/// A server or a worker is made from its name, and a user or a token from its [`Caller`].
#[derive(Debug, Clone)]
pub struct Actor {
    pub name: String,
    /// Only a user or a token has one. All that such an actor changes is audited.
    pub origin: Option<String>,
    /// The user or the token, whose groups limit what may be changed.
    pub caller: Option<Caller>,
}

impl From<&str> for Actor {
    fn from(name: &str) -> Self {
        Self { name: name.to_owned(), origin: None, caller: None }
    }
}

impl From<&Caller> for Actor {
    fn from(caller: &Caller) -> Self {
        let origin = caller.origin.as_deref().unwrap_or("unknown").to_owned();
        Self { name: caller.name.clone(), origin: Some(origin), caller: Some(caller.clone()) }
    }
}

impl From<&Self> for Actor {
    fn from(actor: &Self) -> Self {
        actor.clone()
    }
}
