//! The spool's file, which may be damaged in any way, at any time.

use std::fs::{self, File};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use parking_lot::RwLock;
use redb::{Database, Error};

use super::salvage;
use super::tables::{self, Partition};
use super::tally::Tally;
use crate::disk::{aside, make_private, open_private};

pub const FILE: &str = "spool.redb";
/// The error number of a block that the disk cannot read.
const EIO: i32 = 5;

#[derive(Debug)]
pub struct SpoolFile {
    pub path: PathBuf,
    cache: usize,
    /// After a failure redb must be opened anew, and this is `None` until that works.
    database: RwLock<Option<Database>>,
}

/// What opening the file came to.
#[derive(Debug)]
pub struct Opened {
    pub was_damaged: bool,
    /// The contents that it holds.
    pub outcome: Result<Tally, Error>,
}

impl SpoolFile {
    pub fn closed(dir: &Path, cache: usize) -> Self {
        Self { path: dir.join(FILE), cache, database: RwLock::new(None) }
    }

    pub fn with<T>(&self, work: impl FnOnce(&Database) -> Result<T, Error>) -> Result<T, Error> {
        guarded(|| work(self.database.read().as_ref().ok_or(Error::DatabaseClosed)?))
    }

    /// Opens the file, or opens it again. A damaged one is set aside, and replaced by one with those results
    /// of the `tally` that can still be found in it.
    pub fn open(&self, tally: &Tally) -> Opened {
        let before = self.database.write().take();
        let _it_was_failing = guarded(|| before.map_or(Ok(()), |it| Ok(it.close()?)));

        let mut outcome = guarded(|| self.open_as_it_is());
        let damage = outcome.as_ref().err().filter(|error| self.path.exists() && is_damage(error));
        let was_damaged = damage.is_some();
        if let Some(damage) = damage {
            let kept = aside(&self.path);
            tracing::error!(
                "the spool is damaged ({damage}), so it is set aside as {}; undelivered results that \
                 cannot be found in it are counted as dropped",
                kept.display()
            );
            outcome = guarded(|| {
                fs::rename(&self.path, &kept)?;
                self.open_as_it_is()
            });
            if let Err(error) = self.with(|database| rescue(&kept, tally, database)) {
                tracing::warn!("no result is rescued from {}: {error}", kept.display());
            }
        }
        Opened { was_damaged, outcome }
    }

    fn open_as_it_is(&self) -> Result<Tally, Error> {
        let mut builder = Database::builder();
        // Without the check, damage would show as wrong results, or as a panic in the middle of a delivery.
        builder.set_cache_size(self.cache).set_check_integrity_on_open(true);
        let database = if self.path.exists() {
            make_private(&self.path);
            builder.open(&self.path)?
        } else {
            // A file that a kill left half made must not count as damaged, so it is named once it is whole.
            let unfinished = self.path.with_added_extension("new");
            open_private(&unfinished)?.set_len(0)?;
            let database = builder.create(&unfinished)?;
            fs::rename(unfinished, &self.path)?;
            database
        };
        let contents = tables::contents(&database)?;
        *self.database.write() = Some(database);
        Ok(contents)
    }
}

/// redb trusts a file once it is open, and panics on some kinds of damage.
fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::Corrupted("it made redb panic".to_owned())))
}

/// Whether the fault lies in the file's bytes, as opposed to a full disk or a missing permission.
fn is_damage(error: &Error) -> bool {
    match error {
        Error::Io(error) => error.raw_os_error().is_none_or(|number| number == EIO),
        Error::DatabaseAlreadyOpen | Error::LockProtocolMismatch | Error::PreviousIo => false,
        _ => true,
    }
}

/// A result does not name its agent, so nothing can be rescued from a file that several have shared.
fn rescue(damaged: &Path, tally: &Tally, database: &Database) -> Result<(), Error> {
    let Some((agent, contents)) = tally.first_key_value().filter(|_| tally.len() == 1) else {
        return Ok(());
    };
    let transaction = database.begin_write()?;
    let mut partition = Partition::open(&transaction, agent)?;
    salvage::scan(&File::open(damaged)?, |result| match contents.holds(result.seq) {
        true => partition.put(&result),
        false => Ok(()),
    })?;
    partition.close(contents.clone())?;
    Ok(transaction.commit()?)
}
