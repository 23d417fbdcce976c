//! Where notifications arrive: an HTTP receiver, and a real SMTP server.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::{Port, Process, eventually};

/// A request as it arrived.
#[derive(Debug, Clone)]
pub struct Call {
    pub head: String,
    pub body: String,
}

/// Keeps every request that reaches it.
#[derive(Debug)]
pub struct Receiver {
    pub port: Port,
    calls: Arc<Mutex<Vec<Call>>>,
    /// The status of its answers. While there is none, requests wait.
    pub status: watch::Sender<Option<u16>>,
    _accepting: JoinSet<()>,
}

impl Receiver {
    pub async fn start() -> Self {
        let (port, calls) = (Port::reserve(), Arc::<Mutex<Vec<Call>>>::default());
        let listener = TcpListener::bind(port.address()).await.unwrap();
        let (status, current) = watch::channel(Some(200));
        let (mut accepting, log) = (JoinSet::new(), Arc::clone(&calls));
        accepting.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(take(stream, Arc::clone(&log), current.clone()));
            }
        });
        Self { port, calls, status, _accepting: accepting }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().clone()
    }
}

async fn take(
    stream: TcpStream,
    calls: Arc<Mutex<Vec<Call>>>,
    mut status: watch::Receiver<Option<u16>>,
) -> Option<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await.ok().filter(|read| *read > 0)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    (&mut stream).take(length.unwrap_or(0)).read_to_string(&mut body).await.ok()?;
    calls.lock().push(Call { head, body });
    let status = (*status.wait_for(Option::is_some).await.ok()?)?;
    stream
        .write_all(format!("HTTP/1.1 {status} X\r\ncontent-length: 5\r\n\r\nnoted").as_bytes())
        .await
        .ok()
}

/// aiosmtpd, delivering into a folder.
#[derive(Debug)]
pub struct MailServer {
    pub port: Port,
    _process: Process,
    folder: TempDir,
}

impl MailServer {
    pub async fn start() -> Self {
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
        command.args([
            "--pdeathsig=KILL",
            PYTHON,
            "-m",
            "aiosmtpd",
            "--nosetuid",
            "--listen",
            &port.address().to_string(),
        ]);
        command.args(["--class", "aiosmtpd.handlers.Mailbox"]).arg(folder.path().join("box"));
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
