//! What the tests of every probe share.

use std::env;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Output;

use roost_model::{CheckKind, CheckSpec, CheckStatus, Observation, Thresholds};
use roost_probe::Probe;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

pub const PLUGINS: &str = "/usr/lib/nagios/plugins";
pub const ALWAYS: Option<Thresholds> = Some(Thresholds { warning: Some(0.0), critical: None });
pub const NEVER: Option<Thresholds> = Some(Thresholds { warning: None, critical: None });

pub fn spec(kind: CheckKind, target: impl ToString) -> CheckSpec {
    CheckSpec { kind, target: target.to_string(), timeout_ms: Some(60_000), ..CheckSpec::default() }
}

pub async fn run(spec: CheckSpec) -> Observation {
    Probe::new(spec, [PathBuf::from(PLUGINS)].into()).run().await
}

#[track_caller]
pub fn assert_found(observation: &Observation, status: CheckStatus, text: &str) {
    assert!(observation.status == status && observation.output.contains(text), "{observation:?}");
}

pub fn metric_names(observation: &Observation) -> Vec<&str> {
    observation.metrics.iter().map(|metric| metric.name.as_str()).collect()
}

pub fn metric(observation: &Observation, name: &str) -> f64 {
    let found = observation.metrics.iter().find(|metric| metric.name == name);
    found.unwrap_or_else(|| panic!("no {name} in {observation:?}")).value
}

/// What a shell script that must succeed prints.
pub async fn sh(script: &str) -> String {
    let Output { status, stdout, stderr } =
        Command::new("sh").args(["-ec", script]).output().await.unwrap();
    assert!(status.success(), "{script}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// What curl reads, or why it fails.
pub async fn curl(arguments: &[&str]) -> Result<String, String> {
    let mut curl = Command::new("curl");
    curl.args([
        "--disable",
        "--silent",
        "--show-error",
        "--fail",
        "--noproxy",
        "*",
        "--max-time",
        "60",
    ]);
    let Output { status, stdout, stderr } = curl.args(arguments).output().await.unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    if status.success() { Ok(text(stdout)) } else { Err(text(stderr)) }
}

/// Whether this process has mounts and a network of its own. If it has not, this runs the `test` to
/// its end in one that has.
pub async fn is_isolated(test: &str) -> bool {
    const MARK: &str = "ROOST_TEST_ISOLATED";
    if env::var_os(MARK).is_some() {
        sh("PATH=$PATH:/usr/sbin ip link set lo up").await;
        return true;
    }
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--mount", "--net"]).arg(env::current_exe().unwrap());
    let Output { stdout, stderr, .. } =
        again.args(["--exact", test]).env(MARK, "1").output().await.unwrap();
    let said = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    assert!(said.contains("ok. 1 passed"), "in a user namespace: {said}");
    false
}

/// What a [`Canned`] server does once it has written its answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Then {
    HangUp,
    StayOpen,
}

/// A server that gives every request the same bytes, right or wrong.
pub struct Canned {
    pub address: SocketAddr,
    /// Each request, once its connection has ended.
    pub requests: mpsc::UnboundedReceiver<String>,
    _accepting: JoinSet<()>,
}

impl Canned {
    pub async fn start(answer: impl AsRef<[u8]>, then: Then) -> Self {
        Self::at("127.0.0.1:0", answer, then).await
    }

    pub async fn at(address: &str, answer: impl AsRef<[u8]>, then: Then) -> Self {
        let listener = TcpListener::bind(address).await.unwrap();
        let (address, answer) = (listener.local_addr().unwrap(), answer.as_ref().to_vec());
        let ((seen, requests), mut accepting) = (mpsc::unbounded_channel(), JoinSet::new());
        accepting.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (seen, answer) = (seen.clone(), answer.clone());
                tokio::spawn(async move { seen.send(serve(stream, &answer, then).await?).ok() });
            }
        });
        Self { address, requests, _accepting: accepting }
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }
}

/// Reads one request, answers it, and returns it. Over TLS it never sends `close_notify`.
pub async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    answer: &[u8],
    then: Then,
) -> Option<String> {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut request).await.ok()? > "\r\n".len() {}
    let length = request
        .to_lowercase()
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    (&mut stream).take(length.unwrap_or(0)).read_to_string(&mut request).await.ok()?;
    stream.write_all(answer).await.ok()?;
    stream.flush().await.ok()?;
    if then == Then::StayOpen {
        let _until_the_client_leaves = stream.read_u8().await;
    }
    Some(request)
}
