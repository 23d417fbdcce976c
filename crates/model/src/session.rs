//! Sessions: the browsers and command lines in which a user is signed in.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::Time;

/// One browser or command line in which a user is signed in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Session {
    pub id: Uuid,
    /// Whether this request was made in this session.
    pub current: bool,
    /// The program that last used it, as that program describes itself, such as `Firefox on Linux`.
    pub client: Option<String>,
    /// When it began. For a session from before Roost recorded uses, this is its first recorded use.
    pub first_used_at: Option<Time>,
    /// When it was last used. A use at another server can take five minutes to show.
    pub last_used_at: Option<Time>,
    /// The client's address at that time.
    pub last_used_from: Option<String>,
    pub expires_at: Option<Time>,
}
