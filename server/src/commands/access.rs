//! `roost token`, `roost user` and `roost authority`. Whoever can open the database is an administrator.

use std::io::{IsTerminal, stderr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use roost_cloud::Journal;
use roost_cloud::access::{issue_token, manage};
use roost_model::{
    Caller, GroupName, IssuedInvitation, LabelKey, NewInvitation, NewToken, Role, TokenName,
    UserName, millis,
};
use roost_state::access;
use roost_state::access::COMMAND_LINE;
use roost_store::{FEWEST_CONNECTIONS, Location, Schema, Store};

use crate::flags::values::{Database, FIND_DATABASE, duration, label, labels, role};
use crate::process::print;

#[derive(Debug, clap::Subcommand)]
pub enum TokenCommand {
    /// Print a new token that belongs to the cloud; it works before any server has started
    Create {
        /// What its holder may do; an agent token only enrols agents, and a peer token only reads the feed
        #[arg(long, ignore_case = true, value_parser = role(&["admin", "operator", "viewer", "agent", "peer"]))]
        role: Role,
        /// What to call it in lists and events
        #[arg(long)]
        name: TokenName,
        /// For an operator token: the only affinity groups in which it may change anything [default: the whole cloud]
        #[arg(long, value_name = "GROUP,…", value_delimiter = ',')]
        groups: Option<Vec<GroupName>>,
        /// For an agent token: the affinity group that its agents join
        #[arg(long)]
        group: Option<GroupName>,
        /// For an agent token: a label that its agents get, over their own; repeat the flag for more
        #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
        stamped: Vec<(LabelKey, String)>,
        /// For an agent token: its agents are removed when they have been gone this long, such as 10m
        ///
        /// An ephemeral agent that is stopped, as by SIGTERM, takes up to 25 s to deliver its spool, and looks for
        /// a server if it has none. One that vanishes without stopping counts as down. Neither raises an alert of
        /// its own.
        ///
        /// If at least three, and at least 5% of all ephemeral agents, vanish within a minute, the critical alert
        /// `agents_vanished` opens after the agent grace or when they are removed. It resolves when they are back,
        /// or ten minutes after their removal.
        ///
        /// When an ephemeral agent is removed, no other agent moves, and newcomers fill the gap.
        ///
        /// No agent is removed while the servers or the database are unavailable, or while the master changes. Each
        /// agent's time starts again afterwards, and one that did not stop gets at least 30 s to connect.
        #[arg(long, value_name = "TIME", value_parser = duration)]
        ephemeral: Option<Duration>,
        /// For an agent token: its agents may take the names of agents that are gone, as a reimaged host must
        ///
        /// Whoever holds such a token can take the place of any agent that is gone, so guard it well. The old
        /// secret is revoked, and the agent keeps its pin, its group and its operators' labels. The newcomer waits
        /// while the cloud finds out whether the name's holder still runs, and is refused if the holder answers.
        #[arg(long)]
        reclaim_names: bool,
        /// How long it lasts, or "never" for no expiry [default: 30d for an agent token, and otherwise 90d]
        ///
        /// A token of any role that was used in the last week, and expires in the next, raises the warning
        /// `token_expiring` and shows in the overview. For an API token that was made to last a day or less, a
        /// quarter of its life takes the place of the week, so one that a script uses once raises nothing.
        #[arg(long, value_name = "TIME", value_parser = expiry)]
        expires: Option<Expiry>,
        #[command(flatten)]
        database: Database,
    },
}

#[derive(Debug, clap::Subcommand)]
pub enum UserCommand {
    /// Print a one-time link that makes a user, or resets the password of one who exists
    ///
    /// There is no default password. Until the cloud has a user, each server logs such a link when it starts. A link
    /// works once, for 24 hours. It leads to one of the cloud's servers, so one must have started before.
    ///
    /// For a user who exists, this resets the password and says so. It refuses if --role names another role than
    /// theirs, or if --groups is given.
    Link {
        /// The user [default: a new one, whose name the link's holder chooses]
        #[arg(long)]
        name: Option<UserName>,
        /// The role of a new user [default: admin]
        #[arg(long, ignore_case = true, value_parser = role(&["admin", "operator", "viewer"]))]
        role: Option<Role>,
        /// For a new operator: the only affinity groups in which they may change anything [default: the whole cloud]
        #[arg(long, value_name = "GROUP,…", value_delimiter = ',', requires = "role")]
        groups: Option<Vec<GroupName>>,
        #[command(flatten)]
        database: Database,
    },
    /// Print a one-time link that resets a user's password
    Reset {
        /// The user
        #[arg(long)]
        name: UserName,
        #[command(flatten)]
        database: Database,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expiry {
    After(Duration),
    Never,
}

fn expiry(given: &str) -> Result<Expiry> {
    match given.eq_ignore_ascii_case("never") {
        true => Ok(Expiry::Never),
        false => duration(given).map(Expiry::After),
    }
}

pub fn administrator(name: &str) -> Caller {
    Caller {
        name: name.to_owned(),
        role: Role::Admin,
        groups: None,
        user: None,
        token: None,
        origin: Some("command line".to_owned()),
    }
}

pub async fn token(
    TokenCommand::Create {
        role,
        name,
        groups,
        group,
        stamped,
        ephemeral,
        reclaim_names,
        expires,
        database,
    }: TokenCommand,
) -> Result<()> {
    let location = database.location()?;
    with_journal(&location, &database, async |journal, caller| {
        warn_if_unused(journal, &location);
        let mut new = NewToken {
            groups,
            group,
            labels: labels(stamped)?,
            ephemeral_ms: ephemeral.map(millis),
            reclaims_names: reclaim_names,
            ..NewToken::new(name, role)
        };
        match expires {
            Some(Expiry::After(length)) => new.expires_at = Some(journal.now() + length),
            Some(Expiry::Never) => new.never_expires = true,
            None => {}
        }
        let issued = issue_token(journal, caller, new).await?;
        if let Some(end) = issued.details.expires_at.filter(|_| stderr().is_terminal()) {
            eprintln!("This token expires at {end}.");
        }
        print(issued.token.expose())
    })
    .await
}

pub async fn user(command: UserCommand) -> Result<()> {
    let (UserCommand::Link { database, .. } | UserCommand::Reset { database, .. }) = &command;
    let location = existing_cloud(database).await?;
    with_journal(&location, database, async |journal, caller| {
        let root = journal.state().console_endpoint().map(|at| at.url());
        let root = root.with_context(|| {
            format!("no server has started on {location}, so a link would lead nowhere; start one, or {FIND_DATABASE}")
        })?;
        let IssuedInvitation { invitation, path, .. } = match &command {
            UserCommand::Link { name, role, groups, .. } => link(journal, caller, name.clone(), *role, groups.clone()).await?,
            UserCommand::Reset { name, .. } => manage(journal, caller, |draft| access::reset_password(draft, caller, name)).await?,
        };
        if let Some(name) = invitation.name.filter(|_| invitation.resets_password) {
            eprintln!(
                "This link resets the password of the existing {} {name}. Whoever opens it gets that account.",
                invitation.role
            );
        }
        if journal.state().live_servers().next().is_none() {
            eprintln!("No server is running. Start the one at {root} before you open this link.");
        }
        print(format!("{root}{path}"))
    })
    .await
}

async fn link(
    journal: &Journal,
    caller: &Caller,
    name: Option<UserName>,
    role: Option<Role>,
    groups: Option<Vec<GroupName>>,
) -> Result<IssuedInvitation> {
    let Some(user) = name.as_ref().and_then(|name| access::read_user(&journal.state(), name).ok())
    else {
        let invitation = NewInvitation { name, role: role.unwrap_or(Role::Admin), groups };
        return Ok(
            manage(journal, caller, |draft| access::invite(draft, caller, invitation)).await?
        );
    };
    // Another role, or any groups, show that a new user was meant.
    ensure!(
        groups.is_none() && role.is_none_or(|role| role == user.role),
        "there is already a user {0}, with the {1} role; choose another --name, or reset their \
         password with `roost user reset --name {0}`",
        user.name,
        user.role
    );
    Ok(manage(journal, caller, |draft| access::reset_password(draft, caller, &user.name)).await?)
}

pub async fn authority(database: &Database) -> Result<()> {
    let location = existing_cloud(database).await?;
    with_journal(&location, database, async |journal, _| {
        warn_if_unused(journal, &location);
        print(roost_cloud::access::authorities(journal).await?.bundle().trim_end())
    })
    .await
}

/// Refuses a database in which [`with_journal`] would create a cloud. On SQLite, that is only a missing file.
async fn existing_cloud(database: &Database) -> Result<Location> {
    let location = database.existing()?;
    if matches!(location, Location::Postgres(_)) {
        Store::open_with(&location, FEWEST_CONNECTIONS, Schema::Any).await?.close().await;
    }
    Ok(location)
}

fn warn_if_unused(journal: &Journal, location: &Location) {
    if journal.state().console_endpoint().is_none() {
        tracing::warn!(
            "no server has started on {location} yet; for another cloud, {FIND_DATABASE}"
        );
    }
}

async fn with_journal(
    location: &Location,
    database: &Database,
    work: impl AsyncFnOnce(&Journal, &Caller) -> Result<()>,
) -> Result<()> {
    let keys = database.keys()?;
    let store = Store::open_with_keys(location, FEWEST_CONNECTIONS, Schema::Upgrade, keys).await?;
    let journal = Journal::load(store.clone()).await?;
    let outcome = work(&journal, &administrator(COMMAND_LINE)).await;
    store.close().await;
    outcome
}
