//! `roost server`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use roost_cloud::access::assign_owners;
use roost_cloud::{Cloud, Joined, Settings, Timing};
use roost_engine::liveness::Lease;
use roost_model::words::count;
use roost_model::{GroupName, NetworkName, Secret, ServerName, Weight};
use roost_state::access::{ROOST, invite_first_admin};
use roost_state::membership::Joining;
use roost_state::single_sign_on::end_password_sign_ins;
use roost_store::{FEWEST_CONNECTIONS, Schema, Store};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::flags::federation::{Calling, HEADING};
use crate::flags::settings::CloudFlags;
use crate::flags::sign_in::SignInFlags;
use crate::flags::values::{DATABASE, DatabaseFlags, duration, secret};
use crate::{console, listening, process};

/// How long requests in flight, and then the database's connections, get to finish at the end.
const LAST_WORDS: Duration = Duration::from_millis(500);
const TIMING: &str = "Timing";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Its unique name in the cloud
    #[arg(long)]
    name: ServerName,
    #[command(flatten, next_help_heading = "Listening")]
    listening: listening::Args,
    #[command(flatten, next_help_heading = None::<&str>)]
    database: DatabaseFlags,
    /// A TOML file whose keys are these flags
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// An HTTP proxy to send notifications through: http://USER:PASSWORD@HOST:PORT; empty text is none [default: from HTTPS_PROXY, HTTP_PROXY or ALL_PROXY]
    ///
    /// It is used for every notification over HTTP and for the dead-man service. Mail, checks and other sites are
    /// reached directly. The rules for the URL, the variables and `NO_PROXY` are those of `roost agent --proxy`.
    #[arg(long, value_name = "URL", value_parser = secret)]
    proxy: Option<Secret>,

    /// Its affinity group when it first joins; the group is made if need be
    #[arg(long)]
    group: Option<GroupName>,
    /// Its weight when it first joins, from 1 to 1,000; it sets the share of agents that the server gets
    #[arg(long, default_value = "1")]
    weight: Weight,
    /// How many agents it can hold; forecasts warn past this [default: as last set]
    ///
    /// Only forecasts use it. The planner goes by weights, and no agent is turned away because of it.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    capacity: Option<u32>,
    /// What to call this cloud among sites [default: the name that its first peer has for it]
    ///
    /// If the site is renamed later, the new name holds until this flag changes.
    #[arg(long, value_name = "NAME")]
    site: Option<roost_model::SiteName>,
    /// Start in maintenance
    #[arg(long)]
    maintenance: bool,
    /// Join again after an admin has removed it
    #[arg(long)]
    rejoin: bool,

    /// How long its heartbeat may stand still before it is judged dead
    ///
    /// It can be from 2s to 10m. The server writes its heartbeat five times in this time, and at least once a
    /// second.
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = lease, help_heading = TIMING)]
    lease: Lease,
    /// The most database connections that it opens, in all
    ///
    /// It must be at least 6. The number that a server needs does not grow with its agents.
    #[arg(long, value_name = "N", default_value_t = 12, help_heading = DATABASE)]
    #[arg(value_parser = clap::value_parser!(u32).range(i64::from(FEWEST_CONNECTIONS)..=1000))]
    max_connections: u32,
    /// Planned moves of its agents are spread over this long
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = duration, help_heading = TIMING)]
    move_wave: Duration,
    /// The most planned moves in a second
    #[arg(long, value_name = "N", default_value_t = 500, help_heading = TIMING)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    move_rate: u32,
    /// How often each of its agents tries the other servers on its list
    ///
    /// An agent dials every other server that accepts agents, without leaving its own. It first does so 5 s after
    /// it connects or a new server appears, and it retries a server that it cannot reach every few seconds. A
    /// server asks for at most about 50 such dials a second, so a round over a very large fleet takes longer than
    /// this interval.
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration, help_heading = TIMING)]
    proof_interval: Duration,
    /// How long it must stay up after a crash before its agents come home
    ///
    /// Each further crash within ten minutes doubles this time, up to 32 times its length.
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration, help_heading = TIMING)]
    steady: Duration,

    #[command(flatten)]
    cloud: CloudFlags,
    #[command(flatten)]
    sign_in: SignInFlags,

    /// Answer only requests that were signed for this network [default: whichever a broker serves]
    ///
    /// Without this flag, the server takes the broker's word for which network it is, so a request for one site
    /// could be handed to another that trusts the same key.
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    network: Option<NetworkName>,
    #[command(flatten)]
    calling: Calling,
}

