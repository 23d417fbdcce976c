//! An agent's data directory. Each file is replaced whole, so a crash leaves the old or the new.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use roost_link::Assigned;
use roost_model::Endpoint;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use tokio::sync::watch;

use crate::{Error, Listed, ServerList};

pub const LOCK: &str = "agent.lock";
/// The endpoints, which is all that an agent needs to find its cloud. Operators may edit it.
const LIST: &str = "failover-list.dat";
/// The names and second endpoints that go with those, the last server and the pin.
const STANDING: &str = "standing.json";
/// Its checks, so that it keeps checking after a restart with no server.
const CHECKS: &str = "checks.json";

/// An agent's files hold its secret, those of its checks, and what the checks found.
const OWNER_ONLY: u32 = 0o600;

#[derive(Debug, Clone)]
pub struct DataDir(pub PathBuf);

/// Whether a write must survive a power cut.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Synced,
    Cached,
}

/// Opens or creates a file that only its owner can read, whatever its mode was.
pub fn open_private(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    let file = options.write(true).create(true).truncate(false).mode(OWNER_ONLY).open(path)?;
    make_private(path);
    Ok(file)
}

pub fn make_private(path: &Path) {
    let _or_it_is_not_ours_to_change =
        fs::set_permissions(path, Permissions::from_mode(OWNER_ONLY));
}

/// Where a damaged file is kept for an operator to look at, until the next of its name.
pub fn aside(path: &Path) -> PathBuf {
    path.with_added_extension("damaged")
}

impl DataDir {
    pub fn create(path: &Path) -> Result<Self, Error> {
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(Error::at(path))?;
        Ok(Self(path.to_owned()))
    }

    pub fn lock(&self) -> Result<File, Error> {
        let path = self.0.join(LOCK);
        // On a file system that has turned read-only, the lock can still be taken.
        let file = open_private(&path).or_else(|cause| File::open(&path).map_err(|_| cause));
        let file = file.map_err(Error::at(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(Error::Locked(self.0.clone())),
            Err(TryLockError::Error(cause)) => Err(Error::File { path, cause }),
        }
    }

    /// Clears up after a crash: it deletes unfinished files, and sets damaged ones aside. The caller
    /// holds the lock.
    pub fn tidy(&self) {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let is_temporary = |name: &str| name.starts_with(".tmp") && name.len() == 10;
            if entry.file_name().to_str().is_some_and(is_temporary) {
                let _it_does_no_harm = fs::remove_file(entry.path());
            }
        }
        self.set_aside_unless::<Vec<Assigned>>(CHECKS);
        self.set_aside_unless::<ServerList>(STANDING);
    }

    fn set_aside_unless<T: DeserializeOwned>(&self, name: &str) {
        let path = self.0.join(name);
        // The parser's message could quote a secret, so it is not logged.
        if fs::read(&path).is_ok_and(|bytes| serde_json::from_slice::<T>(&bytes).is_err()) {
            tracing::warn!("{} is damaged; the next server will replace it", path.display());
            let _or_it_is_overwritten_then = fs::rename(&path, aside(&path));
            make_private(&aside(&path));
        }
    }

    /// The cloud can supply what such a file holds, so one that is missing or damaged stops nothing.
    pub fn cached<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        let bytes = fs::read(self.0.join(name)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn checks(&self) -> Vec<Assigned> {
        self.cached(CHECKS)
    }

    pub async fn save_checks(&self, checks: &[Assigned]) -> Result<(), Error> {
        self.replace(CHECKS, serde_json::to_string_pretty(checks), Durability::Synced).await
    }

    pub fn server_list(&self) -> ServerList {
        let saved: ServerList = self.cached(STANDING);

        let text = self.list_text();
        // A list that was cut short can still read well, with a wrong port and fewer servers.
        if lines_of(&saved.list).starts_with(&text) {
            return saved;
        }
        let (endpoints, is_whole) = self.endpoints(&text);
        let mut list: Vec<_> = endpoints.into_iter().map(|it| saved.at(it)).collect();
        if list.is_empty() || !is_whole {
            let missing: Vec<_> =
                saved.list.iter().filter(|it| !list.contains(it)).cloned().collect();
            list.extend(missing);
        }
        ServerList { list, ..saved }
    }

    fn list_text(&self) -> String {
        encoding_rs::UTF_8.decode(&fs::read(self.list_path()).unwrap_or_default()).0.into_owned()
    }

    /// The endpoints in the text of the list, and whether every line could be read.
    fn endpoints(&self, text: &str) -> (Vec<Endpoint>, bool) {
        let lines = text.lines().map(str::trim).zip(1..);
        let (mut endpoints, mut is_whole) = (Vec::new(), true);
        for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            match line.parse() {
                Ok(endpoint) => endpoints.push(endpoint),
                Err(error) => {
                    let path = self.list_path();
                    tracing::warn!("passing over line {number} of {}: {error}", path.display());
                    is_whole = false;
                }
            }
        }
        (endpoints, is_whole)
    }

