//! Makes the SQLite file of a new cloud, and tells a file that is new from one that was lost.
//!
//! A new file gets its name only once it holds a cloud. So one that has the name and no cloud has been
//! emptied or damaged, however many servers start at once and whenever one of them crashes.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use crate::{Error, Result};

/// SQLite's smallest page. It takes a shorter file for a new one, and deletes the log beside it.
pub const SHORTEST: u64 = 512;

/// Where a database and the files that belong to it are.
#[derive(Debug, Clone)]
pub struct Paths {
    pub file: PathBuf,
    /// The folder beside the database that has one locked file for each running server.
    pub presence: PathBuf,
}

impl Paths {
    /// Follows links, so that every name for one database leads to the same locks.
    pub fn of(path: &Path) -> io::Result<Self> {
        let given = std::path::absolute(path)?;
        let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
        let path = std::iter::successors(Some(given), follow).take(40).last().unwrap_or_default();
        let (folder, name) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
        let file = folder.canonicalize()?.join(name);
        Ok(Self { presence: file.with_added_extension("presence"), file })
    }

    /// The file that SQLite keeps beside the database under this ending, if there is anything in it.
    pub fn log(&self, ending: &str) -> Option<PathBuf> {
        let mut log = self.file.clone().into_os_string();
        log.push(ending);
        fs::metadata(&log).is_ok_and(|about| about.len() > 0).then(|| log.into())
    }

    pub fn locks(&self) -> io::Result<Vec<PathBuf>> {
        let all = fs::read_dir(&self.presence)?.map(|entry| Ok(entry?.path()));
        let mut all = all.collect::<io::Result<Vec<_>>>()?;
        all.retain(|path| path.extension().is_some_and(|extension| extension == "lock"));
        Ok(all)
    }

    pub fn has_running_server(&self) -> io::Result<bool> {
        let is_held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        Ok(self.locks()?.iter().any(|lock| File::open(lock).is_ok_and(is_held)))
    }
}

/// A file in the making. While it lives, no other process begins one.
#[derive(Debug)]
pub struct NewFile {
    pub draft: Paths,
    name: PathBuf,
    _turn: File,
}

impl NewFile {
    /// `None` if there is a file already.
    pub async fn begin(path: &Path) -> Result<Option<Self>> {
        if path.try_exists()? {
            return Ok(None);
        }
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let paths = Paths::of(path)?;
        fs::create_dir_all(&paths.presence)?;
        let turn = File::open(&paths.presence)?;
        while let Err(refusal) = turn.try_lock() {
            match refusal {
                TryLockError::WouldBlock => tokio::time::sleep(Duration::from_millis(10)).await,
                TryLockError::Error(error) => return Err(error.into()),
            }
        }
        if paths.file.try_exists()? {
            return Ok(None);
        }

        if paths.has_running_server()? {
            return Err(Error::Unfit(
                "the file is gone, but a server still runs on it; stop every server, and restore a backup",
            ));
        }
        if let Some(log) = paths.log("-wal").or_else(|| paths.log("-journal")) {
            return Err(Error::OnlyLogLeft(log));
        }
        if !paths.locks()?.is_empty() {
            tracing::warn!("{} has been deleted, so this is a new cloud", paths.file.display());
        }

        let draft = Paths { file: paths.presence.join("new.db"), ..paths.clone() };
        // A crash may have left an earlier draft. SQLite discards the journal of a file that is empty.
        private_file(&draft.file)?.set_len(0)?;
        Ok(Some(Self { draft, name: paths.file, _turn: turn }))
    }

    /// Gives the draft its name. Every connection to it must be closed.
    pub fn publish(self) -> io::Result<()> {
        fs::rename(&self.draft.file, &self.name)?;
        File::open(self.name.parent().unwrap_or(&self.name))?.sync_all()
    }
}

pub fn private_file(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}
