//! Keeps room on SQLite's disk, where even deleting a row takes space for a moment.
//!
//! A spare file holds some of the disk back, and gives it up when the disk fills. Results, which are nearly
//! all that grows, stop short of that room, so it is left for starting, for changes and for purging.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::{fs, io};

use rustix::fs::{FallocateFlags, OFlags, fallocate, statvfs};

use super::file::{Paths, private_file};

/// SQLite's default, with which Roost makes its files.
const PAGE: u64 = 4096;
const MOST_KEPT_FREE: u64 = 16 << 20;

#[derive(Debug)]
pub struct Room {
    spare: PathBuf,
    /// How many bytes should be free to work in. A small disk gives less.
    margin: u64,
}

impl Room {
    pub fn beside(paths: &Paths) -> io::Result<Self> {
        let disk = statvfs(&paths.file)?;
        let margin = (disk.f_blocks.saturating_mul(disk.f_frsize) / 8).min(MOST_KEPT_FREE);
        Ok(Self { spare: paths.presence.join("spare"), margin })
    }

    /// Only a server makes the spare file, so that it never belongs to whoever ran a command as root.
    pub fn create_spare(&self) -> io::Result<()> {
        private_file(&self.spare).map(drop)
    }

    /// Settings under which the log, and what it adds to the file, stay within the margin.
    pub fn settings(&self) -> String {
        let longest = self.longest_log();
        let pages = (longest / 2 / PAGE).max(1);
        format!("PRAGMA wal_autocheckpoint = {pages}; PRAGMA journal_size_limit = {longest}")
    }

    /// The log grows past this many bytes only while readers keep it from starting over.
    pub fn longest_log(&self) -> u64 {
        let margin = if self.margin == 0 { MOST_KEPT_FREE } else { self.margin };
        margin / 2
    }

    /// Shrinks or grows the spare file to suit the disk, and returns the bytes that are free or spare.
    pub fn adjust(&self) -> io::Result<u64> {
        let held = fs::metadata(&self.spare).map_or(0, |about| about.len());
        let disk = statvfs(self.spare.parent().unwrap_or(&self.spare))?;
        let room = disk.f_bavail.saturating_mul(disk.f_frsize).saturating_add(held);
        let wanted = room.saturating_sub(self.margin).min(2 * self.margin);
        if wanted != held
            && let Err(error) = self.resize(held, wanted)
        {
            // Some file systems cannot set space aside. That is no reason to fail a write.
            tracing::trace!("cannot resize {}: {error}", self.spare.display());
        }
        Ok(room)
    }

    /// The most pages that results may bring a file of this `length` to.
    pub fn pages_for_results(&self, length: u64, room: u64) -> u64 {
        if self.margin == 0 {
            // The file system does not tell its size.
            return u64::from(u32::MAX);
        }
        (length.saturating_add(room).saturating_sub(self.margin * 3 / 2) / PAGE).max(1)
    }

    pub fn is_short(&self, room: u64) -> bool {
        room < 3 * self.margin
    }

    fn resize(&self, from: u64, to: u64) -> io::Result<()> {
        let no_link = OFlags::NOFOLLOW.bits().cast_signed();
        let spare = File::options().write(true).custom_flags(no_link).open(&self.spare)?;
        if to < from {
            spare.set_len(to)
        } else {
            Ok(fallocate(spare, FallocateFlags::empty(), 0, to)?)
        }
    }
}
