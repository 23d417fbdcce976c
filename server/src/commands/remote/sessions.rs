//! `roost users`, `roost tokens` and `roost session`

use anyhow::Result;
use roost_client::Method;
use roost_model::{GroupName, Outcome, Session, Token, User, UserName};
use uuid::Uuid;

use super::lists::Listing;
use super::output::{Api, joined, or_dash};

#[derive(Debug, clap::Subcommand)]
pub enum SessionCommand {
    /// List where you are signed in
    List {
        /// For an admin: list this user's sessions
        #[arg(long, value_name = "NAME")]
        user: Option<UserName>,
        #[command(flatten)]
        listing: Listing,
    },
    /// End one session, or all but the one that you are using
    ///
    /// Every server refuses an ended session within about 100 ms, and its open console returns to the sign-in page.
    /// The user's tokens keep working, and the user can sign in again. To keep someone out, use
    /// `roost disable-user`.
    End {
        /// Its id, as `roost session list` shows it
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        id: Option<Uuid>,
        /// End every session, except the one that you are using
        #[arg(long)]
        all: bool,
        /// For an admin: end this user's sessions
        #[arg(long, value_name = "NAME")]
        user: Option<UserName>,
        #[command(flatten)]
        api: Api,
    },
}

pub async fn users(args: &Listing) -> Result<()> {
    args.show("users", ["name", "role", "groups", "state", "last used", "from"], |user: &User| {
        [
            user.name.to_string(),
            user.role.to_string(),
            limits(user.groups.as_deref()),
            String::from(if user.disabled { "disabled" } else { "enabled" }),
            or_dash(user.last_used_at),
            or_dash(user.last_used_from.as_ref()),
        ]
    })
    .await
}

pub async fn tokens(args: &Listing) -> Result<()> {
    let titles = ["id", "name", "role", "groups", "owner", "expires", "last used", "from"];
    args.show("tokens", titles, |token: &Token| {
        [
            token.id.to_string(),
            token.name.to_string(),
            token.role.to_string(),
            token
                .group
                .as_ref()
                .map_or_else(|| limits(token.groups.as_deref()), ToString::to_string),
            or_dash(token.owner.as_ref()),
            or_dash(token.expires_at),
            or_dash(token.last_used_at),
            or_dash(token.last_used_from.as_ref()),
        ]
    })
    .await
}

/// The groups of a limited operator. One with none left must not look like an operator of everything.
fn limits(groups: Option<&[GroupName]>) -> String {
    or_dash(groups.map(|it| if it.is_empty() { "(none)".to_owned() } else { joined(it, ",") }))
}

pub async fn run(command: SessionCommand) -> Result<()> {
    match command {
        SessionCommand::List { user, listing } => {
            let titles = ["id", "client", "began", "last used", "from", "expires", "notes"];
            listing.show(&path(user.as_ref()), titles, row).await
        }
        SessionCommand::End { id, all, user, api } => {
            let one = id.filter(|_| !all).map(|id| format!("/{id}")).unwrap_or_default();
            let path = format!("{}{one}", path(user.as_ref()));
            let outcome: Outcome = api.client()?.send(Method::DELETE, &path, &()).await?;
            api.show(&outcome, |outcome| vec![outcome.summary.clone()])
        }
    }
}

fn path(user: Option<&UserName>) -> String {
    user.map_or_else(|| "me/sessions".to_owned(), |name| format!("users/{name}/sessions"))
}

fn row(session: &Session) -> [String; 7] {
    [
        session.id.to_string(),
        or_dash(session.client.as_ref()),
        or_dash(session.first_used_at),
        or_dash(session.last_used_at),
        or_dash(session.last_used_from.as_ref()),
        or_dash(session.expires_at),
        String::from(if session.current { "this one" } else { "" }),
    ]
}
