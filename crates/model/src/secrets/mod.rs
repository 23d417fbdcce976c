//! Secrets in checks: named ones, which a check refers to as `${secret:NAME}`, and those that are written
//! straight into a definition.

mod hiding;
mod references;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::hiding::{HIDDEN, hide_in_target};
pub use self::references::replace_references;
use crate::words::list;
use crate::{CheckName, DestinationName, Secret, SecretName, Time};

/// A named secret, without its value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NamedSecret {
    pub name: SecretName,
    pub changed_by: String,
    pub changed_at: Time,
    /// The checks that refer to it.
    pub used_by: Vec<CheckName>,
    /// The destinations whose headers refer to it.
    #[serde(default)]
    pub destinations: Vec<DestinationName>,
}

impl NamedSecret {
    /// "the check shop", if anything refers to it.
    pub fn users(&self) -> Option<String> {
        match (&self.used_by[..], &self.destinations[..]) {
            ([], []) => None,
            ([], destinations) => Some(format!("the destination {}", list(destinations))),
            (checks, _) => Some(format!("the check {}", list(checks))),
        }
    }
}

/// The value of a named secret, which no route returns.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretValue {
    /// One line of up to 4,096 bytes.
    pub value: Secret,
}
