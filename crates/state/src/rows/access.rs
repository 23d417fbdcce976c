//! Users, and the secrets that let someone in.

use std::collections::BTreeSet;
use std::sync::Arc;

use roost_model::{Labels, Role, Secret, Time, TokenName, UserName};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::authored::Authored;

/// How the secret of a sign-in through the identity provider begins.
pub const CONFIRMED_PREFIX: &str = "roost_sso_";

/// The SHA-256 of a random secret, which is all that is stored of it.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct SecretHash([u8; 32]);

impl SecretHash {
    pub fn of(secret: &Secret) -> Self {
        // A server of schema 7 would honour such a sign-in without asking the provider. No text holds this
        // byte, so it cannot find one.
        let mark: &[u8] = if secret.expose().starts_with(CONFIRMED_PREFIX) { &[0xff] } else { &[] };
        Self(Sha256::digest([mark, secret.expose().as_bytes()].concat()).into())
    }

    /// A name for the secret that is safe to show.
    pub fn id(self) -> Uuid {
        Uuid::from_bytes(std::array::from_fn(|place| self.0[place]))
    }
}

impl From<SecretHash> for String {
    fn from(hash: SecretHash) -> Self {
        hex::encode(hash.0)
    }
}

impl TryFrom<String> for SecretHash {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

/// A token, a sign-in or a one-time link.
#[derive(Debug, Clone, PartialEq)]
pub struct CredentialRow {
    pub secret_hash: SecretHash,
    pub grants: Grant,
    pub expires_at: Option<Time>,
    pub revoked: bool,
    pub rev: i64,
}

/// What a secret is good for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Token(TokenGrant),
    SignIn {
        user: Uuid,
        /// Only a sign-in through the identity provider has one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        confirmation: Option<Confirmation>,
    },
    Invitation(LinkGrant),
}

/// The identity provider's word for a sign-in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Confirmation {
    /// The sign-in is refused from then on, until the provider confirms it again.
    pub until: Time,
    /// Encrypted under the sign-in's secret, which only its holder has.
    pub refresh_token: Option<Secret>,
    pub recheck: Option<Recheck>,
}

/// The latest attempt to have a sign-in confirmed again, unless it has succeeded.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recheck {
    Began(Time),
    Failed(Time),
}

/// Who a person is at an identity provider.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub issuer: String,
    pub subject: String,
}

/// Whom a token or a one-time link ends with. With no user and no token, it is the cloud's own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub user: Option<Uuid>,
    /// The token that made it comes last, after the token that made that one, and so on.
    pub tokens: Vec<Uuid>,
}

/// A one-time link.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct LinkGrant {
    pub name: Option<UserName>,
    pub role: Role,
    /// The only groups of an operator. `None` is the whole cloud.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<GroupIds>,
    /// The user whose password it resets.
    pub user: Option<Uuid>,
    /// It was printed at a start, and lapses once there is an administrator.
    pub first: bool,
    #[serde(default)]
    pub created_by: String,
    /// Missing in what was stored before links had owners.
    pub owner: Option<Owner>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct TokenGrant {
    pub id: Uuid,
    pub name: TokenName,
    pub role: Role,
    /// The only groups of an operator. `None` is the whole cloud.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<GroupIds>,
    pub group_id: Option<Uuid>,
    pub created_at: Time,
    pub created_by: String,
    /// Missing in what was stored before tokens had owners.
    pub owner: Option<Owner>,
    #[serde(default)]
    pub enrolment: EnrolmentTerms,
    /// Uses are recorded only when it is near its expiry, and then once an hour.
    #[serde(default)]
    pub last_used_at: Option<Time>,
}

/// What an agent token gives its agents, besides a group.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EnrolmentTerms {
    pub labels: Arc<Labels>,
    pub ephemeral_ms: Option<u64>,
    pub reclaims_names: bool,
}

/// A person who can sign in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct UserFields {
    pub name: UserName,
    pub role: Role,
    /// The only groups of an operator. `None` is the whole cloud.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<GroupIds>,
    /// An argon2 hash in PHC form.
    pub password_hash: Secret,
    pub disabled: bool,
    /// With one, the provider signs them in and decides their rights, and they have no password.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
}

impl Authored for UserFields {
    const KIND: &str = "user";
    const BOUND: &[&[&str]] = &[&["role", "groups"]];
}

/// Affinity groups by id, so that a right follows a rename, and a new group of an old name inherits nothing.
pub type GroupIds = BTreeSet<Uuid>;

/// Stores a limited operator as a viewer with groups. A server or a site of a release that knows no groups then
/// grants less than was meant, and never more.
macro_rules! store_limited_operator_as_viewer {
    ($($row:ident),*) => {$(
        impl Serialize for $row {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                let mut stored = self.clone();
                match (self.role, &self.groups) {
                    (Role::Operator, Some(_)) => stored.role = Role::Viewer,
                    _ => stored.groups = None,
                }
                // This is the derived function, which `remote = "Self"` makes an inherent one.
                $row::serialize(&stored, to)
            }
        }

        impl<'de> Deserialize<'de> for $row {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let mut row = $row::deserialize(from)?;
                match (row.role, &row.groups) {
                    (Role::Viewer, Some(_)) => row.role = Role::Operator,
                    _ => row.groups = None,
                }
                Ok(row)
            }
        }
    )*};
}

store_limited_operator_as_viewer!(LinkGrant, TokenGrant, UserFields);

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_release_that_knows_no_groups_reads_a_limited_operator_as_a_viewer() {
        let link = LinkGrant {
            name: None,
            role: Role::Operator,
            groups: Some([Uuid::from_u128(7)].into()),
            user: None,
            first: false,
            created_by: String::new(),
            owner: None,
        };
        let mut stored = serde_json::to_value(&link).unwrap();
        assert_eq!(stored["role"], "viewer");
        assert_eq!(serde_json::from_value::<LinkGrant>(stored.clone()).unwrap(), link);

        stored["role"] = json!("admin");
        assert_eq!(serde_json::from_value::<LinkGrant>(stored).unwrap().groups, None);
    }
}
