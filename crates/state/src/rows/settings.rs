//! The cloud's settings and named secrets. Neither leaves its site.

use roost_model::{Secret, SecretName, Time};

/// A setting that a person or a flag has set. The dead-man service's URL is one, so none is logged.
#[derive(Debug, Clone, PartialEq)]
pub struct SettingRow {
    pub name: String,
    pub value: Secret,
    /// What a server's flag last set it to.
    pub flag: Option<Secret>,
    pub rev: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SecretRow {
    pub name: SecretName,
    /// `None` once it is deleted.
    pub value: Option<Secret>,
    /// Results that were spooled before a change may still repeat the value before it.
    pub previous: Option<Secret>,
    pub changed_by: String,
    pub changed_at: Time,
    pub rev: i64,
}
