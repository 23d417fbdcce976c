//! A wall clock that is wrong for one process only, by way of libfaketime.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

#[derive(Debug)]
pub struct FakeClock {
    folder: TempDir,
}

impl FakeClock {
    pub fn ahead_by(minutes: i32) -> Self {
        let clock = Self { folder: TempDir::with_prefix("roost-clock-").unwrap() };
        clock.step_to(minutes);
        clock
    }

    /// Puts it this many minutes ahead of the true time; a process notices within about a second.
    pub fn step_to(&self, minutes: i32) {
        let draft = self.folder.path().join("draft");
        fs::write(&draft, format!("{minutes:+}m\n")).unwrap();
        fs::rename(draft, self.setting()).unwrap();
    }

    /// Has a command live by this clock.
    pub fn rule(&self, command: &mut Command) {
        command.env("LD_PRELOAD", library()).env("FAKETIME_TIMESTAMP_FILE", self.setting());
        // With a faked monotonic clock, timed waits in a Rust program hang.
        command.env("DONT_FAKE_MONOTONIC", "1").env("FAKETIME_CACHE_DURATION", "1");
        // The allocator's threads wait by the wall clock, and spin when libfaketime and the kernel disagree on it.
        command.env("_RJEM_MALLOC_CONF", "background_thread:false");
    }

    fn setting(&self) -> PathBuf {
        self.folder.path().join("offset")
    }
}

fn library() -> PathBuf {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    [&multiarch, "/usr/lib", "/usr/lib64", "/usr/local/lib"]
        .into_iter()
        .map(|folder| PathBuf::from(folder).join("faketime/libfaketimeMT.so.1"))
        .find(|library| library.exists())
        .expect("libfaketime is missing: install the Debian package faketime")
}
