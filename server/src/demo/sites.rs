//! The demo's sites, and the link between them that its controls can cut.

use std::fs::File;
use std::io::Write;
use std::net::Ipv4Addr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use roost_cloud::Journal;
use roost_model::{CheckSpec, PeerSpec, Role, Secret};
use roost_store::{FEWEST_CONNECTIONS, Schema, Store};

use tokio::net::TcpListener;

use super::backend::{Backend, MONITOR};
use super::child::Spawner;
use super::data_centre::DataCentre;
use super::federation::Federation;
use super::front::{Front, Http, http};
use super::servers::Servers;
use super::{Args, Tokens};
use crate::flags::values::{location, secret_keys};
use crate::process;

const NAMES: [&str; 3] = ["london", "tokyo", "us-east"];
/// Leaves room after each site's port for those of its servers.
const PORT_GAP: u16 = 20;

/// What all sites share.
pub struct World {
    pub backend: Backend,
    pub fronts: Vec<Front>,
    pub federation: Option<Federation>,
    cut: AtomicBool,
}

/// One cloud behind its URL.
pub struct Site {
    pub front: Front,
    pub world: Arc<World>,
    pub servers: Servers,
    pub tokens: Tokens,
    pub spawner: Spawner,
    pub data_centre: DataCentre,
    /// The admin token with which every request is signed in.
    pub token: Secret,
    pub http: Http,
}

impl World {
    /// Takes each site's port. The first is the one that was asked for, and the others are any that are free.
    pub async fn open(args: &Args) -> Result<(Arc<Self>, Vec<TcpListener>)> {
        let listen = |port| process::listen((Ipv4Addr::LOCALHOST, port).into());
        let (mut listeners, mut fronts) = (Vec::new(), Vec::<Front>::new());
        for name in NAMES.into_iter().take(args.sites.into()) {
            let listener = match fronts.last() {
                None => listen(args.port.get())?,
                Some(last) => (last.port.saturating_add(PORT_GAP)..=u16::MAX)
                    .find_map(|port| listen(port).ok())
                    .context("no port is free above --port")?,
            };
            fronts.push(Front { name, port: listener.local_addr()?.port() });
            listeners.push(listener);
        }
        Ok((
            Arc::new(Self {
                backend: Backend::start().await?,
                federation: Federation::plan(args, &fronts)?,
                fronts,
                cut: AtomicBool::new(false),
            }),
            listeners,
        ))
    }

    pub fn is_cut(&self) -> bool {
        self.cut.load(Ordering::Relaxed)
    }

    pub fn set_cut(&self, cut: bool) {
        self.cut.store(cut, Ordering::Relaxed);
    }
}

impl Site {
    /// Opens the database of the site at `place`. Nothing runs yet.
    pub async fn plan(args: &Args, world: &Arc<World>, place: usize) -> Result<Self> {
        let front = world.fronts[place];
        let (dir, database) = match place {
            0 => (args.data_dir.clone(), args.database_url.clone()),
            _ => (args.data_dir.join("sites").join(front.name), None),
        };
        let flags = world.federation.as_ref().map(|it| it.server_flags(front.name));
        let spawner = Spawner::new(
            &dir,
            database.clone(),
            args.secret_key.clone(),
            flags.unwrap_or_default(),
        )?;
        let (at, keys) =
            (location(database.as_ref(), &dir)?, secret_keys(args.secret_key.as_ref())?);
        let store = Store::open_with_keys(&at, FEWEST_CONNECTIONS, Schema::Upgrade, keys).await?;
        let tokens = Tokens::replacing_old(Journal::load(store.clone()).await?).await?;
        let token = tokens.issue(Role::Admin).await?;
        let servers =
            Servers::plan(args, front, &tokens.journal.state(), spawner.clone(), store, &token)?;
        Ok(Self {
            front,
            world: Arc::clone(world),
            servers,
            tokens,
            spawner,
            data_centre: DataCentre::default(),
            token,
            http: http(),
        })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.front.port)
    }

    /// Saves its token in `dir`, and returns the line of shell with which commands reach it.
    pub fn exports(&self, dir: &Path) -> Result<String> {
        let path = std::path::absolute(dir.join("token"))?;
        File::options()
            .create(true)
            .write(true)
            .truncate(true)
            .mode(0o600)
            .open(&path)
            .and_then(|mut file| writeln!(file, "{}", self.token.expose()))
            .with_context(|| format!("cannot write {}", path.display()))?;
        let quoted = path.display().to_string().replace('\'', r"'\''");
        Ok(format!("export ROOST_SERVER={} ROOST_TOKEN='@{quoted}'", self.url()))
    }

    pub fn whereabouts(&self) -> String {
        let logs = self.spawner.logs();
        match self.world.fronts.len() {
            1 => format!("Logs are in {}.", logs.display()),
            _ => format!(
                "{} is at {}, and its logs in {}.",
                self.front.name,
                self.url(),
                logs.display()
            ),
        }
    }
}

/// Has each site pull from every other through its URL, and all of them probe the demo's monitor.
pub async fn join(sites: &[Arc<Site>]) -> Result<()> {
    for site in sites {
        let client = &site.servers.first()?.client;
        for peer in sites.iter().filter(|peer| peer.front.name != site.front.name) {
            let token = Some(peer.tokens.issue(Role::Peer).await?);
            client
                .put_peer(
                    peer.front.name,
                    &PeerSpec { url: peer.url(), other_urls: Vec::new(), token },
                )
                .await?;
        }
    }
    let [first, _, ..] = sites else { return Ok(()) };
    let client = &first.servers.first()?.client;
    let known = async {
        loop {
            match client.sites().await? {
                known if known.len() >= sites.len() => return anyhow::Ok(known),
                _ => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    };
    let known = tokio::time::timeout(Duration::from_secs(60), known)
        .await
        .context("the sites did not find each other")??;
    let sites = Some(known.into_iter().map(|site| site.name).collect());
    client.put_check(MONITOR, &CheckSpec { sites, ..client.check(MONITOR).await?.spec }).await?;
    Ok(())
}
