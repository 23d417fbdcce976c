//! Users, tokens and roles.

use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::word::word_enum;
use crate::{GroupName, Labels, Time, TokenName, UserName};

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

/// The SHA-256, in hexadecimal, of the certificate of a cloud's own authority. A token ends in it, after a
/// dot, so that whoever is given a token can tell that cloud's servers from impostors.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub fn is_well_formed(&self) -> bool {
        self.0.len() == 64 && self.0.bytes().all(|digit| digit.is_ascii_hexdigit())
    }

    pub fn in_token(token: &Secret) -> Option<Self> {
        token.expose().split_once('.').map(|(_, fingerprint)| Self(fingerprint.to_owned()))
    }
}

impl From<String> for Fingerprint {
    fn from(digest: String) -> Self {
        Self(digest)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Who is asking.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Caller {
    /// The name of the user or the token.
    pub name: String,
    pub role: Role,
    /// For an operator: the only affinity groups in which the caller may change anything. Null is the whole cloud.
    #[serde(default)]
    pub groups: Option<Vec<GroupName>>,
    /// Null for a token.
    pub user: Option<Uuid>,
    /// Null for a user.
    pub token: Option<Uuid>,
    /// Where the request comes from, for the events that it causes.
    #[serde(skip)]
    pub origin: Option<String>,
}

/// A user's name and password.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    pub name: UserName,
    pub password: Secret,
}

/// A viewer's token, for a browser that nobody attends.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenSignIn {
    pub token: Secret,
}

/// A user's change of their own password.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PasswordChange {
    pub current_password: Secret,
    pub new_password: Secret,
}

/// The shortest password that is accepted, in characters.
pub const SHORTEST_PASSWORD: usize = 10;

/// What a one-time link lets its holder do: become a new user, or reset a user's password.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    /// Null if the holder chooses the name.
    pub name: Option<UserName>,
    pub role: Role,
    /// For an operator: the only affinity groups in which the user may change anything. Null is the whole cloud.
    #[serde(default)]
    pub groups: Option<Vec<GroupName>>,
    pub expires_at: Time,
    /// It gives an existing user a new password, and so gives its holder that account.
    #[serde(default)]
    pub resets_password: bool,
}

impl fmt::Display for Invitation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) if self.resets_password => write!(f, "password reset link for {name}"),
            Some(name) => write!(f, "one-time link for {name}"),
            None => write!(f, "one-time link for a new {}", self.role),
        }
    }
}

/// A one-time link that can still be used, without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PendingInvitation {
    pub id: Uuid,
    #[serde(flatten)]
    pub invitation: Invitation,
    pub created_at: Time,
    pub created_by: String,
}

/// A request for a one-time link, for a new user.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewInvitation {
    /// No user may have it yet, in any letter case. Left out, the link's holder chooses it.
    pub name: Option<UserName>,
    pub role: Role,
    /// For an operator: the only affinity groups in which the user may change anything. Null is the whole cloud.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<GroupName>>,
}

/// A one-time link, shown this once.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedInvitation {
    pub id: Uuid,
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
    /// For an operator: the only affinity groups in which they may change anything. Null is the whole cloud.
    #[serde(default)]
    pub groups: Option<Vec<GroupName>>,
    /// They cannot sign in.
    pub disabled: bool,
    /// When they last signed in or used a session at this site. Only the list of users has it.
    pub last_used_at: Option<Time>,
    /// The client's address at that time.
    pub last_used_from: Option<String>,
    /// The identity provider that signs them in and decides their rights. Null for a user with a password.
    pub issuer: Option<String>,
    /// What that provider knows them by.
    pub subject: Option<String>,
}

/// A user to make.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: UserName,
    pub role: Role,
    /// For an operator: the only affinity groups in which they may change anything. Null is the whole cloud.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<GroupName>>,
    pub password: Secret,
}

/// A change to a user; what is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UserPatch {
    pub role: Option<Role>,
    /// For an operator: the only affinity groups in which they may change anything. Null lifts the limit, and
    /// so does any other role.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<GroupName>>)]
    pub groups: Option<Option<Vec<GroupName>>>,
    /// A new password signs the user out everywhere.
    pub password: Option<Secret>,
    /// Disabling signs the user out at every site, and outweighs an enabling that did not know of it.
    pub disabled: Option<bool>,
}

/// Tells a null from a field that is left out.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// An API or agent token, without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: Uuid,
    pub name: TokenName,
    pub role: Role,
    /// The only affinity groups in which it may now change anything: its own, less any that its owner lacks.
    /// Null is the whole cloud.
    #[serde(default)]
    pub groups: Option<Vec<GroupName>>,
    /// The group that agents join when they enrol with it.
    pub group: Option<GroupName>,
    pub created_at: Time,
    pub created_by: String,
    pub expires_at: Option<Time>,
    /// When a request or an enrolment last came with it. Only the list of tokens has it.
    pub last_used_at: Option<Time>,
    /// The client's address at that time.
    pub last_used_from: Option<String>,
    /// The user with whom it ends. Null if it belongs to the cloud.
    pub owner: Option<UserName>,
    /// The token that made it. Revoking that one revokes this one too.
    pub parent: Option<TokenName>,
    /// The role that it has now, if its owner's has fallen below `role`.
    pub limited_to: Option<Role>,
    /// It is refused for now: its owner is disabled, or it is an agent or peer token and its owner is no
    /// longer an admin.
    #[serde(default)]
    pub suspended: bool,
    /// The labels that agents get when they enrol with it.
    #[serde(default)]
    pub labels: Labels,
    /// Its agents are removed once they have been gone this long.
    pub ephemeral_ms: Option<u64>,
    /// Its agents may take the names of agents that are gone.
    #[serde(default)]
    pub reclaims_names: bool,
}

/// The tokens and one-time links that end when a user is removed or a token is revoked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Dependents {
    pub tokens: Vec<Token>,
    pub invitations: Vec<PendingInvitation>,
}

impl Dependents {
    /// Each in words, such as "the admin token deploy".
    pub fn names(&self) -> Vec<String> {
        let tokens = self.tokens.iter().map(|it| format!("the {} token {}", it.role, it.name));
        tokens.chain(self.invitations.iter().map(|it| format!("the {}", it.invitation))).collect()
    }
}

/// A token to make.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: TokenName,
    pub role: Role,
    /// For an operator's token: the only affinity groups in which it may change anything. Null is the whole cloud.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<GroupName>>,
    /// For an agent token: the group that its agents join.
    pub group: Option<GroupName>,
    /// For an agent token: labels for its agents, which cover their own of the same keys.
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// For an agent token: its agents are removed once they have been gone this long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ephemeral_ms: Option<u64>,
    /// For an agent token: its agents may take the names of agents that are gone, as a reimaged host must.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reclaims_names: bool,
    /// By default an agent token lasts 30 days, and any other 90 days.
    pub expires_at: Option<Time>,
    /// It lasts until it is revoked, or its owner is removed.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub never_expires: bool,
    /// It belongs to the cloud, and so outlives the user or the token that makes it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub cloud_owned: bool,
}

impl NewToken {
    /// A token with the default lifetime and owner.
    pub fn new(name: TokenName, role: Role) -> Self {
        Self {
            name,
            role,
            groups: None,
            group: None,
            labels: Labels::default(),
            ephemeral_ms: None,
            reclaims_names: false,
            expires_at: None,
            never_expires: false,
            cloud_owned: false,
        }
    }
}

/// A new token with its secret, shown this once.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    #[serde(flatten)]
    pub details: Token,
    pub token: Secret,
}
