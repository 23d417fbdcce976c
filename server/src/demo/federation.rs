//! Federates the demo's sites: one NATS node, brokers for each, and a key that all of them trust.

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use roost_federation::Key;
use roost_model::PublicKey;

use super::Args;
use super::front::Front;

/// Where Debian keeps the program, which is not on a user's path.
const SYSTEM_PROGRAMS: &str = "/usr/sbin";

/// How the demo's servers and brokers find each other.
pub struct Federation {
    pub nats_server: PathBuf,
    pub port: u16,
    pub networks: String,
    pub key: PathBuf,
    pub public_key: PublicKey,
}

/// The arguments of `roost demo-nats`.
#[derive(Debug, clap::Args)]
pub struct NatsArgs {
    program: PathBuf,
    port: String,
}

/// Turns this process into a NATS node. It thus keeps what `--exit-with-parent` has arranged, which
/// `nats-server` could not arrange for itself.
pub fn become_nats(NatsArgs { program, port }: &NatsArgs) -> Result<()> {
    let error =
        std::process::Command::new(program).args(["--addr", "127.0.0.1", "--port", port]).exec();
    Err(error).with_context(|| format!("cannot run {}", program.display()))
}

impl Federation {
    /// There is none for a single site, or without `nats-server`. Nothing runs yet.
    pub fn plan(args: &Args, fronts: &[Front]) -> Result<Option<Self>> {
        if fronts.len() < 2 {
            return Ok(None);
        }
        let Some(nats_server) = find(&args.nats_server) else {
            eprintln!(
                "{} was not found, so the sites have no brokers. To federate them, install it \
                 (`apt install nats-server`, or see https://nats.io/download) and start the demo again.",
                args.nats_server.display()
            );
            return Ok(None);
        };
        let key = args.data_dir.join("caller.key");
        let pair = if key.exists() { Key::read(&key) } else { Key::create(&key) }?;
        Ok(Some(Self {
            nats_server,
            port: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port(),
            networks: fronts.iter().map(|front| front.name).collect::<Vec<_>>().join(","),
            key,
            public_key: pair.public().clone(),
        }))
    }

    /// What makes a server one of this network, and a caller of all.
    pub fn server_flags(&self, network: &str) -> Vec<OsString> {
        let flags =
            ["--network", network, "--networks", &self.networks, "--nats", &self.url(), "--key"];
        flags.into_iter().map(OsString::from).chain([self.key.clone().into()]).collect()
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }
}

/// A bare name is looked for as a shell would, and then among the system's programs.
fn find(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return program.is_file().then(|| program.to_owned());
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain([SYSTEM_PROGRAMS.into()]);
    folders.map(|folder| folder.join(program)).find(|file| file.is_file())
}
