//! Secrets in checks: named ones, which a check refers to as `${secret:NAME}`, and those that are written
//! straight into a definition.

mod hiding;
mod references;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::hiding::{HIDDEN, hide_in_target};
use crate::{CheckName, Secret, SecretName, Time};

/// A named secret, without its value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NamedSecret {
    pub name: SecretName,
    pub changed_by: String,
    pub changed_at: Time,
    /// The checks that refer to it.
    pub used_by: Vec<CheckName>,
}

/// The value of a named secret, which no route returns.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretValue {
    /// One line of up to 4,096 bytes.
    pub value: Secret,
}