    pub fn list_path(&self) -> PathBuf {
        self.0.join(LIST)
    }

    async fn save_list(&self, list: &[Listed]) -> Result<(), Error> {
        self.replace(LIST, Ok(lines_of(list)), Durability::Synced).await
    }

    /// Saves the list that an enrolment gave.
    pub async fn save_first_list(&self, list: Vec<Listed>) -> Result<(), Error> {
        self.save_list(&list).await?;
        match has_second_endpoints(&list) {
            true => self.save_standing(&ServerList { list, ..ServerList::default() }).await,
            false => Ok(()),
        }
    }

    /// A second endpoint may be an agent's only way to its cloud, and no other file has it.
    async fn save_standing(&self, standing: &ServerList) -> Result<(), Error> {
        let durability = if has_second_endpoints(&standing.list) {
            Durability::Synced
        } else {
            Durability::Cached
        };
        self.replace(STANDING, serde_json::to_string_pretty(standing), durability).await
    }

    /// Saves each new standing off the agent's own path, so that a slow disk never delays a failover.
    /// Returns once the agent has dropped the sender and the last is saved.
    ///
    /// Unless it `is_alone` on the disk, a mere move waits for that: a swarm's thousands move together.
    pub async fn keep_saved(&self, mut server_list: watch::Receiver<ServerList>, is_alone: bool) {
        let mut on_disk = self.list_text();
        let (mut last, mut current, mut is_running) = (None::<ServerList>, None, true);
        while is_running {
            is_running = server_list.changed().await.is_ok();
            let mut now = server_list.borrow_and_update().clone();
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
                if lines_of(&now.list) != on_disk {
                    self.save_list(&now.list).await?;
                    on_disk = lines_of(&now.list);
                }
                self.save_standing(now).await
            };
            if let Err(error) = saved.await {
                tracing::warn!("the failover list is not saved: {error}");
            }
        }
    }

    pub async fn replace(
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

fn has_second_endpoints(list: &[Listed]) -> bool {
    list.iter().any(|listed| listed.second_endpoint.is_some())
}

fn lines_of(list: &[Listed]) -> String {
    list.iter().map(|listed| format!("{}\n", listed.endpoint)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_edited_by_hand_is_read_as_meant() {
        let folder = tempfile::tempdir().unwrap();
        let text = "\u{feff}# east first\r\n east-1:7080/0 \r\n\r\nnonsense\r\nEAST-2:7081";
        fs::write(folder.path().join(LIST), text).unwrap();

        let list = DataDir(folder.path().to_owned()).server_list().list;
        let lines: Vec<_> = list.iter().map(|listed| listed.endpoint.to_string()).collect();
        assert_eq!(lines, ["east-1:7080/0", "east-2:7081/0"]);
    }

    #[test]
    fn a_list_that_is_cut_short_or_garbled_loses_no_server() {
        let folder = tempfile::tempdir().unwrap();
        let listed = |line: &str| Listed::from(line.parse::<Endpoint>().unwrap());
        let list = vec![listed("east-1:7080/0"), listed("east-2:7080/0")];
        let saved = ServerList { list, ..ServerList::default() };
        fs::write(folder.path().join(STANDING), serde_json::to_vec(&saved).unwrap()).unwrap();

        for text in ["", "east-1:70", "east-1:7080/0\n", "east-1:7080/0\n\0\0\0", "\u{1}\u{2}"] {
            fs::write(folder.path().join(LIST), text).unwrap();
            assert_eq!(DataDir(folder.path().to_owned()).server_list(), saved, "{text:?}");
        }
    }
}
