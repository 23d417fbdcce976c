//! `roost token`, `roost user` and `roost authority`. Whoever can open the database is an administrator.

use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use roost_cloud::ledger::Ledger;
use roost_model::{Caller, GroupName, NewInvitation, NewToken, Role, TokenName, UserName};
use roost_store::{FEWEST_CONNECTIONS, Store};

use crate::cli::values::{Database, duration};
use crate::process::print;

#[derive(Debug, clap::Subcommand)]
pub enum TokenCommand {
    /// Print a new token; it works before any server has started
    Create {
        /// What its holder may do; an agent token only enrols agents, and a peer token only reads the feed
        #[arg(long, ignore_case = true, value_parser = role(&["admin", "operator", "viewer", "agent", "peer"]))]
        role: Role,
        /// What to call it in lists and events
        #[arg(long)]
        name: TokenName,
        /// For an agent token: the affinity group that its agents join
        #[arg(long)]
        group: Option<GroupName>,
        /// How long it lasts [default: 30d for an agent token, and otherwise until it is revoked]
        #[arg(long, value_name = "TIME", value_parser = duration)]
        expires: Option<Duration>,
        #[command(flatten)]
        database: Database,
    },
}

#[derive(Debug, clap::Subcommand)]
pub enum UserCommand {
    /// Print a one-time link that makes a user, or gives one a new password
    Link {
        /// The user [default: a new one, whose name the link's holder chooses]
        #[arg(long)]
        name: Option<UserName>,
        /// The role of a new user
        #[arg(long, default_value = "admin", ignore_case = true, value_parser = role(&["admin", "operator", "viewer"]))]
        role: Role,
        #[command(flatten)]
        database: Database,
    },
}

fn role(choices: &'static [&'static str]) -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(choices).try_map(|word| word.parse::<Role>())
}

pub fn administrator(name: &str) -> Caller {
    Caller { name: name.to_owned(), role: Role::Admin, user: None }
}

pub async fn token(
    TokenCommand::Create { role, name, group, expires, database }: TokenCommand,
) -> Result<()> {
    with_ledger(&database, async |ledger, caller| {
        let new =
            NewToken { name, role, group, expires_at: expires.map(|length| ledger.now() + length) };
        print(ledger.create_token(caller, new).await?.token.expose())
    })
    .await
}

pub async fn user(UserCommand::Link { name, role, database }: UserCommand) -> Result<()> {
    with_ledger(&database, async |ledger, caller| {
        let link = ledger.invite(caller, NewInvitation { name, role }).await?;
        let root = ledger
            .view()
            .console_endpoint()
            .map_or("http://127.0.0.1:7080".to_owned(), |at| at.url());
        print(format!("{root}{}", link.path))
    })
    .await
}

pub async fn authority(database: &Database) -> Result<()> {
    database.existing()?;
    with_ledger(database, async |ledger, _| print(ledger.authority().await?.certificate.trim_end()))
        .await
}

async fn with_ledger(
    database: &Database,
    work: impl AsyncFnOnce(&Ledger, &Caller) -> Result<()>,
) -> Result<()> {
    let location = database.location()?;
    let store = Store::open(&location, FEWEST_CONNECTIONS).await?;
    let ledger = Ledger::load(store.clone()).await?;
    if ledger.view().console_endpoint().is_none() {
        tracing::warn!(
            "no server has started on {location} yet; for another cloud, give --database-url or --data-dir"
        );
    }
    let outcome = work(&ledger, &administrator("command-line")).await;
    store.close().await;
    outcome
}
