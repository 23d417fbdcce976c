//! A real SMTP server for notifications.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use tokio::net::TcpStream;

use crate::{Port, Process, eventually};

/// aiosmtpd, delivering into a folder.
#[derive(Debug)]
pub struct MailServer {
    pub port: Port,
    _process: Process,
    folder: TempDir,
}

impl MailServer {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    /// `mail_server.py` says which flags it takes, and which recipients it treats specially.
    pub async fn with(flags: &[&str]) -> Self {
        const PYTHON: &str = "/usr/bin/python3";
        let installed = Command::new(PYTHON)
            .args(["-c", "import aiosmtpd"])
            .status()
            .is_ok_and(|ended| ended.success());
        assert!(
            installed,
            "the SMTP server is missing: install the Debian package python3-aiosmtpd"
        );

        let (port, folder) = (Port::reserve(), TempDir::with_prefix("roost-mail-").unwrap());
        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig=KILL", PYTHON, "-c", include_str!("mail_server.py")]);
        command.arg(port.number().to_string()).arg(folder.path().join("box")).args(flags);
        let process = Process::spawn("aiosmtpd", command);
        eventually("the SMTP server listens", || TcpStream::connect(port.address()), |_| true)
            .await;
        Self { port, _process: process, folder }
    }

    /// The messages, oldest first, with quoted-printable's soft line breaks undone.
    pub fn messages(&self) -> Vec<String> {
        let mut files: Vec<_> =
            fs::read_dir(self.folder.path().join("box/new")).unwrap().flatten().collect();
        files.sort_by_key(|file| file.metadata().unwrap().modified().unwrap());
        files
            .iter()
            .map(|file| {
                fs::read_to_string(file.path()).unwrap().replace("\r\n", "\n").replace("=\n", "")
            })
            .collect()
    }
}
