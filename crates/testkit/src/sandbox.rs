//! A throwaway folder in which the `roost` binary runs, untouched by the developer's own settings.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::Process;

#[derive(Debug)]
pub struct Sandbox {
    binary: PathBuf,
    folder: TempDir,
}

impl Sandbox {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        Self { binary: binary.into(), folder: TempDir::with_prefix("roost-test-").unwrap() }
    }

    /// `roost` with the words of `line` as its arguments. Paths in it are relative to the sandbox.
    pub fn command(&self, line: &str) -> Command {
        self.command_of(&self.binary, line)
    }

    /// The same for another of Roost's programs.
    pub fn command_of(&self, program: &Path, line: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear().args(line.split_whitespace());
        command.args(["--exit-with-parent", &std::process::id().to_string()]);
        command
    }

    pub fn run(&self, line: &str) -> Process {
        Process::spawn(line, self.command(line))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A file's text; empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
}
