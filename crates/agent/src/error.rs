//! What stops an agent. A server that is away never does.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this agent has not enrolled yet, so it needs --server and --token")]
    NotEnrolled,
    #[error("cannot enrol: {0}")]
    Denied(String),
    #[error("{message}; to enrol it anew, delete {}", .identity.display())]
    Revoked { message: String, identity: PathBuf },
    #[error(
        "{} is damaged, and there is no whole copy of it; restore it from a backup, or start this \
         agent with --server and --token to enrol it again, and then have an admin admit it in place \
         of its former self (`roost refused`, `roost admit --replace`)",
        .0.display()
    )]
    IdentityLost(PathBuf),
    #[error("this agent has left its cloud for good")]
    Left,
    #[error("this agent is still in its cloud ({0}); try again, or have an admin remove it")]
    NotLeft(String),
    #[error("another agent is running in {}; give each a --data-dir of its own", .0.display())]
    Locked(PathBuf),
    #[error(
        "no agent has run in {}; name the agent's data directory, which for the packaged agent is \
         --data-dir /var/lib/roost-agent",
        .0.display()
    )]
    NoAgent(PathBuf),
    #[error("no agent is running in {}, and only --list works without one", .0.display())]
    NotRunning(PathBuf),
    #[error("cannot open the spool {}: {cause}; put that right, or move the file aside to go on without the results in it", .path.display())]
    Spool { path: PathBuf, cause: String },
    #[error("cannot use {}: {cause}", .path.display())]
    File { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::File { path: path.to_owned(), cause }
    }
}
