//! Sessions: the browsers and command lines in which a user is signed in.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::Time;

/// One sign-in that has not ended, without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Session {
    pub id: Uuid,
    /// This request came with it.
    pub current: bool,
    /// What last used it, by its own account, such as `Firefox on Linux`.
    pub client: Option<String>,
    /// When it began. For one that is older than the record of uses, when that first saw it.
    pub first_used_at: Option<Time>,
    /// A use at another server can take five minutes to show.
    pub last_used_at: Option<Time>,
    /// The client's address at that time.
    pub last_used_from: Option<String>,
    pub expires_at: Option<Time>,
}
