//! `roost demo`: real servers and agents as child processes, behind one URL that outlives any of them.

mod agents;
mod autoscaled;
mod backend;
mod brokers;
mod child;
mod controls;
mod data_centre;
mod federation;
mod front;
mod proxy;
mod servers;
mod sites;
mod tokens;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use roost_model::Secret;
use roost_model::words::count;

use self::child::Child;
pub use self::federation::{NatsArgs, become_nats};
use self::sites::{Site, World};
use self::tokens::Tokens;
use crate::flags::values::{duration, secret};
use crate::process;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The port of the demo's URL; the servers take the next free ports
    #[arg(long, default_value = "7080")]
    port: roost_model::Port,
    /// How many servers; of each three, two are in the group east and one in west
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=12))]
    servers: u16,
    /// How many agents
    ///
    /// They are divided between the groups in the same shares as the servers. The first 120 are one process each, and
    /// the rest run in swarms.
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u32).range(..=100_000))]
    agents: u32,
    /// The time between two replacements of an ephemeral agent by a new one
    ///
    /// A demo of 20 agents or more has three ephemeral agents. The cloud removes each one 10 s after it stops.
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = duration)]
    turnover: Duration,
    /// How many sites that replicate with each other, each with its own database, URL, servers and agents
    ///
    /// The sites are london, tokyo and us-east. They replicate through their URLs, and the controls link from each to
    /// the others.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=3))]
    sites: u16,
    /// The program through which several sites are federated, if it is installed
    ///
    /// It is looked for on the path and in /usr/sbin. The demo then runs one NATS node and two brokers for each site,
    /// and prints a roost ping that calls them all.
    #[arg(long, value_name = "PROGRAM", default_value = "nats-server")]
    nats_server: PathBuf,
    /// Where the database, the agents' data and every process's log are kept
    ///
    /// A second run continues with the same cloud and keeps your changes. Delete the directory to start afresh.
    #[arg(long, value_name = "DIR", default_value = "data/demo")]
    data_dir: PathBuf,
    /// The first site's database [default: roost.db in the data directory]
    #[arg(long, value_name = "URL", value_parser = secret)]
    database_url: Option<Secret>,
    /// The key that encrypts the secrets in each site's database: 64 hex digits, or @FILE
    #[arg(long, value_name = "KEY")]
    secret_key: Option<Secret>,
}

pub async fn run(args: Args) -> Result<()> {
    let stop = process::stop_signal()?;
    let _lock = roost_agent::lock_directory(&args.data_dir).map_err(|error| match error {
        roost_agent::Error::Locked(dir) => anyhow::anyhow!(
            "another demo is running in {}; give this one a --data-dir of its own",
            dir.display()
        ),
        error => error.into(),
    })?;
    let (world, listeners) = World::open(&args).await?;

    let (mut sites, mut children, mut hosts) = (Vec::new(), Vec::new(), Vec::new());
    let show = async {
        let (servers, each) =
            (count(args.servers.into(), "server"), count(args.agents as usize, "agent"));
        let at = if args.sites > 1 {
            format!(" at each of {} sites", args.sites)
        } else {
            String::new()
        };
        eprintln!("Starting {servers} and {each}{at}…");
        for place in 0..listeners.len() {
            let site = Arc::new(Site::plan(&args, &world, place).await?);
            sites.push(Arc::clone(&site));
            site.servers.start_all().await?;
            world.backend.define_checks(&site.servers.first()?.client, place == 0).await?;
            agents::start(&args, &site, &mut children, &mut hosts).await?;
        }
        if let Some(federation) = &world.federation {
            brokers::start(federation, &sites, &mut children).await?;
        }
        let fronts = listeners.into_iter().zip(&sites);
        let fronts = fronts
            .map(|(listener, site)| axum::serve(listener, router(Arc::clone(site))).into_future());
        let announce = async {
            sites::join(&sites).await?;
            for site in &sites {
                eprintln!("{}", site.whereabouts());
            }
            if let Some(first) = sites.first() {
                eprintln!("For commands, run: {}", first.exports(&args.data_dir)?);
            }
            eprintln!("Ctrl-C stops everything.");
            process::print(format!("Roost is running at http://127.0.0.1:{}", args.port.get()))
        };
        let serve = async { Ok(futures::future::try_join_all(fronts).await?) };
        tokio::try_join!(announce, serve, autoscaled::keep_replacing(&mut hosts, args.turnover))
            .map(drop)
    };
    let outcome = stop.run_until_cancelled(show).await;

    children.extend(hosts.into_iter().map(|(_, process)| process));
    futures::future::join_all(children.iter().map(Child::stop)).await;
    futures::future::join_all(sites.iter().map(|site| site.servers.stop_all())).await;
    outcome.unwrap_or(Ok(()))
}

fn router(site: Arc<Site>) -> Router {
    Router::new()
        .nest("/demo", controls::router())
        .fallback(proxy::pass_on)
        .layer(axum::middleware::from_fn(proxy::admit_only_this_machine))
        .with_state(site)
}
