//! Users, and the secrets that let someone in.

use roost_model::{Role, Secret, Time, TokenName, UserName};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::Authored;
use crate::column::{json_column, text_column};
use crate::sql::record;

/// The SHA-256 of a random secret, which is all that is stored of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SecretHash([u8; 32]);

impl SecretHash {
    pub fn of(secret: &Secret) -> Self {
        Self(Sha256::digest(secret.expose()).into())
    }

    fn as_text(&self) -> crate::Result<String> {
        Ok(hex::encode(self.0))
    }

    fn from_text(text: &str) -> Result<Self, hex::FromHexError> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

text_column!(Self::as_text, Self::from_text => SecretHash);

record! {
    /// A token, a sign-in or a one-time link.
    pub struct CredentialRow in "credentials" by "secret_hash" {
        pub secret_hash: SecretHash,
        pub grants: Grant,
        pub expires_at: Option<Time>,
        pub revoked: bool,
        pub rev: i64,
    }
}

/// What a secret is good for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Token(TokenGrant),
    SignIn {
        user: Uuid,
    },
    /// A one-time link. A `first` one was printed at a start, and lapses once there is an administrator.
    Invitation {
        name: Option<UserName>,
        role: Role,
        user: Option<Uuid>,
        first: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TokenGrant {
    pub id: Uuid,
    pub name: TokenName,
    pub role: Role,
    pub group_id: Option<Uuid>,
    pub created_at: Time,
    pub created_by: String,
}

json_column!(Grant);

/// A person who can sign in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UserFields {
    pub name: UserName,
    pub role: Role,
    /// An argon2 hash in PHC form.
    pub password_hash: Secret,
    pub disabled: bool,
}

impl Authored for UserFields {
    const KIND: &str = "user";
}
