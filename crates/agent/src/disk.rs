//! An agent's data directory. Each file is replaced whole, so a crash leaves the old or the new.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use roost_link::Assigned;
use roost_model::{AgentName, Endpoint, Fingerprint, Secret};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::sync::watch;
use uuid::Uuid;

use crate::{Error, Listed, Standing};

const IDENTITY: &str = "identity.json";
/// The endpoints, which is all that an agent needs to find its cloud. Operators may edit it.
const LIST: &str = "failover-list.dat";
/// The names that go with those endpoints, the last server and the pin.
const STANDING: &str = "standing.json";
/// Its checks, so that it keeps checking after a restart with no server.
const CHECKS: &str = "checks.json";

/// Who an agent is. It is saved before the agent enrols, so that enrolling twice is harmless.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Identity {
    pub name: AgentName,
    pub secret: Secret,
    /// Null until it has enrolled.
    pub cloud: Option<Uuid>,
    /// Its cloud's own certificate authority, as the token that it enrolled with named it.
    #[serde(default)]
    pub authority: Option<Fingerprint>,
}

#[derive(Debug, Clone)]
pub struct DataDir(pub PathBuf);

/// Whether a write must survive a power cut.
#[derive(Clone, Copy, PartialEq)]
enum Durability {
    Synced,
    Cached,
}

impl DataDir {
    pub fn create(path: &Path) -> Result<Self, Error> {
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(Error::at(path))?;
        Ok(Self(path.to_owned()))
    }

    pub fn lock(&self) -> Result<File, Error> {
        let path = self.0.join("agent.lock");
        let file = File::create(&path).map_err(Error::at(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(Error::Locked(self.0.clone())),
            Err(TryLockError::Error(cause)) => Err(Error::File { path, cause }),
        }
    }

    pub fn identity_path(&self) -> PathBuf {
        self.0.join(IDENTITY)
    }

    pub fn identity(&self) -> Result<Option<Identity>, Error> {
        let path = self.identity_path();
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => {
                read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(Error::at(&path))
            }
        }
    }

    pub async fn save_identity(&self, identity: &Identity) -> Result<(), Error> {
        self.replace(IDENTITY, serde_json::to_string_pretty(identity), Durability::Synced).await
    }

    /// The cloud can supply what such a file holds, so one that is missing or damaged stops nothing.
    fn cached<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        let bytes = fs::read(self.0.join(name)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn checks(&self) -> Vec<Assigned> {
        self.cached(CHECKS)
    }

    pub async fn save_checks(&self, checks: &[Assigned]) -> Result<(), Error> {
        self.replace(CHECKS, serde_json::to_string_pretty(checks), Durability::Synced).await
    }

    pub fn standing(&self) -> Standing {
        let saved: Standing = self.cached(STANDING);
        let with_name = |endpoint: Endpoint| {
            let known = saved.list.iter().find(|listed| listed.endpoint == endpoint);
            Listed { name: known.and_then(|listed| listed.name.clone()), endpoint }
        };
        match self.endpoints() {
            none if none.is_empty() => saved,
            endpoints => Standing { list: endpoints.into_iter().map(with_name).collect(), ..saved },
        }
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        let path = self.0.join(LIST);
        let bytes = fs::read(&path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let parse = |(line, number): (&str, u32)| {
            let warn = |error: &_| {
                tracing::warn!("passing over line {number} of {}: {error}", path.display())
            };
            line.parse().inspect_err(warn).ok()
        };
        lines
            .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
            .filter_map(parse)
            .collect()
    }

    pub async fn save_list(&self, list: &[Listed]) -> Result<(), Error> {
        let lines = list.iter().map(|listed| format!("{}\n", listed.endpoint)).collect();
        self.replace(LIST, Ok(lines), Durability::Synced).await
    }

    /// Saves each new standing off the agent's own path, so that a slow disk never delays a failover.
    /// Returns once the agent has dropped the sender and the last is saved.
    ///
    /// Unless it `is_alone` on the disk, a mere move waits for that: a swarm's thousands move together.
    pub async fn keep_saved(&self, mut standing: watch::Receiver<Standing>, is_alone: bool) {
        let mut on_disk = self.endpoints();
        let (mut last, mut current, mut is_running) = (None::<Standing>, None, true);
        while is_running {
            is_running = standing.changed().await.is_ok();
            let mut now = standing.borrow_and_update().clone();
            current = now.current.take().or(current);
            now.current.clone_from(&current);
            let is_due = last.as_ref().map_or(is_running, |last| match is_alone || !is_running {
                true => *last != now,
                false => (&last.list, &last.pinned) != (&now.list, &now.pinned),
            });
            if !is_due {
                continue;
            }
            let now = last.insert(now);
            let saved = async {
                if !now.list.iter().map(|listed| &listed.endpoint).eq(&on_disk) {
                    self.save_list(&now.list).await?;
                    on_disk = now.list.iter().map(|listed| listed.endpoint.clone()).collect();
                }
                self.replace(STANDING, serde_json::to_string_pretty(&now), Durability::Cached).await
            };
            if let Err(error) = saved.await {
                tracing::warn!("the failover list is not saved: {error}");
            }
        }
    }

    async fn replace(
        &self,
        name: &str,
        text: serde_json::Result<String>,
        durability: Durability,
    ) -> Result<(), Error> {
        let (dir, path) = (self.0.clone(), self.0.join(name));
        let target = path.clone();
        let written = tokio::task::spawn_blocking(move || {
            let mut file = NamedTempFile::new_in(&dir)?;
            file.write_all(text?.as_bytes())?;
            if durability == Durability::Cached {
                return Ok(file.persist(target).map(drop)?);
            }
            file.as_file().sync_data()?;
            file.persist(target)?;
            File::open(dir)?.sync_all()
        });
        written.await.unwrap_or_else(|panic| Err(panic.into())).map_err(Error::at(&path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_edited_by_hand_is_read_as_meant() {
        let folder = tempfile::tempdir().unwrap();
        let text = "\u{feff}# east first\r\n east-1:7080/0 \r\n\r\nnonsense\r\nEAST-2:7081";
        fs::write(folder.path().join(LIST), text).unwrap();

        let list = DataDir(folder.path().to_owned()).standing().list;
        let lines: Vec<_> = list.iter().map(|listed| listed.endpoint.to_string()).collect();
        assert_eq!(lines, ["east-1:7080/0", "east-2:7081/0"]);
    }
}
