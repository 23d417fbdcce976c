//! Who an agent is. Nobody else can give it that back, so it keeps two copies.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use roost_model::{AgentName, Fingerprint, Secret};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Error;
use crate::disk::{DataDir, Durability, LOCK, aside, make_private};

const IDENTITY: &str = "identity.json";
/// Read only when the first is damaged. Deleting the first is how an operator has an agent enrol anew.
const COPY: &str = "identity.json.copy";

/// It is saved before the agent enrols, so that enrolling twice is harmless.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub name: AgentName,
    pub secret: Secret,
    /// Null until it has enrolled.
    pub cloud: Option<Uuid>,
    /// Its cloud's own certificate authority, as the token that it enrolled with or a later rotation named it.
    #[serde(default)]
    pub authority: Option<Fingerprint>,
    /// The authorities that its cloud last named: the current one, and during a rotation the next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub authorities: Vec<Fingerprint>,
    /// The SHA-256 of a token in its settings whose authority the cloud no longer has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outdated_token: Option<String>,
    /// The secret with which a clone is enrolling under a name of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_secret: Option<Secret>,
}

pub fn draw_secret() -> Secret {
    hex::encode(rand::random::<[u8; 32]>()).into()
}

/// Names a locked directory within this boot of the host. No two running processes can have the same place.
pub fn place(locked: &Path) -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let lock = fs::metadata(locked.join(LOCK)).ok()?;
    Some(format!("{}/{}/{}", boot.trim(), lock.dev(), lock.ino()))
}

impl DataDir {
    pub fn identity_path(&self) -> PathBuf {
        self.0.join(IDENTITY)
    }

    /// Whether an identity has ever been found damaged here.
    pub fn has_lost_identity(&self) -> bool {
        let is_damaged = |bytes: Vec<u8>| serde_json::from_slice::<Identity>(&bytes).is_err();
        aside(&self.identity_path()).exists()
            || fs::read(self.identity_path()).is_ok_and(is_damaged)
    }

    /// Reads the identity, and mends either copy from the other.
    pub async fn identity(&self) -> Result<Option<Identity>, Error> {
        let path = self.identity_path();
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(Error::at(&path))?,
        };
        let first = serde_json::from_slice::<Identity>(&bytes).ok();
        let copy: Option<Identity> = self.cached(COPY);
        let mended = match (&first, &copy) {
            (Some(_), _) if first == copy => Ok(()),
            (Some(identity), _) => self.save_copy(identity).await,
            (None, _) => {
                // It also stays in place until another replaces it, or the copy would be passed over.
                let _the_disk_may_be_full = fs::copy(&path, aside(&path));
                make_private(&aside(&path));
                let Some(identity) = &copy else { return Ok(None) };
                tracing::warn!("{} is damaged, so it is restored from {COPY}", path.display());
                self.save_identity(identity).await
            }
        };
        if let Err(error) = mended {
            tracing::warn!("this agent has only one copy of its identity: {error}");
        }
        Ok(first.or(copy))
    }

    pub async fn save_identity(&self, identity: &Identity) -> Result<(), Error> {
        self.replace(IDENTITY, serde_json::to_string_pretty(identity), Durability::Synced).await?;
        self.save_copy(identity).await
    }

    async fn save_copy(&self, identity: &Identity) -> Result<(), Error> {
        self.replace(COPY, serde_json::to_string_pretty(identity), Durability::Cached).await
    }
}
