//! Users, tokens and roles.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::word::word_enum;
use crate::{GroupName, Time, TokenName, UserName};

word_enum! {
    /// What a caller may do. Each role can do all that the ones before it can, except enrol and read the feed.
    Role {
        /// Only enrols agents.
        Agent = "agent",
/// Only reads the feed of changes, for another site.
Peer = "peer",
        Viewer = "viewer",
        Operator = "operator",
        Admin = "admin",
    }
}

/// A password, token or other secret. It never shows in a log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(secret: T) -> Self {
        Self(secret.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// Who is asking.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Caller {
    /// The name of the user or the token.
    pub name: String,
    pub role: Role,
    /// Null for a token.
    pub user: Option<Uuid>,
}

/// A user's name and password.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    pub name: UserName,
    pub password: Secret,
}

/// The shortest password that is accepted, in characters.
pub const SHORTEST_PASSWORD: usize = 10;

/// What a one-time link lets its holder do: set a user's password, making the user if need be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    /// Null if the holder chooses the name.
    pub name: Option<UserName>,
    pub role: Role,
    pub expires_at: Time,
}

/// A request for a one-time link, for a new user or one who has lost their password.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewInvitation {
    pub name: Option<UserName>,
    /// The role of a new user; an existing user keeps theirs.
    pub role: Role,
}

/// A one-time link, shown this once.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedInvitation {
    #[serde(flatten)]
    pub invitation: Invitation,
    /// The link, from the root of any server: `/welcome/SECRET`.
    pub path: String,
}

/// A person who can sign in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub id: Uuid,
    pub name: UserName,
    pub role: Role,
    /// They cannot sign in.
    pub disabled: bool,
}

/// A user to make.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: UserName,
    pub role: Role,
    pub password: Secret,
}

/// A change to a user; what is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UserPatch {
    pub role: Option<Role>,
    /// A new password signs the user out everywhere.
    pub password: Option<Secret>,
    /// Disabling signs the user out at every site, and outweighs an enabling that did not know of it.
    pub disabled: Option<bool>,
}

/// An API or agent token, without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: Uuid,
    pub name: TokenName,
    pub role: Role,
    /// The group that agents join when they enrol with it.
    pub group: Option<GroupName>,
    pub created_at: Time,
    pub created_by: String,
    pub expires_at: Option<Time>,
}

/// A token to make.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: TokenName,
    pub role: Role,
    /// For an agent token: the group that its agents join.
    pub group: Option<GroupName>,
    /// By default an agent token lasts 30 days, and any other until it is revoked.
    pub expires_at: Option<Time>,
}

/// A new token with its secret, shown this once.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    #[serde(flatten)]
    pub details: Token,
    pub token: Secret,
}
