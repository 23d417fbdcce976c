//! The cloud's certificate authorities, without their keys.

use roost_model::{AuthorityCertificate, RetiredAuthority};
use serde::{Deserialize, Serialize};

/// There is none until the first rotation begins, and one from then on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AuthoritiesRow {
    pub id: i64,
    pub current: AuthorityCertificate,
    pub next: Option<AuthorityCertificate>,
    /// Newest first.
    pub retired: Vec<RetiredAuthority>,
    pub rev: i64,
}
