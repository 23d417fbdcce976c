//! `roost demo`: real servers and agents as child processes, behind one URL that outlives any of them.

mod agents;
mod backend;
mod child;
mod controls;
mod proxy;
mod servers;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use roost_cloud::ledger::Ledger;
use roost_model::words::count;
use roost_model::{Caller, GroupName, NewToken, Paging, Role, Secret};
use roost_store::{FEWEST_CONNECTIONS, Store};

use self::backend::Backend;
use self::child::{Child, Spawner};
use self::servers::Servers;
use crate::cli::values::{location, secret};
use crate::commands::access::administrator;
use crate::process;

/// The name of the demo's tokens, and so the actor of all that is done in it.
const NAME: &str = "demo";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The port of the demo's URL; the servers take the next free ones
    #[arg(long, default_value = "7080")]
    port: roost_model::Port,
    /// How many servers; of each three, two are in the group east and one in west
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=12))]
    servers: u16,
    /// How many agents
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u32).range(..=100_000))]
    agents: u32,
    /// Where the database, the agents' data and every process's log are kept
    #[arg(long, value_name = "DIR", default_value = "data/demo")]
    data_dir: PathBuf,
    /// The cloud's database [default: roost.db in the data directory]
    #[arg(long, value_name = "URL", value_parser = secret)]
    database_url: Option<Secret>,
}

/// What the demo's handlers share.
struct Demo {
    servers: Servers,
    backend: Backend,
    /// The admin token with which every request is signed in.
    token: Secret,
    http: proxy::Http,
}

pub async fn run(args: Args) -> Result<()> {
    let stop = process::stop_signal()?;
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, args.port.get()));
    let listener = process::listen(address)?;
    let _lock = roost_agent::lock_directory(&args.data_dir).map_err(|error| match error {
        roost_agent::Error::Locked(dir) => anyhow::anyhow!(
            "another demo is running in {}; give this one a --data-dir of its own",
            dir.display()
        ),
        error => error.into(),
    })?;

    let store =
        Store::open(&location(args.database_url.as_ref(), &args.data_dir)?, FEWEST_CONNECTIONS)
            .await?;
    let tokens = Tokens::replacing_old(Ledger::load(store.clone()).await?).await?;
    let token = tokens.issue(Role::Admin, None).await?;
    let spawner = Spawner::new(&args.data_dir, args.database_url.clone())?;
    let servers = Servers::plan(&args, &tokens.ledger.view(), spawner.clone(), store, &token)?;
    let demo =
        Arc::new(Demo { backend: Backend::start().await?, servers, token, http: proxy::http() });

    let mut agents = Vec::new();
    let show = async {
        eprintln!(
            "Starting {} and {}…",
            count(args.servers.into(), "server"),
            count(args.agents as usize, "agent")
        );
        demo.servers.start_all().await?;
        demo.backend.define_checks(&demo.servers.first()?.client).await?;
        agents::start(&args, &demo.servers, &tokens, &spawner, &mut agents).await?;
        eprintln!("Logs are in {}. Ctrl-C stops everything.", spawner.logs().display());
        process::print(format!("Roost is running at http://{address}"))?;
        anyhow::Ok(axum::serve(listener, router(Arc::clone(&demo))).await?)
    };
    let outcome = stop.run_until_cancelled(show).await;

    futures::future::join_all(agents.iter().map(Child::stop)).await;
    demo.servers.stop_all().await;
    outcome.unwrap_or(Ok(()))
}

fn router(demo: Arc<Demo>) -> Router {
    Router::new()
        .nest("/demo", controls::router())
        .fallback(proxy::pass_on)
        .layer(axum::middleware::from_fn(proxy::admit_only_this_machine))
        .with_state(demo)
}

/// Makes the demo's tokens the way `roost token create` does.
struct Tokens {
    ledger: Ledger,
    caller: Caller,
}

impl Tokens {
    /// Revokes the tokens of earlier runs, whose secrets went with those processes.
    async fn replacing_old(ledger: Ledger) -> Result<Self> {
        let caller = administrator(NAME);
        for token in ledger.tokens(&caller, Paging::LONGEST)?.items {
            if token.name == NAME && token.created_by == NAME {
                ledger.revoke_token(&caller, token.id).await?;
            }
        }
        Ok(Self { ledger, caller })
    }

    /// An earlier run may have renamed or deleted the group; its agents then start in none.
    async fn for_agents_of(&self, group: &GroupName) -> Result<Secret> {
        match self.issue(Role::Agent, Some(group.clone())).await {
            Ok(token) => Ok(token),
            Err(_) => self.issue(Role::Agent, None).await,
        }
    }

    async fn issue(&self, role: Role, group: Option<GroupName>) -> Result<Secret> {
        let new = NewToken { name: NAME.parse()?, role, group, expires_at: None };
        Ok(self.ledger.create_token(&self.caller, new).await?.token)
    }
}