fn lease(given: &str) -> Result<Lease> {
    Ok(Lease::new(duration(given)?)?)
}

impl Args {
    async fn settings(self) -> Result<Settings> {
        let most_agents = roost_api::most_agents(process::open_files());
        Ok(Settings {
            sign_in: self.sign_in.settings()?,
            caller: self.calling.connect_in_background(self.name.as_str()).await?,
            network: self.network,
            server: Joining {
                name: self.name,
                endpoint: self.listening.endpoint()?,
                second_endpoint: self.listening.second_endpoint()?,
                host: process::host_name(),
                group: self.group,
                weight: self.weight,
                capacity: self.capacity,
                most_agents: most_agents.try_into().unwrap_or(u32::MAX),
                site: self.site,
                maintenance: self.maintenance,
                rejoin: self.rejoin,
                lease: self.lease,
                connection_cap: self.max_connections,
                flags: self.cloud.into(),
            },
            console_hosts: self.listening.console_hosts,
            timing: Timing {
                move_wave: self.move_wave,
                move_rate: self.move_rate,
                proof_interval: self.proof_interval,
                steady: self.steady,
            },
        })
    }
}

pub async fn run(args: Args) -> Result<()> {
    let stop = process::stop_signal()?;
    let (location, keys) = (args.database.location()?, args.database.keys()?);
    roost_probe::proxy::configure(args.proxy.as_ref()).context("--proxy")?;
    // The ports come first: a server that cannot listen must leave no trace in the cloud.
    let ports = args.listening.open()?;
    let settings = args.settings().await?;
    let (name, url) = (settings.server.name.clone(), settings.server.endpoint.url());

    let joining = async {
        let cap = settings.server.connection_cap;
        let store = Store::open_with_keys(&location, cap, Schema::Upgrade, keys).await?;
        anyhow::Ok((Cloud::join(store.clone(), settings).await?, store))
    };
    let Some(joined) = stop.run_until_cancelled(joining).await else { return Ok(()) };
    let (Joined { cloud, created, size }, store) = joined?;

    if let Err(problem) = assign_owners(cloud.journal()).await {
        warn!("cannot give older tokens their owners yet, and will when one is used: {problem}");
    }

    if cloud.node.settings.sign_in.refuses_passwords {
        let ended = cloud.journal().decide(ROOST, end_password_sign_ins).await;
        ended.context("cannot end the sessions that were made with a password")?;
    }

    let closing = CancellationToken::new();
    let router = console::around(roost_api::router(Arc::clone(&cloud)), &cloud);
    let serving = tokio::spawn(ports.serve(&cloud, router, closing.clone()).await?);

    let deed = if created { "created a new cloud" } else { "joined the cloud" };
    info!("{name} {deed} of {} in {location}, and serves at {url}", count(size, "server"));
    match cloud.journal().decide(ROOST, invite_first_admin).await {
        Ok(Some(link)) => {
            info!("there is no user yet; this one-time link makes the first: {url}{}", link.path)
        }
        Ok(None) => {}
        Err(problem) => {
            warn!("cannot make the first user's link; `roost user link` can: {problem}")
        }
    }

    tokio::select! {
        expelled = cloud.node.expulsion() => {
            cloud.halt();
            closing.cancel();
            let _or_too_slow = timeout(LAST_WORDS, serving).await;
            return Err(expelled.into());
        }
        () = stop.cancelled() => {}
    }
    let stopped = cloud.stop().await.context("could not hand over before stopping");
    closing.cancel();
    let _or_too_slow = timeout(LAST_WORDS, async { tokio::join!(serving, store.close()) }).await;
    stopped
}
